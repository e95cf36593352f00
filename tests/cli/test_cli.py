import json
from pathlib import Path

import numpy as np
import pytest

from poolviz.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text("a;b;c\n1;2,5;3\n4;5;-6\n")

    def run(line):
        return main(line.split()), *capsys.readouterr()

    return run


def test_explain_prints_the_derivation(command):
    status, out, _ = command("explain 5x6 avg --kernel 2x3 --stride 2 --padding 1 --ceil-mode --framework pytorch")
    assert status == 0
    assert "The last window would start at row 5, past the input: 4 − 1 = 3" in out
    assert "Output shape: (3, 4)" in out


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("explain 1,3,9 max --kernel 2,", "(1, 3, 4)"),
        ("explain 5x5 --op max --kernel 2 --stride 2 --framework caffe --no-ceil-mode", "(2, 2)"),
        ("explain 4x4 max --kernel globalx2 --padding 0:0,0:2 --pad-fill -inf", "(1, 3)"),
    ],
)
def test_flags(command, line, shape):
    assert f"Output shape: {shape}" in command(line)[1]


def test_run_prints_csv_and_says_what_it_left_out(command):
    status, out, err = command("run x.csv sum --kernel 1x2 --stride 1")
    assert (status, out) == (0, "3.5,5.5\n9,-1\n")
    assert "Left out row 1" in err


def test_run_writes_values_and_indices(command):
    assert command("run x.csv max --kernel 2 --ceil-mode -o y.npy --indices i.npy")[0] == 0
    assert (np.load("y.npy").tolist(), np.load("i.npy").tolist()) == ([[5, 3]], [[4, 2]])


def test_run_never_overwrites_unasked(command, tmp_path):
    status, _, err = command("run x.csv max --kernel 2 -o x.csv")
    assert (status, "--force" in err) == (2, True)
    assert (tmp_path / "x.csv").read_text().startswith("a;b;c")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run missing.csv max --kernel 2", "missing.csv"),
        ("explain 4x4 sum --kernel 2 --framework pytorch", "PyTorch has no sum"),
        ("explain 4.5 max --kernel 2", "whole numbers"),
    ],
)
def test_errors_are_one_line(command, line, message):
    status, out, err = command(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_audit_can_fail_a_build(capsys):
    model = [str(Path(__file__).parents[2] / "examples" / "faults.onnx"), "--json"]
    sized = [*model, "--size", "height=224", "--size", "width=224"]
    assert main(["audit", *sized, "--fail-on", "onnxruntime"]) == 0
    assert json.loads(capsys.readouterr().out)["nodes"][0]["output_shape"] == ["batch", 4, 112, 112]
    assert main(["audit", *sized, "--fail-on", "opencv"]) == 1
    assert main(["audit", *model, "--fail-on", "onnxruntime"]) == 1  # no size, so nothing was checked


def test_diagnose_and_port_as_json(tmp_path, capsys):
    x = np.random.default_rng(0).random((6, 6), np.float32)
    x.tofile(tmp_path / "x.bin")
    np.save(tmp_path / "y.npy", x.reshape(2, 3, 2, 3).mean((1, 3)))
    files = [str(tmp_path / "x.bin"), str(tmp_path / "y.npy"), "--input-shape", "6x6"]
    assert main(["diagnose", *files, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fits"][0]["options"]["kernel"] == [3, 3]
    assert main(["diagnose", *files, "--op", "max"]) == 1
    capsys.readouterr()
    assert main(["port", "6x6", "sum", "--kernel", "2", "--to", "onnx", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["steps"] == ["pool", "multiply by 4"]
