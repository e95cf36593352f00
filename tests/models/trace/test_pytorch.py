import numpy as np
import pytest

import poolviz
from poolviz import NotModelled, PoolingError, trace
from tests.models.trace.pastes import MNIST, NET, UNET, module

X = (2, 4, 6, 8)


def test_each_layer_has_its_line_shapes_and_field():
    found = trace(NET, MNIST)
    pools = [(p.label, p.line, p.built_line, p.output_shape, p.receptive_field, p.dropped) for p in found.pools]
    assert pools == [("pool", 13, 9, (1, 4, 13, 13), (4, 4), (0, 0)), ("pool", 14, 9, (1, 8, 5, 5), (10, 10), (1, 1))]
    assert (found.output_shape, found.problem) == ((1, 7), None)
    assert all(poolviz.pool(np.zeros(p.input_shape), **p.options).shape == p.output_shape for p in found.pools)


def test_blocks_and_branches():
    layers = trace(UNET, (1, 3, 16, 16)).layers
    assert (layers[4].blocks, layers[4].label, layers[4].line) == (("down", "1"), "0", 2)
    joins = [layer for layer in layers if layer.name == "cat"]
    assert [layers[feed].title for feed in joins[-1].feeds] == ["interpolate", "down.0.2: ReLU"]


def test_a_linear_needs_a_flatten():
    found = trace("nn.Sequential(nn.Conv2d(1,6,5), nn.MaxPool2d(2), nn.Linear(864,10))", MNIST)
    assert found.output_shape is None and "nn.Flatten()" in found.problem.fix


def test_a_repeated_layer_runs_twice():
    assert trace("Sequential(*[MaxPool2d(2)]*2)", MNIST).output_shape == (1, 1, 7, 7)


def test_padding_before_a_call():
    found = trace("F.max_pool2d(F.pad(x,(1,1,1,1)),3,2)", (1, 1, 112, 112))
    (pool,) = found.pools
    assert (pool.input_shape, found.output_shape) == ((1, 1, 114, 114), (1, 1, 56, 56))
    assert poolviz.pool(-np.ones((112, 112)), **pool.padded_pool.keywords())[0, 0] == 0


def test_a_wrong_linear_is_the_line_to_fix():
    problem = trace(NET.replace("200", "968"), MNIST).problem
    assert (problem.line, problem.failing_line, problem.fix) == (10, 16, "Write nn.Linear(200, 7).")


@pytest.mark.parametrize(
    ("text", "shape", "words"),
    [
        (NET, (1, 1, 8, 8), "smallest square input that runs is 1 × 1 × 26 × 26"),
        (UNET, (1, 3, 3, 3), "smallest square input that runs is 1 × 3 × 4 × 4"),
        (NET, (1, 28, 28, 1), "channels last, but PyTorch takes them first: 1 × 1 × 28 × 28 runs"),
        (NET, (28, 28), "batch and channel axes: 1 × 1 × 28 × 28 runs"),
        (NET.replace("x.size(0), -1", "-1, 400"), MNIST, "write 200 in place of 400"),
        (NET.replace("view(x.size(0), -1)", "flatten()"), (4, 1, 28, 28), "x.flatten(1)"),
        (NET.replace("super().__init__()", "pass"), MNIST, "super().__init__()"),
        (UNET, (1, 3, 18, 16), "multiples of 4: 1 × 3 × 16 × 16 and 1 × 3 × 20 × 16 run"),
    ],
    ids=range(8),
)
def test_fixes(text, shape, words):
    assert words in trace(text, shape).problem.fix


def test_channels_at_the_wrong_end_are_noted_even_if_it_runs():
    assert "1 × 3 × 32 × 32" in trace("nn.MaxPool2d(2)", (1, 32, 32, 3)).notes[0]
    assert not trace("nn.MaxPool2d(2)", (1, 3, 32, 32)).notes


