from poolviz.errors import PoolingError
from poolviz.ui.widgets.check_tabs import TABS
from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.inputs import tabs
from poolviz.ui.widgets.refusal import show_refusal
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sidebar import sidebar

view = open_view()
heading("Check your own work")
tab = tabs(view, {name: title for name, (title, _) in TABS.items()})
show_problems()
try:
    TABS[tab][1](view)
except PoolingError as error:
    show_refusal(view, error)
sidebar(view, keeps_data=tab in ("output", "find") and view.source.shown_own is not None)
