"""What people pass to the public functions: tensors that change, images, layouts, and their frameworks' own words."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import poolviz
from poolviz import NotModelled, PoolingError, explain, pool, pool_backward, unpool

RAMP = np.arange(16.0).reshape(4, 4)
PHOTO = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
POOLED_PHOTO = PHOTO.reshape(3, 2, 4, 2, 3).max(axis=(1, 3))


class Tensor:
    """Like PyTorch's: hashed by its identity, though its values can change."""

    def __init__(self, values):
        self.values = np.array(values, np.float32)

    def __array__(self, dtype=None, copy=None):
        return self.values


def test_boxes_that_change_in_place_get_their_own_answer():
    layer = {"op": "roi", "rois": Tensor([[0, 0, 0, 1, 1]]), "output_size": 1}
    for corner, largest in ((1, 5), (2, 10)):
        layer["rois"].values[0, 3:] = corner
        assert pool(RAMP, **layer).item() == largest
        assert pool_backward(RAMP, [[[[1.0]]]], **layer).argmax() == largest


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"kernel": (2, 2)}, {"kernel": (2.0, 2.0)}),
        ({"kernel": (1, 2)}, {"kernel": (True, 2)}),
        ({"kernel": 2}, {"kernel": 2.0}),
        ({"kernel": 2, "padding": ((0, 1), (0, 1))}, {"kernel": 2, "padding": ((0, 1.0), (0, 1))}),
        ({"kernel": 2, "ceil_mode": True}, {"kernel": 2, "ceil_mode": 1.0}),
    ],
)
def test_a_refusal_does_not_depend_on_what_is_cached(good, bad):
    output = pool(RAMP, "avg", **good)
    pool_backward(RAMP, output, "avg", **good)
    for call in (lambda: pool(RAMP, "avg", **bad), lambda: pool_backward(RAMP, output, "avg", **bad)):
        with pytest.raises(PoolingError, match=r"whole numbers|True or False"):
            call()


def test_the_sign_of_a_zero_fill_does_not_depend_on_what_is_cached():
    signs = {
        np.signbit(pool([-1.0], "max", kernel=2, padding=1, stride=stride, pad_fill=fill)[0])
        for stride, fills in ((1, (0.0, -0.0)), (2, (-0.0, 0.0)))
        for fill in fills
    }
    assert signs == {False}


