"""The SVG is read as a person reads it: by where its numbers, rulers and frames lie."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import poolviz

X = np.random.default_rng(0).permutation(2 * 3 * 6 * 7).reshape(2, 3, 6, 7)
LAYERS = [
    {"kernel": 3, "stride": 2, "padding": 1},
    {"kernel": 3, "stride": 2, "padding": 1, "pad_fill": 0},
    {"kernel": 2, "stride": 2, "padding": 0, "dilation": 2},
]


def drawn(layer, window=(0, 0)):
    figure = poolviz.show(X, "max", **layer, batch=1, channel=2, window=window)
    return ElementTree.fromstring(figure.panels[0].drawing.draw(window))


def rulers(picture, number):
    """The labels of one grid's rows and of its columns, each by its place in pixels."""
    _, *labels = picture.findall("*[@aria-hidden]")[number]
    rows = {float(each.get("y")): each for each in labels if each.get("text-anchor") == "end"}
    columns = {float(each.get("x")): each for each in labels if each not in rows.values()}
    return [{at: int(each.text.replace("−", "-")) for at, each in ruler.items()} for ruler in (rows, columns)]


def numbers(picture, name):
    """A grid's numbers, by the labels beside and above them."""
    along, found = rulers(picture, ["input", "output"].index(name)), {}
    for cell in picture.find(f"*[@class='pv-{name}']"):
        corner = map(float, re.findall(r"[\d.]+", cell.get("transform"))[::-1])
        at = tuple(ruler[min(p for p in ruler if p > edge)] for ruler, edge in zip(along, corner, strict=True))
        found[at] = "".join(cell.itertext())
    return found


@pytest.mark.parametrize("layer", LAYERS)
def test_each_number_stands_at_its_row_and_column_of_the_chosen_plane(layer):
    picture = drawn(layer)
    for name, array in (("input", X), ("output", poolviz.pool(X, "max", **layer))):
        expected = {at: f"{value:g}" for at, value in np.ndenumerate(array[1, 2])}
        assert expected.items() <= numbers(picture, name).items()


@pytest.mark.parametrize("layer", LAYERS)
def test_the_frame_lies_around_the_current_window(layer):
    for window in itertools.product((0, 1), (0, 2)):
        picture = drawn(layer, window)
        frame = picture.find("*[@class='pv-spot']/*/{*}g/{*}rect")
        for at, ruler, names in zip(window, rulers(picture, 0), (("y", "height"), ("x", "width")), strict=True):
            low, length = (float(frame.get(name)) for name in names)
            first = at * layer["stride"] - layer["padding"]
            assert [label for p, label in ruler.items() if low < p < low + length] == [first, first + 1, first + 2]
