"""How fast the pages answer in Chromium. Run with `make bench-page`."""

import io
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from poolviz.io.patterns import make_pattern
from poolviz.plan.layout import Layout
from tests.ui.browser.driving import SCREEN, launch, serving, unfold
from tests.visitor import PAGES

ROOT = Path(__file__).parents[1]
BASELINE = [
    sys.executable,
    *["-m", "streamlit", "run", "benchmarks/controls_only.py", "--server.headless=true", "--server.port"],
]
ROUNDS = 10
GRIDS, KERNEL = ".pv-grids", "Kernel width"
COMPONENT = "[data-testid=stBidiComponentIsolated]"
SMALL = "op=avg&shape=5x6&kernel=2x3&stride=2&padding=1"
BOXES = "op=roi&shape=8x10&output_size=2&rois=0,1,1,7,6"
# The address, the control (a number's label, or two choices), and what it changes.
CONTROLS = {
    "Explore: kernel": (f"?{SMALL}", KERNEL, GRIDS),
    "Explore: operation": (f"?{SMALL}", ("Max", "Average"), GRIDS),
    "Explore: rounding": (f"?{SMALL}", ("Ceil", "Floor"), GRIDS),
    "Explore: coverage": (f"?{SMALL}", ("Coverage", "Values"), GRIDS),
    "Regions: bins": (f"regions?{BOXES}", "Bins, width", GRIDS),
    "Gradients: kernel": (f"gradients?{SMALL}", KERNEL, GRIDS),
    "Compare: kernel": (f"compare?{SMALL}", KERNEL, GRIDS),
    "Check: kernel": (f"check?{SMALL}", KERNEL, GRIDS),
    "Learn: next step": ("learn", ("Next", "Back"), GRIDS),
    "Explore, 13 × 13, stride 1": ("?op=max&shape=13x13&kernel=3&stride=1&padding=1", KERNEL, GRIDS),
    "Explore, 32 × 32, stride 1": ("?op=avg&shape=32x32&kernel=3&stride=1&padding=1", KERNEL, GRIDS),
    "Explore, 1 × 64 × 112 × 112": ("?op=max&shape=1x64x112x112&kernel=3&stride=2&padding=1", KERNEL, GRIDS),
    "Explore, 8192 × 8192": ("?op=max&shape=8192x8192&kernel=3&stride=2", KERNEL, GRIDS),
    "Gradients, 8192 × 8192": ("gradients?op=max&shape=8192x8192&kernel=3&stride=2", KERNEL, GRIDS),
    "Compare, 8192 × 8192": ("compare?op=max&shape=8192x8192&kernel=3&stride=2", KERNEL, GRIDS),
}

