"""Random arrays, written by the programs that people use, give the same numbers or a refusal."""

import io
import textwrap

import numpy as np
import pandas as pd
import pytest

from poolviz import PoolingError
from poolviz.io.reading import read_file


def savetxt(array, **options):
    np.savetxt(file := io.StringIO(), array, **options)
    return file.getvalue()


def named(array):
    return pd.DataFrame(array).add_prefix("c")


def sliced(array):
    """As cut from a larger frame, so that neither the index nor the columns count from 0."""
    return pd.DataFrame(array, index=range(98, 98 + len(array)), columns=range(3, 3 + array.shape[1]))


def rows(array, between, suffix=""):
    return [between.join(f"{value}{suffix}" for value in row) for row in array.tolist()]


# These must always be read.
CLEAR = {
    "frame printed": lambda a: str(pd.DataFrame(a)),
    "frame wrapped": lambda a: pd.DataFrame(a).to_string(line_width=30),
    "slice printed": lambda a: str(sliced(a)),
    "slice indented": lambda a: textwrap.indent(str(sliced(a)), "    "),
    "rows reversed": lambda a: str(named(a[::-1])[::-1]),
    "index named": lambda a: str(sliced(a).rename_axis("time")),
    "index of dates": lambda a: str(named(a).set_axis(pd.date_range("2020", periods=len(a), freq="7h"))),
    "names with spaces": lambda a: str(pd.DataFrame(a).add_prefix("petal width ")),
    "to_csv": lambda a: pd.DataFrame(a).to_csv(),
    "to_csv of rows": lambda a: pd.DataFrame(a, index=range(5, 5 + len(a))).to_csv(),
    "to_csv named": lambda a: named(a).to_csv(index=False),
    "to_csv German": lambda a: named(a).to_csv(sep=";", decimal=","),
    "to_csv tabs": lambda a: pd.DataFrame(a).to_csv(sep="\t"),
    "to_latex": lambda a: pd.DataFrame(a).to_latex(),
    "savetxt": savetxt,
    "savetxt header": lambda a: savetxt(a, delimiter=",", header="my numbers"),
    "print": str,
    "repr": repr,
    "list": lambda a: str(a.tolist()),
    "MATLAB": lambda a: "A = [" + "\n     ".join(rows(a, " ")) + "];",
    "LaTeX": lambda a: r"\begin{pmatrix}" + " \\\\\n".join(rows(a, " & ")) + r"\end{pmatrix}",
    "C": lambda a: f"float x[{len(a)}][{a.shape[1]}] = {{" + ",\n".join(rows(a * 1.0, ", ", "f")) + "};",
    "Series": lambda a: str(pd.Series(a.ravel(), index=range(7, 7 + a.size), name="x")),
    "Series indexed": lambda a: str(pd.Series(a.ravel()).rename_axis("time")),
    "Series to_csv": lambda a: pd.Series(a.ravel()).to_csv(),
    "signal repr": lambda a: repr(a.ravel()),
}
# These can be ambiguous.
UNCLEAR = {
    "to_csv without index": lambda a: pd.DataFrame(a).to_csv(index=False),
    "to_csv bare": lambda a: pd.DataFrame(a).to_csv(index=False, header=False),
    "to_csv of a slice": lambda a: sliced(a).to_csv(),
    "to_csv German without index": lambda a: named(a).to_csv(sep=";", decimal=",", index=False),
    "to_string without index": lambda a: pd.DataFrame(a).to_string(index=False),
    "frame without its indent": lambda a: str(named(a)).strip(),
    "pivot table": lambda a: str(pd.DataFrame(a).rename_axis(index="y", columns="x")),
    "savetxt short": lambda a: savetxt(a, fmt="%g"),
    "assigned": lambda a: "X = " + "\n".join(rows(a, " ")),
    "Unicode minus": lambda a: "\n".join(rows(a, "\t")).replace("-", "−"),
    "signal print": lambda a: str(a.ravel()),
    "signal Series without footer": lambda a: pd.Series(a.ravel()).to_string(index=a.size > 1),
}


def random_arrays(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        whole = rng.integers(*[(0, 2), (0, 10), (-300, 300)][rng.integers(3)], rng.integers(1, [6, 9]))
        yield whole / [4, 20, 1][kind] if (kind := rng.integers(5)) < 3 else whole


@pytest.mark.parametrize("form", CLEAR | UNCLEAR)
def test_the_same_numbers_or_a_refusal(form, count=40):
    for array in random_arrays(count):
        with pd.option_context("display.max_rows", None, "display.max_columns", None):
            text = (CLEAR | UNCLEAR)[form](array)
        try:
            read = read_file(text.encode()).array
        except PoolingError as error:
            assert form in UNCLEAR, f"{error}\n{text}"
            continue
        expected = array.ravel() if form.startswith(("Series", "signal")) else array
        assert read.squeeze().tolist() == expected.squeeze().tolist(), f"\n{text}"
