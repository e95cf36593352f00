"""Layers as Flax, Paddle, ncnn, Darknet and LiteRT write them."""

import re

import numpy as np
import pytest

from conformance.judging import fault
from poolviz import PoolingError, pool, trace
from poolviz.frameworks.pasted import for_rank
from poolviz.models.pasting import read_layer
from tests.recordings import real_answer, rows, unpack

MLIR = """%0 = "tfl.average_pool_2d"(%arg0) <{filter_height = 3 : i32, filter_width = 2 : i32,
fused_activation_function = "NONE", padding = "VALID", stride_h = 2 : i32, stride_w = 1 : i32}>"""


def test_flax_counts_sames_padding():
    layer = read_layer('from flax import linen as nn\nnn.avg_pool(x,(2,2),(1,1),"SAME")')
    assert pool([[1, 2], [3, 4]], **layer.options.keywords()).ravel().tolist() == [2.5, 1.5, 1.75, 1]


@pytest.mark.parametrize(
    ("text", "framework", "shape"),
    [
        ("nn.max_pool(x, window_shape=(2, 2))", "flax", (1, 12, 12, 13)),
        ("import paddle.nn.functional as F\nF.avg_pool2d(x, 3, 2, 1)", "paddle", (1, 13, 7, 7)),
        ("F.avg_pool2d(x, 3, exclusive=False, data_format='NHWC')", "paddle", (1, 4, 4, 13)),
        ("paddle.nn.MaxPool2D(2, 2, 0, False, True)", "paddle", (1, 13, 7, 7)),
        ("nn.Sequential(nn.MaxPool2D(2), nn.ReLU(), nn.AdaptiveAvgPool2D(2))", "paddle", (1, 13, 2, 2)),
        ("Pooling          pool1   1 1 conv1 pool1 0=0 1=3 2=2 3=1", "ncnn", (1, 13, 7, 7)),
        ("7767517\n2 2\nInput in 0 1 in\nPooling p 1 1 in out 0=1 1=2 11=4 2=2 5=1", "ncnn", (1, 13, 5, 6)),
        ("[maxpool]\nsize=2\nstride=1", "darknet", (1, 13, 13, 13)),
        ("[maxpool]\n# halve\nstride = 2", "darknet", (1, 13, 7, 7)),
        ("[avgpool]", "darknet", (1, 13, 1, 1)),
        (MLIR, "litert", (1, 6, 12, 13)),
        ('MAX_POOL_2D {"stride_w": 2, "stride_h": 2, "filter_width": 2, "filter_height": 2}', "litert", (1, 7, 7, 13)),
    ],
)
def test_each_form_is_told_and_followed(text, framework, shape):
    found = trace(text, (1, 13, 13, 13))
    assert (found.framework, found.output_shape) == (framework, shape)


PASTES = {
    "flax": lambda code: (
        "from flax import linen as nn\n" + re.search(r"nn\.(max|avg)_pool.*?(?=\)\n    return)", code, re.S)[0]
    ),
    "paddle": lambda code: (
        "import paddle.nn.functional as F\n"
        + re.search(r"F\.\w+\(.*?\)(?=\.numpy|\)\n    return)", code.replace("paddle.to_tensor(x)", "x"), re.S)[0]
    ),
    "ncnn": lambda code: re.search("line = '(.*)'", code)[1],
    "darknet": lambda code: re.search(r"block = \['(.*)'\]", code)[1].replace("', '", "\n"),
}


@pytest.mark.parametrize("name", PASTES)
def test_the_layer_in_code_that_ran_is_read_as_it_ran(name):
    answered = [row for row in rows(f"code/{name}") if row.get("output", {}).get("values")]
    for row in [row for row in answered if "pad_fill" not in row["case"] and row["case"]["op"] != "sum"][-40:]:
        x, layer = unpack(row["x"]), read_layer(PASTES[name](row["code"]))
        options = for_rank(layer.options, layer.rank).keywords() | {"layout": row["case"]["layout"]}
        if np.isfinite(x).all():
            assert not fault(x, pool(x, **options, return_indices=layer.return_indices), real_answer(row)), row["case"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Pooling p 1 1 a b 0=0 1=3 9=1", "no field 9"),
        ("Pooling p 1 1 a b 1=2.5", "not a whole number"),
        ("Pooling p 1 1 a b 1=2\nReLU r 1 1 b c", "2 layers"),
        ("[maxpool]\nsize=2\nantialiasing=1", "antialiasing"),
        ("[maxpool]\nsiz=2", "no field 'siz'"),
        ("[convolutional]\nsize=3\n[maxpool]\nsize=2", "2 blocks"),
        (MLIR.replace("NONE", "RELU6"), "fused activation"),
        ("flax.linen.max_pool(x, 2)", "one entry for each"),
        ("import flax.linen as nn\nx = nn.Conv(8, (3, 3))(x)\nnn.max_pool(x, (2, 2))", "nn.Conv"),
        ("import paddle\npaddle.nn.Sequential(paddle.nn.Conv2D(3, 8, 3), paddle.nn.MaxPool2D(2))", "Conv2D"),
        (
            "import flax.linen as nn\nclass Net(nn.Module):\n def __call__(self, x): return nn.max_pool(x, (2, 2))",
            "Module",
        ),
    ],
)
def test_what_is_not_understood_is_named(text, words):
    with pytest.raises(PoolingError, match=words):
        trace(text, (1, 13, 13, 13))
