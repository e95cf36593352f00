"""Flax's pooling functions as code calls them. They have TensorFlow's names, but count padding in an average."""

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pasted import CallStyle, Pasted, pasted_layer
from poolviz.plan.checks import is_sequence

CALL_STYLE = CallStyle(
    "Flax",
    ("flax", "jax"),
    r"^(flax|jax|jnp|linen|nnx)\.|^nn\.(Conv|Dense)\b|_pool\b.* (window_shape|count_include_pad)=",
)
_WINDOW = "inputs window_shape! strides padding"
SIGNATURES = {"max_pool": _WINDOW, "avg_pool": f"{_WINDOW} count_include_pad"}


def read(call: Call) -> Pasted | None:
    """The layer that a call runs, or None if it is no pool."""
    if call.name not in SIGNATURES:
        return None
    given = call.arguments(SIGNATURES[call.name], unread="inputs")
    kernel, stride, padding = given["window_shape"], given.get("strides") or None, given.get("padding")
    lists = [each for each in (kernel, stride, padding) if each is not None and not isinstance(each, str)]
    if not all(is_sequence(each) and len(each) == len(kernel) for each in lists) or isinstance(kernel, str):
        raise PoolingError("Flax needs window_shape, strides and padding to have one entry for each spatial axis.")
    if is_sequence(padding) and not all(map(is_sequence, padding)):
        raise PoolingError("Flax's padding is 'SAME', 'VALID', or a (begin, end) pair for each axis.")
    window = {"kernel": kernel, "stride": stride, "padding": padding, "layout": "channels_last"}
    counts = given.get("count_include_pad")
    return pasted_layer(len(kernel), op=call.name[:3], framework="flax", count_include_pad=counts, **window)
