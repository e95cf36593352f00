"""What `vectors` returns."""

import os
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from poolviz.analysis.explain.words import options_in_words
from poolviz.io.saving import saving
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.steps import counted, times


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """An input and its right output. Code with any of the mistakes in `catches` is off by more than `atol`."""

    name: str
    input: Array
    output: Array
    atol: float
    catches: tuple[str, ...] = ()
    indices: Array | None = None
    grad_output: Array | None = None
    grad_input: Array | None = None

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def as_dict(self) -> dict[str, Any]:
        lists = {name: (a if a.dtype.kind in "iu" else a.astype(float)).tolist() for name, a in self.arrays.items()}
        return {"name": self.name, "catches": list(self.catches), "atol": self.atol, **lists}

    def __str__(self) -> str:
        return f"{self.name}: catches {', '.join(self.catches) or 'no named mistake'}"

    __repr__ = __str__


class Vectors(list[Vector]):
    """The test vectors of one layer. `str()` lists what each catches, and `save(path)` writes them."""

    def __init__(self, vectors: list[Vector], layer: Options, notes: list[str]) -> None:
        super().__init__(vectors)
        self.layer, self.notes = layer, notes

    @property
    def headline(self) -> str:
        x, y = self[0].input, self[0].output
        shapes = f"{times(x.shape)} {x.dtype} to {times(y.shape)}{'' if y.dtype == x.dtype else f' {y.dtype}'}"
        return f"{counted(len(self), 'test vector')} for {options_in_words(self.layer)}: {shapes}."

    def files(self, path: str | os.PathLike[str]) -> dict[Path, bytes]:
        """What `save` writes, by path."""
        from poolviz.analysis.vectors.files import files_for

        return files_for(self, Path(path))

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write a .npz file, a C header (.h), or raw .bin files with a .json index. Returns the paths."""
        with saving(files := self.files(path)):
            return list(files)

    def as_dict(self) -> dict[str, Any]:
        types = {"dtype": self[0].input.dtype.name, "output_dtype": self[0].output.dtype.name}
        return {"layer": self.layer.keywords(), **types, "notes": self.notes, "vectors": [v.as_dict() for v in self]}

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"  {number} {each}" for number, each in enumerate(self)), *self.notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(str(each))}</li>" for each in self)
        return f'<p><b>{escape(self.headline)}</b></p><ol start="0">{items}</ol><p>{escape(" ".join(self.notes))}</p>'
