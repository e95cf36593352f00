"""Pastes that are not tidy code: fragments, printouts, rows, single calls and error messages."""

import json
import subprocess
import sys
import textwrap

import pytest

from poolviz import NotModelled, PoolingError, trace
from poolviz.cli import main
from poolviz.models.trace.result import NeedsKeyword
from poolviz.models.trace.text import Paste
from tests.models.lenet import LENET
from tests.models.trace.pastes import MNIST, NET, PRINTED

LINES = NET.splitlines()
MAT = "RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x200 and 968x7)"
TRACEBACK = f'Traceback (most recent call last):\n  File "net.py", line 40, in forward\n    return self.fc(x)\n{MAT}'
UNTIDY = {
    "indented": textwrap.indent(NET, "    "),
    "tabs and returns": NET.replace("    ", "\t").replace("\n", "\r\n"),
    "wide spaces": NET.replace(" ", "\u00a0"),
    "prompts": "\n".join(f"{'...' if line.startswith(' ') else '>>>'} {line}" for line in LINES) + "\n>>> 1\n1",
    "fences": "\n".join(["It won't run (why?):", "```python", *LINES[2:], "```", "Thanks!"]),
    "prose": "\n".join(["Here is my model:", "", *LINES[2:], "Why does it fail?"]),
    "magics": "\n".join(["!pip install torch", "%matplotlib inline", *LINES[2:]]),
    "smart quotes": NET.replace("4, 8, 3", "4, 8, 3, padding=“valid”"),
    "no class line": "\n".join(["", "", "", "", *LINES[4:]]),
    "no class line, cut short": "\n".join(["", "", "", "", LINES[4].strip(), *LINES[5:]]),
    "no __init__ line": "\n".join([""] * 6 + LINES[6:]),
    "no def line": "\n".join([""] * 6 + LINES[6:11] + [""] + LINES[12:]),
    "body not indented": "\n".join(LINES[:4] + [line[4:] for line in LINES[4:]]),
    "Python 2": NET + 'for epoch in xrange(3):\n    print "epoch %d" % epoch\n',
    "cut off": NET + "net = Net()\nfor x, y in loader:\n    loss = criterion(net(x",
    "a traceback": NET + TRACEBACK,
    "a printout": NET + PRINTED,
    "a doctest": NET.replace("import torch.nn as nn\nimport torch.nn.functional as F\n", '"""\n>>> Net()\n"""'),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_paste_keeps_its_lines(name):
    found = trace(UNTIDY[name], MNIST)
    assert ([pool.line for pool in found.pools], found.output_shape) == ([13, 14], (1, 7))


def test_a_bare_list_is_taken_whole():
    assert trace("[nn.MaxPool2d(2)] * 2", MNIST).output_shape == (1, 1, 7, 7)
    for gap in ("...", "stem(2)", "Block()"):
        with pytest.raises(NotModelled):
            trace(f"nn.Conv2d(1, 2, 3),\n{gap},\nnn.MaxPool2d(2)", MNIST)


def test_a_printout_whose_pool_is_used_twice_runs():
    found = trace(PRINTED, MNIST)
    assert (found.problem, found.output_shape, len(found.pools)) == (None, (1, 2), 2)
    assert "pool after each convolution" in found.notes[0] and "Paste the class" in found.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        PRINTED.replace("200", "77"),
        PRINTED.replace("  (fc)", "  (block): Block(\n    (act): ReLU()\n  )\n  (fc)"),
        "\n".join(LINES[6:10]).replace("200", "77"),
    ],
    ids=["misfit", "block", "no forward"],
)
def test_layers_without_their_order_are_never_called_broken(text):
    with pytest.raises(NotModelled, match="Paste the class") as stopped:
        trace(text, MNIST)
    assert stopped.value.trace.problem is None and stopped.value.trace.layers


@pytest.mark.parametrize("head", ["Layer (type)     Output Shape     Param #", "Layer (type:depth-idx)  Output Shape"])
def test_a_summary_says_what_to_paste(head):
    with pytest.raises(PoolingError, match="Paste the code that builds"):
        trace(f"{head}\n=====\n conv2d (Conv2D)   (None, 26, 26, 32)   320", MNIST)


