"""A call in pasted code, whose arguments a framework's reader takes by name."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.plan.checks import quoted, suggestion
from poolviz.plan.steps import listed

_IGNORED = ("input", "value", "name", "device", "dtype", "trainable")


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
                raise PoolingError(f"{self.name} has no argument {quoted(name)}. {suggestion(name, names)}")
            given[name] = value
        values = {name: self.read(name, value) for name, value in given.items() if name not in skipped}
        if missing := [name[:-1] for name in signature.split() if name[-1] == "!" and values.get(name[:-1]) is None]:
            raise PoolingError(f"{self.name} needs {listed(missing)}.")
        return values
