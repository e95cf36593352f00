import contextlib
import itertools
import json
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from poolviz import NotModelled, PoolingError, compare, explain, pool
from poolviz.analysis.compare.comparison import framework_names
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.compare.equivalence import are_same
from poolviz.analysis.compare.nearest import nearest_disagreements
from poolviz.analysis.compare.sizes import answers_by_size
from poolviz.analysis.compare.support import support
from poolviz.cli import main
from poolviz.frameworks import make_plan
from poolviz.plan.options import read_options
from tests.strategies import any_layers, layers

FILLS = st.sampled_from([None, None, None, 0, -3, "reflect", "replicate"])
LEFT_OUT = st.sets(st.sampled_from(["stride", "ceil_mode", "count_include_pad"]))


def answers_match(x, first, second, atol=0):
    a, b = (np.array(pool(x, **options)) for options in (first, second))
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-6, atol=atol, equal_nan=True)


def varied_inputs(x):
    rng = np.random.default_rng(0)
    distinct = rng.permutation(x.size).reshape(x.shape).astype(np.float32)
    return x, distinct + 1, -distinct - 20, distinct[..., ::-1] - x.size // 2


@given(layers(), FILLS, LEFT_OUT, st.booleans())
def test_the_same_group_means_equal_outputs_and_another_has_a_sample_that_proves_it(layer, fill, left_out, indices):
    x, options = layer
    options = {name: value for name, value in options.items() if name not in left_out}
    options |= {"pad_fill": fill, "return_indices": indices and options["op"] == "max"}
    try:
        comparison = compare(x.shape, **options, framework="textbook", lowerings=True)
    except PoolingError:
        assume(False)

    def under(name):
        return options | {"framework": name}

    for group in comparison.groups:
        for other, data in itertools.product(group.frameworks[1:], varied_inputs(x)):
            assert answers_match(data, under(group.frameworks[0]), under(other)), other
    for first, second in itertools.combinations([group.frameworks[-1] for group in comparison.groups], 2):
        difference = comparison.difference(first, second)
        assert not answers_match(difference.sample, under(first), under(second)), difference
    for name in comparison.refusals | comparison.not_modelled:
        # To list the other frameworks in each message would take half of this test's time.
        with pytest.raises(PoolingError), mock.patch("poolviz.frameworks.frameworks_that_run", return_value=[]):
            pool(x, **under(name))


@given(layers(), FILLS, FILLS, st.sampled_from(["kernel", "stride", "dilation", "padding", "ceil_mode", "p"]))
def test_two_different_layers_are_judged_as_soundly(layer, fill, other_fill, left_out):
    x, options = layer
    pair = (
        options | {"pad_fill": fill},
        options | {"pad_fill": other_fill, left_out: 1 if left_out == "kernel" else None},
    )
    try:
        sides = [(read_options(each), explain(x.shape, **each).plan) for each in pair]
    except PoolingError:
        assume(False)
    if difference := find_difference(*sides):
        assert not answers_match(difference.sample, *pair)
    else:
        assert all(answers_match(data, *pair) for data in varied_inputs(x))


@pytest.mark.parametrize(
    ("command", "cause", "words"),
    [
        ("7x7 max --kernel 3 --frameworks pytorch,onnx", "default", "stride 3 × 3 where ONNX has stride 1 × 1"),
        ("112x112 max --kernel 3 --stride 2 --padding 1 --frameworks pytorch,caffe", "default", "Caffe rounds up"),
        ("13x13 max --kernel 2 --stride 1 --frameworks onnx,darknet", "default", "does not pad where Darknet pads"),
        ("3x3 max --kernel 2 --stride 2 --frameworks mnn,mnn/tensorrt", "rounding", "(3 − 2) ÷ 2 = 0.5 up"),
        ("3x3 max --kernel 2 --stride 2 --padding 1 --frameworks caffe,mnn", "dropped window", "starts at row 3"),
        (
            "5x5 max --kernel 3 --stride 4 --padding same --frameworks tensorflow,opencv",
            "SAME split",
            "rows 0 to 1 against rows 0 to 2",
        ),
        (
            "1x4 avg --kernel 1x3 --stride 2 --padding 0x1 --ceil-mode --frameworks pytorch,coreml",
            "divisor",
            "by 2 in PyTorch",
        ),
        ("3x3 max --kernel 3 --padding 1 --frameworks mnn,mnn/coreml", "zeros", "fills with 0"),
        (
            "1x2 max --kernel 1 --stride 2 --frameworks opencv,caffe",
            "empty window",
            "OpenCV gives 0 where Caffe gives the lowest float",
        ),
        ("1x2x2x2 max --kernel 2 --return-indices --frameworks pytorch,onnx", "index numbering", "0 against 4"),
    ],
)
def test_each_cause_is_named_with_the_users_numbers(command, cause, words, capsys):
    main(["compare", *command.split(), "--json"])
    _, other = json.loads(capsys.readouterr().out)["groups"]
    assert other["cause"] == cause
    assert words in other["sentence"]


