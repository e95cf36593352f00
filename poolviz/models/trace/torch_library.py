"""PyTorch as the interpreter sees it: `nn.Module`, its containers, and every name that is followed."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from poolviz.frameworks.pytorch import pasted
from poolviz.models.trace import shapes
from poolviz.models.trace.modules import (
    LAYER,
    SEQUENTIAL,
    append,
    apply_rule,
    begin_step,
    caller,
    methods,
    run_in_order,
    settings_of,
)
from poolviz.models.trace.objects import Library, Objects
from poolviz.models.trace.python import ignore, leaves, unchanged
from poolviz.models.trace.torch_functions import FUNCTIONS, cellwise, in_place, pool
from poolviz.models.trace.torch_layers import LAYERS, layer_norm, make_weights
from poolviz.models.trace.unknowns import Opaque, Stop
from poolviz.models.trace.values import MISSING, MODULE, Bound, Builtin, Class, Instance, Tensor, is_module


def _descendants(run: Objects, module: Instance, path: str = "") -> dict[Instance, str]:
    run.budget.spend(len(module.members))
    found = {module: path}
    for label, member in module.members.items():
        if is_module(member):
            found |= _descendants(run, member, f"{path}.{label}".removeprefix(".")[-200:])
    return found


def _weights(run: Objects, module: Instance, **settings: Any) -> list[tuple[str, Tensor]]:
    pairs = ((path, pair) for each, path in _descendants(run, module).items() for pair in each.attributes.items())
    return [(f"{path}.{name}".removeprefix("."), value) for path, (name, value) in pairs if isinstance(value, Tensor)]


def _apply(run: Objects, module: Instance, function: Any) -> Instance:
    for each in reversed(_descendants(run, module)):
        run.call(function, [each])
    return module


def _is_training(run: Objects, module: Instance) -> bool:
    run.note("The model is followed in eval mode.")
    return False


def _children(run: Objects, module: Instance) -> list[tuple[str, Any]]:
    """A module that is there twice is listed once."""
    firsts = {id(member): (label, member) for label, member in reversed(module.members.items()) if member is not None}
    return [pair for pair in module.members.items() if firsts.get(id(pair[1]), ("",))[0] is pair[0]]


def _fill(run: Objects, module: Instance, modules: Any = None) -> Instance:
    """Put layers in a container: a dict's under their names, and a list's under their places."""
    if isinstance(modules, dict):
        for label, member in modules.items():
            module.adopt(label, member)
    else:
        for member in run.items([] if modules is None else modules):
            append(run, module, member)
    return module


def _start_sequential(run: Objects, module: Instance, *layers: Any) -> None:
    _fill(run, module, layers[0] if len(layers) == 1 and isinstance(layers[0], dict) else layers)


def _member(run: Objects, module: Instance, key: Any) -> Any:
    if not isinstance(key, slice):
        return run.item(list(module.members.values()), key)
    return replace(module, members=dict(run.item(list(module.members.items()), key)))


def _insert(run: Objects, module: Instance, place: int, member: Any) -> None:
    members = list(module.members.values())
    members.insert(place, member)
    module.members.clear()
    _fill(run, module, members)


_MODULE = Class(
    "Module",
    [MODULE],
    methods(
        {
            "__init__ load_state_dict zero_grad reset_parameters flatten_parameters": ignore,
            "__call__": caller("forward"),
            "to cuda cpu float double half type train eval requires_grad_": unchanged,
            "add_module register_module": lambda run, this, name, module: this.adopt(name, module),
            "register_buffer register_parameter": lambda run, this, name, tensor=None, param=None, persistent=True: (
                run.set_attribute(this, name, param if tensor is None else tensor)
            ),
            "named_children": _children,
            "children": lambda run, this: [member for _, member in _children(run, this)],
            "named_modules": lambda run, this: [(path, each) for each, path in _descendants(run, this).items()],
            "modules": lambda run, this: list(_descendants(run, this)),
            "named_parameters": _weights,
            "state_dict": lambda run, this: dict(_weights(run, this)),
            "parameters": lambda run, this: [weight for _, weight in _weights(run, this)],
            "apply": _apply,
            "__getattr__": lambda run, this, name: run.attribute(this, name),
            "__setattr__": lambda run, this, name, value: run.set_attribute(this, name, value),
        }
    )
    | methods({"training": _is_training}, "property"),
)
_LIST = methods(
    {
        "__init__ extend": _fill,
        "append": append,
        "insert": _insert,
        "__len__": lambda run, this: len(this.members),
        "__iter__": lambda run, this: list(this.members.values()),
        "__getitem__": _member,
        "__setitem__": lambda run, this, place, member: this.adopt(list(this.members)[place], member),
    }
)
_DICT = _LIST | methods(
    {
        "__init__ update": lambda run, this, modules=(): _fill(run, this, dict(modules)),
        "__iter__ keys": lambda run, this: list(this.members),
        "values": lambda run, this: list(this.members.values()),
        "items": lambda run, this: list(this.members.items()),
        "__getitem__": lambda run, this, name: run.item(this.members, name),
        "__setitem__": lambda run, this, name, member: this.adopt(name, member),
    }
)
_BATCH_NORM = Class("_BatchNorm", [LAYER, _MODULE], {})


def _layer_class(name: str, is_lazy: bool = False) -> Class:
    rule = LAYERS[name]

    def build(
        run: Objects, layer: Instance, /, *values: Any, device: Any = None, dtype: Any = None, **named: Any
    ) -> None:
        if is_lazy:  # it learns its input's size, as an unknown does
            named.pop("in_features", None)
            values = (Opaque(f"The input size of Lazy{name}", run.line), *values)
        settings = settings_of(name, rule, values, named)
        weights = make_weights(name, settings)
        layer.attributes |= settings | weights

    def forward(run: Objects, layer: Instance, /, input: Any, *values: Any, **named: Any) -> Any:
        named |= zip(("indices", "output_size")[: len(values)], values, strict=True)
        return apply_rule(run, layer, rule, input, **named)

    bases = [_BATCH_NORM] if "BatchNorm" in name else [LAYER, _MODULE]
    return Class(name, bases, methods({"__init__": build, "forward": forward}))


def _pool_class(name: str) -> Class:
    names = pasted.SIGNATURES[name].replace("!", "").split()

    def build(run: Objects, layer: Instance, /, *values: Any, **named: Any) -> None:
        if len(values) > len(names) or named.keys() & names[: len(values)]:
            raise Stop(f"{name} is given too many arguments, or one of them twice.")
        settings = dict(zip(names, values, strict=False)) | named
        if settings.get("stride", 1) is None:
            del settings["stride"]
        layer.attributes |= settings | {"pool's settings": [*names, *named]}

    def forward(run: Objects, layer: Instance, /, x: Any, *boxes: Any) -> Any:
        begin_step(run, layer)
        settings = {
            each: layer.attributes[each] for each in layer.attributes["pool's settings"] if each in layer.attributes
        }
        leaves(run, settings)
        return pool(name, run, input=x, **dict(zip(["boxes"], boxes, strict=False)), **settings)

    defaults = {"padding": 0, "dilation": 1, "ceil_mode": False, "return_indices": False, "count_include_pad": True}
    stride = methods({"stride": lambda run, layer: layer.attributes["kernel_size"]}, "property")
    return Class(name, [LAYER, _MODULE], methods({"__init__": build, "forward": forward}) | defaults | stride)


def _apply_function(run: Objects, cls: Class, /, *values: Any) -> Any:
    """An autograd function's forward pass, with a context that keeps nothing."""
    context = Instance(Class("context", [], methods({"save_for_backward mark_dirty": ignore})), run.line)
    return run.call(cls.find("forward"), [context, *values])