def test_a_function_supplies_what_a_class_has_no_default_for():
    text = UNET.replace("widths=(4, 8, 16)", "widths") + "def small():\n    return UNet([5, 6])"
    assert trace(text, (1, 3, 8, 8)).output_shape == (1, 5, 8, 8)


def test_the_pool_that_lost_a_row_is_named():
    found = trace(UNET, (1, 3, 18, 16))
    assert found.layers[found.problem.culprit].input_shape == (1, 8, 9, 8)
    assert "drops 1 row" in found.problem.sentence


def test_a_pool_is_blamed_before_the_convolution_beside_it():
    found = trace(module("return nn.Conv2d(4, 4, 3, 2, 1)(x) + F.max_pool2d(x, 2)"), (1, 4, 9, 8))
    assert found.layers[found.problem.culprit].name == "max_pool2d"


def test_an_unpool_needs_the_row_that_was_dropped():
    text = module("y, at = F.max_pool2d(x, 2, return_indices=True)\nreturn F.max_unpool2d(y, at, 2)")
    problem = trace(text, (1, 1, 13, 13)).problem
    assert (problem.line, problem.culprit) == (7, 0) and "output_size=(13, 13)" in problem.fix
    assert trace(text.replace("at, 2)", "at, 2, output_size=x.shape)"), (1, 1, 13, 13)).output_shape == (1, 1, 13, 13)


@pytest.mark.parametrize("hole", ["???", "...", "size", "args.size", "8 * h * w"])
def test_an_unknown_stops_nothing(hole):
    found = trace(NET.replace("200, 7", f"{hole}, num_classes"), MNIST)
    assert found.output_shape == (1, "num_classes")
    assert [(each.line, each.must_be) for each in found.unknowns] == [(10, 200), (10, None)]


def test_an_unknown_has_one_value():
    text = "nn.Sequential(nn.Conv2d(n, 2 * n, 1), nn.Flatten(), nn.Linear({}, 1))"
    assert trace(text.format("n * 2 * 48"), X).output_shape == (2, 1)
    assert trace(text.format("n * 48"), X).problem


# Each is valid on NumPy arrays too, which give the answer.
@pytest.mark.parametrize(
    "code",
    [
        "x[:, 1::2, ..., None, -3:]",
        "x[0, :, [1, 2, 2]][0][None] if 0 else x[1, :, -1]",
        "x[:, [0, 1, 1]]",
        "x.reshape(-1, x.shape[-1] // 2, 4)",
        "x.sum(axis=(2, 3), keepdims=True) * x + 1",
        "x.mean(1)[:, None] - x[:1]",
        "x @ x.swapaxes(-1, -2)",
        "x[:, :1].squeeze(1)",
        "x.reshape([n for n in x.shape if n > 4] + [-1])",
        "sum(x[:, i : i + 2] for i in range(0, len(x[0]), 2))",
        "x[:, 4]",
        "x + x[..., 1:]",
        "x.reshape(5, -1)",
        "x @ x",
        "x.sum(4)",
        "x[0, 0, 0, 0, 0]",
        "x.reshape(x.shape[4])",
    ],
)
def test_shapes_and_failures_are_numpys(code):
    try:
        expected = eval(code, {"x": np.zeros(X)}).shape
    except (ValueError, IndexError):
        expected = None
    assert trace(module(f"return {code}"), X).output_shape == expected


