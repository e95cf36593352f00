"""What a trace says of mistakes that a model's shapes alone do not show, and how it words its fixes."""

import re

import pytest

from poolviz import trace
from tests.models.trace.pastes import MNIST, NET, module

FOLDED = module("return F.max_pool2d(x, 2).view(-1, 32)")  # each sample of 2 × 4 × 4 has 8 values by then
BATCH = (12, 2, 4, 4)
DENSE = "m = keras.Sequential([\n  Input((6, 6, 1)),\n  MaxPooling2D(2),\n  Dense(4),\n])\n"


def test_a_changed_batch_is_a_warning():
    found = trace(FOLDED, BATCH)
    assert (found.problem, found.output_shape, found.warning.line) == (None, (3, 32), 6)
    assert found.notes[0] == str(found.warning)
    assert trace(module("return x.view(-1, 16).view(12, -1)"), BATCH).warning is None


@pytest.mark.parametrize(
    "message",
    [
        "ValueError: Expected input batch_size (5) to match target batch_size (20).",
        "Target size (torch.Size([12, 32])) must be the same as input size (torch.Size([3, 32]))",
    ],
)
def test_a_changed_batch_is_the_problem_when_the_loss_says_so(message):
    found = trace(FOLDED + message, BATCH)
    assert (found.problem.line, found.output_shape, found.warning) == (6, None, None)
    assert "write 8 in place of 32" in found.problem.fix


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DENSE + "ValueError: Shapes (None, 4) and (None, 3, 3, 4) are incompatible", "Flatten"),
        (DENSE + "ValueError: Received: target.shape=(None, 4), output.shape=(None, 3, 3, 4)", "Flatten"),
        (DENSE.replace("MaxPooling2D(2)", "Flatten()") + "Shapes (None, 7) and (None, 4) are incompatible", "give 7"),
    ],
)
def test_an_output_that_is_not_the_targets(text, words):
    assert (problem := trace(text).problem).line == 4
    assert words in problem.fix


@pytest.mark.parametrize(
    "message",
    [
        "RuntimeError: expected scalar type Long but found Float",
        "ValueError: Expected input batch_size (5) to match target batch_size (20).",
        "mat1 and mat2 shapes cannot be multiplied (4x968 and 200x7)",
    ],
)
def test_a_message_that_is_not_reproduced_is_a_warning(message):
    found = trace(NET + message, MNIST)
    assert found.problem is None
    assert "does not reproduce" in found.warning.sentence


@pytest.mark.parametrize(
    ("message", "said", "unsaid"),
    [
        ("Expected input batch_size (5) to match target batch_size (20).", "20 ÷ 5 times too large", "small"),
        ("mat1 and mat2 shapes cannot be multiplied (768x1 and 256x3)", "3 samples of 256", "nn.Linear"),
        ("mat1 and mat2 shapes cannot be multiplied (80x5 and 300x3)", "Flatten.*400 ÷.*nn.Linear.5, 3", "samples"),
        ("mat1 and mat2 shapes cannot be multiplied (8x200 and 400x3)", "nn.Linear.200, 3.*Flatten", "likely"),
        ("mat1 and mat2 shapes cannot be multiplied (8x200 and 300x3)", "nn.Linear.200, 3", "Flatten"),
    ],
)
def test_a_message_alone_gives_each_reading(message, said, unsaid):
    assert re.search(said, fix := trace(message).problem.fix)
    assert unsaid not in fix


def test_axes_that_differ_only_in_name_share_a_derivation():
    text = "tf.nn.avg_pool(x, 3, 2, 'SAME')"
    assert [len(trace(text, (1, 9, width, 1)).layers[0].derivation) for width in (9, 8)] == [1, 2]
