"""Reads a live pooling layer as options, and a tensor as a shape. It imports no framework."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from poolviz.engines.dtypes import as_numbers
from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import Pasted, for_rank
from poolviz.frameworks.pytorch import pasted as pytorch
from poolviz.frameworks.tensorflow import pasted as keras
from poolviz.io.live_images import unwrap_image
from poolviz.plan.checks import read_shape
from poolviz.plan.options import read_options
from poolviz.plan.steps import times

_PACKAGES = ("torch.nn.modules.", "torchvision.ops.", "keras.src.")
_NOT_IN_A_LAYER = ("rois", "output_dim", "gradient")


def package_of(model: object) -> str | None:
    """The package, "torch" or "keras", of which `model` is a model or a layer. Anything else gives None."""
    bases = {(cls.__module__.partition(".")[0], cls.__name__) for cls in type(model).__mro__}
    return "keras" if ("keras", "Layer") in bases else "torch" if ("torch", "Module") in bases else None


def built_in_name(layer: object, names: Collection[str]) -> str | None:
    """Which of a framework's own classes `layer` works as. A subclass with its own forward pass works as none."""
    method = "call" if package_of(layer) == "keras" else "forward"
    for cls in type(layer).__mro__:
        if cls.__module__.startswith(_PACKAGES) and cls.__name__ in names:
            is_unchanged = getattr(type(layer), method) is getattr(cls, method) and method not in vars(layer)
            return cls.__name__ if is_unchanged else None
    return None


def pool_settings(layer: object, name: str) -> dict[str, Any]:
    """The arguments that would make the pooling layer, whose class is `name`, as it is now."""
    names = pytorch.SIGNATURES.get(name, "pool_size strides padding data_format").replace("!", "").split()
    return {each: getattr(layer, each) for each in names if hasattr(layer, each)}


def read_pool(layer: object, shape: tuple[int, ...]) -> Pasted:
    """What a live pooling layer does to an input of `shape`."""
    if (name := built_in_name(layer, [*pytorch.SIGNATURES, *keras.LAYERS])) is None:
        raise PoolingError(
            f"{type(layer).__name__} is not a pooling layer that poolviz knows, or has a forward pass of its own. "
            "poolviz.trace takes any model, and gives each pool's options."
        )
    if name in keras.LAYERS and (back_end := sys.modules["keras"].config.backend()) != "tensorflow":
        raise NotModelled(f"poolviz knows how Keras pools on TensorFlow, and here it runs on {back_end}.")
    settings = pool_settings(layer, name)
    if isinstance(sizes := settings.get("output_size"), tuple | list) and len(sizes) <= len(shape):
        settings["output_size"] = [shape[at - len(sizes)] if size is None else size for at, size in enumerate(sizes)]
    call = Call(name, (), settings, lambda role, value: value)
    pasted = keras.read(call) if name in keras.LAYERS else pytorch.read(call)
    assert pasted
    return pasted


def unwrap_layer(x: Any, keywords: dict[str, Any], is_shape: bool = False) -> tuple[Any, bool]:
    """The input, and whether the layer returns indices. A live layer in `keywords["op"]` becomes its options there."""
    if isinstance(layer := keywords["op"], str) or not package_of(layer):
        return unwrap_image(x, keywords), False
    layout = getattr(layer, "data_format", "channels_first")
    x = unwrap_image(x, {"op": None, "layout": layout})
    shape = sizes_of(x if is_shape else x.shape if hasattr(x, "shape") else as_numbers(x).shape)
    options, rank, returns_indices = read_pool(layer, shape)
    assert rank
    if len(shape) - rank not in (1, 2):
        sentence = f"{type(layer).__name__} takes {rank + 2} axes, or {rank + 1} with no batch, not {times(shape)}."
        raise PoolingError(sentence)
    own = (options if options.is_regions else for_rank(options, rank)).keywords() | {"layout": layout}
    extra = {name: value for name, value in keywords.items() if value is not None and name != "op"}
    checked = read_options(extra | {"op": options.op})
    for name in extra:
        if name not in _NOT_IN_A_LAYER and not _is_same(getattr(checked, name), own.get(name)):
            has = f"has {name}={own[name]!r}" if name in own else f"has no {name}"
            raise PoolingError(f"{name}={extra[name]!r} contradicts this {type(layer).__name__}, which {has}.")
    if not options.ceil_mode and _is_same(options.padding, 0):
        own["count_include_pad"] = None  # there is none to count, so frameworks that cannot count it take the layer
    keywords |= own
    return x, returns_indices


def _is_same(first: Any, second: Any) -> bool:
    """Whether two values of an option are equal, where a single one stands for every axis."""
    if isinstance(first, tuple) == isinstance(second, tuple):
        return bool(first == second)
    return set(np.ravel(first).tolist()) == set(np.ravel(second).tolist())


def has_no_values(x: object) -> bool:
    """Whether `x` is a tensor with only a shape: one on PyTorch's meta device, or one of Keras's symbolic ones."""
    return getattr(x, "is_meta", False) or type(x).__name__ == "KerasTensor"


def is_tensor(shape: object) -> bool:
    """Whether a tensor is given for its shape. A NumPy row of whole numbers is itself a shape."""
    is_row = isinstance(shape, np.ndarray | np.generic) and shape.ndim < 2 and shape.dtype.kind in "iu"
    return hasattr(shape, "shape") and not is_row


def sizes_of(shape: Any) -> tuple[int, ...]:
    """A shape, or a tensor's. A batch size that Keras leaves open is 1."""
    sizes = tuple(shape.shape) if is_tensor(shape) else shape.as_list() if hasattr(shape, "as_list") else shape
    is_open = isinstance(sizes, tuple | list) and len(sizes) > 1 and sizes[0] is None
    return read_shape((1, *sizes[1:]) if is_open else sizes)
