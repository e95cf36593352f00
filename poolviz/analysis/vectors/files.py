"""Writes test vectors as a .npz file, as raw dumps, or as a C header with a test of its own."""

import io
import json
import math
import textwrap
import zipfile
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from poolviz.analysis.vectors.vector import Vectors
from poolviz.engines.dtypes import as_numbers
from poolviz.errors import PoolingError
from poolviz.io.size_limit import check_size
from poolviz.plan.layout import Array

MOST_IN_A_HEADER = 2**20  # values of one input
# For each array that a user's function writes: the header's test, and the arrays that the function reads.
_TESTS = {
    "output": ("poolviz_test", ["input"]),
    "indices": ("poolviz_test_indices", ["input"]),
    "grad_input": ("poolviz_test_backward", ["input", "grad_output"]),
}


def files_for(vectors: Vectors, path: Path) -> dict[Path, bytes]:
    """The files of the format that `path` names by its ending."""
    suffix = path.suffix.lower()
    if suffix == ".bin":
        return {path.with_name(name): content for name, content in _dumps(vectors, path.stem).items()}
    if suffix not in (".npz", ".h", ".hpp", ".cuh"):
        raise PoolingError(f"{path} must end in .npz, .bin or .h.")
    return {path: to_npz(vectors) if suffix == ".npz" else to_header(vectors).encode()}


def to_npz(vectors: Vectors) -> bytes:
    """`input_0`, `output_0`, `catches_0`, `atol_0` and so on. The format has no bfloat16, so that is widened."""
    arrays: dict[str, Array] = {}
    for number, vector in enumerate(vectors):
        own = {name: as_numbers(array) for name, array in vector.arrays.items()}
        own |= {"catches": np.array(vector.catches, str), "atol": np.array(vector.atol)}
        arrays |= {f"{name}_{number}": array for name, array in own.items()}
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def _dumps(vectors: Vectors, stem: str) -> dict[str, bytes]:
    dumps, entries = {}, []
    for number, vector in enumerate(vectors):
        entry = {"name": vector.name, "catches": vector.catches, "atol": vector.atol}
        for role, array in vector.arrays.items():
            bits = array.view(f"u{array.itemsize}")
            dumps[name := f"{stem}-{number}-{role}.bin"] = bits.astype(bits.dtype.newbyteorder("<")).tobytes()
            entry[role] = {"file": name, "shape": array.shape, "dtype": array.dtype.name}
        entries.append(entry)
    index = {"about": vectors.headline, "notes": vectors.notes, "vectors": entries}
    return dumps | {f"{stem}.json": json.dumps(index, indent=2).encode()}


def to_zip(vectors: Vectors) -> bytes:
    """The raw dumps and their index in one file, for a download."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _dumps(vectors, "vectors").items():
            archive.writestr(name, content)
    return file.getvalue()


def _c_type(array: Array) -> str:
    return f"{array.dtype}_t" if array.dtype.kind in "iu" else "double" if array.itemsize == 8 else "float"


def _literals(array: Array) -> str:
    def literal(value: Any) -> str:
        if not math.isfinite(value):
            return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
        return "INT64_MIN" if value == -(2**63) and suffix == "" else f"{value!s}{suffix}"

    suffix = "f" if _c_type(array) == "float" else ""
    texts = [literal(value) for value in (array.astype(np.float32) if suffix else array).ravel()]
    return ",\n".join("    " + ", ".join(texts[at : at + 10]) for at in range(0, len(texts), 10))


def _template(name: str) -> Template:
    return Template((files("poolviz.analysis.vectors") / name).read_text("utf-8"))


def _test_of(role: str, arrays: dict[str, Array]) -> tuple[str, str]:
    """How to call the C function that tests one array, and that function."""
    test, given = _TESTS[role]
    own = _c_type(arrays[role])
    parameters = ", ".join([*(f"const {_c_type(arrays[name])} *{name}" for name in given), f"{own} *{role}"])
    sizes = {name: f"POOLVIZ_{'INPUT' if name.endswith('input') else 'OUTPUT'}_SIZE" for name in arrays}
    cells = {name: f"vector->{name}" for name in given}
    titles = {name: f"{name}:\\n# shape: {' x '.join(map(str, array.shape))}" for name, array in arrays.items()}
    prints = [
        f'POOLVIZ_PRINT_ARRAY("\\n{titles[n]}", {each}, {sizes[n]});' for n, each in (cells | {role: "yours"}).items()
    ]
    words = {"parameters": parameters, "arguments": ", ".join(cells.values()), "size": sizes[role]}
    code = _template("test.h.in").substitute(
        words, test=test, type=own, role=role, prints=textwrap.indent("\n".join(prints), " " * 12)
    )
    return f" *     {test}(f), for void f({parameters})", code


def to_header(vectors: Vectors) -> str:
    """A header for C99 and C++. 16-bit floats are written as `float`, which holds them exactly."""
    first, arrays, rows = vectors[0], [], []
    check_size("An input for a C header", first.input.shape, MOST_IN_A_HEADER)
    for number, vector in enumerate(vectors):
        for role, array in vector.arrays.items():
            arrays.append(f"static const {_c_type(array)} poolviz_{role}_{number}[] = {{\n{_literals(array)}\n}};")
        pointers = ", ".join(f"poolviz_{role}_{number}" for role in vector.arrays)
        rows.append(f'    {{"{vector.name}", "{" ".join(vector.catches)}", {vector.atol!r}, {pointers}}},')
    about = " ".join([vectors.headline, *vectors.notes]).replace("×", "x").replace("−", "-").replace("∞", "inf")
    usages, tests = zip(*(_test_of(role, first.arrays) for role in _TESTS if role in first.arrays), strict=True)
    return _template("header.h.in").substitute(
        usage="\n".join(usages),
        tests="\n".join(tests),
        about=textwrap.fill(about, 110, subsequent_indent=" * "),
        count=len(vectors),
        digits=17 if first.output.itemsize == 8 else 9,
        input_shape=", ".join(map(str, first.input.shape)),
        output_shape=", ".join(map(str, first.output.shape)),
        input_size=first.input.size,
        output_size=first.output.size,
        input_type=_c_type(first.input),
        output_type=_c_type(first.output),
        fields="\n".join(f"    const {_c_type(array)} *{role};" for role, array in first.arrays.items()),
        arrays="\n".join(arrays),
        rows="\n".join(rows),
    )
