import itertools
from xml.etree import ElementTree

import pytest

import poolviz
from poolviz.render.network import NetworkPicture, draw_network
from poolviz.render.network_cards import live_network
from poolviz.render.network_rows import network_rows
from poolviz.render.palette import DARK, LIGHT
from poolviz.ui.state.networks import NETWORKS
from tests.models.trace.pastes import KERAS, MNIST, NET, UNET, module

RESNET = poolviz.trace(NETWORKS["ResNet-50"].text)
FLAT = poolviz.trace("max 1\n" * 200 + "max 2\n" + "avg 1\n" * 200, MNIST)


def texts(drawing):
    return [each.text for each in ElementTree.fromstring(drawing).iter("{http://www.w3.org/2000/svg}text")]


def test_a_row_has_its_line_shape_reason_and_field():
    words = texts(draw_network(poolviz.trace(NET, MNIST), DARK, field_of=2))
    first = words.index("pool: MaxPool2d")
    assert words[first - 1 : first + 4] == [
        "13",
        "pool: MaxPool2d",
        "1 × 4 × 13 × 13",
        "⌊(26 − 2) ÷ 2⌋ + 1 = 13",
        "4 × 4",
    ]
    assert "drops 1 row and 1 column" in words


def test_numbered_layers_keep_their_name_and_formulas_their_distance():
    text = "self.b = nn.Sequential(nn.Sequential(nn.AvgPool2d(9), *[nn.AvgPool2d(1)] * 2))"
    picture = NetworkPicture(poolviz.trace(module("return self.b(x)", text), (1, 1, 90, 99)), LIGHT, None)
    assert "b.0.0: AvgPool2d" in texts(picture.draw())
    assert all(bottom - top >= 2 * 12 + 8 for top, bottom in itertools.pairwise(picture.tops))


def test_a_short_reason_is_never_a_false_sum():
    # The formula gives 4, and then the last window is dropped.
    words = texts(draw_network(poolviz.trace("nn.MaxPool1d(2, 2, 1, ceil_mode=True)", (1, 1, 5)), LIGHT))
    assert "5 → 3" in words


@pytest.mark.parametrize("found", [RESNET, FLAT, poolviz.trace(KERAS), poolviz.trace(UNET, (1, 3, 16, 16))])
@pytest.mark.parametrize("unfolded", [(), range(0, 99, 2), range(999)])
def test_rows_hold_each_layer_once_and_no_line_crosses_a_map(found, unfolded):
    rows = network_rows(found, unfolded)
    assert list(itertools.chain(*(row.places for row in rows))) == list(range(-1, len(found.layers)))
    for at, row in enumerate(rows):
        for feed in row.feeds:
            assert all(between.lane != rows[feed].lane for between in rows[feed + 1 : at] if between.places)


def test_large_networks_fold_and_open_around_the_chosen_layer():
    assert [row.block.title for row in network_rows(RESNET) if row.block] == [f"layer{n}" for n in "1234"]
    for found in (RESNET, FLAT):
        rows = live_network(found, "", LIGHT, None, "100")["rows"]
        assert "100" in rows
        assert len(rows) < 60
    assert "200" in live_network(FLAT, "", LIGHT, None)["rows"]  # the one pool that shrinks the map


def test_a_block_has_the_lines_that_call_and_make_it():
    code = NETWORKS["ResNet-50"].text
    (row,) = (row for row in live_network(RESNET, code, LIGHT, None)["rows"].values() if "<b>layer2" in row["card"])
    assert [code.splitlines()[line - 1].split()[0] for line in row["lines"]] == ["x", "self.layer2"]


def test_names_stay_text():
    found = poolviz.trace('Sequential([Input((4, 4, 1)), MaxPool2D(name="<i>&")])')
    assert any("<i>&" in (word or "") for word in texts(draw_network(found, LIGHT)))
    assert "<i>" not in live_network(found, "", LIGHT, None)["rows"]["0"]["card"]
