import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from poolviz import PoolingError
from poolviz.io.box_columns import box_columns
from poolviz.io.reading import narrowed_if_lossless, read_file, read_text
from poolviz.io.writing import to_csv, to_npy

MATRIX = [[1.5, -2, 3], [4, 5.25, 6]]
SPELLINGS = [
    "1.5,-2,3\n4,5.25,6",
    "1.5, −2, 3,\r\n\r\n4, 5.25, 6,\r\n,,\r\n",
    "1.5\t-2\t3\n4\t5.25\t6\n",
    "\t1,5\t-2\t3\n\t4\t5,25\t6\n",
    "  1.5  -2  3\n  4  5.25  6",
    "1,5 -2 3\n4 5,25 6",
    "sep=;\n1,5;-2;3\n4;5,25;6",
    '"1,5","-2","3"\n"4","5,25","6"',
    "Feature map 3, layer [2]\n\na,b,c\n1.5,-2,3\n4,5.25,6",
    "Run 7;;\n;;\nA;B;C\n1,5;-2;3\n4;5,25;6",
    "# saved by numpy\n1.5e0 -2e0 3e0\n4e0 5.25e0 6e0",
    ",0,1,2\n0,1.5,-2,3\n1,4,5.25,6",
    "id,a,b,c\n1,1.5,-2,3\n2,4,5.25,6",
    "     0     1  2\n0  1.5 -2.00  3\n1  4.0  5.25  6",
    "top,1.5,-2,3\nbottom,4,5.25,6",
    "| a | b | c |\n|---|---|---|\n| 1.5 | -2 | 3 |\n| 4 | 5.25 | 6 |",
    "[[1.5, -2, 3], [4, 5.25, 6],]",
    "x = np.array([[1.5, -2, 3],  # first\n [4, 5.25, 6]], np.float32)",
    "[[ 1.5  -2.    3.  ]\n [ 4.    5.25  6.  ]]",
    "array([[ 1.5 , -2.  ,  3.  ],\n       [ 4.  ,  5.25,  6.  ]], dtype=float32)",
    "tensor([[ 1.5000, -2.0000,  3.0000],\n [ 4.0000,  5.2500,  6.0000]], device='cuda:0', grad_fn=<AddBackward0>)",
    "tf.Tensor(\n[[ 1.5  -2.    3.  ]\n [ 4.    5.25  6.  ]], shape=(2, 3), dtype=float32)",
    "<tf.Tensor: shape=(2, 3), dtype=float32, numpy=\narray([[1.5, -2, 3], [4, 5.25, 6]], dtype=float32)>",
    "[[np.float64(1.5), np.int64(-2), 3], [4, 5.25, 6]]",
    "```python\n[[1.5, -2, 3], [4, 5.25, 6]]\n```",
    "１．５,-2,3\n4,5.25,6",
    "((1.5, -2, 3), (4, 5.25, 6))",
    "[1.5, -2, 3]\n[4, 5.25, 6]",
    "[1.5 -2 3; 4 5.25 6]",
    "1.5 -2 3; 4 5.25 6",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_spelling_gives_the_same_matrix(text):
    assert read_text(text).array.tolist() == MATRIX


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 3", [1, 2, 3]),
        ("value\n1\n2\n3", [1, 2, 3]),
        ("0,1,2\n3,4,5", [[0, 1, 2], [3, 4, 5]]),
        ("nan,INF\n-inf,1", [[np.nan, np.inf], [-np.inf, 1]]),
        ("[np.nan, float('-inf'), True]", [np.nan, -np.inf, 1]),
        ("1,234.5\t2\n3\t1,000", [[1234.5, 2], [3, 1000]]),
        ("1.234,5;2\n3;1.000", [[1234.5, 2], [3, 1000]]),
        ("1 234,5;2\n3;1,125", [[1234.5, 2], [3, 1.125]]),
    ],
)
def test_other_readings(text, expected):
    assert_array_equal(read_text(text).array, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5", "Row 2 has 2 values, but row 1 has 3"),
        ("1,2,3\n\n4,x,6", "Row 3, column 2: 'x' is not a number"),
        ("1,2,x\n4,5,6", "Row 1, column 3"),
        ("x,2,3\n4,5,6", "Row 1, column 1"),
        ("NA,NA\n4,5", "Row 1, column 1"),
        ("1,,3\n4,5,6", "Row 1, column 2 is empty"),
        ("1,2\n3,4\nthe end", "Row 3 holds text"),
        ("1,234\t2,345\n1\t2", "may mean 1.234 or 1234"),
        ("1,2;3,4", "decimal commas, or several rows"),
        ("0,1,2\n0.5,1.5,2.5", "may be a header"),
        ("1e999 2", "not a number"),
        ("[[1, 2], [3]]", "Row 2 has 1 value"),
        ("[[1, 2], [3, 4]", "missing"),
        ("[[1, 2, ..., 9]]", "shortened"),
        ("1 2 ... 9\n1 2 ... 9", "shortened"),
        ("np.array([1, 2, 3, 4]).reshape(2, 2)", "reshape"),
        ("2 * np.array([[1, 2]])", "before it"),
        ("[[__import__('os')]]", "not a number"),
        ("[" * 100_000, "nest"),
        ("  \n", "no numbers"),
    ],
)
def test_bad_text_is_refused_with_the_cause(text, message):
    with pytest.raises(PoolingError, match=message):
        read_text(text)


