"""Runs a copy of a PyTorch model on the meta device, where tensors have shapes and no memory."""

import copy
import inspect
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from poolviz.errors import NotModelled
from poolviz.frameworks.pytorch.pasted import SIGNATURES
from poolviz.models.live.objects import built_in_name, pool_settings
from poolviz.models.live.steps import LiveRun, LiveStep, mapped, with_settings
from poolviz.models.trace import shapes
from poolviz.models.trace.run import Request, RunningStep
from poolviz.models.trace.torch_functions import FUNCTIONS, cellwise, pool
from poolviz.models.trace.torch_layers import LAYERS
from poolviz.models.trace.unknowns import Stop


def _pool_boxes(name: str, run: LiveRun, x: Any, boxes: Any, scale: Any, rows: Any, columns: Any, *more: Any) -> Any:
    """torchvision's functions reach PyTorch as operators, which take the scale first, and may give indices too."""
    made = pool(name, run, x, boxes, (rows, columns), scale, *more)
    return made if name == "roi_align" else (made, made)


def _assign(run: LiveRun, x: Any, key: Any, value: Any) -> Any:
    FUNCTIONS["__setitem__"](run, x, key, value)
    return x


# What PyTorch hands over in another form than pasted text has.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    **dict.fromkeys(("batch_norm", "instance_norm", "group_norm", "layer_norm"), shapes.same),
    **dict.fromkeys(("__rsub__", "__rdiv__", "__rpow__", "__floordiv__", "__and__", "__or__", "__eq__"), cellwise),
    **{name: partial(_pool_boxes, name) for name in ("roi_pool", "ps_roi_pool", "roi_align")},
    "__setitem__": _assign,
    "data": FUNCTIONS["detach"],
}
_OWN_NAMES = {"__getitem__": "index", "__setitem__": "assignment"}
_HIDDEN = "This runs code that PyTorch does not show, such as TorchScript."
_KERNELS = ("torch._meta_registrations", "torch._refs", "torch._prims", "torch._decomp")  # which only such code calls
_QUERIES = ("shape", "size", "dim", "ndim", "dtype", "device", "is_meta")


def _moved(device: str, x: Any) -> Any:
    """A tensor like `x` on `device`. Floats are left unwritten, so that they take no memory until a kernel runs."""
    if isinstance(x, torch.device):
        return torch.device(device)
    if not isinstance(x, torch.Tensor) or (x.is_meta and device == "meta"):
        return x
    made = torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=device)
    return made if x.is_floating_point() or made.is_meta else torch.zeros(x.shape, dtype=x.dtype, device=device)


def _meta_copy(model: Any) -> Any:
    copies = {}
    for module in model.modules():
        if isinstance(module, torch.jit.ScriptModule):
            raise NotModelled("TorchScript hides its layers. Trace the model that it was made from.")
        tensors: list[Any] = []
        mapped(tensors.append, vars(module))
        for x in (each for each in tensors if isinstance(each, torch.Tensor)):
            if is_lazy(x):
                copies[id(x)] = type(x)(x.requires_grad, "meta", x.dtype)
            else:
                made = torch.empty_like(x, device="meta")
                copies[id(x)] = torch.nn.Parameter(made, False) if isinstance(x, torch.nn.Parameter) else made
    try:
        return copy.deepcopy(model, copies)
    except Exception as error:
        raise NotModelled(f"Only a copy of a model is traced, and this one cannot be copied: {error}") from error


def _module_rule(module: Any, name: str, run: LiveRun, x: Any, /, *more: Any, **named: Any) -> Any:
    if name in SIGNATURES:
        boxes = dict(zip(["boxes"], (*more, *named.values()), strict=False))
        return pool(name, run, input=x, **boxes, **pool_settings(module, name))
    named = named | dict(zip(("indices", "output_size"), more, strict=False)) if "Unpool" in name else {}
    return with_settings(LAYERS[name], module)(run, x, **named)


