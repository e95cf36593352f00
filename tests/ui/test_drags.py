import pytest

from poolviz.errors import PoolingError
from poolviz.ui.state import drags, links
from poolviz.ui.state.examples import FIRST_VIEW
from poolviz.ui.state.history import History
from poolviz.ui.state.runs import checked_plan


def view_of(query):
    view, problems = History().open(dict(pair.split("=") for pair in query.split("&")), FIRST_VIEW, None)
    assert not problems
    return view


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("kernel=2", "kernel stride padding size"),
        ("kernel=2&padding=same", "kernel stride size"),
        ("kernel=global", "kernel size"),
        ("output_size=3", "output size"),
        ("kernel=2&shape=2x2&values=1_2_3_4", "kernel stride padding"),
    ],
)
def test_a_layer_has_only_the_handles_that_it_can_use(query, names):
    assert list(drags.handles(view_of(query))) == names.split()


@pytest.mark.parametrize(
    ("query", "name", "values", "shape"),
    [
        ("kernel=2&framework=pytorch", "kernel", [3, 3], (2, 2)),  # the stride still follows the kernel
        ("kernel=2&padding=valid", "padding", [1, 1], (4, 4)),
        ("kernel=global&stride=1", "kernel", [6, 4], (1, 3)),
        ("output_size=3", "output", [2, 5], (2, 5)),
        ("kernel=2&shape=1x3x4x4x4", "size", [6, 8], (1, 3, 2, 3, 4)),
        ("kernel=2&shape=9", "stride", [3], (3,)),
        ("kernel=2&shape=1x6x6x3&layout=channels_last", "size", [4, 8], (1, 2, 4, 3)),
    ],
)
def test_a_drag_gives_the_layer_that_it_outlined(query, name, values, shape):
    assert checked_plan(drags.dragged(view_of(query), name, values)).output_shape == shape


def test_uneven_padding_keeps_its_far_side():
    view = view_of("kernel=3").with_options(padding=((0, 1), (0, 1)))
    assert drags.dragged(view, "padding", [2, 2]).options.padding == ((2, 1), (2, 1))


def test_a_size_drag_loses_no_number():
    own = view_of("kernel=2&shape=2x2&values=1_2_3_4")
    assert drags.dragged(own, "size", [3, 3]) == own
    view = view_of("kernel=2")
    view = view.with_source(view.source.edited(view.layout, {(0, 0, 5, 5): 77}))
    small = view_of("&".join(map("=".join, links.encode(drags.dragged(view, "size", [4, 4])).items())))
    again = drags.dragged(small, "size", [6, 6])
    assert again.source.array(again.layout)[5, 5] == 77


def test_a_change_of_size_keeps_the_subject_and_other_data_does_not():
    view = view_of("op=max&kernel=2")
    assert drags.subject(drags.dragged(view, "size", [8, 8])) == drags.subject(view)
    for other in ("op=avg", "op=max&shape=1x8x6x6", "op=max&data=ramp", "op=max&shape=2x2&values=1_2_3_4"):
        assert drags.subject(view_of(f"{other}&kernel=2")) != drags.subject(view)


def test_a_refused_drag_says_why():
    with pytest.raises(PoolingError, match=r"The padding is unchanged\. PyTorch"):
        drags.dragged(view_of("kernel=2&framework=pytorch"), "padding", [2, 2])
