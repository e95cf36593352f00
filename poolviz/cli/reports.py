"""Print a result as text or as JSON."""

import argparse
import json
from typing import Any, Protocol


class Report(Protocol):
    def as_dict(self) -> dict[str, Any]: ...


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def print_report(report: Report, parsed: argparse.Namespace) -> None:
    if parsed.json:  # JSON has no NaN or infinity, so those become strings
        plain = json.loads(json.dumps(report.as_dict()), parse_constant=str)
        print(json.dumps(plain, indent=2, ensure_ascii=False))
    else:
        print(report)
