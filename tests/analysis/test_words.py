import pytest

from poolviz.analysis.explain.words import layer_in_words, option_in_words, options_in_words
from poolviz.plan.options import read_options


@pytest.mark.parametrize(
    ("layer", "brief", "full"),
    [
        (
            {"op": "avg", "kernel": 3, "padding": 1, "framework": "caffe"},
            "average pool, kernel 3, padding 1, as in Caffe",
            "Kernel 3 × 3, stride 1, padding 1 on each side, ceil mode, padding counted in the divisor, as in Caffe.",
        ),
        (
            {"op": "max", "kernel": (2, 3), "padding": ((0, 1), (1, 1)), "pad_fill": -1},
            "max pool, kernel 2 × 3, padding (0 before and 1 after) × 1, padding filled with −1",
            "Kernel 2 × 3, stride 2 × 3, padding (0 before and 1 after) × 1, padding filled with −1.",
        ),
        (
            {"op": "avg", "kernel": 2, "divisor_override": 5},
            "average pool, kernel 2, divided by 5",
            "Kernel 2 × 2, stride 2, no padding, divided by 5.",
        ),
        ({"op": "avg", "output_size": (2, 3)}, "adaptive average pool to 2 × 3", "Output 2 × 3."),
    ],
)
def test_a_report_names_what_was_given_and_a_student_is_told_the_defaults_too(layer, brief, full):
    assert options_in_words(read_options(layer)) == brief
    assert layer_in_words((6, 6), read_options(layer)) == full


def test_a_change_to_one_option_is_a_phrase():
    changes = {"op": "avg", "dilation": None, "ceil_mode": False, "padding": "same"}
    phrases = [option_in_words(name, value) for name, value in changes.items()]
    assert phrases == ["an average", "no dilation", "floor rounding", "SAME padding"]
