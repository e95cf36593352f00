"""OpenCV's other back ends, on those that need no GPU. The code is that for its CPU, with two more lines."""

import random
import re

import poolviz
from conformance.cases import draw_case
from conformance.generators import code_for
from poolviz.errors import Declined
from poolviz.frameworks import layer_for
from poolviz.plan.options import read_options

BACK_ENDS = {
    "opencv/opencl": ("OPENCV", "OPENCL"),
    "opencv/openvino": ("INFERENCE_ENGINE", "CPU"),
    "opencv/vulkan": ("VKCOM", "VULKAN"),
}


def code_on(name, shape, case):
    back_end, target = BACK_ENDS[name]
    lines = [
        f"assert cv2.dnn.DNN_TARGET_{target} in cv2.dnn.getAvailableTargets(cv2.dnn.DNN_BACKEND_{back_end})",
        f"net.setPreferableBackend(cv2.dnn.DNN_BACKEND_{back_end})",
        f"net.setPreferableTarget(cv2.dnn.DNN_TARGET_{target})",
        "net.setInput(",
    ]
    if case["op"] == "stochastic":  # the CPU has none, and so no code for one
        code = code_for("opencv", shape, case | {"op": "sum"}).replace("pool: SUM", "pool: STOCHASTIC")
    else:
        code = code_for("opencv", shape, case)
    if name == "opencv/openvino":
        options = read_options({key: value for key, value in case.items() if key != "return_indices"})
        code = _without_caffe_reader(code, layer_for(shape, options))
    return code.replace(lines[-1], "\n    ".join(lines), 1)


def _without_caffe_reader(code, layer):
    """conda-forge's protobuf refuses unknown fields. `addLayer` takes any, but no lists, and so only 2-D."""
    if layer.rank != 2:
        raise poolviz.PoolingError("Not 2-D.")
    pairs = re.findall(r"(\w+): (\w+)", re.search(r"other_param \{(.*?)\}", code)[1])
    fields = {name: int(value) if value.isdigit() else value for name, value in pairs}
    for axis, letter, (begin, end) in zip(layer.axes, "hw", ("tb", "lr"), strict=True):
        fields |= {f"stride_{letter}": axis.stride, f"pad_{begin}": axis.begin, f"pad_{end}": axis.end}
        fields |= {} if axis.is_global else {f"kernel_{letter}": axis.kernel}
    made = f"net = cv2.dnn.Net()\n    net.addLayerToPrev('y', 'Pooling', cv2.CV_32F, {fields})"
    return re.sub(r"# The reader hands.*np\.uint8\)\)", made, code, flags=re.S)


def answer(x, case):
    """What poolviz says that the back end gives. Where it declines, that is the answer of the CPU code."""
    try:
        return poolviz.pool(x, **case)
    except Declined:
        return poolviz.pool(x, **case | {"framework": "opencv"})


def jobs_for(name, count, seed):
    rng, jobs, unknown = random.Random(f"{seed} {name}"), [], 0
    while len(jobs) < count:
        x, case = draw_case(rng)
        if "rois" in case:
            continue
        if name == "opencv/opencl" and case["op"] == "lp" and "p" not in case:
            x, case["op"] = abs(x), "stochastic"
        case["framework"] = name
        try:
            code = code_on(name, x.shape, case)
        except poolviz.PoolingError:
            continue
        try:
            jobs.append((x, case, code, answer(x, case)))
        except poolviz.NotModelled:
            unknown += 1
        except poolviz.PoolingError as error:
            jobs.append((x, case, code, error))
    return jobs, unknown
