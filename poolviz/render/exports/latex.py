"""Exports the derivation as a LaTeX document that needs no package."""

import re
from collections.abc import Sequence

from poolviz.analysis.explain.explanation import Explanation
from poolviz.render.drawing import Panel

_SIGNS = {"×": r"\times ", "÷": r"\div ", "−": "-", "→": r"\to ", "≈": r"\approx ", "∞": r"\infty ", "…": r"\ldots "}
_SIGNS |= {"⌈": r"\lceil ", "⌉": r"\rceil ", "⌊": r"\lfloor ", "⌋": r"\rfloor "}
_SIGNS |= {"√": r"\surd ", "²": "^2", "±": r"\pm ", "^": r"\mathbin{\hat{\ }}", "|": "|"}
_TERM = r"(?:padded )?input|padding|(?:dilated )?kernel|stride|output"
# A term's name is mathematics where it stands beside a sign.
_NAME = rf"(?:(?:(?<=[(⌊⌈])|(?<=[−+×÷] ))(?:{_TERM})\b|\b(?:{_TERM})(?= [−+×÷]))"
_TOKEN = rf"(?:{_NAME}|[\d+=(){re.escape(''.join(_SIGNS))}]|(?<=\d)\.(?=\d)|\bi\b)"
_MATH = re.compile(rf"({_TOKEN}(?: ?{_TOKEN})*)")


def _line(text: str) -> str:
    """Runs of numbers and signs are set as mathematics."""

    def piece(part: str) -> str:
        if _MATH.fullmatch(part) and re.search(r"[^\d.() ]", part):
            return "$" + re.sub(_TERM, r"\\mbox{\g<0>}", part).translate(str.maketrans(_SIGNS)) + "$"
        return re.sub(r"([_%#&])", r"\\\1", part)

    return "".join(map(piece, _MATH.split(text)))


def derivation(panels: Sequence[Panel]) -> str:
    lines = [r"\documentclass{article}", r"\setlength{\parindent}{0pt}", r"\begin{document}"]
    for drawing, title, *_ in panels:
        text = str(Explanation(drawing.plan))
        (heading, *notes), *blocks, last = map(str.splitlines, text.split("\n\n"))
        arithmetic = drawing.describe(drawing.current)
        blocks.append([f"One {drawing.noun}", str(arithmetic), arithmetic.sentence])
        lines += ["", rf"\section*{{{_line(title or heading)}}}", *map(_line, notes)]
        for name, *steps in blocks:
            lines += ["", rf"\subsection*{{{_line(name)}}}", *(rf"{_line(step.strip())}\par" for step in steps)]
        lines += ["", r"\medskip", *(rf"{_line(line)}\par" for line in last)]
    return "\n".join([*lines, r"\end{document}", ""])
