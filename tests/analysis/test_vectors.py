"""Test vectors: their files, the command, and the assertion. `test_mistakes.py` holds them against wrong kernels."""

import io
import json
import re
import subprocess
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import poolviz
from poolviz import PoolingError, pool
from poolviz.analysis.vectors.files import to_zip
from poolviz.cli import main
from poolviz.io.reading import read_text
from poolviz.testing import assert_pools_like
from tests.analysis import wrong_kernels as own
from tests.analysis.test_mistakes import ROUNDINGS, STEM, cases, needs_gcc

# A max of kernel 3 and stride 1 on 12 cells. It is right, and then has one bug for each of the header's tests.
PROGRAM = """
#include "v.h"
static int bug;
static int64_t best(const float *x, int at) {
    int64_t most = at;
    for (int i = at + 1; i < at + 3; i++) most = (bug ? x[i] >= x[most] : x[i] > x[most]) ? i : most;
    return most;
}
static void pool(const float *x, float *y) { for (int o = 0; o < 10 + bug; o++) y[o] = x[best(x, o % 10)]; }
static void argmax(const float *x, int64_t *y) { for (int o = 0; o < 10; o++) y[o] = best(x, o); }
static void backward(const float *x, const float *dy, float *dx) {
    for (int i = 0; i < 12 && !bug; i++) dx[i] = 0;
    for (int o = 0; o < 10; o++) dx[best(x, o)] += dy[o];
}
int main(void) {
    if (poolviz_test(pool) || poolviz_test_indices(argmax) || poolviz_test_backward(backward)) return 1;
    bug = 1;
    return poolviz_test(pool) && poolviz_test_indices(argmax) && poolviz_test_backward(backward) ? 0 : 2;
}
"""


@needs_gcc
def test_the_header_is_c99_and_tests_outputs_indices_and_gradients(tmp_path):
    vectors = poolviz.vectors((12,), "max", kernel=3, stride=1, return_indices=True, backward=True)
    vectors.save(tmp_path / "v.h")
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", "test", "-xc", "-"]
    subprocess.run(["gcc", *flags], input=PROGRAM, text=True, cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "test"], capture_output=True, text=True, check=True).stdout
    assert all(words in printed for words in ("written past the end", "indices[", "grad_input["))
    arrays = dict(re.findall(r"(\w+):\n(# shape: .*\n.*)", printed))
    x, dy, dx = (read_text(arrays[name]).array for name in ("input", "grad_output", "grad_input"))
    assert (x.shape, dy.shape, dx.shape) == ((12,), (10,), (12,))
    assert np.array_equal(x, vectors[0].input)


def test_raw_dumps_of_bfloat16_are_its_own_bits(tmp_path, capsys):
    vectors = poolviz.vectors((4, 6), "avg", kernel=2, dtype="bfloat16")
    zipfile.ZipFile(io.BytesIO(to_zip(vectors))).extractall(tmp_path)
    x, y = (tmp_path / f"vectors-0-{role}.bin" for role in ("input", "output"))
    assert np.array_equal(np.fromfile(x, ml_dtypes.bfloat16), vectors[0].input.ravel())
    assert main(["diagnose", str(x), str(y), "avg", "--kernel=2", "--dtype=bfloat16", "--input-shape=4x6"]) == 0
    assert "as suits bfloat16" in capsys.readouterr().out


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_max_that_starts_from_minus_9999_is_caught(dtype):
    with pytest.raises(AssertionError, match="max_starts_too_high"):
        assert_pools_like(lambda x: x.reshape(-1, 2).max(1, initial=-9999), (12,), "max", kernel=2, dtype=dtype)


