import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import poolviz
from poolviz.models.field import field_cells, map_sizes
from poolviz.models.trace.result import INPUT
from tests.models.trace.pastes import KERAS, module

WINDOWS = st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 2), st.integers(0, 1))


def cells(runs):
    return list(itertools.chain(*runs))


@given(st.lists(WINDOWS, min_size=1, max_size=3), st.data())
def test_the_receptive_field_is_the_cells_that_change_an_output(rows, data):
    lines = ("x = nn.Conv1d(1, 1, {}, stride={}, dilation={}, padding={})(x)".format(*row) for row in rows)
    found = poolviz.trace("\n".join(lines), (1, 1, 70))
    reached = np.eye(70)  # one row for each input cell
    for kernel, stride, dilation, padding in rows:
        windows = sliding_window_view(np.pad(reached, [(0, 0), (padding, padding)]), (kernel - 1) * dilation + 1, 1)
        reached = windows[:, ::stride, ::dilation].sum(2)
    window = data.draw(st.integers(0, reached.shape[1] - 1))
    (runs,) = field_cells(found, len(rows) - 1, [window])[INPUT]
    assert cells(runs) == np.flatnonzero(reached[:, window]).tolist()


def test_branches_join_their_fields():
    found = poolviz.trace(
        module("return F.max_pool1d(x, 2, 1, 1, 2) + F.max_pool1d(x, 2, 1, 1, 2).relu() + x"), (1, 1, 9)
    )
    assert cells(field_cells(found, 3)[INPUT][0]) == [3, 5]
    assert cells(field_cells(found, 4)[INPUT][0]) == [3, 4, 5]


def test_no_field_is_claimed_before_a_layer_that_moves_cells():
    found = poolviz.trace(module("return F.max_pool2d(F.pad(x, (3, 0, 3, 0)), 2)"), (1, 1, 9, 9))
    assert field_cells(found, 1).keys() == {0, 1}


def test_maps_have_their_frameworks_order():
    assert list(map_sizes(poolviz.trace(KERAS)).values()) == [(32, 32), (32, 32), *[(16, 16)] * 3, (), ()]
