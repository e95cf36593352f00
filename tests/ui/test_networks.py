from dataclasses import replace
from urllib.parse import urlencode

import pytest

import poolviz
from poolviz.ui.state.examples import FIRST_VIEW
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
