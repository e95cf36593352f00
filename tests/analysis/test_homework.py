"""Mistakes as NumPy users write them, and the small or printed data on which they are checked."""

import numpy as np
import pytest

from poolviz import diagnose
from tests.analysis.test_mistakes import names

X = np.random.default_rng(1).standard_normal((2, 3, 6, 12), np.float32)
BYTES = np.random.default_rng(1).integers(-128, 128, X.shape).astype(np.int8)
RAMP = np.arange(16).reshape(4, 4)


def tiles(x, k=2):
    """(N, C, rows, columns, the window's cells)"""
    return x.reshape(2, 3, 6 // k, k, 12 // k, k).swapaxes(3, 4).reshape(2, 3, 6 // k, 12 // k, k * k)


def every(y):
    return np.broadcast_to(y, (2, 3, 3, 6))


@pytest.mark.parametrize(
    ("name", "op", "y"),
    [
        ("planes_mixed", "max", every(tiles(X).max((1, 4))[:, None])),
        ("planes_mixed", "avg", every(tiles(X).mean((0, 4)))),
        ("wrong_reshape", "max", X.reshape(2, 3, 3, 6, 2, 2).max((4, 5))),
        ("wrong_reshape", "avg", X.reshape(2, 3, 2, 3, 2, 6).mean((2, 4))),
        ("wrong_stride", "max", np.maximum(X[..., :6], X[..., 1:7]).reshape(2, 3, 3, 2, 6).max(3)),
        ("wrong_operation", "max", tiles(X).argmax(-1)),
        ("integer_array", "max", tiles(X).max(-1).astype(int)),
        ("clamped", "avg", tiles(X).mean(-1).clip(0)),
        ("clamped", "max", tiles(X).max(-1).clip(max=1)),
    ],
)
def test_a_forward_pass(name, op, y):
    assert names(diagnose(X, y, op, kernel=2, stride=2)) == [name]


def test_int8_shortcuts():
    sums = tiles(BYTES, 3).sum(-1)
    for y in (sums >> 3, sums * 28 >> 8):
        assert names(diagnose(BYTES, y.astype(np.int8), "avg", kernel=3, stride=3)) == ["shift_for_division"]
    (hint,) = diagnose(BYTES, (sums / 9).round().astype(np.int8).view(np.uint8), "avg", kernel=3, stride=3).hints
    assert (hint.mistake, "printed or read as uint8" in hint.cause) == ("unsigned", True)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("gradient_overwritten", "dx[window] = (x[window] == x[window].max()) * g"),
        ("gradient_address", "dx[row, column] += g"),
        ("gradient_address", "dx[i + row, j + column] += g"),
        ("gradient_address", "dx[window][column, row] += g"),
        ("gradient_times_input", "dx[window][row, column] += g * x[window].max()"),
        ("integer_array", "dx[window][row, column] += int(g)"),
    ],
)
def test_a_backward_pass(name, line):
    x, dy, dx = X.reshape(18, 24), X.ravel()[:88].reshape(8, 11) * 3, np.zeros((18, 24))
    for (i, j), g in np.ndenumerate(dy):
        window = np.s_[2 * i : 2 * i + 3, 2 * j : 2 * j + 3]
        row, column = divmod(x[window].argmax(), 3)
        exec(line, {"x": x, "dx": dx, "window": window, "g": g, "i": i, "j": j, "row": row, "column": column})
    assert names(diagnose(x, dx, "max", kernel=3, stride=2, grad_output=dy)) == [name]


def test_indices_with_the_height_for_the_width():
    rows, columns = np.divmod(tiles(X).argmax(-1), 2) + 2 * np.indices((3, 6))[:, None, None]
    found = diagnose(X, tiles(X).max(-1), "max", kernel=2, indices=rows * 6 + columns)
    assert names(found) == ["index_numbering"]


def test_truncation_where_every_average_is_a_half():
    found = diagnose(RAMP + 1, [[3, 5], [11, 13]], "avg", kernel=2, stride=2)
    assert (list(found), names(found)[0]) == ([], "truncation")
    # These are also the halves rounded to even.
    found = diagnose(RAMP, [[2, 4], [10, 12]], "avg", kernel=2, stride=2)
    assert (bool(found), names(found), "drops each fraction" in found.rounding) == (True, ["truncation"], True)
    assert "litert" not in found[0].frameworks


def test_pytorch_truncates_int64():
    x = np.int64([[1, 2, -5, -6], [2, 2, -6, -6]])
    assert "as PyTorch does in int64" in diagnose(x, np.int64([[1, -5]]), "avg", kernel=2, framework="pytorch").rounding


def test_a_rounding_is_not_claimed_for_data_with_no_halves():
    found = diagnose(np.int8([1, 3, 4, 8]), np.int8([2, 6]), "avg", kernel=2, framework="litert")
    assert "No average here tells" in found.rounding


def test_printed_digits_count():
    y = tiles(X).mean(-1)
    short = np.array([float(f"{value:.3g}") for value in y.flat])
    assert "3 digits" in diagnose(X, short, "avg", kernel=2).verdict
    assert not diagnose(X, short * 1.05, "avg", kernel=2)
    assert diagnose(X.round(2), y.round(4), "avg", kernel=2)
    assert not diagnose(X.round(2), y.round(4) + 0.02, "avg", kernel=2)
    assert "printed short" in diagnose(X.round(1), y.round(1), "avg", kernel=2).hints[0].look_for


def test_a_pass_with_another_layout_than_the_default_says_so():
    y = X.reshape(2, 3, 3, 2, 12).max(3)
    found = diagnose(X, y, "max", kernel=(1, 2), framework="pytorch")
    assert found.verdict.startswith("Pass, if you meant layout channels_last")