def test_a_rounding_that_is_not_modelled_is_called_a_guess_and_fails_no_one():
    layer = {"output_size": (4,), "dtype": "int8", "framework": "pytorch"}
    vectors = poolviz.vectors((1, 2, 8), "avg", **layer, layout="channels_first")
    assert all(np.array_equal(each.output, each.input.reshape(1, 2, 4, 2).mean(-1).round()) for each in vectors)
    assert "a guess" in str(vectors)
    up = lambda x: ((x.reshape(-1, 2).sum(-1) + 1) // 2).astype(np.int8)  # noqa: E731
    assert_pools_like(up, (1, 2, 8), "avg", **layer, layout="channels_first")


def test_a_function_that_also_returns_a_cache_is_told_so():
    with pytest.raises(PoolingError, match="returned a tuple"):
        assert_pools_like(lambda x: (x[::2], {}), (4,), "max", kernel=2)


def test_vectors_state_their_scales():
    vectors = poolviz.vectors((4, 6), "avg", kernel=2, dtype="int8", input_scale=0.5, input_zero_point=3)
    assert "scale 0.5 and zero point 3" in str(vectors)


@pytest.mark.parametrize(
    ("shape", "more", "words"),
    [
        ((9000, 9000), {}, "A test vector"),
        ((4, 6), {"dtype": "int4"}, "dtype cannot be"),
        ((4, 6), {"dtype": "int8", "backward": True}, "needs a float dtype"),
        ((4, 6), {"op": "stochastic"}, "not for 'stochastic'"),
    ],
)
def test_what_has_no_vectors_is_refused(shape, more, words):
    with pytest.raises(PoolingError, match=words):
        poolviz.vectors(shape, **{"op": "max", "kernel": 2} | more)


def test_the_assertion_fails_with_the_diagnosis():
    layer = next(cases("max", "float32"))[0]
    with pytest.raises(AssertionError, match=r"max_starts_at_zero: The max starts from 0.*\n +Look for: `best = 0`"):
        assert_pools_like(lambda x: own.pool(x, layer, "max_starts_at_zero"), layer.array_shape, **layer.keywords)
    assert_pools_like(lambda x: pool(x, "avg", **STEM).astype(x.dtype), (5, 6), "avg", dtype="bfloat16", **STEM)


def test_a_large_window_gets_vectors_for_every_rounding():
    vectors = poolviz.vectors((20, 20), "avg", kernel="global", dtype="int8")
    sums = [int(each.input.sum()) for each in vectors]
    right = [each.output.item() for each in vectors]
    assert right == [own.divide(total, 400, []) for total in sums]
    for bug in ROUNDINGS:
        assert [own.divide(total, 400, [bug]) for total in sums] != right
    assert max(map(abs, sums)) > 2**15


def test_from_raw_vectors_to_a_diagnosis_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    layer = "avg --kernel 2 --layout channels_last --dtype int8"
    for name, status in (("v.bin", 0), ("v.npz", 0), ("v.npz", 2), ("v.txt", 2)):
        assert main(f"vectors 1x6x8x2 {layer} -o {name}".split()) == status
    first = json.loads(Path("v.json").read_text())["vectors"][0]
    x = np.fromfile(first["input"]["file"], np.int8).reshape(first["input"]["shape"])
    assert np.array_equal(np.load("v.npz")["input_0"], x)
    (x.reshape(3, 2, 4, 2, 2).sum((1, 3)) >> 2).astype(np.int8).tofile("y.bin")
    np.savetxt("y.txt", np.fromfile("v-0-output.bin", np.int8), "%d")
    for name, status in (("v-0-output.bin", 0), ("y.txt", 0), ("y.bin", 1)):
        capsys.readouterr()
        assert main(f"diagnose v-0-input.bin {name} {layer} --input-shape 1x6x8x2 --json".split()) == status
    assert json.loads(capsys.readouterr().out)["hints"][0]["mistake"] == "floor"
    np.savetxt("x.txt", x.ravel(), "%d")
    for shape, status in (("1x6x8x2", 0), ("1x6x8x3", 2)):
        assert main(f"diagnose x.txt y.txt {layer} --input-shape {shape}".split()) == status
