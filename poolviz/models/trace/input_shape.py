"""A network's input shape, as people type or copy it."""

import re

from poolviz.errors import PoolingError
from poolviz.plan.checks import quoted, read_shape

_WRAPPER = re.compile(r"^(\w*shape\s*[=:]\s*)?((torch\.)?size|(tf\.)?tensorshape)?")
_OPEN_BATCH = re.compile(r"^(none|null|batch([_ ]?size)?|bs|b|n|\?|-1)(?=\s*[,x×*\s])")


def read_input_shape(text: str) -> tuple[int, ...]:
    """Read 1x3x32x32, (None, 13, 13, 8), torch.Size([4, 3, 8, 8]) and the like. An open batch counts as 1."""
    bare = _WRAPPER.sub("", " ".join(text.lower().split())).strip(" ()[],")
    sizes = re.split(r" ?[,x×*] ?| ", _OPEN_BATCH.sub("1", bare).removesuffix("x"))
    if not all(re.fullmatch(r"[0-9]{1,18}", size) and int(size) for size in sizes):
        raise PoolingError(
            f"{quoted(text)} is not an input shape. Write sizes of 1 or more, such as 1x3x32x32 or (None, 28, 28, 1). "
            "Only the batch may be left open."
        )
    return read_shape([int(size) for size in sizes])
