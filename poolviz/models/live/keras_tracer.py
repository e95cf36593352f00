"""Calls a copy of a Keras model on symbolic tensors, with no weights made or changed."""

import threading
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any
from unittest.mock import patch

import keras
from keras.src.backend.common import global_state

from poolviz.frameworks.calls import Call
from poolviz.frameworks.tensorflow import pasted
from poolviz.models.live.objects import built_in_name, pool_settings
from poolviz.models.live.steps import LiveRun, LiveStep, mapped, with_settings
from poolviz.models.trace import shapes, windows
from poolviz.models.trace.keras_layers import LAYERS
from poolviz.models.trace.keras_library import LIBRARY
from poolviz.models.trace.run import Request, RunningStep
from poolviz.models.trace.unknowns import Failure, known
from poolviz.models.trace.values import Builtin, tensors_in

_CALL_LAYER = keras.Layer.__call__
_PATCHING = threading.Lock()  # Keras has no hooks, so three of its methods are replaced during a trace
_POOL_OPERATIONS = {"MaxPool": "MaxPooling", "AveragePool": "AveragePooling"}
_ARITHMETIC = ("Add", "Subtract", "Multiply", "Divide", "TrueDivide", "Maximum", "Minimum")
_OPERATIONS: dict[str, Callable[..., Any]] = dict.fromkeys(_ARITHMETIC, shapes.broadcast)
_OPERATIONS["GetItem"] = shapes.index


def _pool(name: str, layer: Any, run: LiveRun, x: Any, /, *values: Any, **named: Any) -> Any:
    name = f"{_POOL_OPERATIONS[name]}{x.rank - 2}D" if name in _POOL_OPERATIONS else name
    read = windows.read_pool(pasted.read, Call(name, (), pool_settings(layer, name), known))
    return windows.pool(run, x, read, needs_batch=True, keeps_axes=getattr(layer, "keepdims", True))


def _layer_rule(name: str, layer: Any, run: LiveRun, x: Any, /, *values: Any, **named: Any) -> Any:
    made = with_settings(LAYERS[name], layer)(run, x)
    for axis, size in getattr(layer.input_spec, "axes", {}).items():
        if size not in (None, given := tensors_in(x)[0].shape[axis]):
            sentence = f"This {name} was built for {size} along axis {axis}, and is now given {given}, in {x}."
            raise Failure(sentence, "Give it the input that it was built for, or build it anew for this one.")
    return made


def _operation_rule(name: str, operation: Any) -> Callable[..., Any] | None:
    if name in _POOL_OPERATIONS:
        return partial(_pool, name, operation)
    if name == "Reshape":
        return lambda run, x: shapes.reshape(run, x, operation.newshape)
    found = LIBRARY.find(f"keras.ops.{name.lower()}")
    rule = LAYERS[name] if name == "Concatenate" else found.rule if isinstance(found, Builtin) else None
    return _OPERATIONS.get(name) or (rule and with_settings(rule, operation))


