"""A user with no browser, who speaks Streamlit's own protocol to a real server. For random walks and load."""

import contextlib
import random

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from poolviz.ui.widgets.session import RECEIPTS

PAGES = ["", "learn", "regions", "gradients", "compare", "check", "model", "speed"]
CONTROLS = ("button", "button_group", "checkbox", "number_input", "radio", "selectbox", "text_area", "text_input")
TEXTS = [
    *("", "0", "2", "-1", "0,5", "1/16", "nan", "1e400", "3x9x9", "<b>*x*</b>"),
    *("1 2 3\n4 5 6\n7 8 nan", "[1, -2, 3, 4]", "[[[1, 2], [3, 4]], [[5, 6], [7, -inf]]]", "5", "0,1,1,4,4\n0,3,0,1,9"),
    *("nn.MaxPool1d(3, 2, 1, return_indices=True)", "AveragePooling3D(5, padding='same')", "RoIAlign(3, 0.5, 2)"),
    *("nn.AdaptiveAvgPool2d(9)", "pooling_param { pool: STOCHASTIC kernel_size: 3 }", "conv 3 s=2\navg output_size=2"),
]


class Visitor(contextlib.AbstractContextManager):
    def __init__(self, address):
        self.address, self.page, self.query, self.values = address, "", "", {}

    def __enter__(self):
        url = self.address.replace("http", "ws", 1) + "/_stcore/stream"
        self._stack = contextlib.ExitStack()
        self.socket = self._stack.enter_context(connect(url, subprotocols=["streamlit"], max_size=None, proxy=None))
        return self

    def __exit__(self, *error):
        self._stack.close()

    def open(self, page, query=None):
        """With a query, as Back does. With none, as a click in the navigation does."""
        self.page, self.query, self.values = page, self.query if query is None else query, {}
        self._run(is_history=query is not None)

    def _run(self, *triggers, is_history=False):
        request = BackMsg()
        state = request.rerun_script
        state.query_string, state.page_name, state.context_info.url = self.query, self.page, self.address
        state.is_history_navigation = is_history
        state.widget_states.widgets.extend([*self.values.values(), *triggers])
        self.socket.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(timeout=120))
            kind = message.WhichOneof("type")
            if kind == "new_session":
                self.elements, self.sections = [], []
            elif kind == "page_info_changed":
                self.query = message.page_info_changed.query_string
            elif kind == "navigation":
                shown = message.navigation.page_script_hash
                self.page = next(p.url_pathname for p in message.navigation.app_pages if p.page_script_hash == shown)
            elif kind == "delta" and message.delta.HasField("new_element"):
                element = message.delta.new_element
                self.elements.append((name := element.WhichOneof("type"), getattr(element, name)))
            elif kind == "delta" and message.delta.add_block.expandable.id:
                self.sections.append(message.delta.add_block.expandable)
            elif kind == "script_finished" and message.script_finished != message.FINISHED_EARLY_FOR_RERUN:
                break
        # A browser takes the server's value for a widget, and forgets those that have gone.
        kept = {each.id for kind, each in self.elements if kind in CONTROLS and not getattr(each, "set_value", False)}
        kept |= {each.id for each in self.sections}
        self.values = {key: value for key, value in self.values.items() if key in kept}
        for kind, each in self.elements:
            if kind.startswith("text_") or getattr(each, "label", "") in RECEIPTS:
                field = "double_value" if kind == "number_input" else "string_value"
                shown = each.value if each.set_value else each.default
                if each.set_value or each.id not in self.values:
                    self.values[each.id] = WidgetState(id=each.id, **{field: shown})

    @property
    def controls(self):
        own = [(kind, each) for kind, each in self.elements if kind in CONTROLS and not each.disabled]
        own = [(kind, each) for kind, each in own if each.label not in RECEIPTS]
        return own + [("section", each) for each in self.sections]

    @property
    def faults(self):
        return [each for kind, each in self.elements if kind == "exception"]

    @property
    def text(self):
        return " ".join(
            str(each.body) if hasattr(each, "body") else getattr(each, "json", "") for _, each in self.elements
        )

    def unfold(self, labels):
        """Opens those sections, in one run."""
        states = {each.id: WidgetState(id=each.id, bool_value=True) for each in self.sections if each.label in labels}
        if states:
            self.values |= states
            self._run()

    def set(self, label, value):
        kind, control = next((kind, each) for kind, each in self.controls if each.label == label)
        self._set(kind, control, value)

    def _set(self, kind, control, value):
        state = WidgetState(id=control.id)
        if kind == "button":
            state.trigger_value = True
            return self._run(state)
        if kind == "button_group":
            state.string_array_value.data.append(value)
        else:
            field = {"checkbox": "bool", "section": "bool", "number_input": "double"}.get(kind, "string")
            setattr(state, f"{field}_value", value)
        self.values[control.id] = state
        return self._run()

    def choose_at_random(self, rng: random.Random, texts=TEXTS, avoid=("Time it",)):
        """Returns the control, its kind and a value, for `change`."""
        kind, control = rng.choice([pair for pair in self.controls if pair[1].label not in avoid])
        if kind == "number_input":
            value = min(max(rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 9, 40]), control.min), control.max)
        elif kind in ("checkbox", "section"):
            value = rng.random() < 0.7
        elif kind == "button_group":
            value = rng.choice(control.options).content
        else:
            value = None if kind == "button" else rng.choice(getattr(control, "options", texts))
        return kind, control, value

    def change(self, choice):
        self._set(*choice)