CALLS = {
    "pool": lambda x, **layer: pool(x, "max", **layer),
    "pool_backward": lambda x, **layer: pool_backward(x, x, "max", **layer),
    "unpool": lambda x, **layer: unpool(x, np.full(x.shape, -1), **layer),
    "explain": lambda x, **layer: explain(x.shape, "max", **layer),
    "compare": lambda x, **layer: poolviz.compare(x, "max", **layer),
    "port": lambda x, **layer: poolviz.port(x.shape, "max", **layer, to="onnx"),
    "show": lambda x, **layer: poolviz.show(x, "max", **layer),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(
    ("shape", "framework", "readings"),
    [
        ((1, 6, 8, 3), "pytorch", ("3 channels of 6 × 8", "6 channels of 8 × 3")),
        ((6, 8, 3), "textbook", ("3 channels of 6 × 8", "6 channels of 8 × 3")),
        ((1, 1, 8, 5), "tensorflow", ("5 channels of 1 × 8", "1 channel of 8 × 5")),
    ],
)
def test_channels_are_never_pooled_on_a_guess(call, shape, framework, readings):
    x, layer = np.zeros(shape), {"kernel": (1, 1), "framework": framework}
    with pytest.raises(PoolingError) as refusal:
        call(x, **layer)
    message = 'Add layout="channels_last" for {}, or layout="channels_first" for {}.'.format(*readings)
    assert message in str(pickle.loads(pickle.dumps(refusal.value)))
    for layout in ("channels_first", "channels_last"):
        call(x, **layer, layout=layout)


@pytest.mark.parametrize(
    ("shape", "kernel", "framework"),
    [((8, 3), 1, "tensorflow"), ((6, 8, 3), (1, 1, 1), "tensorflow"), ((1, 3, 8, 3), 1, "pytorch")],
)
def test_a_layout_that_is_plain_need_not_be_given(shape, kernel, framework):
    assert pool(np.zeros(shape), "max", kernel=kernel, framework=framework).shape == shape


def test_four_axes_with_a_kernel_of_three_are_the_channels_of_a_volume():
    x = np.arange(32).reshape(2, 2, 2, 4)
    assert pool(x, "max", kernel=(2, 2, 2)).tolist() == [[[[13, 15]]], [[[29, 31]]]]
    assert pool(x, "max", kernel=(2, 2, 2), layout="channels_last").tolist() == [[[[28, 29, 30, 31]]]]


def test_two_axes_with_a_layout_and_a_kernel_of_one_are_the_channels_of_a_signal():
    assert pool(RAMP[:2], "max", kernel=(2,), layout="channels_first").tolist() == [[1, 3], [5, 7]]
    assert pool(RAMP[:2], "max", kernel=(2,), layout="channels_last").tolist() == [[4, 5, 6, 7]]


def test_four_numbers_are_a_box_of_the_first_batch_item():
    assert pool(RAMP, "roi", rois=[[0, 0, 1, 2]], output_size=1).item() == 9


def test_a_pil_image_is_pooled_over_its_height_and_width():
    image = Image.fromarray(PHOTO)
    assert_array_equal(pool(image, "max", kernel=2), POOLED_PHOTO)
    assert_array_equal(pool(image, "max", framework="tensorflow"), POOLED_PHOTO)
    assert_array_equal(pool(image, "max", kernel=(2, 2), layout="channels_first"), np.moveaxis(POOLED_PHOTO, -1, 0))
    assert_array_equal(pool(image.getchannel("R"), "max", kernel=2), POOLED_PHOTO[..., 0])
    assert_array_equal(pool(image.quantize(48), "max", kernel=1), image.quantize(48).convert("RGB"))
    assert pool(image, "avg", output_size=1).shape == (1, 1, 3)
    assert poolviz.compare(image, "max", kernel=2, stride=2).groups[0].output_shape == (3, 4, 3)
    assert poolviz.diagnose(image, Image.fromarray(POOLED_PHOTO))[0].options["layout"] == "channels_last"


@pytest.mark.parametrize(
    ("options", "ours"),
    [
        ({"op": "mean"}, "avg"),
        ({"framework": "torch"}, "pytorch"),
        ({"framework": "Keras"}, "tensorflow"),
        ({"layout": "NHWC"}, "channels_last"),
        ({"padding": "SAME_UPPER"}, "same"),
        ({"kernel_size": 2}, "kernel"),
        ({"pool_size": 2}, "kernel"),
        ({"strides": 2}, "stride"),
    ],
)
def test_a_frameworks_own_word_is_translated(options, ours):
    with pytest.raises(PoolingError, match=f"poolviz calls it '{ours}'"):
        pool(RAMP, **{"op": "max", "kernel": 2} | options)


@pytest.mark.parametrize(
    "options", [{"atol": 1}, {"axis": 1}, {"op": "min"}, {"op": "median"}, {"framework": "theano"}]
)
def test_a_word_that_is_no_misspelling_gets_no_suggestion(options):
    with pytest.raises(PoolingError, match="The choices are") as refusal:
        pool(RAMP, **{"op": "max", "kernel": 2} | options)
    assert "Did you mean" not in str(refusal.value)


@pytest.mark.parametrize(
    ("framework", "shape", "options"),
    [
        *((name, (4, 4), {"input_scale": 0.5}) for name in ("paddle", "onnx", "openvino", "coreml", "webnn")),
        *((name, (4, 4), {"dilation": 2}) for name in ("tensorflow", "openvino")),
        ("mnn", (1, 1, 4, 4, 4), {}),
        ("coreml", (4,), {}),
        ("tensorrt", (4,), {}),
        ("cudnn", (4, 4), {"padding": [(0, 1), (0, 1)]}),
        ("opencv5", (4, 4), {"op": "sum"}),
    ],
)
def test_a_framework_is_not_said_to_lack_what_it_has(framework, shape, options):
    with pytest.raises(NotModelled):
        explain(shape, **{"op": "avg", "kernel": 2} | options, framework=framework)


def test_show_reads_a_tuple_as_a_shape():
    assert "6 × 6 → 3 × 3" in poolviz.show((6, 6), "max", kernel=2).export("svg").decode()
    assert "2 → 1" in poolviz.show([6, 6], "max", kernel=2).export("svg").decode()
    with pytest.raises(PoolingError, match="limit"):
        poolviz.show((10**6, 10**6), "max", kernel=2)


@pytest.mark.parametrize(
    ("layer", "taken"),  # by PyTorch 2.14.1's max_unpool1d, from 3 cells
    [({"kernel": 2}, [5, 6, 7]), ({"kernel": 3, "stride": 1}, [5]), ({"kernel": 3, "padding": 1}, [5, 6, 7, 8, 9])],
)
def test_unpool_takes_the_sizes_that_pytorch_takes(layer, taken):
    for size in range(3, 12):
        arguments = {"y": [1, 2, 3], "indices": [0, 1, 2], "output_shape": (size,), **layer}
        assert unpool(**arguments).size == size
        if size in taken:
            assert unpool(**arguments, framework="pytorch").size == size
        else:
            with pytest.raises(PoolingError, match=f"PyTorch refuses to unpool 3 to {size}"):
                unpool(**arguments, framework="pytorch")