class KerasTracer(LiveRun):
    """A built-in layer is one step, and so is each of `keras.ops` that other layers call."""

    title, tensor_types = "Keras", (keras.KerasTensor, keras.Variable)

    def __init__(self, request: Request) -> None:
        super().__init__("tensorflow", keras.config.image_data_format(), request)
        self.copies: dict[int, tuple[Any, Any]] = {}  # by id, with the original
        self.root: Any = None

    def forward(self, model: Any, dtype: Any) -> Any:
        thread = threading.get_ident()
        if (back_end := keras.config.backend()) != self.framework:
            self.note(
                f"Keras runs on {back_end} here. The shapes are its own, but the pools' options are TensorFlow's."
            )

        def hook(cls: type, name: str, ours: Any) -> Any:
            def either(*values: Any, **named: Any) -> Any:
                return (own if self.is_busy or threading.get_ident() != thread else ours)(*values, **named)

            own = getattr(cls, name)
            return patch.object(cls, name, either)

        graph = getattr(model, "_functional", None) or model
        own = graph.input if isinstance(graph, keras.Function) else None
        inputs = self._input(None) if own is None else keras.tree.map_structure(self._input, own)
        self.root = self._copy(model)
        # Weights that are made here must not be given values by the next scope to end.
        waiting = list(global_state.get_global_attribute("uninitialized_variables") or [])
        with (
            _PATCHING,
            hook(keras.Layer, "__call__", self._call_layer),
            hook(keras.Layer, "symbolic_call", lambda layer, *values, **named: layer.call(*values, **named)),
            hook(keras.Operation, "symbolic_call", self._call_operation),
            keras.StatelessScope(initialize_variables=False),
        ):
            try:
                return self.root(inputs)
            finally:
                global_state.set_global_attribute("uninitialized_variables", waiting)

    def _input(self, own: Any) -> Any:
        start = self.new_input(None if own is None else own.shape)
        x = keras.KerasTensor(start.shape, keras.config.floatx() if own is None else own.dtype)
        self.sources[id(x)] = x, start.source
        return x

    def _copy(self, value: Any) -> Any:
        """`value` with a copy of each layer in it, which shares its weights. Building or calling changes a layer."""
        if isinstance(value, MethodType) and isinstance(value.__self__, keras.Layer):
            return MethodType(value.__func__, self._copy(value.__self__))
        if not isinstance(value, keras.Layer):
            return value
        if id(value) not in self.copies:
            made = value.__new__(type(value))
            self.copies[id(value)] = self.copies[id(made)] = value, made
            made._initialize_tracker()
            kept = {name: vars(made)[name] for name in ("build", "_tracker")}
            vars(made).update(mapped(self._copy, vars(value)) | kept)
        return self.copies[id(value)][1]

    def _call_layer(self, layer: Any, /, *values: Any, **named: Any) -> Any:
        layer, name = self._copy(layer), built_in_name(layer, [*LAYERS, *pasted.LAYERS])
        call = partial(_CALL_LAYER, layer)
        if not self.tensors((values, named)):
            return call(*values, **named)
        if not type(layer).call.__module__.startswith("keras.src.layers.") or isinstance(layer, keras.layers.Lambda):
            mark, outer = self.mark(), self.blocks
            self.blocks += () if layer is self.root else (layer.name,)
            was_built, layer.built = layer.built, layer.built or type(layer).build.__module__.startswith("keras.")
            try:
                return call(*values, **named)
            except Exception:
                if self.ending:
                    raise
                # It may use its back end's own functions, which take no symbolic tensors. Then it is one step.
                self.roll_back(mark)
                layer.built = was_built
            finally:
                self.blocks = outer
        rule = name and partial(_pool if name in pasted.LAYERS else _layer_rule, name, layer)
        step = RunningStep(name or type(layer).__name__, layer.name)
        return self._perform_call(step, call, call, values, named, rule, name in pasted.LAYERS)

    def _call_operation(self, operation: Any, /, *values: Any, **named: Any) -> Any:
        name, infer = type(operation).__name__, operation.compute_output_spec
        if name == "ConvertToTensor":  # which every functional model does to its input
            return values[0]
        rule = _operation_rule(name, operation)
        return self._perform_call(
            RunningStep(name), infer, operation.call, values, named, rule, name in _POOL_OPERATIONS
        )

    def _perform_call(
        self, step: RunningStep, infer: Any, call: Any, values: Any, named: Any, rule: Any, is_pool: bool
    ) -> Any:
        def zeros(x: Any) -> Any:
            return keras.ops.zeros(x.shape, x.dtype) if isinstance(x, keras.KerasTensor) else x

        def on_values(*values: Any, **named: Any) -> Any:
            return call(*mapped(zeros, values), **mapped(zeros, named))

        return self.perform(LiveStep(step, (values, named), infer, on_values, rule, is_pool))
