"""Which Python runs each framework, and with what settings."""

from pathlib import Path

PEERS = Path(__file__).parents[1] / ".venv-peers"
_OWN = {name: name for name in ("tensorflow", "opencv5", "paddle")} | dict.fromkeys(("litert", "ncnn", "flax"), "more")
# Those that pip cannot install. A part whose file is missing is passed over, and says so.
_OPTIONAL = {
    "darknet": ("main", PEERS / "darknet" / "libdarknet.so"),
    "opencv/opencl": ("main", Path("/etc/OpenCL/vendors/pocl.icd")),
    "opencv/openvino": ("opencv-openvino", PEERS / "opencv-openvino" / "bin" / "python"),
    "opencv/vulkan": ("opencv-vulkan", PEERS / "opencv-vulkan" / "bin" / "python"),
}
ENVIRONMENT = {
    "TF_ENABLE_ONEDNN_OPTS": "0",  # TensorFlow turns oneDNN on for some CPUs only. poolviz models its own kernels.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "OPENCV_OPENCL_DEVICE": ":CPU:",
    "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
    "LD_LIBRARY_PATH": str(PEERS / "darknet"),
}


def python_for(framework):
    """The Python that runs the framework of that name, or None if it is not installed."""
    folder, needed = _OPTIONAL.get(framework, (_OWN.get(framework, "main"), PEERS))
    return PEERS / folder / "bin" / "python" if needed.exists() else None
