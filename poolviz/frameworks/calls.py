"""The calls in a piece of Python. It is parsed, and never run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.plan.options import quoted, suggestion
from poolviz.plan.steps import listed

MOST_CHARACTERS = 100_000
_IGNORED = ("input", "value", "name", "device", "dtype", "trainable")


class Call(NamedTuple):
    path: str  # such as torch.nn.MaxPool2d
    node: ast.Call

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def arguments(self, signature: str, unread: str = "") -> dict[str, Any]:
        """By name. In `signature`, a name that ends in ! is required. Those in `unread` do not affect a shape."""
        names = [name.rstrip("!") for name in signature.split()]
        if any(isinstance(each, ast.Starred) for each in self.node.args) or any(not k.arg for k in self.node.keywords):
            raise PoolingError(f"{self.name} is given * or ** arguments, whose values are not in the paste.")
        if len(self.node.args) > len(names):
            raise PoolingError(f"{self.name} takes at most {len(names)} arguments in a row: {listed(names)}.")
        given, skipped = dict(zip(names, self.node.args, strict=False)), (*_IGNORED, *unread.split())
        for keyword in self.node.keywords:
            if (name := str(keyword.arg)) in given:
                raise PoolingError(f"{self.name} is given {name} twice.")
            if name not in names and name not in skipped:
                raise PoolingError(f"{self.name} has no argument {quoted(name)}. {suggestion(name, names)}")
            given[name] = keyword.value
        values = {name: _literal(name, node) for name, node in given.items() if name not in skipped}
        if missing := [name[:-1] for name in signature.split() if name[-1] == "!" and values.get(name[:-1]) is None]:
            raise PoolingError(f"{self.name} needs {listed(missing)}.")
        return values


def _literal(name: str, node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        source = _path(node) if isinstance(node, ast.Name | ast.Attribute) else "an expression"
        raise PoolingError(f"{name} is {source[:40]}, whose value is not in the paste. Write the number.") from None


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise PoolingError(f"The paste is past the limit of {MOST_CHARACTERS:,} characters.")


def calls_in(text: str) -> list[Call]:
    """In the order in which they run: a call's arguments come before it."""
    source = re.sub(r"(?m)^\s*(```\w*|>>> |\.\.\. )", "", text.translate(str.maketrans("‘’“”−\u00a0", "''\"\"- ")))
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_calls(ast.parse(textwrap.dedent(source).strip())))
    except SyntaxError as error:
        raise PoolingError(f"Line {error.lineno or 1} is not understood as Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise PoolingError("The paste is not understood as Python: it nests too deeply, or is not text.") from None


def _calls(node: ast.AST) -> Iterator[Call]:
    for child in ast.iter_child_nodes(node):
        yield from _calls(child)
    if isinstance(node, ast.Call) and (path := _path(node.func)):
        yield Call(path, node)


def _path(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_path(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
