import pytest

from poolviz import PoolingError
from poolviz.models.pasting import read_layer

STEM = {"op": "max", "kernel": 3, "stride": 2, "padding": 1, "framework": "pytorch"}
KERAS = {"framework": "tensorflow", "layout": "channels_last"}
PRINTED = "  (maxpool): MaxPool2d(kernel_size=3, stride=2, padding=1, dilation=1, ceil_mode=False)"
CAFFE = """layer { name: "pool1" type: "Pooling"  # kernel_size: 9
  pooling_param {
    pool: AVE
    kernel_h: 3 kernel_w: 2
    stride: 2
  }
}"""
LAYERS = [
    ("nn.MaxPool2d(3, 2, 1, ceil_mode=True)", 2, STEM | {"ceil_mode": True}),
    ("    self.pool = torch.nn.MaxPool1d(3, stride=2, padding=1),  # stem", 1, STEM),
    ("x = F.max_pool3d(F.relu(self.conv(x)), [3], 2, 1, 1, True)", 3, STEM | {"dilation": 1, "ceil_mode": True}),
    (">>> nn.MaxPool2d(3, 2, 1, 1, False, True)(x)", 2, STEM | {"dilation": 1, "ceil_mode": True}),
    ("F.max_pool2d(F.pad(x, (1, 1, 0, 2)), 3, 2)", 2, STEM | {"padding": ((0, 2), (1, 1)), "pad_fill": 0}),
    (PRINTED, 2, STEM | {"dilation": 1, "ceil_mode": False}),
    ("nn.AvgPool2d(3, 2, 1, False, False)", 2, STEM | {"op": "avg", "ceil_mode": False, "count_include_pad": False}),
    ("LPPool2d(norm_type=3, kernel_size=2, stride=None)", 2, {"op": "lp", "p": 3, "kernel": 2, "framework": "pytorch"}),
    ("AdaptiveAvgPool2d(output_size=(7, 5))", 2, {"op": "avg", "output_size": (7, 5), "framework": "pytorch"}),
    ("model.add(layers.MaxPooling2D())", 2, KERAS | {"op": "max"}),
    ("AvgPool1D(3, 2, ‘same’, name='p')(x)", 1, KERAS | {"op": "avg", "kernel": 3, "stride": 2, "padding": "same"}),
    ("GlobalMaxPooling3D(keepdims=True)", 3, KERAS | {"op": "max", "kernel": "global"}),
    (
        "tf.nn.max_pool(x, ksize=[1, 3, 2, 1], strides=[1, 2, 2, 1], padding='SAME')",
        2,
        KERAS | {"op": "max", "kernel": (3, 2), "stride": (2, 2), "padding": "same"},
    ),
    (
        "tf.nn.max_pool2d(x, [1, 1, 3, 2], 2, [[0, 0], [0, 0], [1, 2], [0, 1]], 'NCHW')",
        2,
        KERAS | {"op": "max", "kernel": (3, 2), "stride": 2, "padding": ((1, 2), (0, 1)), "layout": "channels_first"},
    ),
    (CAFFE, 2, {"op": "avg", "kernel": (3, 2), "stride": 2, "framework": "caffe"}),
    ("pooling_param { global_pooling: true }", 2, {"op": "max", "kernel": "global", "framework": "caffe"}),
    (
        "ops.roi_align(x, boxes, 7, 0.25, aligned=True)",
        2,
        {"op": "roi_align", "output_size": 7, "spatial_scale": 0.25, "aligned": True, "framework": "pytorch"},
    ),
]


@pytest.mark.parametrize(("text", "rank", "keywords"), LAYERS)
def test_a_layer_as_people_have_it(text, rank, keywords):
    pasted = read_layer(text)
    assert (pasted.rank, pasted.options.keywords()) == (rank, keywords)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("nn.MaxPool2d(k, 2)", "kernel_size is k, whose value"),
        ("nn.MaxPool2d(3, strid=2)", "no argument 'strid'. Did you mean 'stride'"),
        ("nn.MaxPool2d(3, kernel_size=2)", "twice"),
        ("nn.MaxPool2d(**config)", r"\*\* arguments"),
        ("F.avg_pool2d(x, x.size(2))", "depend on the size of its input"),
        ("nn.MaxPool2d()", "needs kernel_size"),
        ("nn.MaxPool2d((2, 2, 2))", "3 entries, but the layer is 2-D"),
        ("nn.MaxPool2d(3, 2", "Line 1: This is not understood"),
        ("nn.FractionalMaxPool2d(3)", "FractionalMaxPool2d is neither in the paste"),
        ("nn.MaxPool2d(2)(nn.AvgPool2d(2)(x))", "2 pooling layers"),
        ("tf.nn.max_pool(x, [1, 2, 2, 2], 1, 'VALID')", "the batch or the channels"),
        ("pooling_param { pool: MAX kernal_size: 3 }", "Did you mean 'kernel_size'"),
        ("pooling_param { kernel_h: 3 }", "both kernel_h and kernel_w"),
        ("(" * 5000, "not understood"),
        ("-" * 90_000 + "1", "not understood"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_understood_is_named(text, words):
    with pytest.raises(PoolingError, match=words):
        read_layer(text)


def test_a_paste_is_never_run(tmp_path):
    with pytest.raises(PoolingError, match="not in the paste"):
        read_layer(f"nn.MaxPool2d(open({str(tmp_path / 'made')!r}, 'w').write('x'))")
    assert not list(tmp_path.iterdir())
