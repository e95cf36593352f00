"""Quick random walks with no browser, to reach rare layers and controls. POOLVIZ_WALKS=100 takes many more."""

import os
import random

import pytest

from tests.visitor import PAGES, Visitor

STEPS = 40


@pytest.mark.parametrize("seed", range(int(os.environ.get("POOLVIZ_WALKS", len(PAGES)))))
def test_a_walk_meets_no_exception(address, seed):
    rng, trail, addresses = random.Random(seed), [], set()
    with Visitor(address) as visitor:
        visitor.open(PAGES[seed % len(PAGES)])
        for _ in range(STEPS):
            trail.append(f"/{visitor.page}?{visitor.query}")
            if rng.random() < 0.07 or not visitor.controls:
                visitor.open(rng.choice(PAGES))
            else:
                visitor.change(choice := visitor.choose_at_random(rng))
                trail[-1] += f" then {choice[1].label} = {choice[2]!r}"
            assert not visitor.faults, (visitor.page, trail[-2:])
            addresses.add(visitor.query)
    assert len(addresses) > STEPS / 10


def test_a_link_holds_no_code_from_another_page_though_the_code_stays(address):
    with Visitor(address) as visitor:
        visitor.open("model")
        visitor.set("Your network", "max 2  # private")
        visitor.open("")
        visitor.unfold(["Download, link, Python"])
        link = next(each.code_text for kind, each in visitor.elements if kind == "code")
        assert "op=max" in link and "private" not in link + visitor.query
        visitor.open("model")
        assert "private" in visitor.query


def test_boxes_reach_other_pages_only_once_they_are_changed(address):
    with Visitor(address) as visitor:
        visitor.open("", "op=avg&shape=7x7&kernel=3&framework=caffe")
        visitor.open("regions")
        assert "op=roi" in visitor.query and "port it" not in visitor.text
        visitor.open("compare")
        assert "op=avg" in visitor.query
        visitor.open("regions")
        visitor.set("Kind", "RoIAlign")
        visitor.open("compare")
        assert "op=roi_align" in visitor.query
        visitor.set("Back to pooling with windows", None)
        assert "op=avg" in visitor.query and "framework=caffe" in visitor.query


def test_no_user_sees_anothers_data(address):
    with Visitor(address) as first, Visitor(address) as second:
        for visitor, number in ((first, 4711), (second, 4712)):
            visitor.open("check", "tab=output&kernel=1")
            visitor.set("Paste the input", f"{number} 1\n2 3")
        for visitor, own, other in ((first, "4711", "4712"), (second, "4712", "4711")):
            visitor.open("")
            assert own in visitor.text
            assert other not in visitor.text