def _each_axis(count: int, run: Objects, value: Any) -> Any:
    return tuple(value) if isinstance(value, tuple | list) else (value,) * count


_CLASSES = {
    **{name: _layer_class(name) for name in LAYERS},
    **{f"Lazy{name}": _layer_class(name, True) for name in LAYERS if re.match("Conv|Linear|BatchNorm", name)},
    **{name: _pool_class(name) for name in pasted.SIGNATURES if not name.islower()},
    **dict.fromkeys(("Module", "LightningModule"), _MODULE),
    **dict.fromkeys(("ModuleList", "ParameterList"), Class("ModuleList", [_MODULE], _LIST)),
    "ModuleDict": Class("ModuleDict", [_MODULE], _DICT),
    "Sequential": Class(
        "Sequential", [SEQUENTIAL, _MODULE], _LIST | methods({"__init__": _start_sequential, "forward": run_in_order})
    ),
    "_BatchNorm": _BATCH_NORM,
    "Function": Class("Function", [], methods({"apply": _apply_function})),
}
_FUNCTIONS = methods(FUNCTIONS, "") | methods(
    {
        "DataParallel DistributedDataParallel weight_norm spectral_norm compile script": unchanged,
        "checkpoint": lambda run, function, *values, **settings: run.call(function, values),
        "layer_norm": lambda run, x, shape, *weights, **settings: layer_norm(run, x, shape),
        "_pair": partial(_each_axis, 2),
        "_triple": partial(_each_axis, 3),
    },
    "",
)
_HOMES = re.compile(
    r"torch(\.nn(\.functional|\.modules(\.\w+)?|\.parameter|\.parallel|\.utils(\.\w+)?)?|\.autograd|\.cuda|\.jit|\.onnx|\._C"
    r"|\.utils\.checkpoint)?|torchvision\.(ops(\.\w+)?|utils)|pytorch_lightning|lightning(\.pytorch)?"
)