def test_what_is_left_out_is_reported():
    notes = read_text("Title\n,a,b\n0,1,2\n1,3,4").notes
    assert notes == ("Left out rows 1 and 2: a title or header.", "Left out the first column: it names the rows.")
    assert read_text("1,,2\n3,,4").notes == ("Left out column 2: it is empty.",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_text_files_in_any_encoding(encoding):
    assert read_file("Größe;b;c\r\n1,5;-2;3\r\n4;5,25;6\r\n".encode(encoding)).array.tolist() == MATRIX


@given(arrays(np.float64, array_shapes(max_dims=5, max_side=3)))
def test_what_is_written_is_read_back(array):
    assert_array_equal(read_file(to_csv(array).encode()).array, array, strict=True)
    assert_array_equal(read_file(to_npy(np.asfortranarray(array.astype(">f8")))).array, array, strict=True)


def saved(save, *arrays):
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def header_claiming(shape):
    return saved(np.lib.format.write_array_header_1_0, {"descr": "<f8", "fortran_order": False, "shape": shape})


def test_npz_with_one_array():
    assert read_file(saved(np.savez_compressed, np.array(MATRIX))).array.tolist() == MATRIX


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (header_claiming((10**6, 10**6)), "limit of 64 M"),
        (header_claiming((1000, 1000)), "cut off"),
        (to_npy(np.ones(3))[:20], "damaged"),
        (saved(np.save, np.array([{}, 1])), "object"),
        (saved(np.savez, [1], [2]), "2 arrays"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0", "image is damaged"),
    ],
    ids=range(6),
)
def test_bad_files_are_refused_with_the_cause(content, message):
    with pytest.raises(PoolingError, match=message):
        read_file(content)


def test_typed_numbers_become_float32_only_if_no_digit_changes():
    assert narrowed_if_lossless(np.array([0.1, -123.456, 16777216, np.nan, 0])).dtype == np.float32
    for value in (16777217, 0.123456789, 1e50, 1e-60):
        assert narrowed_if_lossless(np.array([1.0, value])).dtype == np.float64


@pytest.mark.parametrize(
    "text",
    [
        "1,0.5,1,2,3\n0,4,5,6,7",
        "a,b,c,d,e\n1,0.5,1,2,3\n0,4,5,6,7",
        "idx,x1,y1,x2,y2\n1,0.5,1,2,3\n0,4,5,6,7",
        "Boxes\nX_min;X_max;Y_min;Y_max;Batch index;label\n0,5;2;1;3;1;cat\n4;6;5;7;0;hot dog",
        ",top,left,bottom,right,score,image_id\n0,1,0.5,3,2,0.9,1\n1,5,4,7,6,,0",
        "   batch   x0  y0  x1  y1\n0      1  0.5   1   2   3\n1      0  4.0   5   6   7",
    ],
)
def test_a_header_says_which_columns_hold_a_box(text):
    assert read_text(text, choose=box_columns).array.tolist() == [[1, 0.5, 1, 2, 3], [0, 4, 5, 6, 7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch,x,y,w,h\n0,1,1,2,2", "two corners"),
        ("batch,x1,y1,x2,score\n0,1,1,2,1", "no column named y2"),
        ("batch,x1,y1,x2,y2\n0,1,,2,2", "Row 2, column 3 is empty"),
        ("x1,y1,x2,y2,score\n0,1,1,2,1", "named batch"),
        ("batch,x1,y1,x2,y2\n0,1,1,2,2\n0,1,5,1,2,2", "Row 3 has 6 values"),
    ],
)
def test_boxes_that_would_be_misread_are_refused(text, message):
    with pytest.raises(PoolingError, match=message):
        read_text(text, choose=box_columns)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">i2", "<u8"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_in_either_byte_order_and_memory_order(save, dtype, order):
    array = np.arange(24).reshape(2, 3, 4)
    read = read_file(saved(save, np.array(array, dtype, order=order))).array
    assert_array_equal(read, array.astype(dtype[1:]), strict=True)
