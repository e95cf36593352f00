from hypothesis import given
from hypothesis import strategies as st

import poolviz
from poolviz.render.before_after import Zoom, place_at
from poolviz.render.scene import make_scene

SIZES = st.tuples(st.integers(33, 5000), st.integers(33, 5000))


@given(st.tuples(*[st.integers(-100, 9000)] * 4), SIZES)
def test_any_zoom_lies_within_the_picture_and_stays_as_it_is(wanted, sizes):
    zoom = Zoom.within(wanted, sizes)
    assert all(0 <= at < at + length <= size for at, length, size in zip(zoom[:2], zoom[2:], sizes, strict=True))
    assert Zoom.within(zoom, sizes) == zoom


@given(st.integers(1, 40), st.integers(1, 50), st.integers(0, 59), st.integers(0, 89), st.sampled_from([None, 0]))
def test_a_click_shows_its_pixel_in_the_grid(kernel, stride, row, column, fill):
    plan = poolviz.explain((60, 90), "avg", kernel=kernel, stride=stride, padding=kernel // 3, pad_fill=fill).plan
    scene = make_scene(plan, *place_at(plan, (row + 0.5, column + 0.5)), is_narrow=True)
    for pixel, axis, band, window in zip((row, column), plan.axes, scene.bands, scene.current, strict=True):
        at = pixel + axis.fill[0]
        assert at in band.cells
        readers = [each for each in range(axis.count) if at in axis.positions(each)]
        assert window in readers or not readers