def test_data_that_hides_a_difference_is_called_out():
    layer = {"op": "max", "kernel": 3, "stride": 1, "padding": 1, "frameworks": ["mnn", "mnn/coreml"]}
    (hidden,) = compare(np.ones((3, 3)), **layer).differences
    (shown,) = compare(hidden.sample, **layer).differences
    assert hidden.hidden
    assert not shown.hidden


def test_a_start_value_is_a_cause_only_when_the_data_reaches_it():
    layer = {"op": "max", "kernel": 2, "stride": 2, "frameworks": ["pytorch", "mnn"]}
    ordinary = compare(np.ones((2, 2)), **layer)
    assert ordinary.agree
    assert "−16777216" in ordinary.footnotes[0]
    assert compare(np.full((2, 2), -1e9), **layer).differences[0].cause == "start value"


@pytest.mark.parametrize("first", [np.nan, -1e9])
def test_a_difference_that_only_extreme_data_shows_has_such_a_sample(first):
    layer, x = {"op": "max", "kernel": 2, "stride": 2}, np.array([[first, -1e9], [-1e9, -1e9]], np.float32)
    other = "tensorflow" if np.isnan(first) else "mnn"
    sample = compare(x, **layer, frameworks=["pytorch", other]).differences[0].sample
    assert not answers_match(sample, layer | {"framework": "pytorch"}, layer | {"framework": other})


@pytest.mark.parametrize("box", [[0, 0, 0.5, 5, 7], [0, 0.5, 0, 7, 5]])
def test_boxes_differ_even_where_only_one_axis_is_cut_differently(box):
    layer = {"op": "roi_align", "rois": [box], "output_size": 1}
    other = layer | {"rois": [[round(at) for at in box]]}
    difference = find_difference(*((read_options(each), explain((8, 8), **each).plan) for each in (layer, other)))
    assert not answers_match(difference.sample, layer, other)


def test_nan_splits_groups_and_sets_the_unknown_apart():
    comparison = compare([[np.nan, 1], [2, 3]], "max", kernel=2, stride=2)
    assert comparison.difference("pytorch", "tensorflow").cause == "NaN"
    assert "onnxruntime" in comparison.not_modelled


def test_a_layer_that_agrees_at_one_size_may_not_at_the_next():
    options = read_options({"op": "max", "kernel": 2, "stride": 2})
    answers = answers_by_size((224, 224), options, ["pytorch", "caffe"])
    assert answers[224, 224]["caffe"].verdict == "same"
    assert answers[225, 225]["caffe"][:2] == ("shape", (113, 113))


def test_asking_for_the_mask_changes_which_back_ends_run():
    options = read_options({"op": "max", "kernel": 2, "stride": 2})
    assert [support((4, 4), options, "opencv/webnn", mask).verdict for mask in (False, True)] == ["runs", "declines"]


def test_bad_options_are_one_error():
    with pytest.raises(PoolingError, match="stride has entries for 3 axes"):
        compare((4, 4), "max", kernel=2, stride=(1, 1, 1))
    with pytest.raises(PoolingError, match="shape or a signal"):
        compare([4, 4], "max", kernel=2)


