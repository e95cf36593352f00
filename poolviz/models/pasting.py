"""A pooling layer as people have it in their code: a trace with one pool."""

from poolviz.errors import PoolingError
from poolviz.frameworks.pasted import Pasted
from poolviz.models.trace.run import Budget, Request
from poolviz.models.trace.text import Paste
from poolviz.models.trace.unknowns import Failure, Opaque, Stop

_SIDES = (1000, 1201)  # two inputs, to notice a layer whose options are worked out from its input


def read_layer(text: str, framework: str | None = None) -> Pasted:
    """The one pool in `text`, with any padding before it, for an input that is not known yet."""
    paste, budget = Paste(text, framework), Budget()
    first, second = (_only_pool(paste, side, budget) for side in _SIDES)
    if first != second:
        raise PoolingError("This layer's options depend on the size of its input. Write the numbers.")
    return first


def _only_pool(paste: Paste, side: int, budget: Budget) -> Pasted:
    for rank in (2, 1, 3):
        shape = paste.in_own_order((1, Opaque("channels"), *[side] * rank))
        run, ending = paste.follow(Request(shape, fits_any_call=True), budget)
        if run.pools or not isinstance(ending, Failure):
            break
    if len(run.pools) > 1:
        raise PoolingError(f"There are {len(run.pools)} pooling layers here. Paste one, or take the stack to Model.")
    if run.pools and not any(layer.pool for layer in run.layers):
        return run.pools[0]  # the pool itself refused this input, which is for the caller to find on its own
    if isinstance(ending, Stop):
        raise PoolingError(f"Line {ending.line}: {ending.reason}" if ending.line else ending.reason)
    if isinstance(ending, Failure):
        raise PoolingError(ending.sentence)
    if not run.pools:
        raise PoolingError(
            "There is no pool here. Paste a call in PyTorch, TensorFlow, Flax or Paddle, "
            "or a layer from a Caffe, ncnn, Darknet or LiteRT model."
        )
    return run.pools[0]
