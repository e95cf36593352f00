import hashlib
import itertools
import json
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolviz import PoolingError, pool, pool_backward
from poolviz.render.palette import LIGHT
from poolviz.render.picture import live_picture
from poolviz.ui.learn import handouts, places
from poolviz.ui.learn.controls import slid
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import all_lessons, check_lesson, read_lesson
from poolviz.ui.learn.questions import judge
from poolviz.ui.learn.steps import Screen
from tests import naive

LESSONS, UNREAD = all_lessons()
RELEASED_FOLDER = Path(__file__).with_name("released_lessons")
RELEASED = {path.stem[2:]: read_lesson(path.read_bytes()) for path in sorted(RELEASED_FOLDER.glob("*.toml"))}
STEP = '[[step]]\nlayer = "op=max&shape=7&kernel=2"\n'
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
        assert mistake.sentence[1:18] in verdict.sentence  # even where another gives the same answer


@given(exercises)
def test_the_question_does_not_show_its_answer(step):
    picture = live_picture(*Screen(step).question_panels(LIGHT)[0])
    assert set(re.findall(r"data-window=[^>]*><rect[^>]*><text[^>]*>([^<]*)", picture["html"])) == {"?"}
    assert "pv-card" not in picture["html"]
    assert step.ask not in ("size", "padding") or len(picture["windows"]) == 1
    assert ("out[" in picture["windows"][0]["formula"]) == (step.ask in ("value", "gradient"))


@given(exercises)
def test_a_hint_lights_the_first_step_and_stops_there(step):
    screen = Screen(step)
    (plain,), (hinted,) = (screen.question_pictures(LIGHT, is_hinted=is_hinted) for is_hinted in (False, True))
    assert "pv-hint" not in json.dumps(plain["windows"])
    for window in hinted["windows"]:
        assert "pv-hint" in window["overlay"]
        first_step = {"size": "Room =", "padding": "Windows ="}.get(step.ask, "?</b>")
        assert first_step in window["formula"]
        assert "pv-key" not in window["formula"]


@given(exercises, st.lists(st.integers(-40, 400), min_size=2, max_size=2), st.sampled_from([1, 1, 4]))
def test_any_wrong_answer_gets_a_reply(step, numbers, divisor):
    question = Screen(step).question
    feedback = judge(question, typed(number / divisor for number in numbers[: len(question.answer)]))
    assert re.match(r"Right\.$|Not yet\. \S", feedback.sentence)


@given(exercises)
def test_copying_the_prompt_is_never_right(step):
    question = Screen(step).question
    for text in (question.prompt, question.form, *re.findall(r"out\[.*\]", question.prompt)):
        assert not judge(question, text).is_right


def test_nine_in_ten_wrong_answers_get_a_reply_about_that_answer():
    lines = Path(__file__).with_name("wrong_answers.txt").read_text("utf-8").splitlines()
    rows, missed = [line.split(" | ") for line in lines if not line.startswith("#")], []
    for name, step, answer, _, words in rows:
        lesson = RELEASED.get(name) or LESSONS[name]
        feedback = judge(Screen(lesson.steps[int(step) - 1]).question, answer)
        assert not feedback.is_right
        if not re.search(words, feedback.sentence):
            missed.append((name, step, answer, feedback.sentence))
    assert len(missed) <= len(rows) / 10, missed


@pytest.mark.parametrize("name", LESSONS)
def test_a_lessons_usual_mistakes_give_different_answers(name):
    for number, step in enumerate(LESSONS[name].steps, 1):
        # That bug's layer is the report's own. On any input, its floor gives what padding one side does.
        if step.ask and (name, number) != ("bugs", 2):
            question = Screen(step).question
            assert question.mistakes
            for a, b in itertools.combinations(question.mistakes, 2):
                assert a.sentence == b.sentence or typed(a.answer) != typed(b.answer), (number, a, b)
            assert step.ask != "gradient" or question.answer != step.view.window


def test_mistakes_that_coincide_are_all_named():
    sentence = judge(Screen(RELEASED["padding"].steps[0]).question, "4").sentence
    assert "left out the padding" in sentence
    assert "first window" in sentence
    sentence = judge(Screen(LESSONS["bugs"].steps[3]).question, "1, 1").sentence
    assert "holds for the original" in sentence
    assert "total" not in sentence


def test_a_slide_moves_the_shape_and_a_max_jumps_only_at_a_windows_edge():
    step = LESSONS["why"].steps[1]
    summaries = [Screen(step, slid(step.view, n)).answer_panels(LIGHT)[0].drawing.summary for n in (0, 1, 2)]
    assert [re.findall(r"\d+", text)[::2] for text in summaries] == [["0", "0"], ["12", "0"], ["16", "4"]]


def test_striding_aliases_the_stripes_and_an_average_does_not():
    step = LESSONS["why"].steps[-1]
    for slide, seen in ((0, 8), (1, 0)):
        drawing = Screen(step, slid(step.view, slide)).answer_panels(LIGHT)[0].drawing
        others = {title: set(values.flat) for title, values, _ in drawing.others}
        assert (set(drawing.plane.output.flat), others) == ({4}, {"Max": {8}, "Plain striding": {seen}})


def test_the_answers_on_channels_and_networks():
    answers = {name: [Screen(step).question.answer for step in LESSONS[name].steps] for name in ("channels", "network")}
    assert [answers["channels"][at] for at in (1, 3, 4)] == [(1, 3, 2, 4), (1, 3, 2, 4), (1, 2, 4, 3)]
    assert answers["network"] == [(28,), (5,), (16 * 5 * 5,), (16,), (16 * 6 * 6,)]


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


