"""Reads lessons from TOML files: the built-in ones, and those in the folder that POOLVIZ_LESSONS names."""

import os
import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.checks import one_of
from poolviz.ui.learn.questions import ASKS
from poolviz.ui.learn.steps import LessonStep
from poolviz.ui.state import links

BUILT_IN = Path(__file__).with_name("lessons")
CONTROLS = ("op", "size", "kernel", "stride", "padding", "same", "ceil", "divisor", "fill")
_FIELDS: dict[str, type] = {"layer": str, "text": str, "ask": str, "then": str}
_FIELDS |= {"controls": list, "cards": bool, "backward": bool, "titles": list}


class Lesson(NamedTuple):
    """A titled series of steps, read from one file."""

    title: str
    steps: tuple[LessonStep, ...]


def all_lessons() -> tuple[dict[str, Lesson], list[str]]:
    """Return the lessons by their files' names, less any leading number, and why any file could not be read."""
    lessons, problems = {}, []
    for folder in filter(None, (str(BUILT_IN), os.environ.get("POOLVIZ_LESSONS"))):
        for path in sorted(Path(folder).glob("*.toml")):
            try:
                lessons[re.sub(r"^\d+-", "", path.stem).lower()] = read_lesson(path.read_bytes())
            except (PoolingError, OSError) as error:
                problems.append(f"The lesson {path.name} is left out. {error}")
    return lessons, problems


@lru_cache(maxsize=128)
def read_lesson(content: bytes) -> Lesson:
    try:
        file = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise PoolingError(f"It is not TOML in UTF-8: {error}") from None
    steps = file.get("step")
    if not isinstance(file.get("title"), str) or not isinstance(steps, list) or not steps:
        raise PoolingError("It needs a title, and at least one [[step]].")
    return Lesson(file["title"], tuple(_step(number, fields) for number, fields in enumerate(steps, 1)))


def _step(number: int, fields: Any) -> LessonStep:
    try:
        if not isinstance(fields, dict) or not {"layer", "text"} <= fields.keys():
            raise PoolingError("It needs a layer and a text.")
        for name, value in fields.items():
            if not isinstance(value, _FIELDS[one_of("A field", name, list(_FIELDS))]) or name not in _FIELDS:
                raise PoolingError(f"{name} must be in lower case, and a {_FIELDS[name.lower()].__name__}.")
        view, problems = links.decode(dict(parse_qsl(fields["layer"].rpartition("?")[2])))
        if problems:
            raise PoolingError(problems[0])
        any_plan(view.source.shape, view.layer_options, view.shows_mask)
        given = {name: value for name, value in fields.items() if name != "layer"}
        given["controls"] = tuple(one_of("A control", name, CONTROLS) for name in fields.get("controls", ()))
        given["ask"] = one_of("ask", fields["ask"], ASKS) if "ask" in fields else None
        given["titles"] = tuple(map(str, fields.get("titles", LessonStep.titles)))
        if len(given["titles"]) != 2:
            raise PoolingError("titles names the pinned layer and the other one.")
        if given["controls"] and (view.options.is_regions or view.options.is_adaptive):
            raise PoolingError("Controls need a layer with a kernel.")
        return LessonStep(view, **given)
    except PoolingError as error:
        raise PoolingError(f"Step {number}: {error}") from None
