"""What a trace says of mistakes that a model's shapes alone do not show, and how it words its fixes."""

import re
import sys

import pytest

from poolviz import NotModelled, trace
from poolviz.models.trace.usual_inputs import suited_inputs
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


def chain(*layers):
    """A class that runs `layers` in order, each on a line of its own from line 6 on."""
    calls = (f"x = self.a{at}(x){'[0]' if each[:3] in ('LST', 'GRU') else ''}" for at, each in enumerate(layers))
    return module(
        "\n".join([*calls, "return x"]), "; ".join(f"self.a{at} = nn.{each}" for at, each in enumerate(layers))
    )


SIGNAL, IMAGE = (4, 3, 20), (4, 3, 10, 12)
# The layers, the input, the statement that is missing before the last, and the output with it, as PyTorch gives it.
MISSING_STEPS = [
    (("Conv1d(3, 8, 3)", "MaxPool1d(2)", "LSTM(8, 5, batch_first=True)"), SIGNAL, "x = x.transpose(1, 2)", (4, 9, 5)),
    (("Conv1d(3, 8, 3)", "ReLU()", "GRU(8, 5)"), SIGNAL, "x = x.permute(2, 0, 1)", (18, 4, 5)),
    (("Embedding(9, 6)", "Dropout()", "Conv1d(6, 8, 3)"), (4, 20), "x = x.transpose(1, 2)", (4, 8, 18)),
    (("Linear(20, 6)", "BatchNorm1d(6)"), SIGNAL, "x = x.transpose(1, 2)", (4, 6, 3)),
    (("Conv1d(3, 8, 3)", "Linear(8, 2)"), SIGNAL, "x = x.mean(2)", (4, 2)),
    (("Conv1d(3, 8, 3)", "Linear(8, 2)"), SIGNAL, "x = x.transpose(1, 2)", (4, 18, 2)),
    (("Conv2d(3, 7, 3)", "Linear(7, 2)"), IMAGE, "x = x.mean((2, 3))", (4, 2)),
    (("Conv2d(3, 7, 3)", "LayerNorm(7)"), IMAGE, "x = x.permute(0, 2, 3, 1)", (4, 8, 10, 7)),
    (("Conv1d(20, 8, 3)",), SIGNAL, "x = x.transpose(1, 2)", (4, 8, 1)),
    (("Conv2d(1, 8, 3)",), SIGNAL, "x = x.unsqueeze(1)", (4, 8, 1, 18)),
]


def with_step(layers, step):
    return chain(*layers).replace(last := f"x = self.a{len(layers) - 1}(x)", f"{step}; {last}")


@pytest.mark.parametrize(("layers", "shape", "step", "output"), MISSING_STEPS)
def test_a_size_on_another_axis_is_moved_and_the_layer_kept(layers, shape, step, output):
    problem = trace(chain(*layers), shape).problem
    assert (problem.line, step in problem.fix, "rite" in problem.fix) == (5 + len(layers), True, False)
    assert trace(with_step(layers, step), shape).output_shape == output


