"""Read NumPy, MATLAB, safetensors and Excel files, and name the formats that must be converted first."""

import io
import math
import re
import subprocess
import sys
import warnings
import zipfile
import zlib
from collections.abc import Callable, Sequence
from typing import IO

import numpy as np

from poolviz.engines.dtypes import as_numbers
from poolviz.errors import PoolingError
from poolviz.io.cells import plain
from poolviz.io.printouts import Row, row_of
from poolviz.io.raw import widened
from poolviz.io.size_limit import check_size
from poolviz.plan.checks import quoted
from poolviz.plan.layout import Array
from poolviz.plan.steps import listed, times

NAMES = "a .npy, .npz, .mat, .safetensors or .xlsx file"

# How a file begins, what it is, and the Python expression that gives its array.
_NOT_READ = {
    rb"PK\x03\x04.{26}[^\0]{,255}data\.pkl|\x80\x02\x8a\x0al": ("a PyTorch file", "torch.load(path).numpy(force=True)"),
    rb"\x80[\x02-\x05]": ("a pickle, which can run code", "pickle.load(open(path, 'rb'))"),
    rb"MATLAB 7\.3": ("a MATLAB 7.3 file", "h5py.File(path)[name][()].T"),
    rb"\x89HDF\r\n": ("an HDF5 file", "h5py.File(path)[name]"),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", "xarray.open_dataset(path)[name]"),
    rb"PAR1\x15": ("a Parquet file", "pandas.read_parquet(path)"),
    rb"ARROW1\0": ("an Arrow file", "pandas.read_feather(path)"),
    rb"\xd0\xcf\x11\xe0": ("an .xls or encrypted workbook", "pandas.read_excel(path, header=None)"),
    rb"PK\x03\x04.{26}mimetype.{,40}opendocument": ("an OpenDocument file", "pandas.read_excel(path, header=None)"),
    rb"%%MatrixMarket": ("a Matrix Market file", "scipy.sparse.coo_array(scipy.io.mmread(path)).toarray()"),
    rb"SIMPLE  = ": ("a FITS file", "astropy.io.fits.getdata(path)"),
    rb".{128}DICM": ("a DICOM file", "pydicom.dcmread(path).pixel_array"),
    rb".{344}n\+1\0": ("a NIfTI file", "nibabel.load(path).get_fdata()"),
    rb"\x1f\x8b\x08": ("compressed with gzip", "np.loadtxt(path, delimiter=',')"),
    rb"%!PS|\xc5\xd0\xd3\xc6": ("PostScript, which is a program", "PIL.Image.open(path)"),
}
# SciPy crashes on some damaged files, so it reads their values in a process of its own.
_LOAD_MAT = """
import io, sys, numpy, scipy.io
*_, array = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read())).values()
numpy.save(saved := io.BytesIO(), array, allow_pickle=False)
sys.stdout.buffer.write(saved.getvalue())
"""
_SAFETENSORS_TYPES = {"BOOL": "?", "BF16": "<u2"}
_SAFETENSORS_TYPES |= {f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (1, 2, 4, 8)}


def to_convert(what: str, expression: str) -> PoolingError:
    """The error for a file that is not read, with the line of Python that converts it."""
    return PoolingError(f"{what}. Convert it with np.save('x.npy', {expression}).")


def read_known(content: bytes, most: int | None) -> Array | list[Row] | None:
    """Read a file's array, or a workbook's rows. Returns None if the file begins as no format here does."""
    for start, (name, expression) in _NOT_READ.items():
        if re.match(start, content, re.DOTALL):
            raise to_convert(f"The file is {name}", expression)
    for start, (name, read) in _READERS.items():
        if re.match(start, content, re.DOTALL):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return read(content, most)
            except PoolingError:
                raise
            except MemoryError:
                raise PoolingError("The file's array does not fit in memory.") from None
            except Exception as error:  # these libraries have no one error for a damaged file
                raise PoolingError(f"The {name} file is damaged: {str(error)[:120]}") from None
    return None


def _check_one_array(names: Sequence[str], expression: str) -> None:
    if not names:
        raise PoolingError(f"The file holds no array. It must be text, an image, or {NAMES}.")
    if len(names) > 1:
        what = f"The file holds {len(names)} arrays ({listed(map(quoted, names[:6]))}), and one is needed"
        raise to_convert(what, f"{expression}[{quoted(names[0])}]")


