from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.inputs import tabs
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.stack import stack_of_layers

view = open_view()
heading("The shapes of a model")
tab = tabs(view, {"": "A stack of layers", "onnx": "An ONNX file"})
show_problems()
if tab == "onnx":
    from poolviz.ui.widgets.audit import onnx_model  # only this part needs ONNX, which is slow to load

    onnx_model(view)
else:
    stack_of_layers(view)
