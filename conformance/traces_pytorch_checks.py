"""Checks of live PyTorch tracing, for `conformance.traces_worker`. Each `check_` function raises at a fault."""

import random
import threading

import numpy as np
import torch
import torch.nn.functional as F
import torchvision.ops
from torch import nn
from torch.jit._trace import trace as script_of  # no longer public, but older releases make such models

import poolviz
from conformance.traces_worker import refusal


class Net(nn.Module):
    def __init__(self, features=144):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2))
        self.drop, self.head = nn.Dropout(), nn.Linear(features, 7)

    def forward(self, x):
        x = self.features(x)
        x = F.avg_pool2d(x, 3, 2)
        return self.head(self.drop(x.view(x.size(0), -1)))


class Of(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def check_layers_have_names_blocks_lines_and_fields():
    found, first = poolviz.trace(Net(), (2, 3, 29, 29)), Net.forward.__code__.co_firstlineno
    assert [(layer.title, layer.line - first, layer.output_shape) for layer in found.layers] == [
        ("features.0: Conv2d", 1, (2, 4, 27, 27)),
        ("features.1: BatchNorm2d", 1, (2, 4, 27, 27)),
        ("features.2: ReLU", 1, (2, 4, 27, 27)),
        ("features.3: MaxPool2d", 1, (2, 4, 13, 13)),
        ("avg_pool2d", 2, (2, 4, 6, 6)),
        ("view", 3, (2, 144)),
        ("drop: Dropout", 3, (2, 144)),
        ("head: Linear", 3, (2, 7)),
    ]
    assert [(pool.dropped, pool.receptive_field) for pool in found.pools] == [((1, 1), (4, 4)), ((0, 0), (8, 8))]
    x = torch.randn(found.pools[1].input_shape)
    assert np.allclose(poolviz.pool(x, **found.pools[1].options), F.avg_pool2d(x, 3, 2), atol=1e-6)


def check_failures_have_fixes():
    problem = poolviz.trace(Net(200), torch.zeros(1, 3, 29, 29)).problem
    assert (problem.line - Net.forward.__code__.co_firstlineno, problem.fix) == (3, "Write nn.Linear(144, 7).")
    assert "1 × 3 × 29 × 29 runs" in poolviz.trace(Net(), (1, 29, 29, 3)).problem.fix
    assert "1 × 1 × 8 × 8" in poolviz.trace(nn.Sequential(*[nn.MaxPool2d(2)] * 3), (1, 1, 7, 7)).problem.fix
    skip = Of(lambda x: torch.cat([x, F.interpolate(F.max_pool2d(x, 2), scale_factor=2)], 1))
    problem = poolviz.trace(skip, (1, 1, 9, 9)).problem
    assert problem.culprit == 0 and "multiples of 2" in problem.fix, problem
    assert "write 3 in place of 5" in poolviz.trace(nn.Conv2d(5, 1, 1), (1, 3, 4, 4)).problem.fix
    assert "too many values" in poolviz.trace(Of(lambda x: [a for a, b in [x.shape]]), (1, 2, 3)).problem.sentence
    assert "stride" in poolviz.trace(Of(lambda x: x.t().view(-1)), (2, 3)).problem.sentence


def check_the_model_and_the_random_state_are_left_alone():
    noise = Of(lambda x: x + torch.randn(x.shape, device="cpu") * random.random() * np.random.rand())
    model = nn.Sequential(
        noise, nn.LazyConv2d(3, 1), nn.LazyBatchNorm2d(), Net(), nn.utils.weight_norm(nn.Linear(7, 2))
    )
    model[3].head.eval()
    model[3].register_forward_hook(lambda *arguments: None)

    def state():
        modules = [(type(each), repr(vars(each))) for each in model.modules()]
        return modules, torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1:3][1]

    before = state()
    assert poolviz.trace(model, (2, 5, 29, 29)).output_shape == (2, 2)
    assert poolviz.trace(model, (2, 5, 3, 3)).problem
    assert state() == before
    assert model(torch.zeros(2, 6, 29, 29)).shape == (2, 2)  # the lazy layers are still free


def check_a_module_in_a_closure_keeps_its_statistics():
    norm = nn.BatchNorm2d(1)
    assert poolviz.trace(Of(lambda x: norm(x)), (2, 1, 3, 3)).output_shape == (2, 1, 3, 3)
    assert (norm.num_batches_tracked.item(), norm.running_var.item()) == (0, 1)


def check_a_huge_input_takes_no_memory():
    model = nn.Sequential(nn.Conv2d(3, 64, 3), nn.MaxPool2d(2))
    assert poolviz.trace(model, (4096, 3, 4096, 4096)).output_shape == (4096, 64, 2047, 2047)


