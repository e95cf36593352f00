import io
import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from poolviz import PoolingError
from poolviz.io.reading import read_file

COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels


def png(width, height, depth, colour_type, rows=b"", **chunks):
    """Written from the specification, since Pillow cannot write them all."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    named = [(len(data), name.encode() + data) for name, data in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(n.to_bytes(4) + each + zlib.crc32(each).to_bytes(4) for n, each in named)


@pytest.mark.parametrize("channels", COLOUR_TYPES)
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("is_turned", [False, True])
def test_every_bit_of_every_channel_is_read(channels, depth, is_turned):
    pixels = np.random.default_rng(0).integers(0, 2**depth, (2, 3, channels)).astype(f">u{depth // 8}")
    (exif := Image.Exif())[0x0112] = 6  # stored a quarter turn anticlockwise
    chunks = {"eXIf": exif.tobytes()[6:]} if is_turned else {}
    content = png(3, 2, depth, COLOUR_TYPES[channels], b"".join(b"\0" + row.tobytes() for row in pixels), **chunks)
    assert_array_equal(read_file(content).array[0].transpose(1, 2, 0), np.rot90(pixels, -is_turned))


def test_a_palette_gives_colours_and_not_its_indices():
    palette = {"PLTE": bytes([10, 20, 30, 40, 50, 60])}
    assert read_file(png(2, 1, 8, 3, b"\0\1\0", **palette)).array[0, :, 0].T.tolist() == [[40, 50, 60], [10, 20, 30]]
    reading = read_file(png(2, 1, 8, 3, b"\0\1\0", **palette, tRNS=b"\7"))
    assert reading.array[0, 3].tolist() == [[255, 7]]
    assert reading.notes == ("The last channel is alpha.",)


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("RGB", 3), ("CMYK", 3)])
def test_a_photograph_is_turned_upright(mode, channels):
    stored, file = np.zeros((16, 32), np.uint8), io.BytesIO()
    stored[:, :16] = 255
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(stored).convert(mode).save(file, "JPEG", exif=exif)
    (read,) = read_file(file.getvalue()).array
    assert read.shape == (channels, 32, 16)
    assert read[:, :16].min() > 250 and read[:, 16:].max() < 5


@pytest.mark.parametrize("side", [9000, 100_000])
def test_an_image_that_claims_a_huge_size(side):
    with pytest.raises(PoolingError, match=r"limit of"):
        read_file(png(side, side, 8, 2))


def saved_as(kind, *frames, **options):
    first, *others = map(Image.fromarray, frames)
    first.save(file := io.BytesIO(), kind, **({"save_all": True, "append_images": others} if others else {}), **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["BMP", "GIF", "TIFF", "WEBP", "PPM", "TGA", "PCX", "QOI", "SGI", "JPEG2000"])
def test_other_formats(kind):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    assert_array_equal(read_file(saved_as(kind, pixels, lossless=True)).array[0].transpose(1, 2, 0), pixels)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG", "WEBP"])
def test_frames_are_the_batch(kind):
    frames = np.random.default_rng(0).integers(0, 256, (3, 4, 6, 3), np.uint8)
    assert_array_equal(read_file(saved_as(kind, *frames, lossless=True)).array.transpose(0, 2, 3, 1), frames)
    with pytest.raises(PoolingError, match="limit"):
        read_file(saved_as(kind, *frames), most=100)


@pytest.mark.parametrize(
    "pixels", [np.float32([[-1.5, 1e9]]), np.uint16([[1, 65535]]), np.int32([[-70000, 3]]), np.array([[1, 300]], ">u2")]
)
def test_deep_and_float_samples_are_kept(pixels):
    assert read_file(saved_as("TIFF", pixels)).array[0, 0].tolist() == pixels.tolist()


def test_netpbm_samples_are_not_stretched():
    assert read_file(b"P2\n3 1\n15\n0 7 15\n").array.ravel().tolist() == [0, 7, 15]
    assert read_file(b"P5\n2 1\n1023\n\0\7\3\xff").array.ravel().tolist() == [7, 1023]
    with pytest.raises(PoolingError, match="drop some bits"):
        read_file(b"P6\n1 1\n65535\n" + bytes(6))


@pytest.mark.parametrize("header", ["BMI,age", "P1 P2"])
def test_text_that_begins_as_an_image_does(header):
    assert read_file(f"{header}\n1.5, 2\n3, 4\n".encode()).array.tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(("tag", "kind"), [(0x011A, 2), (0x0100, 2), (0x8769, 2), (0x010F, 5), (0x8825, 12)])
def test_an_exif_tag_of_the_wrong_type_does_not_hide_the_orientation(tag, kind):
    entries = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack(">HHI4s", tag, kind, 1, b"\0\0\0\x08")
    content = png(2, 1, 8, 0, b"\0\1\2", eXIf=b"MM\0*\0\0\0\x08\0\2" + entries + bytes(4))
    assert read_file(content).array[0, 0].tolist() == [[1], [2]]


def test_exif_that_cannot_be_read_is_ignored():
    assert read_file(png(2, 1, 8, 0, b"\0\1\2", eXIf=b"nonsense")).array[0, 0].tolist() == [[1, 2]]