@pytest.mark.parametrize(
    "text",
    [*LENET, "Conv2D(6, 5, padding='same'),\nMaxPooling2D(),\nConv2D(16, 5),\nMaxPooling2D(),\nFlatten(), Dense(10)"],
    ids=["rows", "code", "printout", "keras", "list"],
)
def test_stacks_from_links(text):
    found = trace(text, Paste(text).in_own_order((1, 1, 28, 28)))
    assert ([pool.plan.counts for pool in found.pools], found.output_shape) == ([(14, 14), (5, 5)], (1, 10))


@pytest.mark.parametrize(
    ("text", "shape", "framework", "expected"),
    [
        ("layer {\n  pooling_param { pool: MAX kernel_size: 3 stride: 2 }\n}", (1, 2, 8, 8), "caffe", (1, 2, 4, 4)),
        ("tf.nn.avg_pool(x, 3, 2, 'SAME')", (1, 7, 7, 2), "tensorflow", (1, 4, 4, 2)),
        ("nn.max_pool(x, ksize=3, strides=2, padding='VALID')", (1, 7, 7, 2), "tensorflow", (1, 3, 3, 2)),
        ("ops.roi_align(x, boxes, 7, 0.25)", (1, 2, 8, 8), "pytorch", ("boxes", 2, 7, 7)),
        ("x = np.random.rand(3, 4, 4, 1)\nprint(MaxPooling2D(2)(x))", None, "tensorflow", (3, 2, 2, 1)),
        ("x = nn.Sequential(nn.ReLU())(x)\nF.max_pool1d(x, 2)", (1, 2, 6), "pytorch", (1, 2, 3)),
        ("x = torch.rand(3, 2, 9)\npool = nn.AvgPool1d(2)\ny = pool(x)", None, "pytorch", (3, 2, 4)),
    ],
)
def test_a_single_layer(text, shape, framework, expected):
    found = trace(text, shape)
    assert ([pool.options["framework"] for pool in found.pools], found.output_shape) == ([framework], expected)


def test_it_asks_when_the_text_cannot_tell():
    text = 'nn.avg_pool(x,(2,2),(1,1),"SAME")'
    with pytest.raises(NeedsKeyword, match="Flax or TensorFlow") as asked:
        trace(text, (1, 2, 2, 1))
    assert (asked.value.keyword, asked.value.choices) == ("framework", ("flax", "tensorflow"))
    assert trace(text, (1, 2, 2, 1), framework="tensorflow").output_shape == (1, 2, 2, 1)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (TRACEBACK, "nn.Linear(200, 7)"),
        ("mat1 and mat2 shapes cannot be multiplied (72x12 and 864x10)", "Flatten"),
        ("Given input size: (64x1x1). Calculated output size: (64x0x0). Output size is too small", "64 × 1 × 1"),
        ("RuntimeError: shape '[-1, 400]' is invalid for input of size 1024", "1024 is not a multiple of 400"),
        (
            "Sizes of tensors must match except in dimension 1. Expected size 12 but got size 13 for tensor number 1",
            "turns 13 into 6",
        ),
        ("ValueError: Negative dimension size caused by subtracting 3 from 1 for 'conv2d/Conv2D'", "channels"),
        (
            "Computed output size would be zero or negative. Received: `inputs.shape=[None 1 1 8]`, `pool_size=[2 2]`",
            "A kernel of 2 meets an axis of only 1 cell",
        ),
    ],
)
def test_an_error_message_is_explained_with_its_numbers(message, words):
    assert words in str(trace(message).problem)


def test_a_message_below_the_code():
    text = NET.replace("200", "968") + TRACEBACK
    assert trace(text).problem.line == trace(text, MNIST).problem.line == 10


def test_the_command(tmp_path, capsys):
    (path := tmp_path / "net.py").write_text(NET)
    assert main(["trace", str(path), "--input", "1x1x28x28", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["output_shape"] == [1, 7]
    assert main(["trace", str(path)]) == 2 and "--input" in capsys.readouterr().err
    command = [sys.executable, "-m", "poolviz", "trace", "-", "--input", "1x1x32x32"]
    done = subprocess.run(command, input=NET, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and "Write nn.Linear(288, 7)." in done.stdout


def test_a_typed_convolution_takes_a_signal():
    assert trace("conv 3 channels=2\nmax 2", (1, 1, 30)).output_shape == (1, 2, 14)
