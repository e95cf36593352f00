"""TensorFlow: the `tf.nn` pooling functions on the CPU, with the defaults of Keras's layers."""

from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import MaxRule, Nan, Numbering
from poolviz.plan.plan import Plan


def plan(layer: Layer) -> Plan:
    if layer.is_padded and (layer.op != "max" or layer.rank == 3 or layer.return_indices):
        raise layer.missing("explicit padding, except for a 1-D or 2-D max without indices")
    if layer.return_indices and layer.rank != 2:
        raise layer.missing(f"indices for a {layer.rank}-D max")

    def windows(axis: Axis) -> Axis:
        rules.require_padding_below_kernel(axis, layer.who)
        if layer.is_same:
            axis = rules.pad_same(axis, clamp=layer.rank < 3)
        return rules.count_windows(axis, ceil=False)

    axes = [windows(axis) for axis in layer.axes]
    if any(axis.begin < 0 for axis in axes):
        layer = layer.noting(
            "These are the windows of {who}'s own 3-D kernels. Where it turns oneDNN on, as it does on "
            "some CPUs, negative SAME padding is raised to 0 and the answer is the textbook's."
        )
    is_3d_average = layer.op == "avg" and layer.rank == 3 and not layer.is_global
    return layer.plan(axes, maximum=_maximum(layer), unknown_if_not_finite=is_3d_average)


def _maximum(layer: Layer) -> MaxRule:
    if layer.return_indices:  # max_pool_with_argmax is a separate kernel
        return MaxRule("first", Nan.LEADING, Numbering.CHANNELS_LAST)
    if layer.is_global:  # Keras's global layers call reduce_max
        return MaxRule("first", Nan.KEEP)
    return MaxRule("unknown", Nan.UNKNOWN) if layer.rank == 3 else MaxRule("lowest", Nan.SKIP)


def backward(layer: Layer, forward: Plan) -> Backward:
    if layer.is_global:
        return Backward(forward, forward, Ties.SHARED)
    if layer.rank < 3:  # each max is found again, as if indices had been asked for
        return Backward(forward, replace(forward, maximum=MaxRule("first", Nan.LEADING)))
    if any(axis.kernel > axis.size for axis in forward.axes):
        raise NotModelled("TensorFlow's 3-D backward pass has no known rule for a kernel larger than the input.")
    axes = tuple(replace(axis, begin=max(axis.begin, 0), end=max(axis.end, 0)) for axis in forward.axes)
    note = "The backward pass raises negative SAME padding to 0, though the forward pass does not."
    return Backward(forward, replace(forward, axes=axes), Ties.ALL_CLOSE, note=note if axes != forward.axes else "")