# From the click until the frame after the watched element changes has been painted.
TIME_A_CLICK = """async ([button, watched]) => {
  const changed = new Promise((resolve) => {
    const observer = new MutationObserver(() => { observer.disconnect(); resolve(); });
    observer.observe(watched, { subtree: true, childList: true, characterData: true, attributeFilter: ["d", "x"] });
  });
  const start = performance.now();
  button.click();
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""

# The handler, then the style and layout that it causes.
TIME_HOVERS = """(grids) => [...grids.querySelectorAll("[data-window], [data-at], [data-sheet]")].flatMap((part) => {
  const { x, y, width, height } = part.getBoundingClientRect();
  const count = part.dataset.sheet ? 200 : 1; // a large grid is one sheet, so points are spread over it
  return Array.from({ length: count }, (_, i) => {
    const at = { clientX: x + width * ((i * 0.618 + 0.5) % 1), clientY: y + (height * (i + 0.5)) / count };
    const start = performance.now();
    part.dispatchEvent(new PointerEvent("pointerover", { bubbles: true, ...at }));
    grids.querySelector(".pv-spot").getBoundingClientRect();
    return performance.now() - start;
  });
})"""


# From the click until the pooled photograph has been painted anew.
TIME_A_PHOTOGRAPH = """async ([button, root]) => {
  const shown = () => root.querySelectorAll("image")[1]?.href.baseVal;
  const [old, start] = [shown(), performance.now()];
  button.click();
  while ([old, undefined, ""].includes(shown())) await new Promise(requestAnimationFrame);
  await root.querySelectorAll("image")[1].decode();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


def button_of(page, control, turn):
    if isinstance(control, tuple):
        return page.locator("button:visible", has=page.get_by_text(control[turn % 2], exact=True)).element_handle()
    number = page.get_by_test_id("stNumberInput").filter(has=page.get_by_label(control, exact=True))
    return number.get_by_test_id(f"stNumberInputStep{'Down' if turn % 2 else 'Up'}").element_handle()


def rest(page):
    page.wait_for_selector('[data-test-script-state="notRunning"]')
    page.wait_for_timeout(200)


def time_a_click(page, control, selector, turn):
    page.bring_to_front()
    elapsed = page.evaluate(
        TIME_A_CLICK, [button_of(page, control, turn), page.locator(selector).first.element_handle()]
    )
    rest(page)
    return elapsed


def opened(browser, url, selector):
    page = browser.new_page(viewport=SCREEN)
    page.goto(f"{url}&split=true" if "?" in url else url)  # so that every row changes one axis
    page.wait_for_selector(selector)
    page.wait_for_timeout(1500)
    return page


def time_controls(browser, app, baseline, wanted):
    print("| Control | ms | Empty page, ms | Ratio | Hover, 99th percentile, ms |\n|---|---|---|---|---|")
    for name, (address, control, selector) in CONTROLS.items():
        if wanted not in name:
            continue
        # Learn has no layer's controls, and is held against the kernel's.
        query, plain = address.partition("?")[2] or SMALL, control if "?" in address else KERNEL
        page = opened(browser, f"{app}/{address}", selector)
        empty_page = opened(browser, f"{baseline}/?{query}", line := '[data-testid="stText"]')
        rounds = [
            (time_a_click(page, control, selector, turn), time_a_click(empty_page, plain, line, turn))
            for turn in range(2 * ROUNDS)
        ]
        full, empty = map(statistics.median, zip(*rounds, strict=True))
        hovers = page.locator(selector).first.evaluate(TIME_HOVERS)
        hover = f"{statistics.quantiles(hovers, n=100, method='inclusive')[-1]:.1f}" if hovers else ""
        print(f"| {name} | {full:.0f} | {empty:.0f} | {full / empty:.2f} | {hover} |", flush=True)
        page.close()
        empty_page.close()


def time_a_photograph(browser, app):
    scene = make_pattern("harbour", Layout(1, 3, (3000, 4000)), 0)[0].transpose(1, 2, 0)
    grain = np.random.default_rng(0).integers(-8, 9, scene.shape, np.int8)
    Image.fromarray((scene + grain).clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=90)
    print("\n| A 12-megapixel photograph | ms |\n|---|---|")
    for op, kernel, stride in (("max", 2, 2), ("avg", 2, 2), ("max", 15, 1), ("avg", 15, 1)):
        page = opened(browser, f"{app}/?op={op}&shape=20x20&kernel={kernel}&stride={stride}", GRIDS)
        unfold(page, "Data")
        page.locator("input[type=file]").set_input_files({"name": "a.jpg", "mimeType": "", "buffer": file.getvalue()})
        root = page.wait_for_selector(".pv-photographs").evaluate_handle("each => each.parentElement")
        times = []
        for turn in range(2 * ROUNDS):
            rest(page)
            times.append(page.evaluate(TIME_A_PHOTOGRAPH, [button_of(page, KERNEL, turn), root]))
        print(f"| {op} {kernel}, stride {stride}: kernel | {statistics.median(times):.0f} |", flush=True)
        page.close()


def time_first_loads(browser):
    """Each on a server that has just started, in a browser that has nothing cached."""
    print("| First load | s | Another user's, s |\n|---|---|---|")
    for name in PAGES:
        with serving() as url:
            seconds = []
            for _ in range(2):
                page, start = browser.new_page(viewport=SCREEN), time.perf_counter()
                page.goto(f"{url}/{name}")
                page.wait_for_selector("h2" if name == "speed" else f"{COMPONENT} svg")
                seconds.append(f"{time.perf_counter() - start:.1f}")
                page.close()
        print(f"| {name.title() or 'Explore'} | {' | '.join(seconds)} |", flush=True)
    print()


def time_first_picture(browser):
    page = browser.new_page(viewport=SCREEN)
    with tempfile.TemporaryDirectory() as empty_cache:
        start = time.perf_counter()
        with serving(NUMBA_CACHE_DIR=empty_cache) as url:
            page.goto(url)
            page.wait_for_selector(".pv-formula b")
            print(f"First picture, with a cold Numba cache: {time.perf_counter() - start:.1f} s\n")
    page.close()


def main():
    """An argument picks the rows of controls whose name holds it, or the photograph."""
    wanted = "".join(sys.argv[1:])
    with sync_playwright() as playwright:
        browser = launch(playwright) or sys.exit("This benchmark needs Chromium.")
        if not wanted:
            time_first_picture(browser)
            time_first_loads(browser)
        # Streamlit would not send a picture again that the browser has just seen.
        with serving(STREAMLIT_GLOBAL_MIN_CACHED_MESSAGE_SIZE="1e9") as app, serving(BASELINE, cwd=ROOT) as baseline:
            time_controls(browser, app, baseline, wanted)
            if wanted in "photograph":
                time_a_photograph(browser, app)


if __name__ == "__main__":
    main()
