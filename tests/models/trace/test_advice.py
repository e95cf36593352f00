"""What a trace says of mistakes that a model's shapes alone do not show, and how it words its fixes."""

import re

import pytest

from poolviz import NotModelled, trace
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
        ("only batches of spatial targets supported but got targets of dimension: 1", "Flatten", "view"),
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


def stack(*layers):
    """A Sequential whose layers start on line 2."""
    return "net = nn.Sequential(\n" + "".join(f"    nn.{layer},\n" for layer in layers) + ")\n"


def added(*layers):
    """A Keras model whose layers start on line 2."""
    return "m = keras.Sequential()\n" + "".join(f"m.add({layer})\n" for layer in layers)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (stack("ReLU()", "AvgPool2d(3", "ReLU()"), 3, "missing )"),
        (stack("ReLU()", "AvgPool2d(3]"), 3, "partner"),
        (stack("ReLU()", "AvgPool2d(3, strides=1)"), 3, "Write stride in place of strides"),
        (stack("AvgPool2d(3, data_format=1)"), 2, "Leave it out"),
        (stack("ReLU()", "Conv2d(2, 2, 3, paddings=1)"), 3, "Write padding in"),
        (added("MaxPooling2D(2, stride=1)"), 2, "Write strides in"),
        (stack("ReLU()", "Avgpool2d(3)"), 3, "Did you mean AvgPool2d?"),
        (stack("MaxPool2d(2, return_indices=True)", "ReLU()"), 2, "x, indices ="),
        (stack("Flatten(2)", "GRU(49, 3)", "Linear(3, 1)"), 3, "x, state ="),
        (stack("MaxPool2d(3, 1, padding='same')"), 2, "Write padding=1, which gives the same size, 7 × 7"),
        (stack("MaxPool2d(2, padding='same')"), 2, "padding=0, ceil_mode=True, which gives the same size, 4 × 4"),
        (stack("MaxPool2d(2, 1, padding='same')"), 2, "pad the map before"),
        (stack("MaxPool2d(2, padding='valid')"), 2, "Write padding=0"),
        (added("Input((9, 2))", "GlobalAveragePooling1D()", "Dropout(0.1)", "GRU(3)"), 3, "removes the steps"),
        (added("Input((9, 2))", "GRU(3)", "GRU(3)"), 3, "return_sequences=True"),
        (added("Input((3, 3, 1))", "MaxPooling2D(4)"), 3, "on line 2: write Input(shape=(4, 4, 1))"),
        (added("MaxPooling1D(4, input_shape=(3, 5))"), 2, "on line 2: write input_shape=(4, 5)"),
    ],
)
def test_a_certain_failure_has_its_line_and_a_fix(text, line, words):
    problem = trace(text, (1, 2, 7, 7)).problem
    assert problem.line == line
    assert words in problem.fix


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (NET.replace("self.pool(", "self.pooll(", 1), "Did you mean pool?"),
        (added("MaxPoolng2D(2)"), "Did you mean MaxPooling2D?"),
        (stack("GLU()"), "The shapes after it are unknown"),
        (stack("ReLU()", "AvgPool2d(...", "ReLU()"), "not understood as Python"),
        (module("return self.a(x)", "self.a = torchvision.models.vgg11().features[:4]"), "pass the live model"),
        (module("return self.a(x)", "self.a = nn.Sequential(*list(models.resnet34().children())[:3])"), "live model"),
        ("b = keras.applications.Xception()\nm = Model(b.input, Flatten()(b.output))", "pass the live model"),
        ("import torchvision\nnet = torchvision.models.alexnet()", "pass the live model"),
    ],
)
def test_a_stop_says_what_to_try(text, words):
    with pytest.raises(NotModelled, match=re.escape(words)):
        trace(text, MNIST)


def test_a_signal_is_not_called_square():
    assert trace(stack("MaxPool1d(5)"), (1, 2, 3)).problem.fix == "The smallest input that runs is 1 × 2 × 5."


def test_a_batch_norm_that_cannot_train_is_noted():
    text = stack("AdaptiveMaxPool2d(1)", "BatchNorm2d(2)")
    assert ["fails in training" in "".join(trace(text, (batch, 2, 5, 5)).notes) for batch in (1, 2)] == [True, False]
