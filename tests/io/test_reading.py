import io

import numpy as np
import pytest
from hypothesis import example, given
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
    "A = [1.5 -2 3\n4 5.25 6];",
    "A = [1.5, -2, 3  % first\n     4, 5.25, 6]",
    ">> A = [1.5 -2 ...\n 3;\n 4 5.25 6];",
    "X = 1.5 -2 3\n    4 5.25 6",
    "Example 2\nInput: 1.5, -2, 3\n4, 5.25, 6",
    "A =\n\n   1.5000  -2.0000   3.0000\n   4.0000   5.2500   6.0000\n",
    "A =\n\n  2×3 single matrix\n\n   1.0e+02 *\n\n   0.0150  -0.0200   0.0300\n   0.0400   0.0525   0.0600\n",
    "A =\n\n Columns 1 and 2:\n\n   1.5  -2\n   4   5.25\n\n Column 3:\n\n   3\n   6\n",
    "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 -2 3\n 4 5.25 6\n",
    "> m\n     [,1]  [,2] [,3]\n[1,]  1.5 -2.00    3\n[2,]  4.0  5.25    6",
    "     [,1]  [,2]\n[1,]  1.5 -2.00\n[2,]  4.0  5.25\n     [,3]\n[1,]    3\n[2,]    6",
    "[,1]  [,2] [,3]\n[1,]  1.5 -2.00    3\n[2,]  4.0  5.25    6",
    '"V1" "V2" "V3"\n"1" 1.5 -2 3\n"2" 4 5.25 6',
    '"";"V1";"V2";"V3"\n"1";1,5;-2;3\n"2";4;5,25;6',
    "$$A = \\begin{bmatrix} 1.5 & -2 & 3 \\\\ 4 & 5.25 & 6 \\end{bmatrix}$$",
    "\\left[\\begin{array}{cc|c}\\frac{3}{2} & - 2 & \\mathbf{3}\\\\[2pt]\n4 & 5.25 & 6\\\\\\end{array}\\right]",
    "static const float x[2][3] = {\n  {1.5f, -2.f, 3}, // first\n  /* second */ {0x4, 0x1.5p2, 6UL},\n};",
    "#include <math.h>\n#define N 3\nfloat x[2][N] = {1.5F, -2, 3, 4, 5.25, 06};",
    "std::vector<std::vector<double>> x{{1.5, -2, 3}, {4, 5.25, 6}};",
    "{{1.5, -2, 3}, // a\r{4, 5.25, 6}}",
    "(1.5 -2 3\n 4 5.25 6)",
    "{1.5 -2 3\n 4 5.25 6}",
    "{{1.5, -2, 3}, // 0\n {4, 5.25, 6} // 1\n}",
    "|   | 0 | 1 | 2 |\n|--:|--:|--:|--:|\n| 7 | 1.5 | -2 | 3 |\n| 8 | 4 | 5.25 | 6 |",
    "1.5f, -2.0f, 3.0f,\n4.0f, 5.25f, 6.0f,",
    "tf.constant([1.5, -2, 3, 4, 5.25, 6], shape=[2, 3], dtype=tf.float32)",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_spelling_gives_the_same_matrix(text):
    assert read_text(text).array.tolist() == MATRIX


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 2 3", [1, 2, 3]),
        ("Wert\n0,05\n0,25", [0.05, 0.25]),
        ("-0,5\n2\n1,25", [-0.5, 2, 1.25]),
        ("a,b\n0,5\n0,25", [[0, 5], [0, 25]]),
        ("1,5\n2,25", [[1, 5], [2, 25]]),
        ("n = 3\n1 2 3\n4 5 6", [[1, 2, 3], [4, 5, 6]]),
        ("A = [0 1 2\n5 4 3]", [[0, 1, 2], [5, 4, 3]]),
        ("0 1\n1 0", [[0, 1], [1, 0]]),
        ("x = [1, 2, 3,\n     4, 5, 6]", [1, 2, 3, 4, 5, 6]),
        ("> x\n [1]  1  2  3\n [4] 10", [1, 2, 3, 10]),
        ("x <- c(1, 2L, 3)", [1, 2, 3]),
        ("const int8_t x[] = {0x7f, 0xFF, 010};", [127, -1, 8]),
        ("alignas(16) const unsigned char x[H * W] = {0xFF, 0x1f};", [255, 31]),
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
        ("0,1,2\n7,3,9", "may be a header"),
        ("0,1\n0.5,1.5", "may be a header"),
        ("3,4\n19.5,21.0", "may be a header"),
        ("Wert\n1,5\n2,25", "decimal comma, or two"),
        ("âˆ’1.5\n2.5\n3.5", "Row 1, column 1"),
        ('x\n1.5\n""\n2.5', "Row 3"),
        ("x\nabout 1.5\n2.5", "title or numbers"),
        ("[[1, 2], [3, 4]] % 2", "after it"),
        ("[8 // 2,\n 3]", "not a number"),
        (",,a,b\n1,1,5,6\n1,2,7,8", "may be an index"),
        ("Wert\n1.234,5\n2,5", "decimal comma, or two"),
        ("\\begin{bmatrix}2\\frac{1}{2} & 3\\end{bmatrix}", "not a number"),
        ("X = 1\n2\n3", "title or the first value"),
        ("X = 1 2\n3 4 5", "Row 2 has 3 values"),
        ("Input 1 2 3\n4 5 6", "title or numbers"),
        ("a  b\n7  1  2\n3  4  5", "may be an index"),
        ("4    1.5\n5    2.5", "index of a pandas Series"),
        ("[1 2 3\n4 5]", "Row 2 has 2 values"),
        ("A = [1, 2,\n3, 4];", "one wrapped list"),
        ("[1] 1 2\n[1] 3 4", "one whole vector"),
        ("ans(:,:,1) =\n 1 3\nans(:,:,2) =\n 5 7", "several pages"),
        ("# name: A\n 1 3\n# name: B\n 5 7", "several pages or variables"),
        ("matrix(c(1, 2, 3, 4), nrow=2)", "nrow"),
        ("float x[2][3] = {0};", "declared as 2 × 3"),
        ("float x[H][W] = {1, 2, 3, 4};", "every size as a number"),
        ("char x[] = {0xFF, 1};", "int8_t or uint8_t"),
        ("\\frac{1}{9}\\begin{bmatrix}1 & 2\\end{bmatrix}", "beside it"),
        ("\\begin{bmatrix}1 & 2\\end{bmatrix}^T", "beside it"),
        ("\\begin{bmatrix}1 & \\cdots & 2\\end{bmatrix}", "shortened"),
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


