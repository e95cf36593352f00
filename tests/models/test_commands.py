"""What the commands for models say when they need something else."""

import pytest

import poolviz
from poolviz.cli import main
from tests.models.onnx_text import written
from tests.models.test_repair import DILATED


@pytest.mark.parametrize("start", [["audit"], ["repair", "--targets", "opencv"]])
def test_the_flags_that_are_offered_settle_an_open_size(start, tmp_path, capsys):
    line = [*start, str(written(tmp_path, DILATED, "float[n,1,h,w] x"))]
    main(line)
    said = "".join(capsys.readouterr())
    assert "unk__" not in said
    assert (flags := said.split("as in: ")[1].split()) == ["--size", "h=224", "--size", "w=224"]
    assert main([*line, *flags]) == 0
    assert ("Same in onnxruntime" if start == ["audit"] else "Wrote") in capsys.readouterr().out


def test_a_file_in_place_of_code_is_sent_the_right_way(capsys):
    assert main(["trace", "examples/faults.onnx"]) == 2
    assert "poolviz audit" in capsys.readouterr().err
    with pytest.raises(poolviz.PoolingError, match="read_text"):
        poolviz.trace("my models/net.py")