# The answers are PyTorch 2.14's. None is a failure.
@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("nn.Conv2d(4, 6, (3, 1), 2, 1, groups=2)(x)", (2, 6, 3, 5)),
        ("nn.Conv2d(4, 6, 3, groups=4)(x)", None),
        ("nn.Conv2d(3, 6, 3)(x)", None),
        ("nn.Conv2d(4, 6, 3, 2, 'same')(x)", None),
        ("nn.Conv1d(4, 6, 3)(x)", None),
        ("nn.ConvTranspose2d(4, 2, 3, 2, 1, 1)(x)", (2, 2, 12, 16)),
        ("nn.LazyLinear(3)(x.flatten(1))", (2, 3)),
        ("nn.BatchNorm2d(5)(x)", None),
        ("nn.BatchNorm1d(4)(x)", None),
        ("nn.InstanceNorm2d(4)(x[..., :1, :1])", None),
        ("nn.LayerNorm(4)(x)", None),
        ("nn.MaxPool2d(2, padding=2)(x)", None),
        ("nn.AdaptiveAvgPool2d((None, 3))(x)", (2, 4, 6, 3)),
        ("F.avg_pool2d(x, x.size()[2:])", (2, 4, 1, 1)),
        ("F.max_pool1d(x[0], 3, ceil_mode=True)", (4, 6, 3)),
        ("nn.MaxPool1d(2)(x[0, 0])", (6, 4)),
        ("nn.AdaptiveAvgPool3d(3)(x)", (2, 3, 3, 3)),
        ("nn.ReflectionPad2d(6)(x)", None),
        ("F.pad(x, (-1, 2, 0, 0, 1, 0))", (2, 5, 6, 9)),
        ("nn.Upsample(scale_factor=1.5, mode='bilinear')(x)", (2, 4, 9, 12)),
        ("nn.PixelShuffle(2)(x)", (2, 1, 12, 16)),
        ("torch.cat(x.chunk(3, 3)[::2], 3)", (2, 4, 6, 5)),
        ("torch.cat([x, x[:, :, 1:]], 1)", None),
        ("torch.max(x, 1, True)[0]", (2, 1, 6, 8)),
        ("x[:, :1].add_(x)", None),
        ("x[:, :1].expand(-1, 3, -1, -1).repeat(1, 2, 1, 1)", (2, 6, 6, 8)),
        ("nn.LSTM(8, 5, bidirectional=True)(x[0])[0]", (4, 6, 10)),
    ],
)
def test_layers(code, expected):
    assert trace(module(f"return {code}"), X).output_shape == expected


@pytest.mark.parametrize(
    ("forward", "init", "expected"),
    [
        ("x.unsqueeze_(0)\nreturn x", "pass", (1, *X)),
        ("self.p.ceil_mode = True\nreturn self.p(x)", "self.p = nn.MaxPool2d(5)", (2, 4, 2, 2)),
        ("return self.c(x)", "self.c = nn.Conv2d(4, 1, 1); self.c.weight.data = torch.ones(3, 4, 2, 2)", (2, 3, 5, 7)),
        ("while x.size(-1) > 2:\n    x = F.max_pool2d(x, 2)\nreturn x", "pass", (2, 4, 1, 2)),
        ("return getattr(self, f'p{1 + 1}')(x)", "setattr(self, 'p%d' % 2, nn.AvgPool2d(2))", (2, 4, 3, 4)),
        ("return x if hasattr(self, 'p') else x[0]", "pass", X[1:]),
        ("assert x.size(2) % 4 == 0\nreturn x", "pass", None),
        ("n, c, length = x.shape\nreturn x", "pass", None),
    ],
)
def test_statements_that_change_a_shape(forward, init, expected):
    assert trace(module(forward, init), X).output_shape == expected


@pytest.mark.parametrize(
    ("line", "init"),
    [
        ("x = mystery(x)", "pass"),
        ("mystery(x)", "pass"),
        ("x.resize_(3)", "pass"),
        ("...", "pass"),
        ("x = self.body(x)", "self.body = backbones.small()"),
        ("x = x[0] if x.sum() > 0 else x", "pass"),
        ("x = x[x > 0]", "pass"),
        ("x = x * mask", "pass"),
        ("x = F.max_pool2d(x, k)", "pass"),
        ("x = x.permute(0, 2, 3, 1).view(2, -1)", "pass"),
        ("rebuild(self)", "pass"),
    ],
)
def test_what_is_not_followed_is_named_with_the_layers_so_far(line, init):
    with pytest.raises(NotModelled, match=r"^Line 7: ") as stopped:
        trace(module(f"x = F.avg_pool2d(x, 2)\n{line}\nreturn x", init), X)
    assert (stopped.value.trace.layers[0].output_shape, stopped.value.trace.output_shape) == ((2, 4, 3, 4), None)