@pytest.mark.parametrize(
    ("topic", "digest"),
    {
        "mixed": "34bfc8b49a03",
        "size": "eed90b09c2d0",
        "value": "0867f6c66744",
        "padding": "c83644e29f72",
        "gradient": "281ead98d0f0",
        "stack": "eb7563e229aa",
    }.items(),
)
def test_a_seed_keeps_the_worksheet_and_the_key_of_the_first_release(topic, digest):
    screens = [Screen(exercise(topic, seed, number)) for seed in (1, 7) for number in range(1, 13)]
    rows = [[s.html(s.step.text), s.run.x.tolist(), list(s.view.window), s.question.answer_text] for s in screens]
    assert hashlib.sha256(json.dumps(rows).encode()).hexdigest().startswith(digest)


def test_released_lessons_keep_their_places_and_their_files_open_whole(monkeypatch):
    assert list(LESSONS) == [*RELEASED, "why", "channels", "network"]
    for name, lesson in RELEASED.items():
        assert LESSONS[name].title == lesson.title
        assert [step.ask for step in LESSONS[name].steps] == [step.ask for step in lesson.steps]
    monkeypatch.setenv("POOLVIZ_LESSONS", str(RELEASED_FOLDER))
    lessons, (notice,) = all_lessons()
    assert (lessons["ceil"], lessons["built-in-ceil"]) == (RELEASED["ceil"], LESSONS["ceil"])
    assert len(lessons) == len(LESSONS) + len(RELEASED)
    assert "1-windows.toml (the other is now lesson=built-in-windows)" in notice


@pytest.mark.parametrize("name", LESSONS)
def test_every_number_in_a_lesson_comes_from_the_plan(name):
    assert not UNREAD
    for step in LESSONS[name].steps:
        assert not re.search(r"\d", re.sub(r"\(https:\S+\)|`.*?`", "", step.text + step.then))
    check_lesson(LESSONS[name])


def test_an_offline_lesson_has_a_picture_or_a_reason_for_each_setting():
    step = replace(LESSONS["windows"].steps[2], view=LESSONS["windows"].steps[2].view.resized(spatial=(4,)))
    page = handouts.offline_lesson(LESSONS["windows"]._replace(steps=(step,)))
    (made,) = json.loads(re.search(r"const lesson = (.*);", page)[1])["steps"]
    settings = itertools.product(*(map(int, control["titles"]) for control in made["controls"]))
    for (kernel, stride), pictures in zip(settings, made["after"], strict=True):
        assert isinstance(pictures, str) if kernel > 4 else pictures[0]["counts"] == [(4 - kernel) // stride + 1]


def test_a_noun_after_a_one_is_singular():
    step = RELEASED["same"].steps[2]
    assert "The 1 window make 0 moves" in Screen(step, step.view.resized(spatial=(2,))).html(step.text)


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


def test_lessons_are_in_the_order_of_their_numbers(tmp_path, monkeypatch):
    for name in ("10-c", "2-b", "1-a", "3-b"):
        (tmp_path / f"{name}.toml").write_text(f'title = "{name}"\n{STEP}text = ""')
    monkeypatch.setenv("POOLVIZ_LESSONS", str(tmp_path))
    lessons, (notice,) = all_lessons()
    assert list(lessons)[-4:] == ["a", "2-b", "b", "c"]
    assert "3-b.toml" in notice


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('ask = "size"\nthen = "{strde}"', r"no number \{strde\}.*'stride'"),
        ('ask = "padding"', "needs padding=same"),
        ('ask = "shape"', "needs an input with channels"),
        ('beside = "kinds"', "rows and columns"),
    ],
)
def test_a_lesson_is_checked_whole_when_it_loads(tmp_path, monkeypatch, fields, cause):
    (tmp_path / "mine.toml").write_text(f'title = "Mine"\n{STEP}text = ""\n{STEP}text = ""\n{fields}')
    monkeypatch.setenv("POOLVIZ_LESSONS", str(tmp_path))
    lessons, (problem,) = all_lessons()
    assert "mine" not in lessons
    assert re.search(f"mine.toml is left out. Step 2: .*{cause}", problem)


def test_a_link_holds_the_place_and_reports_what_it_cannot_read():
    place = places.Place(exercises="size", seed=9, step=4, hide=("controls",))
    assert places.decode(places.encode(place), LESSONS) == (place, [])
    assert "Did you mean 'padding'" in places.decode({"lesson": "pading"}, LESSONS)[1][0]


def test_a_worksheet_has_an_answer_for_each_task():
    tasks, key = handouts.worksheet("mixed", 5).split('class="key"')
    assert tasks.count("<li>") == key.count("<td><b>") == 12
    assert f"<th>2</th><td><b>{Screen(exercise('mixed', 5, 2)).question.answer_text}</b></td>" in key


@given(st.integers(0, 2**31 - 1), st.integers(1, 10**6))
def test_a_stacks_answer_is_what_running_it_gives(seed, number):
    step = exercise("stack", seed, number)
    question, size = Screen(step).question, step.trace.input_shape[-1]
    # Each cell carries its own number, so a max and a min show how far an output reaches.
    highest, lowest = np.arange(400.0 if step.ask == "field" else size), -np.arange(400.0)
    for axis in (layer.plan.axes[0] for layer in step.trace.layers):
        window = {"kernel": axis.kernel, "stride": axis.stride, "padding": axis.begin}
        highest, lowest = (pool(each, "max", **window) for each in (highest, lowest))
    assert not step.trace.problem
    assert question.answer == ((highest[9] + lowest[9] + 1,) if step.ask == "field" else highest.shape)
    assert not any(judge(question, typed(mistake.answer)).is_right for mistake in question.mistakes)