def check_other_forms_of_model():
    def assign(x):
        y = torch.zeros(1, 2, 4, 4).to("cuda")
        y[:, :1] = x.cuda()
        return F.max_pool2d(y, 2), y.data

    found = poolviz.trace(Of(assign), (1, 1, 4, 4))
    assert found.output_shapes == ((1, 2, 2, 2), (1, 2, 4, 4)) and found.pools[0].feeds == (0,), found
    words = nn.Sequential(nn.Embedding(9, 4), nn.LSTM(4, 5, batch_first=True))
    assert poolviz.trace(words, (2, 3)).output_shape == (2, 3, 5)
    assert poolviz.trace(nn.DataParallel(Net().double()), (1, 3, 29, 29)).output_shape == (1, 7)
    found = poolviz.trace(nn.FractionalMaxPool2d(2, output_size=3), (1, 1, 8, 8))
    assert found.output_shape == (1, 1, 3, 3) and "no rule" in found.layers[0].derivation[0]
    for name in ("roi_pool", "ps_roi_pool", "roi_align"):
        crop = Of(lambda x, name=name: getattr(torchvision.ops, name)(x, torch.zeros(3, 5), 2, 0.5))
        found = poolviz.trace(crop, (1, 4, 8, 8))
        assert found.output_shape == crop(torch.zeros(1, 4, 8, 8)).shape
        assert found.pools[0].options["spatial_scale"] == 0.5


def check_what_is_not_followed_stops():
    assert "values" in refusal(poolviz.trace, Of(lambda x: x if x.sum() > 0 else -x), (1, 2))
    assert "TorchScript" in refusal(poolviz.trace, script_of(nn.ReLU(), torch.zeros(1)), (1, 2))
    hidden = script_of(lambda x: F.max_pool2d(x, 2), torch.zeros(1, 1, 4, 4))
    assert "TorchScript" in refusal(poolviz.trace, Of(lambda x: hidden(x) + 1), (1, 1, 4, 4))
    assert "one input" in refusal(poolviz.trace, nn.Bilinear(1, 1, 1), (1, 1))
    assert "cannot be copied" in refusal(poolviz.trace, Of(threading.Lock()), (1, 1))
    assert "input's shape" in refusal(poolviz.trace, Net())
    assert "pytorch" in refusal(poolviz.trace, Net(), (1, 3, 29, 29), framework="tensorflow")


def check_a_pool_that_disagrees_with_its_plan_raises():
    own, nn.MaxPool2d.forward = nn.MaxPool2d.forward, lambda self, x: x
    try:
        assert "disagrees" in refusal(poolviz.trace, nn.MaxPool2d(2), (1, 1, 4, 4))
    finally:
        nn.MaxPool2d.forward = own


def check_a_layer_stands_for_its_options():
    for rank in (1, 2, 3):
        for name, settings in {
            "MaxPool": (3, 2, 1, 2, True, True),
            "AvgPool": (3, 2, 1, True, False),
            "LPPool": (2, 3, None, True),
            "AdaptiveMaxPool": (3,),
            "AdaptiveAvgPool": ((3, None, 2)[:rank],),
        }.items():
            layer = getattr(nn, f"{name}{rank}d")(*settings)
            for outer in ((2, 3), (3,)):
                x = torch.rand(*outer, *(8, 7, 6)[:rank])
                real, ours = layer(x), poolviz.pool(x, layer)
                assert np.allclose(np.array(real), np.array(ours), atol=1e-5), (layer, x.shape)
                shape = (real[0] if name == "MaxPool" else real).shape
                assert poolviz.explain(x, layer).output_shape == poolviz.trace(layer, x).output_shape == shape
    x, boxes = torch.rand(1, 4, 9, 9), torch.tensor([[0.0, 1, 2, 14, 11]])
    for layer in (
        torchvision.ops.RoIPool(2, 0.5),
        torchvision.ops.PSRoIPool(2, 0.5),
        torchvision.ops.RoIAlign((2, 3), 0.5, -1, True),
    ):
        assert np.allclose(poolviz.pool(x, layer, rois=boxes), layer(x, boxes), atol=1e-5), layer
    layer, meta = nn.AvgPool2d(2), torch.empty(1, 1, 5, 5, device="meta")
    group = poolviz.compare(meta, layer).groups[0]
    assert group.frameworks[0] == "pytorch" and "tensorflow" in group.frameworks
    assert "def pool" in poolviz.port(meta, layer, to="tensorflow").code
    assert "contradicts" in refusal(poolviz.explain, meta, layer, kernel=3)