def _find(path: str) -> Any:
    home, _, name = path.rpartition(".")
    if not home:  # its import is left out, so only names that are surely PyTorch's are taken
        return _CLASSES.get(name) or (_FUNCTIONS[name] if name in (*pasted.SIGNATURES, "Variable") else MISSING)
    if home == "torch.nn.init":
        return Builtin(name, lambda run, /, *values, **named: values[0] if values else None)
    return _CLASSES.get(name) or _FUNCTIONS.get(name, MISSING) if _HOMES.fullmatch(home) else MISSING


def _operator(symbol: str) -> Builtin:
    if symbol.endswith("=") and symbol not in ("==", "!=", "<=", ">=", "@="):
        return Builtin(symbol, partial(in_place, cellwise))
    return Builtin(symbol, shapes.matmul if "@" in symbol else cellwise)


def _tensor_attribute(run: Objects, x: Tensor, name: str) -> Any:
    if name in ("shape", "ndim", "data", "is_cuda"):
        return {"shape": x.shape, "ndim": x.rank, "data": x, "is_cuda": False}[name]
    if name in ("device", "dtype", "requires_grad"):
        return Opaque(f"a tensor's {name}", run.line)
    if name == "T":
        return run.call(Builtin(name, shapes.permute), [x, range(x.rank)[::-1]])
    if name in FUNCTIONS:
        return Bound(Builtin("index" if name == "__getitem__" else name, FUNCTIONS[name]), (x,))
    if name.endswith("_") and name[:-1] in FUNCTIONS:
        return Bound(Builtin(name, partial(in_place, FUNCTIONS[name[:-1]])), (x,))
    return MISSING


_ALIASES = {"torch": "torch", "nn": "torch.nn", "F": "torch.nn.functional", "init": "torch.nn.init"}
_ALIASES |= {"torchvision": "torchvision", "ops": "torchvision.ops", "pl": "pytorch_lightning"}
LIBRARY = Library(
    "pytorch", "channels_first", _ALIASES, _find, _operator, _tensor_attribute, layer_names=tuple(_CLASSES)
)