@pytest.mark.parametrize(
    ("layers", "shape", "fix"),
    [
        (("Conv2d(3, 8, 3)", "Conv2d(10, 2, 1)"), IMAGE, "^Write 8 in place of 10.$"),  # its width is 10 by chance
        (("Embedding(9, 6)", "Linear(20, 2)"), (4, 20), r"^Write nn.Linear\(6, 2\).$"),
        (("Conv1d(3, 8, 3)", "GRU(7, 5, batch_first=True)"), SIGNAL, "transpose.*, and write 8 in place of 7.$"),
        (("Conv1d(3, 8, 3)", "Linear(7, 2)"), SIGNAL, r"flatten.*nn.Linear\(144, 2\)"),
        (("MaxPool1d(2)", "Conv1d(12, 8, 3)"), SIGNAL, "input: 4 × 12 × 20 runs. Or.*write 3 in place of 12.$"),
        (("Conv2d(9, 8, 3)", "Conv2d(7, 8, 3)"), (1, 3, 9, 9), "input: 1 × 9 × 9 × 9 suits this layer"),
        (("Flatten()", "Linear(5 * 4, n, bias=False)"), SIGNAL, r"^Write nn.Linear\(60, n, bias=False\).$"),
        (("Flatten()", "Linear(out_features=1 + 1, in_features=7)"), SIGNAL, r"=1 \+ 1, in_features=60"),
        (("Flatten()", "Linear(*[7, 2])"), SIGNAL, r"nn.Linear\(60, 2\)"),
        (("Conv2d(3, 8, 3)", "ReLU()", "BatchNorm1d(8)"), IMAGE, "^Write BatchNorm2d in place of BatchNorm1d.$"),
        (("Conv2d(3, 8, 3)", "MaxPool1d(2)"), IMAGE, "^Write MaxPool2d in place of MaxPool1d.$"),
        (("Flatten()", "BatchNorm2d(60)"), SIGNAL, "^Write BatchNorm1d in"),
    ],
)
def test_the_fix_for_a_size_follows_what_made_the_tensor(layers, shape, fix):
    assert re.search(fix, trace(chain(*layers), shape).problem.fix)


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        (module("x = nn.MaxPool2d(x, 2)\nreturn x"), 6, "Write F.max_pool2d(x, 2)."),
        (module("x = nn.LeakyReLU(x + 1)\nreturn x.flatten(1)"), 6, "Write F.leaky_relu(x + 1)."),
        (module("return nn.Dropout(x)"), 6, "Make the layer in __init__"),
        ("x = keras.Input((4, 4, 1))\ny = layers.MaxPooling2D(x, 2)", 2, "Write layers.MaxPooling2D(2)(x)."),
        (module("F.max_pool2d(x, 2)\nreturn x.view(1, 196)"), 6, "Write x = F.max_pool2d(x, 2) on line 6."),
        (module("x.flatten(1)\nreturn self.f(x)", "self.f = nn.Linear(784, 2)"), 6, "Write x = x.flatten(1) on"),
        (module("F.max_pool2d(x, 2)\nreturn x.view(1, 5)"), 7, "write 784 in place of 5"),  # keeping it is no cure
    ],
)
def test_a_layer_that_has_no_effect_is_named(text, line, fix):
    problem = trace(text, MNIST).problem
    assert (problem.line, fix in problem.fix) == (line, True)


def test_a_result_that_is_thrown_away_never_fails_a_model():
    assert "line 6" in trace(module("F.max_pool2d(x, 2)\nreturn x"), MNIST).notes[0]
    assert not trace(module("x.unsqueeze_(0)\nx.relu_()\nreturn x"), MNIST).notes
    with pytest.raises(NotModelled, match=r"F\.relu"):
        trace(module("nn.ReLU(x)\nreturn x"), MNIST)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (chain("Conv1d(12, 8, 3)", "Linear(8, 2)"), (1, 12, 1000)),
        (chain("Conv2d(1, 2, 5)", "Flatten()", "Linear(1568, 2)"), (1, 1, 32, 32)),
        (chain("Embedding(9, 6)", "Conv1d(6, 2, 3)"), (1, 50)),
        (chain("GRU(7, 5, batch_first=True)"), (1, 1000, 7)),
        (chain("Linear(7, 5)"), (1, 7)),
        (with_step(["Conv1d(12, 8, 3)"], "x = x.transpose(1, 2)"), (1, 1000, 12)),
        ("layers.MaxPooling2D(2)", (1, 28, 28, 1)),
    ],
)
def test_suggested_inputs_suit_the_first_layer(text, first):
    assert suited_inputs(text, None)[0] == first


@pytest.mark.parametrize(
    ("text", "since"),
    [
        ("lazy import torch.nn.functional as G\n" + module("return G.max_pool2d(x, 2)"), (3, 12)),
        (module("try:\n    x = F.max_pool2d(x, 2)\nexcept KeyError, OSError:\n    pass\nreturn x"), (3, 14)),
        (module("return F.max_pool2d(x, [*each for each in [[2], [2]]])"), (3, 15)),
        (module("return F.max_pool2d(x, **{**each for each in [{'kernel_size': 2}]})"), (3, 15)),
        (module("print(t'{x}')\nreturn F.max_pool2d(x, 2)"), (9,)),
    ],
)
def test_new_syntax_is_followed_or_stops_at_its_line(text, since):
    if sys.version_info >= since:
        assert trace(text, MNIST).output_shape == (1, 1, 14, 14)
    else:
        with pytest.raises(NotModelled, match="Line 6"):
            trace(text, MNIST)


def test_a_signal_is_not_called_square():
    assert trace(stack("MaxPool1d(5)"), (1, 2, 3)).problem.fix == "The smallest input that runs is 1 × 2 × 5."


def test_a_batch_norm_that_cannot_train_is_noted():
    text = stack("AdaptiveMaxPool2d(1)", "BatchNorm2d(2)")
    assert ["fails in training" in "".join(trace(text, (batch, 2, 5, 5)).notes) for batch in (1, 2)] == [True, False]
