"""Wrong kernels are named and caught, and right ones are not accused."""

import ctypes
import json
import os
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import poolviz
from poolviz import PoolingError, diagnose, pool
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.testing import assert_pools_like
from tests.analysis import wrong_kernels as own

ROUNDS = int(os.environ.get("POOLVIZ_FUZZ", 1))
RNG = np.random.default_rng(0)
X = RNG.standard_normal((2, 3, 9, 12), np.float32)
BYTES = RNG.integers(-128, 128, X.shape).astype(np.int8)
STEM = {"kernel": 3, "stride": 2, "padding": 1}
ADDRESSES = ["unwritten", "channel_offset", "swapped_height_width", "row_wrap"]
ROUNDINGS = ["truncation", "floor", "half_up", "half_even"]
BUGS = {
    ("max", "float32"): ["zero_padding", "max_starts_at_zero", "window_off_by_one", *ADDRESSES],
    ("avg", "float32"): ["no_division", "other_divisor", "padding_ignored", *ADDRESSES],
    ("max", "int8"): ["unsigned", "zero_padding"],
    ("avg", "int8"): ["overflow", "unsigned", *ROUNDINGS],
}
needs_gcc = pytest.mark.skipif(not shutil.which("g++") and not os.environ.get("CI"), reason="needs g++")


def names(diagnosis):
    return [hint.mistake for hint in diagnosis.hints]


def cases(op, dtype, count=2):
    for seed in range(count * ROUNDS):
        rng = np.random.default_rng(seed)
        yield (layer := own.random_layer(rng, op, padded=True)), own.random_input(rng, layer, dtype)


@pytest.mark.parametrize(("op", "dtype"), BUGS)
def test_numpy_kernels_on_random_layers(op, dtype):
    shown = set()
    for layer, x in cases(op, dtype):
        keywords, right = layer.keywords | {"framework": "textbook"}, own.pool(x, layer)
        vectors = poolviz.vectors(x.shape, dtype=dtype, **keywords)
        found = diagnose(x, right, **keywords)
        assert (bool(found), found.hints) == (True, [])
        assert all(np.allclose(own.pool(v.input, layer), v.output, rtol=0, atol=v.atol) for v in vectors)
        for bug in BUGS[op, dtype]:
            if not np.array_equal(y := own.pool(x, layer, bug), right):
                found = diagnose(x, y, **keywords)
                assert not found
                assert bug in names(found), (layer, found)
                assert len(found.hints) == 1 or "cannot tell" in found.verdict, (layer, found)
                assert any(not np.allclose(own.pool(v.input, layer, bug), v.output, 0, v.atol) for v in vectors)
                assert any(bug in vector.catches for vector in vectors), (layer, bug)
                shown.add(bug)
    assert shown == set(BUGS[op, dtype])


C_BUGS = ["", "zero_padding", "max_starts_at_zero", "no_division", "unwritten", "channel_offset", *ROUNDINGS]
C_BUGS += ["overflow", "unsigned", "swapped_height_width", "row_wrap", "not_reset"]


@needs_gcc
def test_c_kernels_and_the_c_header(tmp_path):
    source, layers = Path(__file__).with_name("wrong_kernels.c"), {}
    for op in ("max", "avg"):
        layers[op] = [layer._replace(nhwc=True, counts_padding=False) for layer, _ in cases(op, "int8")]
    vectors = poolviz.vectors(layers["avg"][0].array_shape, dtype="int8", **layers["avg"][0].keywords)
    vectors.save(tmp_path / "vectors.h")
    test = f'#include "vectors.h"\n#include "{source}"\nextern "C" int failures() {{ return poolviz_test(pool); }}'
    flags = ["-Wall", "-Wextra", "-Werror", "-DPOOLVIZ_QUIET", "-shared", "-fPIC", "-o", "pool.so", "-xc++", "-"]
    subprocess.run(["g++", *flags], input=test, text=True, cwd=tmp_path, check=True)
    library, shown = ctypes.CDLL(str(tmp_path / "pool.so")), set()

    def run(layer, bug, x):
        sizes = *layer.shape, *layer.kernel, *layer.stride, *layer.pad
        library.configure(np.int32([C_BUGS.index(bug), layer.op == "max", *sizes]).ctypes)
        y = np.full(np.prod(poolviz.explain(x.shape, **layer.keywords).output_shape), 0x55, np.int8)
        library.pool(x.ctypes, y.ctypes)
        return y

    for layer in layers["max"] + layers["avg"]:
        x, keywords = own.random_input(RNG, layer, "int8"), layer.keywords | {"framework": "textbook"}
        right = run(layer, "", x)
        assert diagnose(x, right, **keywords)
        assert_pools_like(lambda x: run(layer, "", x), x.shape, dtype="int8", **keywords)  # noqa: B023
        assert layer != layers["avg"][0] or library.failures() == 0
        for bug in C_BUGS[1:]:
            if not np.array_equal(y := run(layer, bug, x), right):
                name = "other_divisor" if (layer.op, bug) == ("avg", "zero_padding") else bug
                assert name in names(diagnose(x, y, **keywords)), (layer, bug)
                assert layer != layers["avg"][0] or library.failures() > 0
                shown.add(bug)
    assert shown == set(C_BUGS[1:])


