"""Every layer's shapes in a whole network, and the first line that fails."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poolviz.models.trace.result import Trace


def trace(model: str, input_shape: Sequence[int] | None = None, *, framework: str | None = None) -> "Trace":
    """Follow a pasted network on an input of `input_shape`, which has its batch axis. The text is never run.

    It may be PyTorch or Keras code, one call, a printed model, typed rows or an error message. Where it does not
    tell its framework or its input, this raises an error that asks. `NotModelled` names a line that is not followed.
    """
    from poolviz.models.trace.text import trace_text  # `import poolviz` stays light without it

    return trace_text(model, input_shape, framework)
