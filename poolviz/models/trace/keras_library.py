"""Keras and TensorFlow as the interpreter sees them: models, inputs, and every name that is followed."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from poolviz.frameworks.calls import Call
from poolviz.frameworks.tensorflow import pasted
from poolviz.models.trace import shapes, windows
from poolviz.models.trace.keras_layers import LAYERS, conv
from poolviz.models.trace.modules import (
    LAYER,
    SEQUENTIAL,
    append,
    apply_rule,
    begin_step,
    caller,
    descends,
    methods,
    run_in_order,
    settings_of,
)
from poolviz.models.trace.objects import Library, Objects
from poolviz.models.trace.python import ignore, leaves, unchanged
from poolviz.models.trace.shapes import same
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, known, resolved
from poolviz.models.trace.values import MISSING, MODULE, Bound, Builtin, Class, Function, Instance, Tensor, tensors_in

_NO_SHAPE = re.compile(r"\w+_(initializer|regularizer|constraint)|use_bias|trainable|dtype|weights|seed")


def _own_shape(shape: Any = None, batch_size: Any = None, batch_shape: Any = None, **others: Any) -> Any:
    """An input's shape as the text gives it, with None for each open size. Only its channels may stay unknown."""
    if isinstance(whole := resolved(shape if batch_shape is None else batch_shape), Opaque):
        return None
    sizes = [*([batch_size] if batch_shape is None else []), *(whole if isinstance(whole, tuple | list) else [whole])]
    return [None if isinstance(size, Opaque) and (at + 1 < len(sizes)) else size for at, size in enumerate(sizes)]


def _input(run: Objects, /, *values: Any, **named: Any) -> Tensor:
    _note_place(run, own := _own_shape(*values[:2], **named), run.line, "Input(shape={})")
    return run.new_input(own)


def _note_place(run: Objects, own: Any, line: int | None, spelling: str) -> None:
    """Keep where the text fixes its input's size, since a fix that needs another size must be written there."""
    run.input_place = (line, spelling) if own and not any(size is None for size in own[1:]) else None


def _take_common(layer: Instance, named: dict[str, Any]) -> dict[str, Any]:
    """Keep what any layer may be told, and return the rest."""
    if isinstance(name := named.pop("name", None), str):
        layer.attributes["own name"] = name
    shape, batch_shape = named.pop("input_shape", None), named.pop("batch_input_shape", None)
    if "input_length" in named or ("input_dim" in named and layer.cls.name != "Embedding"):
        shape = [named.pop("input_length" if "input_length" in named else "input_dim")]
    if shape is not None or batch_shape is not None:
        layer.attributes["own input"] = _own_shape(shape, named.pop("batch_size", None), batch_shape)
    layer.attributes["activation"] = named.pop("activation", None)
    return {name: value for name, value in named.items() if not _NO_SHAPE.fullmatch(name)}


def own_input(model: Any) -> Any:
    """The shape that a Sequential's first layer gives its input, if any."""
    if descends(model, SEQUENTIAL) and "own input" not in model.attributes:
        return own_input(next(iter(model.members.values()), None))
    return model.attributes.get("own input") if isinstance(model, Instance) else None


def _activate(run: Objects, x: Tensor, activation: Any) -> Any:
    if isinstance(activation, str | Opaque) and re.search("glu|crelu", str(activation)):
        raise Stop(f"The activation {activation} changes the number of channels, which is not followed.")
    return run.call(activation, [x]) if isinstance(activation, Function) else x


def _layer_class(name: str) -> Class:
    rule = LAYERS[name]

    def build(run: Objects, layer: Instance, /, *values: Any, **named: Any) -> None:
        named = _take_common(layer, named)
        if name == "InputLayer" and "own input" not in layer.attributes:
            layer.attributes["own input"] = _own_shape(*values[:2], **named)
        elif name == "Activation" and values:
            layer.attributes["activation"] = values[0]
        elif rule is not same:
            settings = settings_of(name, rule, values, named)
            layer.attributes |= settings | {"activation": settings.get("activation") or layer.attributes["activation"]}

    def call(run: Objects, layer: Instance, /, inputs: Any, training: Any = None) -> Any:
        if name == "InputLayer":
            return inputs
        if re.search("Conv|Dense", name):  # its weights are made for the first input that it meets
            x, is_first = run.tensor(inputs), (layer.attributes.get("data_format") or run.layout) == "channels_first"
            channels = x.shape[1 if is_first and name != "Dense" else -1]
            if not run.agree(first := layer.attributes.setdefault("built for", channels), channels):
                raise Failure(f"This {name} was built for {first} channels, and is now given {x}.")
        return _activate(run, apply_rule(run, layer, rule, inputs), layer.attributes["activation"])

    return Class(name, [LAYER, _LAYER], methods({"__init__": build, "call": call}))


