"""How fast Explore answers in Chromium. Run with `make bench-page`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driving import SCREEN, launch, serving

ROOT = Path(__file__).parents[1]
BASELINE = [
    sys.executable,
    "-m",
    "streamlit",
    "run",
    "benchmarks/controls_only.py",
    "--server.headless=true",
    "--server.port",
]
ROUNDS = 15
VIEWS = {
    "5 × 6 average": "op=avg&shape=5x6&kernel=2x3&stride=2&padding=1",
    "13 × 13 max, stride 1": "op=max&shape=13x13&kernel=3&stride=1&padding=1",
    "28 × 28 max": "op=max&shape=28x28&kernel=3&stride=2",
    "1 × 64 × 112 × 112 max": "op=max&shape=1x64x112x112&kernel=3&stride=2&padding=1",
    "32 × 32 average, stride 1": "op=avg&shape=32x32&kernel=3&stride=1&padding=1",
}

# From the click until the frame after the watched element changes has been painted.
TIME_A_CLICK = """async ([button, watched]) => {
  const changed = new Promise((resolve) => {
    const observer = new MutationObserver(() => { observer.disconnect(); resolve(); });
    observer.observe(watched, { subtree: true, childList: true, characterData: true });
  });
  const start = performance.now();
  button.click();
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""

# The handler, then the style and layout that it causes.
TIME_HOVERS = """(grids) => [...grids.querySelectorAll("[data-window], [data-at]")].map((cell) => {
  const start = performance.now();
  cell.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
  grids.querySelector(".pv-spot").getBoundingClientRect();
  return performance.now() - start;
})"""


def time_a_click(page, selector, increase):
    page.bring_to_front()
    control = page.locator('[data-testid="stNumberInput"]', has_text="Kernel width")
    button = control.get_by_test_id("stNumberInputStepUp" if increase else "stNumberInputStepDown")
    elapsed = page.evaluate(TIME_A_CLICK, [button.element_handle(), page.locator(selector).element_handle()])
    page.wait_for_timeout(250)
    return elapsed


def time_controls(browser, app, baseline):
    print("| View | Control, ms | Empty page, ms | Ratio | Hover, 99th percentile, ms |\n|---|---|---|---|---|")
    for name, query in VIEWS.items():
        pages = {
            ".pv-grids": browser.new_page(viewport=SCREEN),
            '[data-testid="stText"]': browser.new_page(viewport=SCREEN),
        }
        for (selector, page), url in zip(pages.items(), (app, baseline), strict=True):
            page.goto(f"{url}/?{query}")
            page.wait_for_selector(selector)
            page.wait_for_timeout(1500)
        rounds = [[time_a_click(page, s, i % 2 == 0) for s, page in pages.items()] for i in range(2 * ROUNDS)]
        full, empty = map(statistics.median, zip(*rounds, strict=True))
        hover = statistics.quantiles(
            pages[".pv-grids"].locator(".pv-grids").evaluate(TIME_HOVERS), n=100, method="inclusive"
        )[-1]
        print(f"| {name} | {full:.0f} | {empty:.0f} | {full / empty:.2f} | {hover:.1f} |")
        for page in pages.values():
            page.close()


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
    with sync_playwright() as playwright:
        browser = launch(playwright) or sys.exit("This benchmark needs Chromium.")
        time_first_picture(browser)
        # Streamlit would not send a picture again that the browser has just seen.
        with serving(STREAMLIT_GLOBAL_MIN_CACHED_MESSAGE_SIZE="1e9") as app, serving(BASELINE, cwd=ROOT) as baseline:
            time_controls(browser, app, baseline)


if __name__ == "__main__":
    main()
