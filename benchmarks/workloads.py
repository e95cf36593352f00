"""The layers that are timed, and poolviz's call for each."""

import random

import numpy as np

import poolviz

STEM = {"shape": (1, 64, 112, 112), "kernel": 3, "stride": 2, "pad": 1}
FIXED = {
    "max 3 s2 p1, 1×64×112×112": {"op": "max", **STEM},
    "the same, batch 16": {"op": "max", **STEM, "shape": (16, 64, 112, 112)},
    "max 2 s2, 1×64×224×224": {"op": "max", "shape": (1, 64, 224, 224), "kernel": 2},
    "avg 3 s1 p1, 1×256×35×35": {"op": "avg", "shape": (1, 256, 35, 35), "kernel": 3, "stride": 1, "pad": 1},
    "max 3 s2 ceil, 1×192×56×56": {"op": "max", "shape": (1, 192, 56, 56), "kernel": 3, "stride": 2, "ceil": True},
    "max 5 s1 p2, 1×512×20×20": {"op": "max", "shape": (1, 512, 20, 20), "kernel": 5, "stride": 1, "pad": 2},
    "max 13 s1 p6, 1×512×20×20": {"op": "max", "shape": (1, 512, 20, 20), "kernel": 13, "stride": 1, "pad": 6},
    "global avg, 8×2048×7×7": {"op": "global_avg", "shape": (8, 2048, 7, 7)},
    "adaptive avg to 7×7, 1×512×37×50": {"op": "adaptive_avg", "shape": (1, 512, 37, 50), "output_size": 7},
    "avg 31 s1 p15, 1×3×1080×1920": {"op": "avg", "shape": (1, 3, 1080, 1920), "kernel": 31, "stride": 1, "pad": 15},
    "max 2 s2, 1×64×16×56×56": {"op": "max", "shape": (1, 64, 16, 56, 56), "kernel": 2},
    "max 4 s4, 8×64×16000": {"op": "max", "shape": (8, 64, 16000), "kernel": 4},
    "first row, with indices": {"op": "max_indices", **STEM},
    "first row, backward from indices": {"op": "max_backward", **STEM},
    "first row as avg, backward": {"op": "avg_backward", **STEM},
    "ROI 7×7, 300 boxes, 1×256×38×50": {"op": "roi", "shape": (1, 256, 38, 50), "output_size": 7, "n_rois": 300},
    "PSROI 7×7, 300 boxes, 1×1029×38×50": {"op": "psroi", "shape": (1, 1029, 38, 50), "output_size": 7, "n_rois": 300},
}
GPU_BATCH = 32
TINY = {"max 2 s2, 1×1×8×8": {"op": "max", "shape": (1, 1, 8, 8), "kernel": 2}}

# A network, and for each of its pooling layers: op, channels, size, kernel, stride, padding, ceil mode.
NETWORKS = {
    "AlexNet": [("max", c, n, 3, 2, 0, False) for c, n in ((64, 55), (192, 27), (256, 13))],
    "VGG": [("max", c, n, 2, 2, 0, False) for c, n in ((64, 224), (128, 112), (256, 56), (512, 28), (512, 14))],
    "GoogLeNet": [("max", c, n, 3, 2, 0, True) for c, n in ((64, 112), (192, 56), (480, 28))]
    + [("max", c, n, 3, 1, 1, False) for c, n in ((256, 28), (512, 14), (832, 7))],
    "Inception v3": [("max", c, n, 3, 2, 0, False) for c, n in ((64, 147), (192, 71), (288, 35), (768, 17))]
    + [("avg", c, n, 3, 1, 1, False) for c, n in ((288, 35), (768, 17), (2048, 8))],
    "ResNet": [("max", 64, 112, 3, 2, 1, False), ("global_avg", 2048, 7), ("global_avg", 512, 7)],
    "DenseNet": [("avg", c, n, 2, 2, 0, False) for c, n in ((128, 56), (256, 28), (512, 14))],
    "SqueezeNet": [("max", c, n, 3, 2, 0, True) for c, n in ((64, 111), (128, 55), (256, 27))],
    "EfficientNet": [("global_avg", c, n) for c, n in ((32, 112), (144, 56), (240, 28), (672, 14), (1152, 7))],
    "YOLO": [("max", 512, 19, k, 1, k // 2, False) for k in (5, 9, 13)] + [("max", 16, 416, 2, 2, 0, False)],
    "U-Net": [("max", c, n, 2, 2, 0, False) for c, n in ((64, 256), (128, 128), (512, 32))],
}


def drawn(seed, count=16):
    rng, workloads = random.Random(seed), {}
    layers = [(network, layer) for network, layers in NETWORKS.items() for layer in layers]
    for network, (op, channels, size, *window) in rng.sample(layers, count):
        shape = (rng.choice([1, 1, 4, 8]), channels, size, size)
        words = "{} s{} p{}".format(*window) + (" ceil" if window[3] else "") if window else ""
        name = f"{network}: {op.replace('_', ' ')} {words}".strip() + f", {'×'.join(map(str, shape))}"
        workloads[name] = {"op": op, "shape": shape} | dict(
            zip(("kernel", "stride", "pad", "ceil"), window, strict=False)
        )
    return workloads


def boxes(workload, rng):
    count, (batch, _, height, width) = workload["n_rois"], workload["shape"]
    xs, ys = (np.sort(rng.integers(0, size - 1, (count, 2)), axis=1) for size in (width, height))
    return np.stack([rng.integers(0, batch, count), xs[:, 0], ys[:, 0], xs[:, 1], ys[:, 1]], axis=1).astype(np.float32)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def keywords(workload):
    """For `poolviz.pool`, apart from the boxes."""
    op, rank = workload["op"], len(workload["shape"]) - 2
    if op == "global_avg":
        return {"op": "avg", "kernel": "global"}
    if "output_size" in workload:
        return {"op": op.removeprefix("adaptive_"), "output_size": workload["output_size"]}
    window = {"kernel": (workload["kernel"],) * rank, "stride": workload.get("stride"), "padding": workload.get("pad")}
    layer = {"op": op[:3], **window, "ceil_mode": workload.get("ceil"), "return_indices": op == "max_indices" or None}
    return {name: value for name, value in layer.items() if value is not None}


def own_call(workload, x):
    """With the calling convention of `peers`. Only the shape of `x` matters."""
    op, layer = workload["op"], keywords(workload)
    if op.endswith("_backward"):
        return lambda grad, indices=None: poolviz.pool_backward(x, grad, **layer, indices=indices)
    if "n_rois" not in workload:
        return lambda x: poolviz.pool(x, **layer)

    def with_new_boxes(x, rois):  # real boxes change with every image, so their plan is not cached
        poolviz.engines.prepared.clear_caches()
        return poolviz.pool(x, **layer, rois=rois, framework="opencv")

    return with_new_boxes