def _pool(name: str, run: Objects, /, *values: Any, **named: Any) -> Any:
    x = values[0] if values else named.get("input", named.get("value"))
    layer = windows.read_pool(pasted.read, Call(name, values, named, known))
    if layer.options.dilation not in (None, 1) and set(layer.options.dilation) != {1}:  # type: ignore[arg-type]
        raise Stop("The dilations of tf.nn.pool are not modelled.")
    made = windows.pool(run, x, layer, needs_batch=True)
    return (made, replace(made)) if layer.return_indices else made


def _pool_class(name: str) -> Class:
    def build(run: Objects, layer: Instance, /, *values: Any, **named: Any) -> None:
        layer.attributes["pool's call"] = values, _take_common(layer, named)

    def call(run: Objects, layer: Instance, /, inputs: Any, training: Any = None) -> Tensor:
        begin_step(run, layer)
        values, named = layer.attributes["pool's call"]
        leaves(run, [values, named])
        is_global, written = name.startswith("Global"), Call(name, values, named, known)
        read = windows.read_pool(partial(pasted.read, layout=run.layout), written, layer.line)
        if read.options.op == "avg" and read.options.kernel is None:
            raise Stop(f"{name} has no pool_size. Keras 2 takes 2, and Keras 3 needs it written.", layer.line)
        keeps_axes = not is_global or bool(values[1] if values[1:] else named.get("keepdims"))
        return windows.pool(run, inputs, read, needs_batch=True, keeps_axes=keeps_axes)

    return Class(name, [LAYER, _LAYER], methods({"__init__": build, "call": call}))


def _call_layer(run: Objects, layer: Instance, /, *values: Any, **named: Any) -> Any:
    if descends(layer, LAYER) and "own input" in layer.attributes and len(run.layers) == run.first_layer:
        spelling = "InputLayer({})" if layer.cls.name == "InputLayer" else "input_shape={}"
        _note_place(run, layer.attributes["own input"], layer.line, spelling)
    if isinstance(layer.cls.find("build"), Function) and "is built" not in layer.attributes:
        layer.attributes["is built"] = True
        run.call(run.attribute(layer, "build"), [run.tensor(values[0]).shape])
    return caller("call")(run, layer, *values, **named)


def _add(run: Objects, model: Instance, layer: Any) -> None:
    if isinstance(layer, Tensor):
        model.attributes["own input"] = layer.shape
    else:
        append(run, model, layer)


def _start_sequential(run: Objects, model: Instance, layers: Any = (), **named: Any) -> None:
    for layer in run.items([] if layers is None else layers):
        _add(run, model, layer)


def _start_model(run: Objects, model: Instance, inputs: Any = None, outputs: Any = None, **named: Any) -> None:
    if (outputs := named.get("output", outputs)) is not None:
        several = (
            outputs
            if isinstance(outputs, tuple | list)
            else outputs.values()
            if isinstance(outputs, dict)
            else [outputs]
        )
        ends = [run.tensor(each) for each in several]
        model.attributes |= {"input": named.get("input", inputs), "output": outputs, "outputs": ends}


def _call_graph(run: Objects, model: Instance, inputs: Any, training: Any = None) -> Any:
    """A functional model inside another: its layers again, on an input of the shape that it was built for."""
    x, (start,), ends = run.tensor(inputs), tensors_in(model.attributes["input"]), model.attributes["outputs"]
    if str(x) != str(start):
        raise Stop(f"This model was built for {start}, and is given {x}.")
    places = {start.source: x.source}
    for at in sorted(run.ancestors([end.source for end in ends]) - run.ancestors([start.source])):
        layer, places[at] = run.layers[at], len(run.layers)
        run.budget.spend(20)
        feeds = tuple(places[feed] for feed in layer.feeds)
        run.layers.append(replace(layer, feeds=feeds, blocks=(*run.blocks, f"model_{run.line}", *layer.blocks)))  # type: ignore[arg-type]
    made = [replace(end, source=places[end.source]) for end in ends]
    return made if made[1:] else made[0]


