import errno
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from poolviz.cli import main
from poolviz.frameworks import FRAMEWORKS

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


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


def test_pythons_spelling_of_a_flag_works_and_stays_out_of_the_help(command, capsys):
    assert "Output shape: (3,)" in command("explain 5 max --kernel 2 --stride 2 --ceil_mode")[1]
    with pytest.raises(SystemExit):
        main(["explain", "--help"])
    assert "--ceil_mode" not in capsys.readouterr().out


def test_ctrl_c_ends_a_command_quietly(command, monkeypatch):
    monkeypatch.setattr("poolviz.cli.explain.execute", Mock(side_effect=KeyboardInterrupt))
    assert command("explain 5 max --kernel 2") == (130, "", "")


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
    model = [str(ROOT / "examples" / "faults.onnx"), "--json"]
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


@pytest.mark.parametrize("failing", ["fsync", "replace"])
@pytest.mark.parametrize("exists", [False, True])
def test_outputs_are_written_together_or_not_at_all(command, tmp_path, monkeypatch, failing, exists):
    for name in ("y.csv", "i.csv") if exists else ():
        (tmp_path / name).write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    real, calls = getattr(os, failing), itertools.count(1)

    def fail_on_the_second_file(*arguments):
        if next(calls) == (3 if exists and failing == "replace" else 2):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, failing, fail_on_the_second_file)
    status, _, err = command("run x.csv max --kernel 2 -o y.csv --indices i.csv --force")
    assert (status, err.splitlines()[-1]) == (2, "poolviz: [Errno 28] No space left on device: 'i.csv'")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@posix_only
def test_a_replaced_file_keeps_its_link_and_permissions(command, tmp_path):
    (real := tmp_path / "real.csv").write_text("old")
    real.chmod(0o640)
    (tmp_path / "y.csv").symlink_to(real)
    assert "different files" in command("run x.csv max --kernel 2 -o y.csv --indices real.csv --force")[2]
    assert command("run x.csv max --kernel 2 -o y.csv --force")[0] == 0
    assert (tmp_path / "y.csv").is_symlink()
    assert (np.loadtxt(real), real.stat().st_mode & 0o777) == (5, 0o640)


def in_a_process(line, **streams):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    return subprocess.run([sys.executable, "-m", "poolviz", *line.split()], env=environment, **streams)


@posix_only
@pytest.mark.parametrize(("line", "status"), [("audit faults.onnx --fail-on opencv", 1), ("--help", 0)])
def test_the_status_survives_a_closed_pipe(line, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = in_a_process(line, stdout=writer, stderr=subprocess.PIPE, cwd=ROOT / "examples")
    os.close(writer)
    assert done.returncode == status
    assert b"Exception" not in done.stderr and b"Broken" not in done.stderr


@posix_only
def test_standard_output_is_written_to_and_not_replaced(command, tmp_path):
    (log := tmp_path / "log").write_text("before\n")
    with log.open("a") as file:
        assert in_a_process("run x.csv max --kernel 2 --ceil-mode -o /dev/stdout", stdout=file).returncode == 0
    assert log.read_text() == "before\n# shape: 1 x 2\n5,3\n"


@pytest.mark.parametrize(
    "start",
    [
        "run x.npy",
        "explain 1x8x8x3",
        "compare 1x8x8x3",
        "compare x.npy",
        "port --to onnx 1x8x8x3",
        "draw -o y.svg x.npy",
        "draw -o y.svg 1x8x8x3",
    ],
)
def test_an_unclear_layout_is_refused_by_naming_the_flag(command, start):
    np.save("x.npy", np.zeros((1, 8, 8, 3), np.float32))
    status, _, err = command(f"{start} max --kernel 2")
    assert (status, "--layout channels_last for 3 channels of 8 × 8" in err) == (2, True)
    assert command(f"{start} max --kernel 2 --layout channels_last")[0] == 0


@pytest.mark.parametrize("layout", ["", "--layout channels_first", "--layout channels_last"])
def test_an_image_is_pooled_over_its_rows_and_columns(command, layout):
    pixels = np.random.default_rng(0).integers(0, 256, (6, 3, 4), np.uint8)  # as (1, 4, 6, 3), it looks channels-last
    Image.fromarray(pixels).save("x.png")
    expected = pixels.reshape(1, 2, 3, 1, 3, 4).max((2, 4))
    for framework in FRAMEWORKS:
        layer = f"max --kernel 3 --stride 3 --padding 0 --framework {framework} {layout}"
        assert command(f"run x.png {layer} -o y.npy --force")[0] == 0, framework
        assert np.load("y.npy").tolist() == (expected if "last" in layout else np.moveaxis(expected, 3, 1)).tolist()
    layer = f"max --kernel 3 --stride 3 --framework tensorflow {layout}"
    for start in ("compare x.png", "draw -o y.svg x.png", "diagnose x.png y.npy"):
        assert command(f"{start} {layer}")[0] == 0, start
    assert command("diagnose x.png y.npy")[0] == 0


def test_advice_names_flags_and_not_keywords(command):
    assert "--kernel 2, for signals, --kernel 2,2 for planes" in command("explain 4x5x6 max --kernel 2")[2]


def test_a_kernel_of_three_entries_pools_channels_of_a_volume_but_never_an_image(command):
    np.save("x.npy", x := np.random.default_rng(0).random((3, 2, 2, 2)))
    assert command("run x.npy max --kernel 2x2x2 -o y.npy")[0] == 0
    assert np.load("y.npy").tolist() == x.max((1, 2, 3), keepdims=True).tolist()
    Image.new("RGB", (4, 4)).save("x.png")
    assert "two axes to pool" in command("run x.png max --kernel 2x2x2")[2]
    assert "two axes to pool" in command("run x.png avg --output-size 1x1x1")[2]
