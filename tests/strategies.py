"""Random layers and inputs."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def geometries(draw, ranks=(1, 2, 2, 3), largest=8):
    """A spatial shape, and window options with an entry for each axis."""
    rank = draw(st.sampled_from(ranks))

    def each(strategy):
        return draw(st.tuples(*[strategy] * rank))

    shape = each(st.integers(1, largest if rank < 3 else 5))
    kernel = tuple(draw(st.integers(1, min(n + 1, 4))) for n in shape)
    style = draw(st.sampled_from(["half", "half", "half", "uneven", "valid", "same", "same_lower"]))
    if style == "half":
        padding = tuple((draw(st.integers(0, k // 2)),) * 2 for k in kernel)
    else:
        padding = each(st.tuples(st.integers(0, 3), st.integers(0, 3))) if style == "uneven" else style
    return shape, {
        "kernel": kernel,
        "stride": each(st.integers(1, 4)),
        "dilation": each(st.integers(1, 3)) if draw(st.integers(0, 3)) == 0 else (1,) * rank,
        "padding": padding,
        "ceil_mode": draw(st.booleans()),
    }


@st.composite
def layers(draw, ops=("max", "avg", "sum"), **keywords):
    """An input with batch and channels, and keywords for `pool`."""
    shape, options = draw(geometries(**keywords))
    options["op"] = draw(st.sampled_from(ops))
    if options["op"] == "avg":
        options["count_include_pad"] = draw(st.booleans())
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    x = rng.integers(-9, 10, (draw(st.integers(1, 2)), draw(st.integers(1, 2)), *shape))
    return x.astype(np.float32), options
