"""Check's tab for test vectors: what each catches, and their downloads."""

from functools import partial
from html import escape

import streamlit as st

from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.vectors import files
from poolviz.analysis.vectors.choosing import choose_vectors, read_dtype
from poolviz.frameworks import with_layout
from poolviz.io.raw import DUMP_TYPES
from poolviz.io.size_limit import check_size
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, prose, table
from poolviz.ui.widgets.inputs import choice, menu, set_field
from poolviz.ui.widgets.own_arrays import as_meant, part_change
from poolviz.ui.widgets.session import cached
from poolviz.ui.widgets.sharing import download


def vector_tab(view: View) -> None:
    view = as_meant(view)
    parts = {"output": "Output", "indices": "Output and indices", "gradient": "Output and gradient"}
    if view.options.op != "max":
        del parts["indices"]
    part, shape = view.checked if view.checked in parts else "output", view.source.shape
    with st.container(horizontal=True, vertical_alignment="bottom"):
        menu("Number type", {name: name for name in DUMP_TYPES}, view.vector_type, set_field("vector_type"), width=140)
        choice("What to test", parts, part, part_change(), width="content")
    check_size("A test vector in the app", shape, files.MOST_IN_A_HEADER)
    options = with_layout(shape, view.layer_options)
    arguments = shape, options, read_dtype(view.vector_type), part == "indices", part == "gradient"
    with st.spinner("Choosing the vectors", show_time=True):
        vectors = cached("vectors", (*arguments[:2], view.vector_type, part), lambda: choose_vectors(*arguments))
    prose(f"{vectors.headline} Code with any of these mistakes fails at least one.")
    table(["Vector", "Catches"], [[f"{at} {each.name}", _chips(each.catches)] for at, each in enumerate(vectors)])
    more = (
        "An input with channels and batch items would show mistakes in their addresses too." if len(shape) < 3 else ""
    )
    caption(" ".join([*vectors.notes, more]))
    with st.container(horizontal=True, gap="xsmall"):
        download("C header", partial(files.to_header, vectors), "vectors.h")
        download("NumPy .npz", partial(files.to_npz, vectors), "vectors.npz")
        download("Raw .bin files, zipped", partial(files.to_zip, vectors), "vectors.zip")
    keywords = options.keywords() | {"dtype": view.vector_type}
    keywords |= {"indices": {"return_indices": True}, "gradient": {"backward": True}}.get(part, {})
    words = [repr(shape), repr(keywords.pop("op")), *(f"{name}={_code(value)}" for name, value in keywords.items())]
    caption("Or run them through your own function under pytest, which then fails with the diagnosis:")
    call = f"def test_pool():\n    assert_pools_like(my_pool, {', '.join(words)})"
    st.code(f"from poolviz.testing import assert_pools_like\n\n{call}", wrap_lines=True)


def _code(value: object) -> str:
    return f"float('{value}')" if repr(value) in ("nan", "inf", "-inf") else repr(value)


def _chips(names: tuple[str, ...]) -> str:
    advice = (escape(f"Look for: {MISTAKES[name].look_for.replace('`', '')}") for name in names)
    chips = (f'<span class="pv-none" title="{title}">{name}</span>' for name, title in zip(names, advice, strict=True))
    return f'<div class="pv-chips">{"".join(chips)}</div>'