def _start_lambda(run: Objects, layer: Instance, function: Any, output_shape: Any = None, **named: Any) -> None:
    layer.attributes["call"] = Bound(function, (), _take_common(layer, named).get("arguments") or {})


def _start_wrapper(run: Objects, wrapper: Instance, layer: Any, **named: Any) -> None:
    if _take_common(wrapper, named):
        raise Stop(f"These settings of {wrapper.cls.name} are not followed.")
    wrapper.attributes["layer"] = layer


def _at_each_step(run: Objects, wrapper: Instance, inputs: Any, training: Any = None) -> Tensor:
    """TimeDistributed shows its layer on one step."""
    begin_step(run, wrapper)
    shapes.check_rank(run, x := run.tensor(inputs), range(3, 99))
    made = run.tensor(run.call(wrapper.attributes["layer"], [Tensor((x.shape[0], *x.shape[2:]), x.source)]))
    begin_step(run, wrapper)
    return run.record("elementwise", [made], (*x.shape[:2], *made.shape[1:]))


def _both_ways(run: Objects, wrapper: Instance, inputs: Any, training: Any = None) -> Tensor:
    made = run.call(wrapper.attributes["layer"], [inputs])
    begin_step(run, wrapper)
    return shapes.concatenate(run, [made, made], -1)


def _tf_conv(run: Objects, input: Any, filters: Any, strides: Any, padding: Any, name: Any = None) -> Tensor:
    *kernel, takes, gives = run.tensor(filters).shape
    if not run.agree(takes, run.tensor(input).shape[-1]):
        raise Stop(f"The filters take {takes} channels, and are given {input}. Only groups would make that fit.")
    strides = strides[1:3] if isinstance(strides, list | tuple) and len(strides) == 4 else strides
    return conv(2, run, input, gives, kernel, strides, padding, "channels_last")


def _set_layout(run: Objects, layout: str) -> None:
    run.layout = pasted.LAYOUTS[{"th": "nchw", "tf": "nhwc"}.get(layout, layout)]


def _build_with(run: Objects, model: Instance, input_shape: Any = None) -> None:
    if input_shape is not None:
        model.attributes["own input"] = _own_shape(batch_shape=input_shape)