def test_the_unicode_minus_in_a_short_file():
    assert read_file("−1.5\n2.5\n3.5".encode()).array.tolist() == [-1.5, 2.5, 3.5]


@given(arrays(np.float64, array_shapes(max_dims=5, max_side=3)))
@example(np.array([[0.0, 1], [7, 3]]))
@example(np.array([[0.0, 5], [0, 25]]))
@example(np.array([[-0.0, 5], [3, 25]]))
@example(np.array([[3, 4], [1 / 3, 0.5]]))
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
        "# shape: 2 x 5\n1,0.5,1,2,3\n0,4,5,6,7",
        "My boxes\n1,0.5,1,2,3\n0,4,5,6,7",
        ",0,1,2,3,4\n0,1,0.5,1,2,3\n1,0,4,5,6,7",
        "# y1 x1 y2 x2 batch\n1 0.5 3 2 1\n5 4 7 6 0",
        "# y1 x1 y2 x2 batch\n# in pixels\n1,0.5,3,2,1\n5,4,7,6,0",
        "# columns: y1, x1, y2, x2, batch\n1 0.5 3 2 1\n5 4 7 6 0",
        "image,min_row,min_col,max_row,max_col\n1,1,0.5,3,2\n0,5,4,7,6",
        "class,bbox_x1,bbox_y1,bbox_x2,bbox_y2,batch\n9,0.5,1,2,3,1\n9,4,5,6,7,0",
        "   batch   x0  y0  x1  y1\n7      1  0.5   1   2   3\n3      0  4.0   5   6   7",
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
        ("frame,x1,y1,x2,y2\n0,1,1,2,1", "named batch"),
        ("idx,x1,y1,x2,y2\n0,1,1,2,1", "named batch"),
        ("a,b,c,d,e\n0,1,1,2,1", "does not name the corners"),
        ("label,bbox-0,bbox-1,bbox-2,bbox-3\n0,1,1,2,1", "does not name the corners"),
        ("# batch cx cy rx ry\n0 1 1 2 1", "does not name the corners"),
        ("# batch x y w h\n0 1 1 2 1", "two corners"),
        ("batch,bbox_x,bbox_y,bbox_width,bbox_height\n0,1,1,2,1", "two corners"),
        ("x1,y1,x2,y2,x1\n0,1,1,2,1", "twice|named batch"),
        ("batch,x1,y1,x2,y2\n0,1,1,2,2\n0,1,5,1,2,2", "Row 3 has 6 values"),
    ],
)
def test_boxes_that_would_be_misread_are_refused(text, message):
    with pytest.raises(PoolingError, match=message):
        read_text(text, choose=box_columns)


@pytest.mark.parametrize(
    "text", ["1 2 5 6", "[[1, 2, 5, 6]]", "class,x1,y1,x2,y2\n3,1,2,5,6", "# y1 x1 y2 x2 score\n2 1 6 5 0.9"]
)
def test_four_corners_are_a_box_of_batch_0(text):
    assert read_text(text, choose=box_columns).array.ravel().tolist() == [0, 1, 2, 5, 6]


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">i2", "<u8"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_in_either_byte_order_and_memory_order(save, dtype, order):
    array = np.arange(24).reshape(2, 3, 4)
    read = read_file(saved(save, np.array(array, dtype, order=order))).array
    assert_array_equal(read, array.astype(dtype[1:]), strict=True)


@pytest.mark.parametrize(
    ("text", "array"),
    [
        ("out[0] = 9\nout[1] = -1.5\n", [9, -1.5]),
        ("y[0][0]: 1\ny[0][1]: 2\n\ny[1][0]: 3\ny[1][1]: 4", [[1, 2], [3, 4]]),
        ("y[0, 0] = 1;\ny[1, 0] = 2;", [[1], [2]]),
        (">>> x\narray([[[[1, 2]],\n        [[3, 4]]]])", [[[[1, 2]], [[3, 4]]]]),
        ("In [3]: print(x)\n[[[1 2]]]", [[[1, 2]]]),
    ],
)
def test_printf_lines_and_a_prompt(text, array):
    assert read_text(text).array.tolist() == array


@pytest.mark.parametrize(
    "text", ["y[0] = 1\ny[2] = 2", "y[1] = 1\ny[0] = 2", "x[0] = 1\ny[1] = 2", "y[0] = 1\ny[1] = a"]
)
def test_printf_lines_that_are_not_one_whole_array_are_refused(text):
    with pytest.raises(PoolingError, match=r"every cell once|not a cell"):
        read_text(text)
