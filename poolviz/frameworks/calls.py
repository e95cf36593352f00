"""A call in pasted code, whose arguments a framework's reader takes by name."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.plan.checks import quoted
from poolviz.plan.steps import listed

_IGNORED = ("input", "value", "name", "device", "dtype", "trainable")


def meant(word: str, known: Iterable[str], likeness: float = 0.8) -> str:
    """The name among `known` that `word` is a misspelling of, or "" if there is none."""
    names = {name.lower(): name for name in known if name != word}
    close = difflib.get_close_matches(word[:60].lower(), names, n=1, cutoff=likeness)
    return names[close[0]] if close else ""


class UnknownArgument(PoolingError):
    """A call has a keyword that is not among its `names`. `meant` is the one that it is a misspelling of, if any."""

    def __init__(self, callee: str, keyword: str, names: Sequence[str]) -> None:
        super().__init__(callee, keyword, names)
        self.meant = meant(keyword, names)
        advice = f"Did you mean {self.meant!r}?" if self.meant else f"It takes {listed(names)}."
        self.sentence = f"{callee} has no argument {quoted(keyword)}. {advice}"
        self.fix = f"Write {self.meant} in place of {keyword}." if self.meant else ""

    def __str__(self) -> str:
        return self.sentence


class Call(NamedTuple):
    path: str  # such as torch.nn.MaxPool2d, or just its last part
    values: Sequence[Any]
    keywords: Mapping[str, Any]
    read: Callable[[str, Any], Any]  # gives a named argument as constants, or raises

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def arguments(self, signature: str, unread: str = "") -> dict[str, Any]:
        """The arguments by name. In `signature`, one that ends in ! is required. Those in `unread` affect no shape."""
        names = [name.rstrip("!") for name in signature.split()]
        if len(self.values) > len(names):
            raise PoolingError(f"{self.name} takes at most {len(names)} arguments in a row: {listed(names)}.")
        given, skipped = dict(zip(names, self.values, strict=False)), (*_IGNORED, *unread.split())
        for name, value in self.keywords.items():
            if name in given:
                raise PoolingError(f"{self.name} is given {name} twice.")
            if name not in names and name not in skipped:
                raise UnknownArgument(self.name, name, names)
            given[name] = value
        values = {name: self.read(name, value) for name, value in given.items() if name not in skipped}
        if missing := [name[:-1] for name in signature.split() if name[-1] == "!" and values.get(name[:-1]) is None]:
            raise PoolingError(f"{self.name} needs {listed(missing)}.")
        return values
