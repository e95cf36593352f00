"""A pooling layer as people have it in their code."""

from poolviz.errors import PoolingError
from poolviz.frameworks.caffe import pasted as caffe
from poolviz.frameworks.calls import Call, calls_in, check_length
from poolviz.frameworks.pasted import Pasted
from poolviz.frameworks.pytorch import pasted as pytorch
from poolviz.frameworks.pytorch import printout
from poolviz.frameworks.tensorflow import pasted as tensorflow
from poolviz.plan.options import quoted
from poolviz.plan.steps import listed


def read_call(call: Call) -> Pasted | None:
    return tensorflow.read(call) or pytorch.read(call)


def read_layer(text: str) -> Pasted:
    check_length(text)
    if caffe.is_caffe(text):
        return caffe.read(text)
    calls = calls_in(printout.layers_of(text) if printout.is_printout(text) else text)
    layers = [layer for call in calls if (layer := read_call(call))]
    if len(layers) > 1:
        raise PoolingError(f"There are {len(layers)} pooling layers here. Paste one, or take the stack to Model.")
    if not layers:
        found = f"{listed(quoted(call.name) for call in calls[:4])} is not a pooling layer that poolviz knows. "
        raise PoolingError(
            found * bool(calls) + "Paste a PyTorch, Keras or tf.nn call, or a Caffe pooling_param block."
        )
    return layers[0]
