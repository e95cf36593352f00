"""Tell a model file's format from its bytes, and name the way to ONNX from those that are not read."""

from pathlib import PurePath
from typing import NamedTuple

from poolviz.errors import PoolingError

MOST_BYTES = 2**30
_HEAD = 4096
_FROM_TORCH = "Load the model in PyTorch, and export it with torch.onnx.export."
_FROM_KERAS = "Load it in Keras, and call model.export(path, format='onnx')."
_THE_ORIGINAL = "Audit the ONNX file that it was made from, or export its source model to ONNX."


class ModelFormat(NamedTuple):
    """A format is known by how it starts and what it holds near there, or else by its suffix."""

    title: str
    way: str
    suffixes: tuple[str, ...]
    starts: tuple[bytes, ...] = (b"",)
    marks: tuple[bytes, ...] = ()

    def is_in(self, head: bytes) -> bool:
        return head.startswith(self.starts) and any(mark in head for mark in self.marks)


_FORMATS = (
    ModelFormat(
        "a PyTorch file",
        _FROM_TORCH,
        (".pt", ".pth", ".pt2", ".ckpt"),
        (b"PK", b"\x80"),
        (b"data.pkl", b"torch", b"l\xfc\x9cF\xf9 j\xa8P\x19"),
    ),
    ModelFormat("a Keras model", _FROM_KERAS, (".keras",), (b"PK",), (b"keras_version", b"config.json")),
    ModelFormat("an HDF5 file, as Keras saves", _FROM_KERAS, (".h5", ".hdf5"), (b"\x89HDF",), (b"",)),
    ModelFormat(
        "a file of weights, with no graph",
        _FROM_TORCH,
        (".safetensors", ".gguf"),
        marks=(b'"data_offsets"', b"GGUF\x03\0"),
    ),
    ModelFormat(
        "a pickle, which poolviz never loads",
        _FROM_TORCH,
        (".pkl", ".pickle"),
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
        (b"",),
    ),
    ModelFormat(
        "a TensorFlow graph",
        "Convert it with tf2onnx, or to a .tflite file.",
        (".pb", ".pbtxt"),
        marks=(b"\x12\x0bPlaceholder", b"saver_filename"),
    ),
    ModelFormat("an OpenVINO model", _THE_ORIGINAL, (".xml",), (b"<",), (b"<net ",)),
    ModelFormat("an ncnn model", _THE_ORIGINAL, (".param",), (b"7767517",), (b"",)),
    ModelFormat(
        "a Darknet model",
        "Convert it to ONNX, or paste a pooling block into Check.",
        (".cfg", ".weights"),
        marks=(b"[convolutional]", b"[maxpool]"),
    ),
    ModelFormat(
        "a Caffe model",
        "Convert it with caffe2onnx, or paste a pooling layer into Check.",
        (".prototxt", ".caffemodel"),
        marks=(b"layer {",),
    ),
    ModelFormat("in ONNX Runtime's own format", _THE_ORIGINAL, (".ort",), marks=(b"\0\0ORTM",)),
    ModelFormat("an ExecuTorch program", _FROM_TORCH, (".pte",), marks=(b"\0\0ET12",)),
    ModelFormat("a TensorRT engine", _THE_ORIGINAL, (".engine", ".plan", ".trt"), (b"ptrt", b"ftrt"), (b"",)),
    ModelFormat("a Core ML model", _THE_ORIGINAL, (".mlmodel", ".mlpackage"), marks=(b"com.github.apple.coremltools",)),
    ModelFormat("a Paddle model", "Convert it with paddle2onnx.", (".pdmodel", ".pdparams", ".pdiparams")),
    ModelFormat("an MNN model", _THE_ORIGINAL, (".mnn",)),
)
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b")


def check_length(length: int) -> None:
    """Refuse a model file by its size in bytes, before it is read."""
    if length > MOST_BYTES:
        raise PoolingError("The model is past the limit of 1 GB. Save its weights as external data.")


def is_tflite(content: bytes) -> bool:
    """Whether a file carries the identifier of LiteRT's schema."""
    return content[4:8] == b"TFL3"


def refuse_other_format(content: bytes, name: str) -> None:
    """For a file that is no ONNX model: raise an error that names its format, if that is known."""
    head, suffix = content[:_HEAD], PurePath(name).suffix.lower()
    by_content = (each for each in _FORMATS if each.is_in(head))
    if found := next(by_content, None) or next((each for each in _FORMATS if suffix in each.suffixes), None):
        raise PoolingError(f"The file is {found.title}. poolviz reads ONNX and .tflite models. {found.way}")
    if head.startswith(_ARCHIVES):
        raise PoolingError("The file is an archive. Unpack it, and open the ONNX or .tflite model inside.")
    if head.startswith(b"version https://git-lfs"):
        raise PoolingError("The file is a Git LFS pointer. Run git lfs pull to get the model itself.")
