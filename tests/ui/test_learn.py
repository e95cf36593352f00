import re
from urllib.parse import urlencode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolviz import PoolingError, pool, pool_backward
from poolviz.render.palette import LIGHT
from poolviz.render.picture import live_picture
from poolviz.ui.learn import handouts, places
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import all_lessons, read_lesson
from poolviz.ui.learn.questions import judge
from poolviz.ui.learn.steps import Screen
from tests import naive

LESSONS, UNREAD = all_lessons()
exercises = st.builds(
    exercise, st.sampled_from([t for t in TOPICS if t != "stack"]), st.integers(0, 2**31 - 1), st.integers(1, 10**6)
)


def typed(numbers):
    return " x ".join(f"{number:.2f}" for number in numbers)


@given(exercises)
def test_an_exercises_answer_is_what_pool_gives(step):
    question, view = Screen(step).question, step.view
    x, layer = view.source.array(view.layout), view.options.keywords()
    y = pool(x, **layer)
    if step.ask == "gradient":
        dy = np.zeros_like(y)
        dy[view.window] = 1
        (expected,) = np.argwhere(pool_backward(x, dy, **layer))
    elif step.ask == "padding":
        expected = naive.pads_for(len(x), layer["kernel"], layer["stride"], 1, "same")
    else:
        expected = y.shape if step.ask == "size" else [y[view.window]]
    assert question.answer == tuple(expected)
    assert judge(question, typed(expected)) == (True, "Right.")


@given(exercises)
def test_a_named_mistake_never_gives_the_right_answer(step):
    question = Screen(step).question
    for mistake in question.mistakes:
        verdict = judge(question, typed(mistake.answer))
        assert not verdict.is_right
        assert any(each.sentence in verdict.sentence for each in question.mistakes)


@given(exercises)
def test_the_question_does_not_show_its_answer(step):
    picture = live_picture(*Screen(step).question_panels(LIGHT)[0])
    assert set(re.findall(r"data-window=[^>]*><rect[^>]*><text[^>]*>([^<]*)", picture["html"])) == {"?"}
    assert "pv-card" not in picture["html"]
    assert step.ask not in ("size", "padding") or len(picture["windows"]) == 1


def test_the_whole_kernel_mistake_is_named():
    question = Screen(LESSONS["divisor"].steps[2]).question
    assert "whole kernel; this window overhangs" in judge(question, typed([question.answer[0] * 6 / 9])).sentence
    assert judge(question, f"{question.answer[0] * 6:.0f} / 6").is_right
    assert judge(question, f"{question.answer[0]:.2f}".replace(".", ",")).is_right
    assert judge(question, "1/0").sentence.startswith("Type a number")


@pytest.mark.parametrize(
    ("done", "words"),
    [
        ({"ceil_mode": True}, "rounded up"),
        ({"padding": 0}, "left out the padding"),
        ({"padding": ((4, 0),)}, "one side only"),
        ({"dilation": 1}, "left out the dilation"),
        ({"stride": 1}, "one cell at a time"),
    ],
)
def test_a_size_is_blamed_on_the_mistake_that_gives_it(done, words):
    layer = {"op": "max", "kernel": 7, "stride": 2, "padding": 4, "dilation": 2}
    step = f'layer = "shape=20&{urlencode(layer)}"\ntext = ""\nask = "size"'
    question = Screen(read_lesson(f'title = "Sizes"\n[[step]]\n{step}'.encode()).steps[0]).question
    assert words in judge(question, typed(pool(np.zeros(20), **layer | done).shape)).sentence


def test_a_seed_always_gives_the_same_exercise():
    step = exercise("value", 7, 3)
    assert (step.view.source.shape, step.view.window, step.text) == (
        (5, 6),
        (0, 1),
        "A max pool of {input} cells. Kernel 3 × 3, stride 3, no padding, ceil mode.",
    )


@pytest.mark.parametrize("name", LESSONS)
def test_every_number_in_a_lesson_comes_from_the_plan(name):
    assert not UNREAD
    for step in LESSONS[name].steps:
        assert not re.search(r"\d", re.sub(r"\(https:\S+\)", "", step.text + step.then))
    assert handouts.offline_lesson(LESSONS[name]).count('"question"') == len(LESSONS[name].steps)


def test_a_teacher_adds_a_lesson_with_a_file(tmp_path, monkeypatch):
    step = '[[step]]\nlayer = "http://localhost:8501/?op=max&shape=7&kernel=2"\ntext = "<b>{size}</b> to {output}"'
    (tmp_path / "10-mine.toml").write_text(f'title = "Mine"\n{step}')
    (tmp_path / "broken.toml").write_text(f'title = "Broken"\n{step}\nask = "sise"')
    monkeypatch.setenv("POOLVIZ_LESSONS", str(tmp_path))
    lessons, (problem,) = all_lessons()
    screen = Screen(lessons["mine"].steps[0])
    assert screen.html(screen.step.text) == "<p>&lt;b&gt;7&lt;/b&gt; to 3</p>\n"
    assert re.search("broken.toml.*Step 1.*Did you mean 'size'", problem)
    with pytest.raises(PoolingError, match="not TOML"):
        read_lesson(b"title = ")


def test_a_link_holds_the_place_and_reports_what_it_cannot_read():
    place = places.Place(exercises="size", seed=9, step=4, hide=("controls",))
    assert places.decode(places.encode(place), LESSONS) == (place, [])
    assert "Did you mean 'padding'" in places.decode({"lesson": "pading"}, LESSONS)[1][0]


def test_a_worksheet_has_an_answer_for_each_task():
    tasks, key = handouts.worksheet("mixed", 5).split('class="key"')
    assert tasks.count("<li>") == key.count("<li>") == 12
    assert Screen(exercise("mixed", 5, 2)).question.answer_text in key


@given(st.integers(0, 2**31 - 1), st.integers(1, 10**6))
def test_a_stacks_answer_is_what_running_it_gives(seed, number):
    step = exercise("stack", seed, number)
    question, size = Screen(step).question, step.stack.input_shape[-1]
    # Each cell carries its own number, so a max and a min show how far an output reaches.
    highest, lowest = np.arange(400.0 if step.asks_field else size), -np.arange(400.0)
    for axis in (layer.plan.axes[0] for layer in step.stack.layers):
        window = {"kernel": axis.kernel, "stride": axis.stride, "padding": axis.begin}
        highest, lowest = (pool(each, "max", **window) for each in (highest, lowest))
    assert not step.stack.problem
    assert question.answer == ((highest[9] + lowest[9] + 1,) if step.asks_field else highest.shape)
    assert not any(judge(question, typed(mistake.answer)).is_right for mistake in question.mistakes)
