"""Controls that take an array from the user: pasted, as a file, or as a raw dump."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from poolviz.errors import PoolingError
from poolviz.io import raw
from poolviz.io.reading import Reading, narrowed_if_lossless, read_file, read_text
from poolviz.io.writing import to_csv
from poolviz.ui.limits import MOST_FILE_BYTES
from poolviz.ui.state.links import MOST_LINKED_VALUES
from poolviz.ui.state.source import LOST, OWN, OwnData
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption
from poolviz.ui.widgets.inputs import menu, text, text_box, upload
from poolviz.ui.widgets.session import current

FILES = "Text or CSV, .npy, .npz, .xlsx, .mat, .safetensors, an image, or a raw dump (.bin, .raw, .dat)."
PASTES = "Spreadsheet cells, a list, a printout from NumPy, PyTorch or R, or a MATLAB, LaTeX or C matrix."
LONGEST_SHOWN = 100_000  # characters; the browser sends a box's text with every request


class Role(NamedTuple):
    """What an array is used as."""

    name: str
    get: Callable[[View], OwnData | None]
    put: Callable[[View, OwnData | None], View]


def _with_input(view: View, own: OwnData | None) -> View:
    if own and own.is_image:
        is_again = view.source.pattern == LOST and own.array.shape == view.source.shape
        view = replace(view.with_options(layout=None), show="picture", zoom=view.zoom if is_again else ())
    return view.with_source(replace(view.source, pattern=OWN if own else "random", own=own))


INPUT = Role("the input", lambda view: view.source.shown_own, _with_input)
OUTPUT = Role("your output", lambda view: view.mine, lambda view, own: replace(view, mine=own))


def _with_read(view: View, role: Role, name: str, read: Callable[[], Reading], typed: str = "") -> View:
    try:
        reading = read()
    except PoolingError as error:
        raise PoolingError(f"Could not read {name}, so {role.name} is unchanged. {error}") from None
    array = narrowed_if_lossless(reading.array) if reading.was_text else reading.array
    return role.put(view, OwnData(array, name, tuple(reading.notes), typed, reading.is_image))


def paste_box(view: View, label: str, role: Role, height: int = 122) -> None:
    """Draw a box that shows the numbers in use, takes others, and drops them when it is emptied."""

    def change(view: View, typed: str) -> View:
        if not typed.strip():
            return role.put(view, None) if role.get(view) else view
        return _with_read(view, role, "the pasted numbers", partial(read_text, typed.strip("\n")), typed)

    own, shown, placeholder = role.get(view), "", PASTES
    if own and 0 < len(own.text) <= LONGEST_SHOWN:
        shown = own.text
    elif own and own.array.size <= MOST_LINKED_VALUES:
        shown = to_csv(own.array).replace(",", " ").rstrip()
    elif own:
        placeholder = "Too many numbers to show. Paste others to replace them."
    text_box(label, shown, change, placeholder=placeholder, height=height)


class _Dump(NamedTuple):
    name: str
    content: bytes
    shape: str = ""
    dtype: str = raw.DTYPES[0]
    read_as: OwnData | None = None


def file_box(view: View, label: str, role: Role) -> None:
    """Draw a place for a file. A raw dump gets controls for its shape and type, until other numbers replace it."""
    extras, slot = current().extras, f"dump in {label}"

    def with_file(view: View, name: str, content: bytes) -> View:
        extras[slot] = _Dump(name, content) if raw.is_raw(name) else None
        return view if extras[slot] else _with_read(view, role, name, partial(read_file, content))

    def with_dump(view: View, **changes: str) -> View:
        dump = extras[slot] = extras[slot] and extras[slot]._replace(**changes)
        if dump and dump.shape:
            view = _with_read(view, role, dump.name, lambda: Reading(raw.read_raw(*dump[1:4]), was_text=False))
            extras[slot] = dump._replace(read_as=role.get(view))
        return view

    upload(label, with_file, MOST_FILE_BYTES, help=FILES)
    if (dump := extras.get(slot)) and dump.read_as in (None, role.get(view)):
        whose = role.name.capitalize()
        caption(f"{dump.name} is a raw dump, of {len(dump.content):,} bytes.")
        text(f"{whose}'s shape", dump.shape, lambda v, typed: with_dump(v, shape=typed), placeholder="1x3x8x8")
        types = {name: name for name in raw.DUMP_TYPES}
        menu(f"{whose}'s type, little-endian", types, dump.dtype, lambda v, name: with_dump(v, dtype=name))
