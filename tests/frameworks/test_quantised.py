"""8-bit pools. Expected values were observed in the real frameworks."""

import numpy as np
import pytest

from poolviz import NotModelled, PoolingError, compare, pool

HALVES = np.array([[0, 1, 1, 2, 2, 3, -1, -2, -2, -3]], np.int8)
PAIRS = {"op": "avg", "kernel": (1, 2), "stride": (1, 2), "input_scale": 0.5}


def test_pytorch_rounds_halves_to_even_and_litert_away_from_zero():
    assert pool(HALVES, **PAIRS, framework="pytorch").tolist() == [[0, 2, 2, -2, -2]]
    assert pool(HALVES, **PAIRS, framework="litert").tolist() == [[1, 2, 3, -2, -3]]


@pytest.mark.parametrize(("channels", "expected"), [(1, [1, 1, 3]), (2, [0, 2, 2])])
def test_pytorch_adds_an_odd_zero_point_before_or_after_rounding_by_its_kernel(channels, expected):
    x = np.tile(np.uint8([0, 1, 1, 2, 2, 3]), (1, channels, 1, 1))
    assert pool(x, **PAIRS, input_zero_point=3, framework="pytorch")[0, 0, 0].tolist() == expected


def test_only_pytorchs_quantised_volumes_take_a_kernel_past_the_input():
    x, layer = np.arange(8, dtype=np.uint8).reshape(1, 1, 2, 2, 2), {"kernel": 3, "stride": 2, "ceil_mode": True}
    assert pool(x, "avg", **layer, input_scale=1, framework="pytorch").item() == 4
    with pytest.raises(PoolingError, match="kernel to fit the input"):
        pool(x.astype(np.float32), "avg", **layer, framework="pytorch")


@pytest.mark.parametrize("zero", [0, 3])
def test_compare_tells_the_roundings_apart_with_no_data(zero):
    comparison = compare(HALVES.shape, **PAIRS, input_zero_point=zero, frameworks=["pytorch", "litert", "opencv"])
    assert len(comparison.groups) == (3 if zero else 2)
    for difference in comparison.differences:
        assert "rounds halves" in difference.sentence
        assert difference.is_shown_by(difference.sample)


def test_an_odd_divisor_has_no_halves_to_disagree_on():
    assert compare((6, 6), "avg", kernel=3, stride=3, input_scale=0.5, frameworks=["pytorch", "litert"]).agree


@pytest.mark.parametrize(
    ("x", "options", "words"),
    [
        (HALVES, {"input_zero_point": 200}, "from -128 to 127"),
        (HALVES.astype(np.uint8), {"input_zero_point": -1}, "from 0 to 255"),
        (HALVES.astype(np.int16), {}, "int8 or uint8 input"),
        (HALVES, {"output_scale": 2}, "changes the scale"),
    ],
)
def test_what_8_bits_cannot_say_is_refused(x, options, words):
    with pytest.raises(PoolingError, match=words):
        pool(x, **PAIRS, **options, framework="litert")


def test_a_quantised_adaptive_pool_is_not_guessed():
    with pytest.raises(NotModelled, match="quantised adaptive"):
        pool(HALVES, "avg", output_size=1, input_scale=0.5, framework="pytorch")
