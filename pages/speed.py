from poolviz.analysis.explain.explanation import op_title
from poolviz.errors import PoolingError
from poolviz.ui.widgets.frame import heading, warning
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sidebar import sidebar
from poolviz.ui.widgets.speed import speed

view = open_view()
heading(f"Speed: {op_title(view.options.op)}")
sidebar(view)  # first, since a run takes seconds
show_problems()
try:
    speed(view)
except PoolingError as error:
    warning(str(error), "block")
