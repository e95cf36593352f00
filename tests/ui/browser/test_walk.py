"""A seeded random walk in Chromium, on a slow network. POOLVIZ_WALKS=20 POOLVIZ_STEPS=100 takes many more."""

import json
import os
import random
import time
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import TimeoutError as Unreachable

from poolviz.ui.state.links import LOST_DATA
from poolviz.ui.widgets.session import RECEIPTS
from tests.ui.browser.driving import unfold
from tests.visitor import Visitor

STEPS = int(os.environ.get("POOLVIZ_STEPS", 20))
FIRST_SEED = int(os.environ.get("POOLVIZ_SEED", 0))
STARTS = ["", "compare", "check?kernel=2&tab=output", "regions", "gradients"]
PAGES = ["Explore", "Regions", "Gradients", "Compare", "Check"]
UNSEEN = (*RECEIPTS, "A link to this view", "What do you know? These stay as they are in the sidebar")
PASTE_BOXES = 'textarea[aria-label="Paste a matrix"], textarea[aria-label="Paste the input"]'

# What a user sees: each control's value by its label, the open sections, and the picture's words and cells.
SEEN = """() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const fields = all("input[aria-label]:not([type=file])").filter((field) => !field.closest(".st-key-hidden"));
  const groups = all("[role=radiogroup]");
  const pictures = all("[data-testid=stBidiComponentIsolated]").map((host) => host.shadowRoot ?? host);
  return {
    controls: Object.fromEntries([
      ...fields.map((field) => [field.ariaLabel, field.type === "checkbox" ? field.checked : field.value]),
      ...groups.map((group) => [group.ariaLabel, group.querySelector("[aria-checked=true]")?.innerText.trim() ?? ""]),
    ]),
    sections: all("[data-testid=stExpander] details[open] > summary p").map((title) => title.textContent),
    words: all("h2, .pv-cause, .pv-chips").map((line) => line.textContent),
    cells: pictures.flatMap((root) => all("[data-at], [data-window]", root)).map((cell) => cell.textContent),
    alerts: all("[role=alert]").map((alert) => alert.textContent).join(" "),
    exceptions: all("[data-testid=stException]").length,
  };
}"""
TEXTS_IN = """([html, selector]) =>
  [...new DOMParser().parseFromString(html, "text/html").querySelectorAll(selector)].map((each) => each.textContent)"""


def shown_by(kind, control):
    if kind == "checkbox":
        return control.value if control.set_value else control.default
    if kind == "button_group":
        return "".join(control.options[at].content for at in control.default)
    if kind == "selectbox":
        return control.options[control.default] if control.HasField("default") else ""
    return f"{control.default:.0f}" if kind == "number_input" else control.default


