"""Flax and Paddle as the interpreter sees them: their pools and activations. Any other layer stops a trace."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from poolviz.frameworks.calls import Call
from poolviz.frameworks.flax import pasted as flax
from poolviz.frameworks.paddle import pasted as paddle
from poolviz.frameworks.pasted import Pasted
from poolviz.models.trace import shapes, torch_library, windows
from poolviz.models.trace.modules import LAYER, begin_step, methods
from poolviz.models.trace.objects import Library, Objects
from poolviz.models.trace.unknowns import Stop, known
from poolviz.models.trace.values import MISSING, MODULE, Builtin, Class, Instance, Tensor

_MODULE = torch_library.LIBRARY.find("Module")
_ACTIVATIONS = methods({"relu relu6 leaky_relu elu gelu silu swish sigmoid tanh": shapes.same}, "")


def _flax_pool(name: str, run: Objects, /, *values: Any, **named: Any) -> Tensor:
    layer = windows.read_pool(flax.read, Call(name, values, named, known))
    x = run.tensor(values[0] if values else named["inputs"])
    if x.rank > (layer.rank or 0) + 2:
        run.pools.append(layer)
        raise Stop(f"{name} is given {x}. Flax takes the extra axes for batches, which is not followed.")
    return windows.pool(run, x, layer)


def _start_flax_module(run: Objects, /, *values: Any, **named: Any) -> None:
    raise Stop("A Flax Module is not followed. Paste its pooling call.")


def _paddle_pool(run: Objects, x: Any, layer: Pasted) -> Any:
    made = windows.pool(run, x, layer, needs_batch=True)
    return (made, replace(made)) if layer.return_indices else made


def _paddle_function(name: str, run: Objects, /, *values: Any, **named: Any) -> Any:
    layer = windows.read_pool(paddle.read, Call(name, values, named, known))
    return _paddle_pool(run, values[0] if values else named["x"], layer)


def _paddle_class(name: str) -> Class:
    def build(run: Objects, layer: Instance, /, *values: Any, **named: Any) -> None:
        layer.attributes["pool's call"] = Call(name, values, named, known)

    def forward(run: Objects, layer: Instance, /, x: Any) -> Any:
        begin_step(run, layer)
        return _paddle_pool(run, x, windows.read_pool(paddle.read, layer.attributes["pool's call"]))

    return Class(name, [LAYER, _MODULE], methods({"__init__": build, "forward": forward}))


_FLAX = {
    **methods({name: partial(_flax_pool, name) for name in flax.SIGNATURES}, ""),
    **_ACTIVATIONS,
    "Module": Class("Module", [MODULE], methods({"__init__": _start_flax_module})),
}
_PADDLE = {
    **methods({name: partial(_paddle_function, name) for name in paddle.SIGNATURES if name.islower()}, ""),
    **{name: _paddle_class(name) for name in paddle.SIGNATURES if not name.islower()},
    **{name: torch_library.LIBRARY.find(name) for name in ("Sequential", "ReLU", "ReLU6", "Sigmoid", "Tanh")},
    **_ACTIVATIONS,
    "Layer": _MODULE,
}


def _find(names: dict[str, Any], homes: str, path: str) -> Any:
    home, _, name = path.rpartition(".")
    if path in ("Module", "Layer", "Sequential"):  # what the interpreter takes for lines with no class around them
        return torch_library.LIBRARY.find(path.replace("Layer", "Module"))
    return names.get(name, MISSING) if not home or re.fullmatch(homes, home) else MISSING


def _operator(symbol: str) -> Builtin:
    return Builtin(symbol, shapes.matmul if "@" in symbol else shapes.broadcast)


def _tensor_attribute(run: Objects, x: Tensor, name: str) -> Any:
    return x.shape if name == "shape" else MISSING


FLAX = Library(
    "flax",
    "channels_last",
    {"flax": "flax", "jax": "jax", "nn": "flax.linen", "linen": "flax.linen", "nnx": "flax.nnx"},
    partial(_find, _FLAX, r"flax\.(linen(\.pooling)?|nnx)|jax\.nn"),
    _operator,
    _tensor_attribute,
)
PADDLE = Library(
    "paddle",
    "channels_first",
    {"paddle": "paddle", "nn": "paddle.nn", "F": "paddle.nn.functional"},
    partial(_find, _PADDLE, r"paddle\.nn(\.functional)?"),
    _operator,
    _tensor_attribute,
)