@pytest.mark.parametrize(
    ("op", "dtype", "bugs"),
    [
        ("avg", "int8", ["overflow", "truncation"]),
        ("avg", "int8", ["floor", "unwritten"]),
        ("max", "int8", ["channel_offset", "unsigned"]),
        ("avg", "float32", ["no_division", "swapped_height_width"]),
    ],
)
def test_two_bugs_at_once_with_no_layout_or_framework(op, dtype, bugs):
    layer, x = next(cases(op, dtype))
    found = diagnose(x, own.pool(x, layer, *bugs), **layer.keywords | {"layout": None})
    assert layer.nhwc
    assert sorted(names(found)) == sorted(bugs)
    assert found.hints[0].together_with == (found.hints[1].mistake,)


def test_a_max_that_starts_at_zero_is_named_with_or_without_its_layer():
    x = X[0, 0] - 1
    y = np.maximum(pool(x, "max", kernel=2), np.finfo(np.float32).tiny)
    for found in (diagnose(x, y, "max", kernel=2), diagnose(x, y)):
        (hint,) = found.hints
        assert (list(found), hint.mistake, "FLT_MIN" in hint.look_for) == ([], "max_starts_at_zero", True)
        assert re.search(r"Your out\[\d, \d\] is 1.1755e−38, where the layer gives −", hint.sentence)


def test_mistakes_that_the_data_cannot_tell_apart_are_all_named():
    x = np.float32([[-1, -2, -3, -4], [-5, -6, -7, 8], [1, 2, 3, 4]])
    found = diagnose(x, pool(x, "max", **STEM, pad_fill=0), "max", **STEM)
    assert names(found) == ["zero_padding", "max_starts_at_zero"]
    assert "cannot tell 2 causes apart" in found.verdict


@pytest.mark.parametrize(
    ("x", "junk"),
    [
        (X, lambda n: np.full(n, np.nan)),
        (X, lambda n: np.full(n, -1)),
        (X, lambda n: np.frombuffer(RNG.bytes(4 * n), np.float32)),
        (BYTES, lambda n: np.frombuffer(RNG.bytes(n), np.int8)),
    ],
)
def test_memory_that_was_never_written(x, junk):
    y = pool(x, "max", **STEM)
    y.flat[-52:] = junk(52)
    found = diagnose(x, y, "max", **STEM)
    assert names(found) == ["unwritten"]
    assert "the tail, the last 52 cells" in found.where


@pytest.mark.parametrize(
    ("cells", "where"),
    [
        (np.s_[:, 1], "in one channel, number 1"),
        (np.s_[..., 0, :], "on the border, in the first row"),
        (np.s_[..., 1::2, 1:5:3], "scattered"),
        (np.s_[1, 2, 3, 4], "The one wrong cell is [1, 2, 3, 4]"),
    ],
)
def test_an_unknown_cause_is_not_invented_but_has_a_place(cells, where):
    y = pool(X, "max", **STEM)
    y[cells] += 0.37
    found = diagnose(X, y, "max", **STEM)
    assert (list(found), names(found)) == ([], [None])
    assert where in found.where
    assert "cause is unknown" in found.hints[0].cause


