"""Reads lessons from TOML files: the built-in ones, and those in the folder that POOLVIZ_LESSONS names."""

import os
import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, get_args
from urllib.parse import parse_qsl

from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.models.trace import trace
from poolviz.plan.checks import one_of, read_shape, whole
from poolviz.plan.option_text import read_sizes
from poolviz.plan.steps import listed
from poolviz.render.palette import LIGHT
from poolviz.ui.learn.controls import CONTROLS, slid
from poolviz.ui.learn.networks import NETWORK_QUESTIONS
from poolviz.ui.learn.questions import QUESTIONS
from poolviz.ui.learn.steps import Beside, LessonStep, Screen
from poolviz.ui.state import links
from poolviz.ui.state.examples import FIRST_VIEW

BUILT_IN = Path(__file__).with_name("lessons")
_FIELDS: dict[str, type] = {"layer": str, "text": str, "ask": str, "then": str, "beside": str, "slide": int}
_FIELDS |= {"controls": list, "cards": bool, "backward": bool, "titles": list}
_NETWORK_FIELDS: dict[str, type] = dict.fromkeys(("network", "input", "text", "ask", "then"), str)


class Lesson(NamedTuple):
    """A titled series of steps, read from one file."""

    title: str
    steps: tuple[LessonStep, ...]


def all_lessons() -> tuple[dict[str, Lesson], list[str]]:
    """Return the lessons by their names in links, and what the teacher should know of the files.

    A name is a file's, less any leading number. Of two files with one name, the later keeps it, and both are listed.
    """
    folder, problems = os.environ.get("POOLVIZ_LESSONS"), []
    found = {path: _built_in(path) for path in _files(BUILT_IN)}
    for path in _files(Path(folder)) if folder and Path(folder).resolve() != BUILT_IN.resolve() else ():
        try:
            lesson = _checked(path.read_bytes())
        except OSError as error:
            lesson = str(error)
        if isinstance(lesson, str):
            problems.append(f"The lesson {path.name} is left out. {lesson}")
        else:
            found[path] = lesson
    owners, lessons, moved = {_name(path): path for path in found}, {}, []
    for path, lesson in found.items():
        name = _name(path)
        if owners[name] != path:
            name = f"built-in-{name}" if path.parent == BUILT_IN else path.stem.lower()
            while name in owners or name in lessons:
                name += "-other"
            moved.append(f"{owners[_name(path)].name} (the other is now lesson={name})")
        lessons[name] = lesson
    if moved:
        more = [f"{len(moved) - 2} more"] if len(moved) > 2 else []
        problems.append(f"Rename these files, which take another lesson's name in links: {listed(moved[:2] + more)}.")
    return lessons, problems


def _files(folder: Path) -> list[Path]:
    """List a folder's lessons by name, with numbers in the order of their values."""

    def order(path: Path) -> list[str | int]:
        return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", path.stem))]

    return sorted(folder.glob("*.toml"), key=order)


def _name(path: Path) -> str:
    return re.sub(r"^\d+-", "", path.stem).lower()


def _built_in(path: Path) -> Lesson:
    return read_lesson(path.read_bytes())  # the tests check these whole, so that the page starts sooner


@lru_cache(maxsize=128)
def _checked(content: bytes) -> Lesson | str:
    """Return a teacher's lesson if all of it can be shown, or else why not."""
    try:
        check_lesson(lesson := read_lesson(content))
    except PoolingError as error:
        return str(error)
    return lesson


def check_lesson(lesson: Lesson) -> None:
    """Make everything that a student will see of a lesson. Raises PoolingError, naming the step, if any part fails."""
    for number, screen in enumerate(map(Screen, lesson.steps), 1):
        try:
            screen.html(f"{screen.step.text} {screen.step.then}")
            screen.answer_pictures(LIGHT)
            if screen.question:
                screen.question_pictures(LIGHT, is_hinted=True)
        except PoolingError as error:
            raise PoolingError(f"Step {number}: {error}") from None


@lru_cache(maxsize=128)
def read_lesson(content: bytes) -> Lesson:
    """Read a lesson's file, without running its layers."""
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
        if not isinstance(fields, dict) or "text" not in fields or not {"layer", "network"} & fields.keys():
            raise PoolingError("It needs a text, and a layer or a network.")
        types = _NETWORK_FIELDS if "network" in fields else _FIELDS
        for name, value in fields.items():
            if not isinstance(value, types[one_of("A field", name, list(types))]) or name not in types:
                raise PoolingError(f"{name} must be in lower case, and a {types[name.lower()].__name__}.")
        return _network_step(dict(fields)) if "network" in fields else _layer_step(dict(fields))
    except PoolingError as error:
        raise PoolingError(f"Step {number}: {error}") from None


def _network_step(given: dict[str, Any]) -> LessonStep:
    shape = read_shape(read_sizes("input", given.pop("input"))) if "input" in given else None
    given["ask"] = one_of("ask", given["ask"], list(NETWORK_QUESTIONS)) if "ask" in given else None
    return LessonStep(FIRST_VIEW, **given, trace=trace(given["network"], shape))


def _layer_step(given: dict[str, Any]) -> LessonStep:
    view, problems = links.decode(dict(parse_qsl(given.pop("layer").rpartition("?")[2])))
    if problems:
        raise PoolingError(problems[0])
    any_plan(view.source.shape, view.layer_options, view.shows_mask)
    if "slide" in given:
        view = slid(view, whole("slide", given.pop("slide"), least=0))
    given["controls"] = tuple(one_of("A control", name, CONTROLS) for name in given.get("controls", ()))
    given["ask"] = one_of("ask", given["ask"], list(QUESTIONS)) if "ask" in given else None
    given["titles"] = tuple(map(str, given.get("titles", LessonStep.titles)))
    if len(given["titles"]) != 2:
        raise PoolingError("titles names the pinned layer and the other one.")
    if given["controls"] and view.options.is_regions:
        raise PoolingError("Controls need a layer with windows.")
    if view.options.is_adaptive and not set(given["controls"]) <= {"op", "size", "slide", "layout"}:
        raise PoolingError("Those controls need a layer with a kernel.")
    if "beside" in given:
        given["beside"] = one_of("beside", given["beside"], get_args(Beside))
        if view.options.is_regions or len(view.layout.spatial) != 2:
            raise PoolingError("beside needs a layer with windows, on rows and columns.")
        if given["beside"] == "channels" and view.layout.channels < 2:
            raise PoolingError("To stand side by side, the input needs two channels or more.")
    return LessonStep(view, **given)
