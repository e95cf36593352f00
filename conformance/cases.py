"""Random cases, with what the recordings lack: defaults, dilation with SAME, global pooling, NaN and infinities."""

import numpy as np


def draw_case(rng):
    """An input, and keywords for `pool`."""
    x, case = _region_case(rng) if rng.random() < 0.2 else _window_case(rng)
    return x, {"layout": "channels_first"} | case


def squared(rng, case):
    """The case with one kernel and one padding for all axes, and little else, which is all that Darknet can say."""
    kept = {name: case[name] for name in ("layout", "op", "stride", "pad_fill") if name in case}
    kernel, total = case.get("kernel", [2]), rng.choice([None, None, 0, 0, 1, 2, 3, 6])
    padding = {} if total is None else {"padding": [[total // 2, total - total // 2]] * len(kernel)}
    return kept | padding | {"kernel": kernel[:1] * len(kernel)}


def with_rare_options(rng, x, case):
    """Sometimes, the case in 8 bits or in RoIAlign's max mode."""
    if case["op"] == "roi_align" and rng.random() < 0.5:
        return x, case | {"mode": "max"}
    if case["op"] not in ("max", "avg") or rng.random() < 0.75:
        return x, case
    limits = np.iinfo(rng.choice([np.int8, np.uint8]))
    x = np.random.default_rng(rng.getrandbits(32)).integers(limits.min, limits.max + 1, x.shape, limits.dtype)
    zero = rng.choice([limits.min, 0, 3, 128 + limits.min, rng.randint(limits.min, limits.max)])
    return x, case | {"input_scale": rng.choice([0.02, 0.5, 1 / 255]), "input_zero_point": zero}


def _window_case(rng):
    rank = rng.choice([1, 2, 2, 2, 2, 3])
    size = [rng.randint(1, 6 if rank == 3 else 9) for _ in range(rank)]
    if rng.random() < 0.15:  # where a dilated window can miss the input
        size = [rng.randint(1, 3) for _ in range(rank)]
    elif rng.random() < 0.2:
        size[-1] = rng.randint(17, 40)
    case = _window_options(rng, size)
    if rng.random() < 0.12:
        case = {"op": rng.choice(["max", "avg"]), "output_size": [rng.randint(1, n + 2) for n in size]}
        case["return_indices"] = case["op"] == "max" and rng.random() < 0.5
    shape = [rng.choice([1, 1, 2]), rng.choice([1, 1, 2, 3, 8, 16, 17]), *size]
    x = _values(rng, shape)
    if rng.random() < 0.15:
        x, case["layout"] = np.moveaxis(x, 1, -1), "channels_last"
    elif rank < 3 and rng.random() < 0.1:
        x = x[0, 0]
    return x, case


def _region_case(rng):
    """Boxes inside, outside, inverted and tiny, on halves, where rounding rules differ."""
    op, bins = rng.choice(["roi", "psroi", "roi_align"]), [rng.choice([1, 2, 3, 7]) for _ in "hw"]
    bins = bins[:1] * 2 if op == "psroi" and rng.random() < 0.8 else bins
    size, batch = [rng.choice([1, 4, 6, 9, 13, 60]) for _ in "hw"], rng.randint(1, 2)
    scale = rng.choice([1, 1, 0.5, 0.25, 1 / 16, 1 / 3])
    if op == "psroi" and bins[0] * bins[1] > 9:
        size = [min(n, 13) for n in size]

    def edges(n):
        pair = [rng.choice([round(2 * at) / 2, at]) for at in (rng.uniform(-3, n + 3) / scale for _ in "ab")]
        style = rng.random()
        return pair if style < 0.25 else [pair[0], pair[0] + 0.2] if style < 0.35 else sorted(pair)

    pairs = [(edges(size[1]), edges(size[0])) for _ in range(rng.randint(1, 4))]
    rois = [[rng.randrange(batch), xs[0], ys[0], xs[1], ys[1]] for xs, ys in pairs]
    case = {"op": op, "rois": rois, "output_size": bins, "spatial_scale": scale}
    if op == "roi_align":
        case |= {"sampling_ratio": rng.choice([None, 0, 1, 2, 3]), "aligned": rng.choice([None, True, False])}
    x = _values(rng, [batch, rng.randint(1, 2) * (bins[0] * bins[1] if op == "psroi" else 1), *size])
    if rng.random() < 0.15:
        x, case["layout"] = np.moveaxis(x, 1, -1), "channels_last"
    return x, {name: value for name, value in case.items() if value is not None}


def _window_options(rng, size):
    kernel = [rng.randint(1, min(5, n + (rng.random() < 0.15))) for n in size]
    case = {"op": rng.choice(["max"] * 6 + ["avg"] * 6 + ["sum"] + ["lp"] * 3), "kernel": kernel}
    case["stride"] = [rng.choice([1, 2, 2, 3, 4]) for _ in size]
    style = rng.choice(
        ["half"] * 6 + ["wide", "wide", "uneven", "uneven", "same", "same", "same", "same_lower", "valid"]
    )
    if style in ("half", "wide"):
        case["padding"] = [rng.randint(0, k // 2 if style == "half" else k + 2) for k in kernel]
    else:
        case["padding"] = [[rng.randint(0, k - 1) for _ in "be"] for k in kernel] if style == "uneven" else style
    case["ceil_mode"] = rng.random() < 0.5
    if case["op"] == "avg":
        case["count_include_pad"] = rng.random() < 0.5
        if rng.random() < 0.12:
            case["divisor_override"] = rng.choice([1, 3, 7, -2])
    if case["op"] == "lp":
        case["p"] = rng.choice([None, 1, 2, 2, 3, 1.5])
    if rng.random() < 0.2:
        case["dilation"] = [rng.randint(1, 3) for _ in size]
    if rng.random() < 0.08:
        case["pad_fill"] = rng.choice([0, -3.5, "reflect", "replicate"])
    if rng.random() < 0.1:
        everywhere = rng.random() < 0.6
        case["kernel"] = ["global" if everywhere or rng.random() < 0.5 else k for k in kernel]
        if rng.random() < 0.8:
            case.update(stride=None, padding=None, dilation=None)
    for name in ("stride", "padding", "ceil_mode", "count_include_pad"):
        if rng.random() < 0.25:
            case[name] = None
    if rng.random() < 0.03:
        case["kernel"] = None
    case["return_indices"] = case["op"] == "max" and rng.random() < 0.35
    return {name: value for name, value in case.items() if value is not None}


def _values(rng, shape):
    numbers = np.random.default_rng(rng.getrandbits(32))
    x = numbers.integers(-9, rng.choice([10, 10, 10, 0]), shape).astype(np.float32)  # negatives expose zero padding
    if rng.random() < 0.25:
        specials = rng.choice([[np.nan], [-np.inf], [np.inf, -np.inf], [np.nan, np.inf, -np.inf], [-1e9]])
        spoilt = numbers.random(shape) < rng.choice([0.05, 0.3, 0.8])
        x[spoilt] = numbers.choice(specials, spoilt.sum())
    return x
