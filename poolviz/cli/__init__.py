"""The `poolviz` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from poolviz.cli import app, audit, compare, diagnose, draw, explain, port, run
from poolviz.errors import PoolingError


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="poolviz", description="See what a pooling layer computes, exactly as each framework computes it."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (app, explain, run, compare, port, diagnose, audit, draw):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(execute=module.execute)
    parsed = parser.parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected stream on Windows has no ⌈ or →
            stream.reconfigure(encoding="utf-8")
    try:
        return int(parsed.execute(parsed) or 0)
    except BrokenPipeError:
        return 0
    except (PoolingError, OSError) as error:
        print(f"poolviz: {error}", file=sys.stderr)
        return 2
