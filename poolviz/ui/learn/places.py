"""Writes where a student is into the address, and reads it back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from poolviz.errors import PoolingError
from poolviz.plan.checks import one_of, quoted, whole
from poolviz.plan.option_text import read_sizes
from poolviz.ui.learn.exercises import TOPICS
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.state.links import read_hidden


@dataclass(frozen=True)
class Place:
    """A step of a lesson, or an exercise of a set."""

    lesson: str = "windows"
    exercises: str = ""  # a topic, in place of a lesson
    seed: int = 1
    step: int = 1
    hide: tuple[str, ...] = ()


def encode(place: Place) -> dict[str, str]:
    """Write a place as the parameters of a link."""
    params = {"exercises": place.exercises, "seed": str(place.seed)} if place.exercises else {"lesson": place.lesson}
    return params | {"step": str(place.step)} | ({"hide": ",".join(place.hide)} if place.hide else {})


def decode(params: Mapping[str, str], lessons: Mapping[str, Lesson]) -> tuple[Place, list[str]]:
    """Read a place from a link's parameters, and say why any of them was left out."""
    place, problems = Place(), []
    for name, text in params.items():
        try:
            if name in ("seed", "step"):
                number = whole(name, read_sizes(name, text), least=int(name == "step"))
                place = replace(place, seed=number) if name == "seed" else replace(place, step=number)
            elif name == "lesson":
                place = replace(place, lesson=one_of(name, text, list(lessons)))
            elif name == "exercises":
                place = replace(place, exercises=one_of(name, text, list(TOPICS)))
            elif name == "hide":
                place = replace(place, hide=read_hidden(text))
            else:
                raise PoolingError("It is not a setting of this page.")
        except PoolingError as error:
            problems.append(f"The link's {quoted(name)} was left out. {error}")
    return place, problems[:5]
