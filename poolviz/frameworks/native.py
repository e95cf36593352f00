"""A layer as code in its own framework."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from poolviz.errors import MissingOption, PoolingError
from poolviz.frameworks import framework_named, layer_for
from poolviz.frameworks import region_code as regions
from poolviz.frameworks.caffe import code as caffe
from poolviz.frameworks.mnn import code as mnn
from poolviz.frameworks.onnx import code as onnx
from poolviz.frameworks.opencv import code as opencv
from poolviz.frameworks.openvino import code as openvino
from poolviz.frameworks.pytorch import code as pytorch
from poolviz.frameworks.script import Body, framed, script
from poolviz.frameworks.tensorflow import code as tensorflow
from poolviz.plan.layer import RARE, Feature, Layer, layout_of
from poolviz.plan.options import Options


class Spelling(NamedTuple):
    title: str
    framework: str
    body: Callable[[Layer], Body]


SPELLINGS = {
    "pytorch": Spelling("PyTorch", "pytorch", pytorch.functional),
    "torch.nn": Spelling("torch.nn", "pytorch", pytorch.module),
    "tensorflow": Spelling("TensorFlow", "tensorflow", tensorflow.functional),
    "keras": Spelling("Keras", "tensorflow", tensorflow.keras),
    "onnxruntime": Spelling("ONNX Runtime", "onnxruntime", onnx.in_onnxruntime),
    "opencv": Spelling("OpenCV", "opencv", opencv.layer_from_text),
    "opencv5": Spelling("OpenCV 5", "opencv5", onnx.in_opencv5),
    "openvino": Spelling("OpenVINO", "openvino", openvino.model),
    "mnn": Spelling("MNN", "mnn", mnn.expression),
    "caffe": Spelling("Caffe", "caffe", caffe.net),
}


def native_code(spelling: str, shape: tuple[int, ...], options: Options, return_indices: bool = False) -> str:
    """Python that defines `pool(x)`, NumPy in and out. An option that was left out stays left out.

    Raises MissingOption if the framework has no way to say the layer. One that it can say, but would
    refuse, still gets its code.
    """
    _, name, body = SPELLINGS[spelling]
    if options.is_regions:
        plan = framework_named(name).region_plan(layout_of(shape, options), options, return_indices)
        if spelling not in regions.BODIES or return_indices:
            raise MissingOption(f"{plan.who} has no Python spelling of this layer.")
        return framed(regions.BODIES[spelling](plan), plan.layout, plan.output_layout)
    layer = layer_for(shape, replace(options, framework=name), return_indices)
    framework_named(name).refuse_unmodelled(layer.features)
    try:
        framework_named(name).plan(layer)
    except MissingOption:
        raise
    except PoolingError:
        if not all(framework_named(name).offers(feature) for feature in RARE if layer.uses(feature)):
            raise
    if layer.uses(Feature.INT8):
        raise MissingOption("OpenCV's Python interface cannot build its int8 layer alone.")
    return script(layer, body(layer))