class Walk:
    def __init__(self, user, server, seed):
        self.user, self.page, self.server, self.rng = user, user.page, server, random.Random(seed)
        self.trail, self.pictures = [], {}  # the steps so far; the cells seen at each address
        self.numbers = None  # the parts of the address that must still describe the user's array
        self.in_memory = set()  # the addresses of large arrays that the present session has shown
        self.edit = ""  # what this step has typed into a cell
        self.expected = {}  # values that this step has given to controls

    def note(self, *words):
        self.trail[-1] += f" {' '.join(' '.join(map(str, words)).split())};"

    def pick(self, selector):
        found = self.page.locator(selector).filter(visible=True).all()
        if not found:
            raise Unreachable(selector)
        return self.rng.choice(found)

    # Steps. None of them waits for the server between its parts.

    def type(self):
        field, number = self.pick("[data-testid=stSidebar] input[type=number]:enabled"), self.rng.randint(2, 7)
        label = field.get_attribute("aria-label")
        number += field.input_value() == str(number)
        if float(field.get_attribute("max")) >= number:
            self.note("type", number, "in", label)
            self.user.type(label, str(number))
            if label not in ("Channels", "Batch size"):  # boxes may need others
                self.expected[label] = str(number)

    def press(self, groups="[role=radiogroup]", ms=None):
        option = self.pick(f"{groups} button:enabled:not([aria-checked=true])")
        label, text = option.evaluate("b => [b.closest('[role=radiogroup]').ariaLabel, b.innerText.trim()]")
        self.note("press", text, "in", label)
        self.user.press(label, text, ms or self.rng.choice([0, 150, 350]))

    def press_aside(self, ms=None):
        """A long press that cannot undo what was typed."""
        self.press(":is([aria-label=Operation], [aria-label=Part], [aria-label=Kind])[role=radiogroup]", ms)

    def type_and_press(self):
        self.type()
        self.press_aside()

    def type_over_an_example(self):
        """The server empties the Example menu while the press is under way."""
        self.select("input[aria-label=Example]")
        self.user.wait()
        self.type()
        self.press_aside(ms=150)

    def type_two_sizes(self):
        name, sizes = self.rng.choice(["Kernel", "Stride"]), [self.rng.randint(2, 4) for _ in range(2)]
        if self.user.field(name).count() and self.user.field("Split the axes").count():
            self.page.get_by_text("Split the axes").click()
            self.user.wait()
        if self.page.locator(f"input[aria-label^={name}]:enabled").count() == 2:
            self.note("type", sizes, "in", name)
            self.user.type(f"{name} height", "{}\t{}\t".format(*sizes))
            self.expected |= {f"{name} height": str(sizes[0]), f"{name} width": str(sizes[1])}

    def select(self, menus="input[role=combobox]"):
        menu = self.pick(menus)
        menu.click()
        self.page.get_by_role("option").first.wait_for()
        option = self.pick("[role=option]")
        self.note("select", option.inner_text(), "in", label := menu.get_attribute("aria-label"))
        option.click()
        if label in ("Example", "Numbers"):
            self.numbers = None

    def click(self):
        target = self.pick(
            "[data-testid=stCheckbox] label, [data-testid=stButton] button:enabled, summary:has(p), [data-action]"
        )
        self.note("click", text := target.inner_text())
        target.click(delay=self.rng.choice([0, 150]))
        if "data that" in text or "example" in text or "Explore" in text:
            self.numbers = None

    def open_data(self):
        if not self.page.locator(PASTE_BOXES).filter(visible=True).count():
            unfold(self.page, "Data")
            self.user.wait()

    def paste(self):
        self.open_data()
        rows = [[str(self.rng.randint(100, 999)) for _ in range(6)] for _ in range(5)]
        self.note("paste", rows[0])
        self.pick(PASTE_BOXES).fill("\n".join(map(" ".join, rows)))
        self.numbers = {"data": "own", "shape": "5x6", "values": "_".join(cell for row in rows for cell in row)}
        self.press_aside()

    def file(self):
        self.open_data()
        size, number, name = self.rng.choice([4, 36]), self.rng.randint(100, 999), f"{len(self.trail)}.npy"
        self.note("open", size, "×", size, "of", number)
        within = ".st-key-input-file" if self.page.locator(".st-key-input-file").count() else "[data-testid=stSidebar]"
        self.user.upload(name, np.full((size, size), number), within)
        values = "_".join([str(number)] * 16) if size == 4 else None
        self.numbers = {"data": "own", "shape": f"{size}x{size}", "values": values}

    def edit_cell(self):
        if urlsplit(self.page.url).path != "/" or self.page.locator(".pv-pair").count():
            return
        self.note("edit a cell to", number := self.rng.randint(1000, 9999))
        self.pick("[data-at]").dblclick()
        if self.page.locator(".pv-editor").count():  # padding has none
            self.page.keyboard.type(str(number))
            self.numbers, self.edit = None, str(number)
            self.press_aside()

    def other_page(self):
        self.note("open", name := self.rng.choice(PAGES))
        self.pick(f"a:has-text('{name}')").click()

    def history(self, where):
        if self.page.evaluate(f"navigation.canGo{where.title()}"):
            self.note(where)
            self.page.evaluate(f"navigation.{where}().finished.then(() => 0, () => 0)")
            self.numbers, self.expected = None, {}

    def back(self):
        self.history("back")

    def back_and_forward(self):
        self.history("back")
        self.user.wait()
        self.check()
        self.history("forward")

    def reload(self):
        self.note("reload")
        self.user.go("reload")
        self.in_memory.clear()

    def hurry(self):
        """Several steps in less than a round trip each. The outcome is open, but the page must agree with itself."""
        for _ in range(3):
            self.rng.choice([self.type, self.press, self.press, self.click, self.back, self.other_page])()
        self.expected = {}

    def take(self, step):
        self.trail.append(self.page.url.removeprefix(self.user.proxy.address))
        self.expected, self.edit = {}, ""
        try:
            step()
        except Unreachable:  # the page has no such control, or it went away meanwhile
            self.note("nothing to act on")
            self.page.keyboard.press("Escape")
        self.page.evaluate("document.activeElement.blur()")
        deadline = time.monotonic() + 20
        while True:  # a busy browser may still be drawing
            self.user.wait()
            try:
                return self.check()
            except AssertionError as error:
                if time.monotonic() > deadline:
                    raise AssertionError("\n".join([str(error), *self.trail[-5:], self.page.url])) from None

    def check(self):
        seen, query, url = self.page.evaluate(SEEN), self.user.query, self.page.url
        assert not seen["exceptions"]
        for label, value in self.expected.items():
            assert seen["controls"].get(label, value) == value, f"{label} was undone"
        for name, value in (self.numbers or {}).items():
            assert query.get(name) == value, "The user's numbers are gone."
        assert self.edit in url or "id" in query, "The edit was undone."
        is_large = query.get("data") == "own" and "values" not in query
        if LOST_DATA in seen["alerts"]:
            assert is_large and query.get("id") not in self.in_memory, "A large array was dropped."
        elif is_large:
            assert "id" in query, "Other numbers stand in, in silence."
            assert self.pictures.get(url, seen["cells"]) == seen["cells"]
            self.in_memory.add(query["id"])
            self.pictures[url] = seen["cells"]
            return
        fresh = self.in_a_new_tab(url, seen["sections"])
        assert not seen["controls"].items() ^ fresh["controls"].items()
        assert sorted(seen["words"]) == sorted(fresh["words"])
        assert seen["cells"] == fresh["cells"]

    def in_a_new_tab(self, url, sections):
        with Visitor(self.server) as visitor:
            visitor.open(urlsplit(url).path.strip("/"), urlsplit(url).query)
            visitor.unfold(sections)
        assert not visitor.faults
        html = "".join(each.body for kind, each in visitor.elements if kind == "html")
        components = [json.loads(each.json) for kind, each in visitor.elements if kind == "bidi_component"]
        pictures = [data.get("pictures", ()) for data in components]
        drawn = "".join(picture["html"] for each in pictures for picture in each)
        kinds = ("button_group", "checkbox", "number_input", "selectbox", "text_input")
        controls = [(kind, each) for kind, each in visitor.elements if kind in kinds and each.label not in UNSEEN]
        return {
            "controls": {each.label: shown_by(kind, each) for kind, each in controls},
            "words": self.page.evaluate(TEXTS_IN, [html, "h2, .pv-cause, .pv-chips"]),
            "cells": self.page.evaluate(TEXTS_IN, [drawn, "[data-at], [data-window]"]),
        }


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("POOLVIZ_WALKS", 1))))
def test_the_page_agrees_with_itself_after_every_step(distant_user, address, seed):
    walk = Walk(distant_user, address, seed)
    distant_user.open(STARTS[seed % len(STARTS)])
    walk.page.set_default_timeout(5000)
    walk.page.set_default_navigation_timeout(90_000)
    steps = [walk.type_and_press, walk.type_two_sizes, walk.paste, walk.file, walk.edit_cell, walk.back_and_forward]
    steps += [walk.reload, walk.other_page]
    steps += 2 * [walk.type_over_an_example, walk.press, walk.select, walk.click, walk.back, walk.hurry]
    for number in range(STEPS):
        if not number % len(steps):
            walk.rng.shuffle(steps)  # so that even a short walk takes each kind of step
        walk.take(steps[number % len(steps)])
    assert len({line.split()[0] for line in walk.trail}) > STEPS / 4, walk.trail
