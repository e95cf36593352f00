"""The `poolviz` command."""

import argparse
import importlib
import pkgutil
import re
import sys
from collections.abc import Sequence

from poolviz import __version__
from poolviz.cli.streams import surviving_closed_pipes
from poolviz.errors import AmbiguousLayout, PoolingError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 0, 1 for a check that fails, 2 for an error, 130 for Ctrl-C."""
    with surviving_closed_pipes():
        try:
            try:
                parsed = _parser().parse_args(arguments)
                return int(parsed.execute(parsed) or 0)
            finally:
                sys.stdout.flush()
        except (PoolingError, OSError) as error:
            print(f"poolviz: {_with_flags(error)}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 130


def _parser() -> argparse.ArgumentParser:
    """Each module here that has `add_arguments` and `execute` is a command, and its docstring is the help."""
    parser = argparse.ArgumentParser(
        prog="poolviz",
        suggest_on_error=True,
        description="See what a pooling layer computes, exactly as each framework computes it.",
    )
    parser.add_argument("--version", action="version", version=f"poolviz {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for _, name, _ in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{name}")
        if hasattr(module, "execute"):
            command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
            module.add_arguments(command)
            command.set_defaults(execute=module.execute)
    return parser


def _with_flags(error: Exception) -> str:
    """The library's advice names Python keywords, such as kernel=(2, 2), which here is --kernel 2,2."""
    message = error.message("--layout {}") if isinstance(error, AmbiguousLayout) else str(error)
    keyword = r"\bkernel=(\([\d, ]+\)|\d+|'global')"
    return re.sub(keyword, lambda found: "--kernel " + re.sub("[()' ]", "", found[1]), message)
