from dataclasses import replace
from urllib.parse import urlencode

import pytest

import poolviz
from poolviz.models.trace.input_shape import read_input_shape
from poolviz.render.network_cards import first_row
from poolviz.ui.state import networks
from poolviz.ui.state.examples import FIRST_VIEW
from poolviz.ui.state.history import History
from poolviz.ui.state.networks import NETWORKS, network_of, outcome_of, with_file, with_network, with_text
from poolviz.ui.state.opening import with_traced_pool
from poolviz.ui.state.runs import checked_plan
from tests.models.lenet import LENET
from tests.models.trace.pastes import KERAS, NET
from tests.ui.test_links import opened, reopened


def traced(**params):
    view, problems = opened(urlencode(params))
    assert not problems
    assert reopened(view) == (view, [])
    return outcome_of(network_of(view)).trace


@pytest.mark.parametrize("text", LENET, ids=["rows", "code", "printout", "keras"])
def test_a_linked_stack_is_on_one_channel_of_28_by_28(text):
    found = traced(stack=text)
    assert (sorted(found.pools[-1].output_shape), found.output_shape) == ([1, 5, 5, 16], (1, 10))


def test_a_linked_stacks_shape_has_its_channels_first_and_no_batch():
    assert traced(stack="Conv2D(4, 3),\nMaxPooling2D()", stack_shape="3x10x20").output_shape == (1, 4, 9, 4)
    assert traced(stack_shape="1x32x32").pools[-1].output_shape == (1, 16, 6, 6)
    assert traced(stack="conv 2\nmax 2", stack_shape="3x9").output_shape == (1, 3, 4)
    assert traced(stack=LENET[1], stack_shape="1x32x32").problem.fix == "Write nn.Linear(576, 10)."


@pytest.mark.parametrize("name", NETWORKS)
def test_examples_are_followed_and_are_links(name):
    view = replace(with_network(FIRST_VIEW, *NETWORKS[name]), row="block1", unfolded=(1, 4))
    assert outcome_of(view.network).error is None
    assert reopened(view) == (view, [])


def test_no_example_stands_in_for_a_text_that_a_link_lost():
    view, problems = reopened(with_network(FIRST_VIEW, NET + "#" * 6000))
    assert not network_of(view).text.strip()
    assert "too long for a link" in problems[0]


def test_a_named_framework_lasts_only_while_the_text_needs_it():
    view = with_network(FIRST_VIEW, "nn.max_pool(x, 2, 2, 'SAME')", (1, 4, 4, 1), "tensorflow")
    assert with_text(view, "nn.max_pool(x, 3, 2, 'SAME')").network.framework == "tensorflow"
    assert with_text(view, NET).network == (NET, (1, 4, 4, 1), "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file(encoding):
    assert with_file(FIRST_VIEW, "net.py", NET.replace("\n", "\r\n").encode(encoding)).network.text == NET
    with pytest.raises(poolviz.PoolingError, match="is not text"):
        with_file(FIRST_VIEW, "net.pt", b"PK\3\4\0\0")


@pytest.mark.parametrize(
    "text, shape",
    [(KERAS, None), (NET, (2, 1, 28, 28)), ("nn.AvgPool1d(3)", (1, 4, 9)), ("nn.MaxPool3d(2)", (2, 4, 6, 8))],
)
def test_a_pool_opens_on_its_real_input(text, shape):
    layer = poolviz.trace(text, shape).pools[0]
    view = reopened(with_traced_pool(FIRST_VIEW, layer))[0]
    assert (view.source.shape, view.options) == (layer.input_shape, layer.pool)
    assert checked_plan(view).output_shape == layer.output_shape


CALLED = "model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(2))\nmodel(torch.randn(2, 3, 11, 9))"


@pytest.mark.parametrize(
    "old, new, is_kept",
    [
        (NET, CALLED, False),
        (NET, KERAS, False),
        (CALLED, CALLED.replace("4, 3", "8, 3"), True),
        (CALLED, CALLED.replace("11", "12"), False),
        (CALLED, "net = nn.Sequential(nn.AvgPool2d(3))\nnet(torch.zeros(2, 3, 11, 9))", False),
        (CALLED, NET, True),
        (CALLED + " (", CALLED, True),
    ],
)
def test_a_typed_input_yields_to_one_that_a_text_brings(old, new, is_kept):
    view = with_text(with_network(FIRST_VIEW, old, (1, 3, 32, 32)), new)
    assert view.network.input_shape == ((1, 3, 32, 32) if is_kept else ())


@pytest.mark.parametrize("text, is_fixed", [(KERAS, True), (CALLED, False)])
def test_only_some_inputs_can_be_overridden(text, is_fixed):
    network = with_network(FIRST_VIEW, text).network
    assert networks.is_input_fixed(network, networks.own_input(network)) == is_fixed


def test_shapes_are_read_as_people_copy_them():
    forms = "1x3x8x8|(None, 3, 8, 8)|[-1, 3, 8, 8]|torch.Size([1, 3, 8, 8])|TensorShape([None, 3, 8, 8])|Bx3x8x8"
    for form in f"{forms}|(batch, 3, 8, 8)|N x 3 x 8 x 8|shape=(batch_size,3,8,8)|1 × 3 × 8 × 8|1 3 8 8".split("|"):
        assert read_input_shape(form) == (1, 3, 8, 8), form
    for form in ("big", "(None, None, 8, 3)", "(C, 8, 8)", "1x0x8", "1x3.5", "-12x3", "()", "None"):
        with pytest.raises(poolviz.PoolingError, match="is not an input shape"):
            read_input_shape(form)


@pytest.mark.parametrize("text", ["nn.Conv1d(1, 2, 3)", "layers.MaxPooling1D(2)", "nn.MaxPool3d(2)", "max 2"])
def test_the_first_usual_input_suits_the_network(text):
    assert poolviz.trace(text, networks.usual_inputs(with_network(FIRST_VIEW, text).network)[0]).problem is None


@pytest.mark.parametrize("width, row", [(4, "0"), (8, "1")])
def test_a_view_that_changes_the_batch_is_chosen_before_any_pool(width, row):
    assert first_row(poolviz.trace(f"x = F.max_pool2d(x, 2)\nx = x.view(-1, {width})", (4, 1, 5, 5))) == row


def test_back_returns_once_to_an_edit_that_had_no_address():
    history, edited = History(), with_network(FIRST_VIEW, NET)
    history.leave("model", [{}], FIRST_VIEW)
    history.amend("model", lambda view: with_network(view, NET))
    assert history.arrive("compare", {}) is None
    assert history.open({}, edited, history.arrive("model", {})) == (edited, [])
    assert history.arrive("model", {}) is None
