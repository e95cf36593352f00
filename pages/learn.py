import streamlit as st

from poolviz.ui.learn.lessons import all_lessons
from poolviz.ui.widgets.frame import warning
from poolviz.ui.widgets.learn_sidebar import learn_sidebar
from poolviz.ui.widgets.learning import open_place, show_step, step_heading
from poolviz.ui.widgets.session import show_problems

lessons, unread = all_lessons()
place, step = open_place(lessons)
step_heading(place, step, lessons)
with st.container():
    for problem in unread if place.step == 1 else ():  # they are for the teacher, so not on every step
        warning(problem)
    show_problems()
show_step(place, step)
learn_sidebar(place, lessons)