def test_an_odd_layer_is_offered_only_for_enough_data():
    odd = {"kernel": (5, 2), "stride": 2, "padding": [(2, 1), (0, 0)]}
    for x, is_offered in ((X[..., :8, :], True), (X[0, 0, :4, :4], False)):
        found = diagnose(x, pool(x, "max", **odd), "max", kernel=2, stride=2, padding=0)
        assert (found.hints[0].is_layer, "accident" in found.verdict) == (is_offered, not is_offered)
        assert not is_offered or found.hints[0].options["kernel"] == (5, 2)


def test_a_gradient_in_the_wrong_cell_is_not_taken_for_unwritten_memory():
    x = np.float32([[1, 2, 3, 9], [5, 6, 7, 8], [9, 1, 2, 3], [0, 4, 2, 7]])
    dx = np.float32([[0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    assert names(diagnose(x, dx, "max", kernel=2, grad_output=np.ones((2, 2)))) == [None]


def test_an_array_of_random_bits_was_never_written():
    y = np.frombuffer(np.random.default_rng(0).bytes(4 * 180), np.float32).copy()
    y.view(np.uint32)[::2] |= 0x7F800001  # signalling NaNs, which NumPy warns of
    y[1::6] = 0.5
    assert names(diagnose(X, y, "avg", **STEM)) == ["unwritten"]


def test_a_mistake_is_named_though_most_of_its_reads_are_stray():
    x = X.reshape(1, 2, 54, 6)
    rows = np.resize(x, (1, 2, 54 * 54))
    rows[..., :324] = x.reshape(1, 2, -1)
    y = pool(rows.reshape(1, 2, 54, 54)[..., :6], "avg", kernel=2)
    assert names(diagnose(x, y, "avg", kernel=2)) == ["swapped_height_width"]


def test_ignored_padding_with_a_divisor_that_stops_at_the_padding():
    x = X[0, 0, 0]
    y = [x[at : at + 3].sum() / min(3, len(x) + 1 - at) for at in range(len(x))]
    assert names(diagnose(x, y, "avg", kernel=3, stride=1, padding=1, count_include_pad=True)) == ["padding_ignored"]


def test_a_swapped_kernel_that_overhangs():
    layer = own.Layer("avg", X.shape, (4, 2), (1, 2), (2, 1))
    found = diagnose(X, own.pool(X, layer, "swapped_height_width"), **layer.keywords)
    assert names(found) == ["swapped_height_width"]


def test_a_few_printed_16_bit_numbers_are_known_by_their_input():
    x = X[:1, :, :4, :4].astype(np.float16)
    y = x.astype(np.float32).mean((2, 3)).astype(np.float16)
    printed = [each.astype(float).round(4) for each in (x + 1, (y + 1).astype(np.float16))]
    assert "all of float16" in diagnose(*printed, "avg", kernel=4).verdict
    found = diagnose(X[:1, :, :4, :4] + 1, printed[1], "avg", kernel=4)
    assert (list(found), "`atol`" in found.hints[0].look_for) == ([], True)


def test_a_large_array_is_compared_in_every_block():
    x = RNG.standard_normal(40_000, np.float32)
    y = x.reshape(-1, 2).mean(axis=1)
    assert diagnose(x, y, "avg", kernel=2)
    y[19_000] += 1
    assert diagnose(x, y, "avg", kernel=2).where == "The one wrong cell is [19000]."


def test_a_mistake_that_explains_most_cells_says_so():
    y = np.maximum(pool(X - 3, "max", **STEM), 0)
    y[0, 1, 2, 3] = 0.123
    (hint,) = diagnose(X - 3, y, "max", **STEM).hints
    assert (hint.mistake, hint.wrong) == ("max_starts_at_zero", 1)


def test_whose_rounding_an_integer_average_has():
    exact, layer = pool(BYTES, "avg", kernel=2), {"op": "avg", "kernel": 2, "stride": 2}
    away, even, up = (
        y.astype(np.int8) for y in (np.trunc(exact + np.sign(exact) / 2), exact.round(), (exact + 0.5) // 1)
    )
    assert re.search("away from zero, as .*LiteRT", diagnose(BYTES, away, **layer).rounding)
    assert "to even, as PyTorch does" in diagnose(BYTES, even, **layer).rounding
    assert "to even, as PyTorch does" in diagnose(BYTES, even).rounding
    assert (bool(found := diagnose(BYTES, up, **layer)), names(found)) == (True, ["half_up"])
    assert diagnose(BYTES, away, **layer, framework="litert")
    assert names(diagnose(BYTES, even, **layer, framework="litert")) == ["half_even"]
    assert names(diagnose(BYTES, away, **layer, framework="pytorch")) == ["half_away"]
    scales = {"input_scale": 0.5, "output_scale": 0.25, "input_zero_point": 3}
    assert diagnose(BYTES, pool(BYTES, **layer, **scales), **layer, **scales)
    assert names(diagnose(BYTES, away, **layer, **scales)) == ["rescaling_ignored"]


def test_what_is_right_is_accepted():
    x = X.astype(ml_dtypes.bfloat16)
    y, layer = pool(X, "avg", **STEM), {"op": "avg", **STEM}
    narrow = pool(x, **layer).astype(x.dtype)
    assert diagnose(x, narrow, **layer)
    assert diagnose(x, narrow)[0].options["kernel"] == (3, 3)
    assert "bfloat16" in diagnose(x.astype(np.float32), narrow.astype(float).round(4), **layer).verdict
    assert "Pass" in diagnose(X, y.round(1), **layer).verdict
    assert diagnose(X, y.ravel(), **layer)
    assert diagnose(X, y.ravel())[0].options["kernel"] == 3
    assert diagnose(X, y + 0.01, **layer, atol=0.02)
    assert diagnose(X, y * 1.01, **layer, rtol=0.02)
    assert names(diagnose(x, (narrow * 9).astype(x.dtype), **layer)) == ["no_division"]
    assert names(diagnose(X, (y * 9).round(1).ravel(), **layer)) == ["no_division"]
    assert not diagnose(X, y * 1.01, **layer, atol=0, rtol=0.005)
    with pytest.raises(PoolingError, match="atol must be"):
        diagnose(X, y, atol=-1)


@pytest.mark.parametrize(
    ("op", "bugs"),
    [
        ("max", ["gradient_overwritten", "every_tie", "last_tie", "upstream_ignored", "channel_offset"]),
        ("avg", ["gradient_overwritten", "no_division", "other_divisor"]),
    ],
)
def test_gradients(op, bugs):
    for layer, x in cases(op, "float32"):
        layer, x = layer._replace(stride=(1, 1)), x.round()
        dy = RNG.standard_normal(pool(x, **layer.keywords).shape, np.float32)
        dx = own.backward(x, dy, layer)
        assert diagnose(x, dx, grad_output=dy, **layer.keywords)
        vectors = poolviz.vectors(x.shape, backward=True, **layer.keywords)
        for bug in bugs:
            assert names(diagnose(x, own.backward(x, dy, layer, bug), grad_output=dy, **layer.keywords)) == [bug]
            vector = next(each for each in vectors if bug in each.catches)
            wrong = own.backward(vector.input, vector.grad_output, layer, bug)
            assert bug == "channel_offset" or not np.allclose(wrong, vector.grad_input, 0, vector.atol)
        if op == "max":
            uncleared = np.where(dx == 0, np.nan, dx)
            assert names(diagnose(x, uncleared, grad_output=dy, **layer.keywords)) == ["unwritten"]


def test_indices():
    layer, x = next(cases("max", "float32"))
    y = own.pool(x := x.round(), layer)
    assert "indices are right" in diagnose(x, y, indices=own.argmax(x, layer), **layer.keywords).verdict
    for bug in ("last_tie", "index_numbering"):
        assert names(diagnose(x, y, indices=own.argmax(x, layer, bug), **layer.keywords)) == [bug]
    with pytest.raises(AssertionError, match="last_tie"):
        both = lambda x: (own.pool(x, layer), own.argmax(x, layer, "last_tie"))  # noqa: E731
        assert_pools_like(both, x.shape, return_indices=True, **layer.keywords)


def test_results_print_display_and_pickle():
    found = diagnose(X, pool(X, "sum", **STEM), "avg", **STEM)
    for result in (found, found.hints[0], vectors := poolviz.vectors((4, 5), "avg", **STEM), vectors[0]):
        assert "no_division" in str(result)
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
        assert "no_division" in json.dumps(result.as_dict())
    assert all("no_division" in each._repr_html_() for each in (found, vectors))


def test_the_docs_list_every_mistake():
    page = (Path(__file__).parents[2] / "docs" / "checking.md").read_text("utf-8")
    assert [name for name in MISTAKES if f"`{name}`" not in page] == []
