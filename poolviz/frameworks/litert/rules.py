"""LiteRT: the builtin MAX_POOL_2D, AVERAGE_POOL_2D and L2_POOL_2D, with no delegate."""

from poolviz.plan import rules
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Halves, Plan


def plan(layer: Layer) -> Plan:
    """SAME and VALID are TensorFlow's. L2 is the root of a mean, not of a sum."""
    if layer.is_padded:
        raise layer.missing("explicit padding")
    if layer.traits.has_power and layer.power != 2:
        raise layer.missing(f"Lp pooling with p = {layer.power:g}: it has only L2")
    if layer.rank == 1:
        layer = layer.noting("{who} pools a signal as a plane of one row.")
    axes = (rules.same_windows(axis) if layer.is_same else rules.count_windows(axis, False) for axis in layer.axes)
    return layer.plan(
        axes,
        divides=layer.op != "max",
        saturates=True,
        maximum=MaxRule("lowest", Nan.UNKNOWN),
        quantised=layer.quantised_as_input(Halves.STORED_AWAY),
    )