class TorchTracer(LiveRun, TorchFunctionMode):  # type: ignore[misc]
    """A built-in module is one step, and so is each function that other modules call."""

    title, tensor_types = "PyTorch", (torch.Tensor,)

    def __init__(self, request: Request) -> None:
        super().__init__("pytorch", "channels_first", request)
        self.device = "meta"

    def forward(self, model: Any, dtype: Any) -> Any:
        while hasattr(model, "_orig_mod") or isinstance(model, torch.nn.DataParallel):  # compiled, or spread over GPUs
            model = model._orig_mod if hasattr(model, "_orig_mod") else model.module
        model = _meta_copy(model)
        try:
            inspect.signature(model.forward).bind(None)
        except TypeError as error:
            raise NotModelled(f"A trace gives a model one input, and its forward is {error}.") from None
        model.eval()
        for path, module in model.named_modules():
            name, steps = built_in_name(module, LAYERS.keys() | SIGNATURES), tuple(path.split(".")) if path else ()
            module.forward = partial(self._run_module, module.forward, module, name, steps)
            self.sources |= {id(x): (x, None) for x in self.tensors(vars(module))}
        floats = (x.dtype for x in model.parameters() if x.is_floating_point())
        start, dtype = self.new_input(), dtype if isinstance(dtype, torch.dtype) else next(floats, None)
        x = torch.empty(start.shape, dtype=dtype, device="meta")
        self.sources[id(x)] = x, start.source
        with torch.no_grad(), torch.random.fork_rng(devices=[]), torch.device("meta"), self:
            return model(x)

    def _run_module(self, forward: Any, module: Any, name: str | None, path: Any, /, *values: Any, **named: Any) -> Any:
        outer, self.blocks = self.blocks, path[:-1] if name else path
        try:
            if self.is_busy or not name:
                return forward(*values, **named)
            values = values or (named.pop(next(iter(inspect.signature(forward).parameters))),)
            if name == "Embedding":  # a shape does not say that the input holds whole numbers
                forward = partial(lambda look_up, x: look_up(x.long()), forward)
            rule, step = partial(_module_rule, module, name), RunningStep(name, "".join(path[-1:]))
            return self._perform_on_devices(step, forward, values, named, rule)
        finally:
            self.blocks = outer

    def __torch_function__(self, function: Any, types: Any, values: Any = (), named: Any = None) -> Any:
        name, named = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__, named or {}
        if name in _QUERIES or any(map(is_lazy, values)):
            return function(*values, **named)
        if name in ("cpu", "cuda"):
            return values[0]
        if name == "to":
            values = [torch.device("meta") if isinstance(each, str | int) else each for each in values[:2]]
        call = partial(self._call, function)
        if self.is_busy:
            return call(*values, **named)
        if sys._getframe(1).f_globals.get("__name__", "").startswith(_KERNELS):
            self.ending = Stop(_HIDDEN, self.running_line())
            raise self.ending
        rule = _FUNCTIONS.get(name) or _FUNCTIONS.get(name.removesuffix("_"))
        return self._perform_on_devices(RunningStep(_OWN_NAMES.get(name, name)), call, values, named, rule)

    def _perform_on_devices(self, step: RunningStep, call: Any, values: Any, named: Any, rule: Any) -> Any:
        def on_values(*values: Any, **named: Any) -> Any:
            self.device = "cpu"
            try:
                return call(*values, **named)
            finally:
                self.device = "meta"

        return self.perform(LiveStep(step, (values, named), call, on_values, rule, step.name in SIGNATURES))

    def _call(self, function: Any, /, *values: Any, **named: Any) -> Any:
        named |= {"device": self.device} if "device" in named else {}
        moved, named = mapped(partial(_moved, self.device), (values, named))
        made = function(*moved, **named)
        return values[0] if function is torch.Tensor.__setitem__ else made

    def source_of(self, x: Any) -> int | None:
        if id(x) not in self.sources and x.is_meta:
            raise Stop(_HIDDEN, self.line)
        return super().source_of(x)
