import http.server
import re
import threading
from pathlib import Path

import nbclient
import nbformat
from playwright.sync_api import expect

from poolviz.ui.learn.exercises import exercise
from poolviz.ui.learn.lessons import all_lessons
from poolviz.ui.learn.questions import judge
from poolviz.ui.learn.steps import Screen
from tests.ui.browser.driving import choose, unfold

LESSONS, _ = all_lessons()


def answer(page, question, numbers):
    field = page.get_by_label(question.prompt)
    field.fill(" , ".join(f"{number:.4g}" for number in numbers))
    field.press("Enter")


def test_every_lesson_can_be_walked(page, address):
    page.goto(f"{address}/learn")
    for lesson in LESSONS.values():
        for number, step in enumerate(lesson.steps, 1):
            expect(page.locator("h2")).to_have_text(lesson.title)
            expect(page.get_by_text(f"Step {number} of")).to_be_visible()
            expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
            picture = page.locator("svg[role=img][aria-label*=order]" if step.trace else ".pv-formula").last
            if question := Screen(step).question:
                if step.ask != "field":
                    expect(picture).to_contain_text("?")
                answer(page, question, question.answer)
                expect(page.locator(".pv-cause.pv-same")).to_contain_text("Right.")
            expect(picture).not_to_contain_text("?")
            expect(picture).to_be_in_viewport(ratio=1)
            page.locator(".st-key-next button").click()
    expect(page.get_by_text("Exercise 1")).to_be_visible()


def test_an_exercise_names_the_mistake_then_takes_the_answer(page, address):
    page.goto(f"{address}/learn?exercises=size&seed=4&step=2")
    question = Screen(exercise("size", 4, 2)).question
    answer(page, question, question.mistakes[0].answer)
    expect(page.locator(".pv-cause")).to_contain_text(question.mistakes[0].sentence[1:18])
    answer(page, question, question.answer)
    expect(page.locator(".pv-cause.pv-same")).to_contain_text("Right.")


def test_a_click_answers_a_second_miss_lights_a_step_and_an_edit_keeps_the_verdict(page, address):
    page.goto(f"{address}/learn?lesson=gradients&step=2")
    verdict = page.locator(".pv-cause")
    corner = page.locator('[data-at="0,0"] rect').first
    expect(page.get_by_role("button", name="Check")).to_be_visible()
    place = corner.bounding_box()
    page.locator('[data-at="0,0"]').click()
    expect(verdict).to_contain_text("x[0, 0] is outside the orange window")
    expect(page.locator(".pv-hint")).to_have_count(0)
    page.locator('[data-at="3,5"]').click()
    expect(verdict).to_contain_text("not its largest")
    expect(page.locator(".pv-hint")).to_have_count(1)
    assert corner.bounding_box() == place  # no reply moves the grid under the pointer
    page.locator('[data-at="2,5"]').click()
    expect(verdict).to_contain_text("Right.")
    expect(page.get_by_text("The mask is all")).to_be_in_viewport(ratio=1)
    assert abs(corner.bounding_box()["y"] - place["y"]) < 2
    page.locator('[data-at="3,5"]').dblclick()
    page.keyboard.type("99\n")
    expect(verdict).to_have_text(re.compile(r"Right. Which input cell .* x\[2, 5\]. That was before your change."))


def test_the_network_lesson_ends_on_model(page, address):
    page.goto(f"{address}/learn?lesson=network&step=5")
    page.get_by_role("button", name="Show me").click()
    page.get_by_role("button", name="Change this network on Model").click()
    expect(page.locator("h2")).to_have_text("The shapes of a model")
    expect(page.get_by_text("nn.Linear(576, 10)").first).to_be_visible()


def test_a_lessons_control_leaves_the_users_own_layer_alone(page, address):
    page.goto(f"{address}/?op=sum&shape=4x6&kernel=2")
    page.get_by_role("link", name="Learn").click()
    page.get_by_text("5. Ceil mode").click()
    expect(page.locator("h2")).to_contain_text("Ceil mode")
    page.get_by_role("button", name="Show me").last.click()
    choose(page, "Rounding", "Floor")
    expect(page.locator(".pv-card h3")).to_have_text(["Why 2 rows", "Why 3 columns"])
    page.get_by_role("link", name="Explore").click()
    expect(page.locator("h2")).to_have_text("Sum pool: 4 × 6 → 2 × 3")


def test_a_downloaded_lesson_works_offline(page, address):
    page.goto(f"{address}/learn?lesson=divisor")
    unfold(page, "For teachers")
    with page.expect_download() as download:
        page.get_by_role("button", name="This lesson, to use offline").click()
    content = Path(download.value.path()).read_text("utf-8")
    page.goto("about:blank")
    page.context.set_offline(True)
    page.set_content(content)
    question = Screen(LESSONS["divisor"].steps[0]).question
    answer(page, question, question.mistakes[0].answer)
    expect(page.locator("#verdict")).to_contain_text(question.mistakes[0].sentence)
    for text in ("1,8", "out[0, 0]", "out[0, 0] = 16 ÷ 6", "-inf", "1/0", "7", "1, 2"):  # read as the app reads them
        page.get_by_label(question.prompt).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text(judge(question, text).sentence)
    expect(page.locator(".pv-hint")).to_have_count(1)
    answer(page, question, question.answer)
    expect(page.locator(".pv-formula")).to_contain_text("÷ 9")
    page.get_by_label("Padding is").select_option("Not counted")
    expect(page.locator(".pv-formula")).to_contain_text("÷ 4")


def test_a_course_page_embeds_a_link_that_hides_controls_and_output(page, address):
    link = f"{address}/?op=max&shape=4x4&data=ramp&kernel=2&hide=controls,output&embed=true"

    class Course(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f'<!doctype html><iframe src="{link}" width="900" height="700"></iframe>'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Course) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}")
        server.shutdown()
    frame = page.frame_locator("iframe")
    expect(frame.locator("[data-window]")).to_have_text(["?"] * 4)
    frame.get_by_role("button", name="Show the output").click()
    expect(frame.locator("[data-window]")).to_have_text(["6", "8", "14", "16"])
    expect(frame.get_by_test_id("stSidebar")).to_have_count(0)


def test_the_notebook_runs_and_its_pictures_answer_hover_with_no_network(page):
    notebook = nbclient.execute(nbformat.read(Path(__file__).parents[3] / "examples" / "tour.ipynb", 4))
    page.context.set_offline(True)
    page.set_content("".join(out["data"]["text/html"] for cell in notebook.cells for out in cell.get("outputs", ())))
    page.locator('.pv [data-window="1,3"]').first.hover()
    first, second = page.locator(".pv-formula").all()
    expect(first).to_contain_text("out[1, 3] = (")
    expect(second).to_contain_text("dy[0, 0]")
    expect(page.get_by_text("Why 57 rows")).to_be_visible()
    expect(page.locator("table")).to_contain_text("A dropped window")
