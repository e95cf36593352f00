import pytest

from poolviz import NotModelled, PoolingError, trace
from tests.models.trace.pastes import KERAS


def test_its_own_input_wins_in_its_own_order():
    text = "model = Sequential()\nmodel.add(Conv2D(32,3,input_shape=(150,150,3)))\nmodel.add(MaxPooling2D(2))"
    assert trace(text, (1, 28, 28, 1)).output_shape == trace(text).output_shape == (1, 74, 74, 32)


def test_dense_works_on_the_last_axis():
    found = trace("Sequential([Conv2D(8,3), MaxPooling2D(2), Dense(10)])", (1, 28, 28, 1))
    assert found.output_shape == (1, 13, 13, 10) and "Flatten" in found.notes[0]


def test_branches_run_side_by_side():
    found = trace(KERAS)
    assert [layer.feeds for layer in found.layers] == [(-1,), (0,), (0,), (1, 2), (3,), (4,)]
    assert [layer.output_shape for layer in found.layers[3:]] == [(1, 16, 16, 8), (1, 8), (1, 10)]
    assert (found.layers[2].label, found.pools[0].options["layout"]) == ("shortcut", "channels_last")


def test_branches_that_do_not_fit():
    problem = trace(KERAS.replace('strides=2, padding="same"', "strides=2")).problem
    assert problem.line == 5 and "15 and 16" in problem.sentence


def test_channels_in_the_wrong_place():
    problem = trace("Sequential([Conv2D(8, 3, input_shape=(1, 28, 28)), MaxPooling2D()])").problem
    assert "1 × 28 × 28 × 1 runs" in problem.fix


def test_only_the_last_model_and_those_inside_it():
    outer = "other = Input((9, 9, 1))\nMaxPool2D()(other)\nx = Input((32, 32, 3))\nModel(x, Dense(2)(model(x)))"
    found = trace(KERAS + outer)
    assert (len(found.layers), found.input_shape, found.output_shape) == (7, (1, 32, 32, 3), (1, 2))


def test_a_sequential_after_a_functional_model():
    assert trace(KERAS + "Sequential([Input((6, 6, 1)), MaxPool2D()])").output_shape == (1, 3, 3, 1)


def test_add_lines_without_their_model():
    text = "model.add(Conv2D(4, 3, input_shape=(4, 4, 1)))\nfor _ in range(2): model.add(MaxPool2D())"
    assert trace(text).problem.line == 2


def test_a_function_that_is_never_called():
    text = """def build(shape, classes):
        model = models.Sequential([layers.Input(shape), layers.AveragePooling1D(3), layers.Flatten()])
        model.add(layers.Dense(classes))
        model.compile(optimizer=Adam(1e-3))
        return model"""
    assert trace(text, (1, 10, 2)).layers[1].output_shape == (1, 6)
    with pytest.raises(PoolingError, match="input's shape"):
        trace(text)


@pytest.mark.parametrize("line", ["for n in widths:\n    model.add(Conv2D(n, 3))", "...", "model.add(Mine())"])
def test_layers_that_are_not_shown_stop_it(line):
    with pytest.raises(NotModelled, match="Line 2") as stopped:
        trace(f"model = Sequential([Input((8, 8, 1)), MaxPooling2D()])\n{line}\nmodel.add(Flatten())")
    assert len(stopped.value.trace.layers) == 1


# The answers are Keras 3.16's. None is a failure.
@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("Conv2D(5, 3, 2, 'same')", (4, 4, 5)),
        ("Conv2D(5, 8)", None),
        ("Conv2D(5, 3, data_format='channels_first')", (5, 6, 2)),
        ("DepthwiseConv2D(3, depth_multiplier=2)", (5, 6, 8)),
        ("Conv2DTranspose(2, 1, strides=2)", (14, 16, 2)),
        ("Conv2DTranspose(2, 3, strides=2, padding='same')", (14, 16, 2)),
        ("ZeroPadding2D(((1, 0), (2, 3)))", (8, 13, 4)),
        ("Cropping2D(4)", None),
        ("UpSampling2D((2, 3))", (14, 24, 4)),
        ("Reshape((-1, 2))", (112, 2)),
        ("Permute((3, 1, 2))", (4, 7, 8)),
        ("GlobalMaxPool2D(keepdims=True)", (1, 1, 4)),
        ("MaxPooling1D()", None),
        ("Lambda(lambda t: tf.reduce_mean(t, axis=1))", (8, 4)),
    ],
)
def test_layers(layer, expected):
    assert trace(f"keras.Sequential([Input((7, 8, 4)), {layer}])").output_shape == (expected and (1, *expected))
