"""A printed PyTorch model, as a list of its layers."""

import re

from poolviz.errors import PoolingError
from poolviz.plan.options import quoted

_MEMBER = re.compile(r"[ \t]*\(([\w-]+)\):[ \t]*(?:(\d{1,3}) x )?(.*)")


def is_printout(text: str) -> bool:
    return any(map(_MEMBER.match, text.splitlines()))


def layers_of(text: str, in_order: bool = False) -> str:
    """Python, with a call for each layer. `in_order` refuses a block whose order of running cannot be seen."""
    blocks: list[tuple[str, int, list[str]]] = [("", 1, [])]  # each has a class, a number of repeats, and lines
    for line in (line.rstrip() for line in text.splitlines() if line.strip() and not line.startswith("```")):
        member = _MEMBER.fullmatch(line)
        name, repeats, call = member.groups() if member else ("0", None, line.strip())
        if in_order and blocks[2:] and not name[0].isdigit() and blocks[-1][0] != "Sequential":
            raise PoolingError(
                f"{quoted(blocks[-1][0])} has a forward pass of its own, which a printout does not show. "
                "Paste the layers of one path through it."
            )
        if call.endswith("("):
            blocks.append((call[:-1], int(repeats or 1), []))
        elif call == ")" and blocks[1:]:
            _, times, lines = blocks.pop()
            blocks[-1][2].extend(lines * times)
        elif call != ")":
            # Some modules print their strings without quotes.
            blocks[-1][2].extend([re.sub(r"=(same|valid)\b", r"='\1'", call)] * int(repeats or 1))
        if len(blocks[-1][2]) > 5000:
            raise PoolingError("The model is past the limit of 5,000 layers.")
    return "\n".join(line for _, _, lines in blocks for line in lines)
