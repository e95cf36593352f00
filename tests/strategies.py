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
        padding = each(st.tuples(st.integers(0, 5), st.integers(0, 5))) if style == "uneven" else style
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
    options |= {"op": draw(st.sampled_from(ops)), "layout": "channels_first"}
    if options["op"] == "avg":
        options["count_include_pad"] = draw(st.booleans())
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    x = rng.integers(-9, 10, (draw(st.integers(1, 2)), draw(st.integers(1, 2)), *shape))
    return x.astype(np.float32), options


@st.composite
def region_layers(draw):
    """Boxes may be outside, inverted or tiny."""
    op, bins = draw(st.sampled_from(["roi", "psroi", "roi_align"])), draw(st.integers(1, 3))
    coordinate = st.integers(-8, 44).map(lambda quarters: quarters / 4)
    rois = draw(st.lists(st.tuples(st.integers(0, 1), *[coordinate] * 4), min_size=1, max_size=3))
    options = {"op": op, "rois": rois, "output_size": bins, "spatial_scale": draw(st.sampled_from([1, 0.5]))}
    options["layout"] = "channels_first"
    if op == "roi_align":
        options |= {"sampling_ratio": draw(st.integers(0, 2)), "aligned": draw(st.sampled_from([None, True, False]))}
    shape = 2, bins**2 if op == "psroi" else 2, draw(st.integers(1, 7)), draw(st.integers(1, 7))
    return np.random.default_rng(draw(st.integers(0, 1000))).integers(-9, 10, shape).astype(np.float32), options


@st.composite
def any_layers(draw, largest=8):
    """Every kind of pooling."""
    kind = draw(st.sampled_from(["plain", "plain", "lp", "stochastic", "adaptive", "override", "regions"]))
    if kind == "regions":
        return draw(region_layers())
    ops = {"plain": ("max", "avg", "sum"), "adaptive": ("max", "avg"), "override": ("avg",)}.get(kind, (kind,))
    x, options = draw(layers(ops, largest=largest))
    if kind == "adaptive":
        sizes = tuple(draw(st.integers(1, n + 2)) for n in x.shape[2:])
        return x, {"op": options["op"], "output_size": sizes, "layout": "channels_first"}
    extras = {"lp": ("p", [1, 2, 3]), "stochastic": ("seed", [None, 1]), "override": ("divisor_override", [3, -2])}
    if kind in extras:
        options[extras[kind][0]] = draw(st.sampled_from(extras[kind][1]))
    options["pad_fill"] = draw(st.sampled_from([None, None, None, 3, "reflect", "replicate"]))
    return (np.abs(x) + 1 if kind in ("lp", "stochastic") else x), options