TRAINING = """
def train(model, loader):
    for x, y in loader:
        loss = nn.CrossEntropyLoss()(model(x.to(device)), y)
        loss.backward()

class Smooth(nn.Module):
    def forward(self, output, target):
        return (output - target).mean()

if __name__ == "__main__":
    args = argparse.ArgumentParser().parse_args()
    device = torch.device("cuda" if args.cuda and torch.cuda.is_available() else "cpu")
    net = nn.DataParallel(Net()).to(device)
    criterion = Smooth()
    optimizer = optim.SGD(net.parameters(), lr=args.lr)
    if args.resume:
        net.load_state_dict(torch.load(args.resume))
    for epoch in range(1000):
        train(net, DataLoader(datasets.MNIST("data")))
"""


def test_training_code_is_passed_over():
    assert trace(NET + TRAINING, MNIST).layers == trace(NET, MNIST).layers


def test_the_last_model_built_with_its_changes_and_its_own_input():
    text = NET + "a = nn.Sequential(nn.ReLU())\nb = Net()\nb.fc = nn.Sequential(nn.Linear(200, 3))\n"
    assert trace(text + "print(b(torch.randn(5, 1, 28, 28)).shape)").output_shape == (5, 3)
    with pytest.raises(PoolingError, match="What is the input's shape"):
        trace(text)


@pytest.mark.parametrize(
    "ending",
    [
        "net = Net()\nif args.small:\n    net.fc = nn.Linear(200, 2)",
        "net = Net()\nif args.ceil:\n    net.pool.ceil_mode = True",
        "net = Net()\ndef cut(m):\n    m.fc = nn.Identity()\nif flag:\n    cut(net)",
        "net = Net()\nfor name in names:\n    setattr(net, name, nn.Identity())",
        "net = Net() if flag else nn.Sequential(Net(), nn.Flatten(0))",
        "parts = [Net()]\nfor k in kernels:\n    parts.append(nn.MaxPool1d(k))\nnet = nn.Sequential(*parts)",
        "net = models.resnet18()\nnet.fc = nn.Sequential(nn.Linear(512, 2))",
    ],
)
def test_a_statement_that_may_change_the_model_is_never_passed_over(ending):
    with pytest.raises(NotModelled):
        trace(NET + ending, MNIST)


SMALL = """
class Net(nn.Module):
    def __init__(self, channels=4):
        super().__init__()
        self.conv = nn.Conv2d(3, channels, 1)
    def forward(self, x):
        return self.conv(x)
"""


@pytest.mark.parametrize("line", ["model = prune(model)", "shrink(net=model)", "widen(model.conv, 2)"])
def test_an_unknown_call_that_is_given_the_model_stops(line):
    with pytest.raises(NotModelled, match=r"Line 9: \w+ is given the model"):
        trace(f"{SMALL}model = Net()\n{line}", (1, 3, 8, 8))


@pytest.mark.parametrize(
    "line", ["model = train(model, data)", "trainer.fit(model)", "model(torch.ones(1, 3, 8, 8)); prune(model)"]
)
def test_training_code_and_calls_after_a_trial_are_passed_over(line):
    assert trace(f"{SMALL}model = Net()\n{line}", (1, 3, 8, 8)).output_shape == (1, 4, 8, 8)


def test_a_builder_under_an_unknown_decorator_is_not_taken_for_the_defaults():
    with pytest.raises(NotModelled, match="Line 8: legacy"):
        trace(f"{SMALL}@legacy(1)\ndef wide():\n    return Net(9)\nmodel = wide()", (1, 3, 8, 8))


def test_a_trial_call_on_the_line_that_builds_the_model_may_fail():
    assert trace(f"{SMALL}Net()(torch.randn(1, 2, 8, 8))").problem.fix.endswith("write 2 in place of 3.")