def _tf_pad(run: Objects, tensor: Any, paddings: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
    fill: Any = {"constant": float(constant_values), "reflect": "reflect"}[mode.lower()]
    return windows.pad(run, run.tensor(tensor), known("paddings", paddings), fill)


def _as_function(cls: Class, run: Objects, inputs: Any, /, *values: Any, **named: Any) -> Any:
    """`add([a, b])` is `Add()([a, b])`, and `add(a, b)` is arithmetic."""
    if not isinstance(inputs, list | tuple):
        return shapes.broadcast(run, inputs, *values)
    return run.call(run.call(cls, values, named), [inputs])


_LAYER = Class(
    "Layer",
    [MODULE],
    methods(
        {
            "__init__ compile summary fit fit_generator save save_weights load_weights set_weights": ignore,
            "__call__": _call_layer,
            "build": _build_with,
            "add_weight": lambda run, this, *values, shape, **named: Tensor(tuple(shape)),
        }
    ),
)
_SEQUENTIAL = methods({"__init__": _start_sequential, "add": _add, "call": run_in_order})
_CLASSES = {
    **{name: _layer_class(name) for name in LAYERS},
    **{name: _pool_class(name) for name in pasted.LAYERS},
    "Layer": _LAYER,
    "Lambda": Class("Lambda", [LAYER, _LAYER], methods({"__init__": _start_lambda, "call": ignore})),
    "TimeDistributed": Class(
        "TimeDistributed", [LAYER, _LAYER], methods({"__init__": _start_wrapper, "call": _at_each_step})
    ),
    "Bidirectional": Class("Bidirectional", [LAYER, _LAYER], methods({"__init__": _start_wrapper, "call": _both_ways})),
    "Model": Class("Model", [_LAYER], methods({"__init__": _start_model, "call": _call_graph})),
    "Sequential": Class("Sequential", [SEQUENTIAL, _LAYER], _SEQUENTIAL),
}
_MERGES = ("add", "subtract", "multiply", "average", "maximum", "minimum", "concatenate")
_LAYER_FUNCTIONS = methods(
    {"Input": _input, **{name: partial(_as_function, _CLASSES[name.title()]) for name in _MERGES}}, ""
)
_RULES: dict[str, Callable[..., Any]] = {
    "relu relu6 leaky_relu elu selu gelu silu swish sigmoid hard_sigmoid tanh softmax log_softmax softplus dropout "
    "abs exp log sqrt square cast identity l2_normalize clip_by_value lrn local_response_normalization": same,
    "reduce_mean reduce_max reduce_min reduce_sum mean max min sum": shapes.reduce,
    "reshape": lambda run, x, shape: shapes.reshape(run, run.tensor(x), shape),
    "transpose": lambda run, x, perm: shapes.permute(run, run.tensor(x), perm),
    "concat": lambda run, values, axis: shapes.concatenate(run, values, axis),
    "stack": shapes.stack,
    "squeeze": shapes.squeeze,
    "expand_dims": shapes.unsqueeze,
    "matmul": shapes.matmul,
    "pad": _tf_pad,
    "conv2d": _tf_conv,
    "bias_add": lambda run, value, bias: shapes.broadcast(run, value, bias),
    "Variable": unchanged,
    "constant": lambda run, value, dtype=None, shape=None: (
        shapes.from_data(run, value) if shape is None else Tensor(tuple(shape))
    ),
    "shape int_shape": lambda run, x: run.tensor(x).shape,
    "rand randn": lambda run, *sizes: Tensor(sizes),
    "zeros ones normal uniform random_normal truncated_normal": lambda run, shape, *values, **named: Tensor(
        tuple(shape)
    ),
    "placeholder": lambda run, dtype, shape, name=None: run.new_input(_own_shape(batch_shape=shape)),
    "image_data_format": lambda run: run.layout,
    "set_image_data_format set_image_dim_ordering": _set_layout,
}
_FUNCTIONS = methods(_RULES, "") | _LAYER_FUNCTIONS
_POOLS = methods({name: partial(_pool, name) for name in pasted.FUNCTIONS}, "")
_TRIAL_INPUTS = {"numpy.array": "constant", "numpy.zeros": "zeros", "numpy.ones": "ones", "numpy.reshape": "reshape"}
_TRIAL_INPUTS |= {"numpy.random.rand": "rand", "numpy.random.randn": "rand", "numpy.random.random": "zeros"}
_KERAS = re.compile(r"(tensorflow\.(python\.|compat\.v[12]\.)?)?(tf_)?keras(\.(layers|models|engine)(\.\w+)*)?")
_TENSORFLOW = re.compile(
    r"tensorflow(\.compat\.v[12])?(\.nn|\.math|\.random)?|(tensorflow\.)?keras\.(backend|ops|activations|config)"
)


def _find(path: str) -> Any:
    home, _, name = path.rpartition(".")
    if name in _POOLS and (re.fullmatch(r"tensorflow(\.compat\.v[12])?\.nn", home) or (not home and name != "pool")):
        return _POOLS[name]
    if not home or _KERAS.fullmatch(home):
        return _CLASSES.get(name) or _LAYER_FUNCTIONS.get(name, MISSING)
    if path in _TRIAL_INPUTS:
        return _FUNCTIONS[_TRIAL_INPUTS[path]]
    if name == "conv2d" and not home.endswith(".nn"):
        return MISSING
    return _FUNCTIONS.get(name, MISSING) if _TENSORFLOW.fullmatch(home) else MISSING


def _tensor_attribute(run: Objects, x: Tensor, name: str) -> Any:
    if name in ("shape", "_keras_shape"):
        return x.shape
    rules: dict[str, Any] = {"__getitem__": shapes.index, "get_shape": lambda run, x: x.shape}
    return Bound(Builtin("index", rules[name]), (x,)) if name in rules else MISSING


def _operator(symbol: str) -> Builtin:
    return Builtin(symbol, shapes.matmul if "@" in symbol else shapes.broadcast)


_ALIASES = {"tf": "tensorflow", "tensorflow": "tensorflow", "nn": "tensorflow.nn", "K": "keras.backend"}
_ALIASES |= {"keras": "keras", "layers": "keras.layers", "models": "keras.models"}
LIBRARY = Library(
    "tensorflow", "channels_last", _ALIASES, _find, _operator, _tensor_attribute, own_input, tuple(_CLASSES)
)