def test_the_command_prints_json(capsys):
    main(["compare", "112x112", "max", "--kernel=3", "--stride=2", "--padding=1", "--json"])
    groups = json.loads(capsys.readouterr().out)["groups"]
    assert [(group["frameworks"][0], group["output_shape"]) for group in groups] == [
        ("pytorch", [56, 56]),
        ("opencv", [57, 57]),
    ]
    assert groups[1]["cause"] == "default"


@given(any_layers())
def test_every_kind_of_pooling_is_compared_as_soundly(layer):
    x, options = layer
    try:
        comparison = compare(x.shape, **options, framework="textbook", lowerings=True)
    except PoolingError:
        assume(False)
    drawing_from_an_empty_window = contextlib.suppress(*[NotModelled] * (options["op"] == "stochastic"))
    for group in comparison.groups:
        first = options | {"framework": group.frameworks[0]}
        for other in group.frameworks[1:]:
            with drawing_from_an_empty_window:
                assert answers_match(x, first, options | {"framework": other}, atol=1e-4), other
        if difference := comparison.difference(comparison.groups[0].frameworks[0], group.frameworks[0]):
            reference = options | {"framework": comparison.groups[0].frameworks[0]}
            with drawing_from_an_empty_window:
                assert not answers_match(difference.sample, reference, first), difference


def test_a_window_of_zero_fill_is_the_same_as_an_empty_one_that_gives_zero():
    layer = {"kernel": 1, "stride": 1, "padding": ((0, 0), (0, 1)), "count_include_pad": True}
    comparison = compare((1, 1), "avg", **layer, framework="textbook", lowerings=True)
    assert comparison.difference("textbook", "mnn/coreml") is None


def test_a_sample_outweighs_the_fill_where_only_a_negative_sum_tells():
    layer = {"op": "stochastic", "kernel": (1, 2), "stride": 1, "padding": (0, 1), "pad_fill": 3}
    (difference,) = compare((1, 1), **layer, frameworks=["textbook", "opencv/opencl"]).differences
    assert not answers_match(difference.sample, layer, layer | {"framework": "opencv/opencl"})


@given(st.integers(1, 60), st.integers(1, 30), st.integers(1, 5), st.integers(1, 5), st.integers(0, 2))
def test_an_adaptive_layer_is_held_against_a_regular_one_on_every_window(size, count, kernel, stride, padding):
    assume(kernel <= size)
    regular = {"op": "avg", "kernel": kernel, "stride": stride, "padding": padding, "count_include_pad": False}
    regular_plan = make_plan((size,), read_options(regular))
    adaptive = {"op": "avg", "output_size": regular_plan.counts[0] if count % 4 else count}
    x = np.random.default_rng(size).random(size)
    assert are_same(make_plan((size,), read_options(adaptive)), regular_plan) == answers_match(x, adaptive, regular)


@pytest.mark.parametrize(
    ("shape", "options", "may_grow"),
    [
        ((6, 6), {"op": "max", "kernel": 2, "stride": 2}, True),
        ((1, 3, 8, 8), {"op": "avg", "kernel": 2, "stride": 2, "framework": "pytorch"}, False),
        ((1, 2, 9), {"op": "max", "kernel": (3,), "stride": 3, "padding": 0}, True),
        ((7, 7), {"op": "avg", "kernel": "global"}, True),
        ((6, 6), {"op": "avg", "output_size": 3, "framework": "pytorch"}, True),
        ((8, 8), {"op": "roi", "output_size": 2, "rois": [[0, 0, 0, 3, 3]]}, True),
    ],
)
def test_the_nearest_layers_that_are_offered_really_differ(shape, options, may_grow):
    given = read_options(options)
    found = nearest_disagreements(shape, given, tuple(framework_names(also=[given.framework])), False, may_grow)
    assert found
    for changes, spatial, pair, _ in found:
        assert may_grow or spatial == shape[-len(spatial) :]
        x = np.random.default_rng(0).random(shape[: -len(spatial)] + spatial, np.float32)
        first, second = (pool(x, **options | changes | {"framework": name}) for name in pair)
        assert first.shape != second.shape or not np.allclose(first, second)
