import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import poolviz
from poolviz.cli import main

X = np.arange(48).reshape(6, 8)
ROOT = Path(__file__).parents[2]
FIGURES = {
    "windows": lambda: poolviz.show(X, "avg", kernel=2, window=(0, 1)),
    "boxes": lambda: poolviz.show(X, "roi", rois=[[0, 1, 1, 6, 4]], output_size=(3, 4), theme="dark"),
    "gradient": lambda: poolviz.show(X, "max", kernel=2, grad_output=np.ones((3, 4))),
}


@pytest.mark.parametrize("name", FIGURES)
def test_every_page_exports_every_format(name):
    figure = FIGURES[name]()
    drawing = ElementTree.fromstring(figure.export("svg"))
    picture = Image.open(io.BytesIO(figure.export("png")))
    assert picture.width == 2 * int(drawing.get("width"))
    title = np.asarray(picture.convert("L"))[30:70, 30:300]
    assert np.ptp(title) > 150  # text is drawn, with no font from the system
    assert Image.open(io.BytesIO(figure.export("gif"))).n_frames == 12
    assert figure.export("tex").isascii()


def test_a_figure_holds_the_arithmetic_and_latex_the_derivation():
    figure = FIGURES["windows"]()
    assert "out[0, 1] = (2 + 3 + 10 + 11) ÷ 4 = 6.5" in "".join(ElementTree.fromstring(figure.export("svg")).itertext())
    latex = figure.export("tex").decode()
    assert r"$\lfloor (\mbox{input} - \mbox{kernel}) \div  \mbox{stride}\rfloor  + 1$" in latex
    assert r"$= \lfloor (8 - 2) \div  2\rfloor  + 1 = \lfloor 3\rfloor  + 1 = 4$" in latex


def test_the_command_draws_and_keeps_a_file_that_exists(tmp_path, capsys):
    command = ["draw", "4x4", "max", "--kernel", "2", "--show", "mask", "-o", str(tmp_path / "a.svg")]
    assert (main(command), main(command)) == (0, 2)
    assert "--force" in capsys.readouterr().err
    assert "pv-winner" in (tmp_path / "a.svg").read_text("utf-8")


def test_a_tensor_that_wants_a_gradient_is_detached():
    class Tensor:
        def detach(self):
            return np.array([1.0, 3.0])

        def __array__(self, *arguments, **keywords):
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    assert poolviz.pool(Tensor(), "avg", kernel=2) == 2


def test_a_place_outside_the_output_is_refused():
    with pytest.raises(poolviz.PoolingError, match="the output is 3 × 4"):
        poolviz.show(X, "max", kernel=2, window=(3, 0))
    with pytest.raises(poolviz.PoolingError, match="channel can be at most 0"):
        poolviz.show(X, "max", kernel=2, channel=1)
