"""The table of rules in frameworks.md, found by asking each framework. `python -m docs.rules_table` rewrites it."""

import re
from pathlib import Path

import numpy as np

from poolviz import NotModelled, PoolingError, explain, pool
from poolviz.analysis.explain.number_text import exact, rounded
from poolviz.frameworks import FRAMEWORKS

PAGE = Path(__file__).with_name("frameworks.md")
COUNTED_CEIL = {"ceil_mode": True, "count_include_pad": True}
TABLE = re.compile(r"^\| Framework \| Evidence .*\n(\|.*\n)*", re.MULTILINE)


def row_of(name, values, op, kernel, stride, padding=0, **options):
    padding = padding if isinstance(padding, str) else (0, padding)
    layer = {"kernel": (1, kernel), "stride": (1, stride), "padding": padding, **options}
    return pool(np.array([values], np.float32), op, **layer, framework=name)[0]


def defaults(name):
    own = FRAMEWORKS[name].defaults
    rounding, divisor = "ceil" if own.ceil_mode else "floor", "counted" if own.count_include_pad else "not counted"
    return f"stride {own.stride}, {rounding}, padding {divisor}"


def last_window(name):
    def is_dropped(size, **layer):
        return explain((1, size), "max", **layer, stride=2, ceil_mode=True, framework=name).output_shape[1] == size - 1

    if len(row_of(name, [1, 2, 3], "max", 2, 2, ceil_mode=True)) == 1:
        return "never rounds up"
    if is_dropped(2, kernel=1):
        return "dropped"
    return "dropped if padded" if is_dropped(3, kernel=(1, 2), padding=(0, 1)) else "kept"


def empty_max(name):
    value = row_of(name, [7], "max", 2, 1, 1, dilation=(1, 2))[0] if dilates(name) else None
    value = row_of(name, [5, 7], "max", 1, 2, ceil_mode=True)[1] if value is None else value
    return {7: "nearest cell", np.finfo(np.float32).min: "lowest float"}.get(value) or exact(value)


def dilates(name):
    return all(feature.name != "DILATION" for feature in FRAMEWORKS[name].lacks + FRAMEWORKS[name].unmodelled)


def max_rule(name, **options):
    return explain((2, 2), "max", kernel=2, framework=name, **options).plan.maximum


COLUMNS = {
    "Evidence": lambda name: str(FRAMEWORKS[name].evidence),
    "Defaults": defaults,
    "Ceil window past the input": last_window,
    "Last average": lambda name: rounded(row_of(name, [0, 0, 0, 6], "avg", 3, 2, 1, **COUNTED_CEIL)[2], 3),
    "Empty max": empty_max,
    "NaN": lambda name: {"KEEP": "wins", "SKIP": "skipped", "LEADING": "wins if first"}.get(
        max_rule(name).nan.name, "?"
    ),
    "Indices": lambda name: max_rule(name, return_indices=True).numbering.name.lower().replace("_", " "),
    "Has no": lambda name: ", ".join(feature.value for feature in FRAMEWORKS[name].lacks) if "/" not in name else "",
}


def cell(name, ask):
    try:
        return ask(name)
    except NotModelled:
        return "?"
    except (PoolingError, IndexError):
        return "–"


def table():
    rows = [["Framework", *COLUMNS], ["---"] * (len(COLUMNS) + 1)]
    rows += [[f"`{name}`", *(cell(name, ask) for ask in COLUMNS.values())] for name in FRAMEWORKS]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table(), PAGE.read_text("utf-8")), "utf-8")