def _read_npy(file: IO[bytes], length: int, most: int | None) -> Array:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype == "V2":  # as NumPy saves the types of ml_dtypes, which the file does not name
        expression = "np.load(path).view(ml_dtypes.bfloat16).astype('float32')"
        raise to_convert("The file's two-byte values have no type, and may be bfloat16", expression)
    as_numbers(np.empty(0, dtype))
    check_size("The array", shape, most)
    if math.prod(shape) * dtype.itemsize > length - file.tell():
        raise PoolingError(f"The file is cut off: it is too short for its array of {times(shape)}.")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_zip(content: bytes, most: int | None) -> Array | list[Row]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            if most is not None and sum(member.file_size for member in archive.infolist()) > most:
                raise PoolingError(f"The workbook, unpacked, is past the limit of {most / 2**20:g} MB.")
            return _read_workbook(content, most)
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        _check_one_array([member.filename[:-4] for member in members], "np.load(path)")
        with archive.open(members[0]) as file:
            return _read_npy(file, members[0].file_size, most)


def _read_workbook(content: bytes, most: int | None) -> list[Row]:
    from openpyxl import load_workbook

    results, typed = (load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (True, False))
    sheets: dict[str, list[Row]] = {}
    cells = 0
    for sheet, formulas in zip(results.worksheets, typed.worksheets, strict=True):
        sheet.reset_dimensions()  # the size that a sheet declares may be wrong
        formulas.reset_dimensions()
        for number, (values, sources) in enumerate(zip(sheet.values, formulas.values, strict=True), 1):
            cells += max(len(values), 64)  # an empty row takes time too
            check_size("The workbook", (cells,), most)
            if any(value is None and source for value, source in zip(values, sources, strict=True)):
                raise PoolingError(f"Row {number} has a formula with no result. Open the workbook and save it again.")
            row = row_of(number, ("" if value is None else plain(str(value)) for value in values))
            if row.text.strip():
                sheets.setdefault(sheet.title, []).append(row)
    _check_one_array(list(sheets), "pandas.read_excel(path, None, header=None)")
    return sheets.popitem()[1]


def _read_mat(content: bytes, most: int | None) -> Array:
    from scipy.io import whosmat

    variables = whosmat(io.BytesIO(content))
    _check_one_array([name for name, _, _ in variables], "scipy.io.loadmat(path)")
    name, shape, kind = variables[0]
    if not re.fullmatch(r"double|single|logical|u?int\d+", kind):
        raise PoolingError(f"{quoted(name)} is a MATLAB {kind} array. Save one full numeric array.")
    check_size("The array", shape, most)
    room = 16 * math.prod(shape) + 4096
    is_packed = content[128:132] in (b"\x0f\0\0\0", b"\0\0\0\x0f")
    if is_packed and len(zlib.decompressobj().decompress(content[136:], room)) == room:
        raise ValueError("it holds more values than its shape says.")
    loaded = subprocess.run([sys.executable, "-P", "-c", _LOAD_MAT], input=content, capture_output=True)
    if loaded.returncode:
        raise ValueError("its values cannot be read.")
    # MATLAB may store whole numbers in a narrower type than their own.
    array = as_numbers(np.load(io.BytesIO(loaded.stdout))).astype("bool" if kind == "logical" else kind)
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


def _read_safetensors(content: bytes, most: int | None) -> Array:
    from safetensors import deserialize

    tensors = dict(deserialize(content))  # type: ignore[no-untyped-call]
    _check_one_array(sorted(tensors), "safetensors.numpy.load_file(path)")
    name, tensor = tensors.popitem()
    check_size("The array", tuple(tensor["shape"]), most)
    if tensor["dtype"] not in _SAFETENSORS_TYPES:
        expression = f"safetensors.torch.load_file(path)[{quoted(name)}].float()"
        raise to_convert(f"The tensor's type is {tensor['dtype']}", expression)
    array = np.frombuffer(tensor["data"], _SAFETENSORS_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
    return widened(array) if tensor["dtype"] == "BF16" else array


_READERS: dict[bytes, tuple[str, Callable[[bytes, int | None], Array | list[Row]]]] = {
    rb"\x93NUMPY": ("NumPy", lambda content, most: _read_npy(io.BytesIO(content), len(content), most)),
    rb"PK\x03\x04": ("zip", _read_zip),
    rb".{124}(\0\x01IM|\x01\0MI)": ("MATLAB", _read_mat),
    rb".{4}\0{4}\{": ("safetensors", _read_safetensors),
}
