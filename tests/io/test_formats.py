import io
import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import safetensors.numpy
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from poolviz import PoolingError
from poolviz.io.box_columns import box_columns
from poolviz.io.reading import read_file

VOLUME = np.arange(-4, 20).reshape(2, 3, 4)


def written(write, *arguments, **options):
    write(file := io.BytesIO(), *arguments, **options)
    return file.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    return written(book.save)


def tensor_file(dtype, shape, data):
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}).encode()
    return len(header).to_bytes(8, "little") + header + data


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, b"")
    return file.getvalue()


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
def test_matlab_and_safetensors_keep_shape_and_type(dtype):
    array = VOLUME.astype(dtype)
    matlab = written(scipy.io.savemat, {"x": array}, do_compression=dtype == "int64")
    for content in (matlab, safetensors.numpy.save({"x": array})):
        assert_array_equal(read_file(content).array, array, strict=True)


def test_bfloat16():
    content = tensor_file("BF16", [3], bytes.fromhex("c03f 00c0 807f"))
    assert_array_equal(read_file(content).array, np.float32([1.5, -2, np.inf]), strict=True)


def test_a_workbook_is_read_as_a_table():
    assert read_file(written(pd.DataFrame(VOLUME[0] / 7).to_excel)).array == pytest.approx(VOLUME[0] / 7, 1e-15)
    assert read_file(workbook([["Title"], [], [None, 1.5, "2"], [None, 3, -4]])).array.tolist() == [[1.5, 2], [3, -4]]
    boxes = workbook([["y1", "x1", "y2", "x2"], [1, 2, 3, 4]])
    assert read_file(boxes, choose=box_columns).array.tolist() == [0, 2, 1, 4, 3]


REFUSED = {
    "2 arrays .*read_excel": workbook([[1]], [[2]]),
    "Row 2, column 2 is empty": workbook([[1, 2, 3], [4, None, 6]]),
    "formula with no result": workbook([[1, 2, "=A1+B1"]]),
    "2 arrays .*loadmat": written(scipy.io.savemat, {"x": 1, "y": 2}),
    "complex": written(scipy.io.savemat, {"x": [1j, 2]}),
    "MATLAB file is damaged": written(scipy.io.savemat, {"x": 1.0}).replace(b"\x09\0\0\0\x08", b"\0\0\0\0\x08"),
    "struct": written(scipy.io.savemat, {"x": {"y": 1}}),
    "sparse": written(scipy.io.savemat, {"x": scipy.sparse.eye(2)}),
    "2 arrays .*load_file": safetensors.numpy.save({"x": VOLUME, "y": VOLUME}),
    "F8_E4M3": tensor_file("F8_E4M3", [1], b"\0"),
    "safetensors file is damaged": tensor_file("F32", [10**6, 10**6], b"\0"),
    "PyTorch.*torch.load": zipped("x/data.pkl"),
    "holds no array": zipped("notes.txt"),
    "pickle": pickle.dumps(VOLUME),
    "read_parquet": written(pd.DataFrame({"a": [1]}).to_parquet),
    "HDF5.*h5py": b"\x89HDF\r\n\x1a\n" + bytes(99),
    "MATLAB 7.3.*h5py": b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM",
    "mmread": written(scipy.io.mmwrite, scipy.sparse.eye(2)),
    "PostScript": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_the_cause_and_the_way_out(message):
    with pytest.raises(PoolingError, match=message):
        read_file(REFUSED[message])


def test_each_format_obeys_the_limit():
    for content in (written(scipy.io.savemat, {"x": VOLUME}), safetensors.numpy.save({"x": VOLUME}), workbook([[1]])):
        with pytest.raises(PoolingError, match="past the limit"):
            read_file(content, most=23)
