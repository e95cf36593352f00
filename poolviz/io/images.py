"""Read an image as (frames, channels, height, width), upright, in the numbers that the file holds."""

import contextlib
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from poolviz.errors import PoolingError
from poolviz.io.formats import to_convert
from poolviz.io.size_limit import check_size
from poolviz.plan.layout import Array

# These run another program, or need a handler that Pillow does not have.
_NEVER_OPENED = {"EPS", "WMF", "IPTC", "BUFR", "GRIB", "HDF5", "MPEG"}
_ONE_PICTURE = {"MPO", "PSD"}  # their other frames are previews and layers
_PLAIN_MODES = re.compile(r"L|LA|RGBA|F|I(;16.?)?")
_OPENCV = "cv2.imread(path, cv2.IMREAD_UNCHANGED)"
_OTHER_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B"}
# The bits in each sample, for the formats that Pillow may narrow.
_STORED_BITS: dict[str | None, Callable[[Any, bytes], int]] = {
    "TIFF": lambda image, _: 8 if image.mode == "P" else max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])),
    "PPM": lambda image, _: _largest_sample(image).bit_length(),
    "SGI": lambda _, content: 8 * content[3],
    "JPEG2000": lambda _, content: content[content.index(b"\xff\x4f\xff\x51") + 42] % 128 + 1,
    "AVIF": lambda _, content: content[content.index(b"pixi") + 9] if b"pixi" in content else 8,
}


def read_image(content: bytes, most: int | None) -> tuple[Array, tuple[str, ...]] | None:
    """Read an image's pixels, with notes on what its axes hold. Returns None if `content` is no image."""
    image = None
    try:
        with warnings.catch_warnings(action="ignore"), _opened(content) as image:
            count = 1 if image.format in _ONE_PICTURE else getattr(image, "n_frames", 1)
            frames = [_read_frame(image, content, frame, count, most) for frame in range(count)]
    except PoolingError:
        raise
    except Image.DecompressionBombError as error:
        raise PoolingError(f"The image is too large. {str(error).partition(', could')[0]}.") from None
    except Exception:  # Pillow has no one error for a damaged file
        # Text may begin as an image does, as with a column named BMI or P1.
        if image is None and not content.startswith((b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*")):
            return None
        raise to_convert("The image is damaged, cut off, or of a kind that Pillow does not read", _OPENCV) from None
    if len({(frame.shape, frame.dtype) for frame in frames}) > 1:
        raise PoolingError("The image's frames differ in size or in type. Save one of them alone.")
    notes = [f"The {count} frames are the batch."] if count > 1 else []
    if frames[0].shape[2] in (2, 4):
        notes.append("The last channel is alpha.")
    return np.ascontiguousarray(np.moveaxis(np.stack(frames), 3, 1)), tuple(notes)


def _opened(content: bytes) -> ImageFile.ImageFile:
    Image.init()
    return Image.open(io.BytesIO(content), formats=[name for name in Image.ID if name not in _NEVER_OPENED])


def _read_frame(image: Any, content: bytes, frame: int, count: int, most: int | None) -> Array:
    if frame:
        image.seek(frame)
    check_size("The image", (count, Image.getmodebands(_plain_mode(image)), image.height, image.width), most)
    bits = _STORED_BITS[image.format](image, content) if image.format in _STORED_BITS else 8
    largest = _largest_sample(image) if image.format == "PPM" else 0
    tiles = list(image.tile)
    packing = _packing(tiles[0]) if tiles else ""
    is_interleaved = image.tag_v2.get(ExifTags.Base.PlanarConfiguration) != 2 if image.format == "TIFF" else count == 1
    if re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", packing) and is_interleaved:
        return _sixteen_bit_colour(content, frame, packing)
    pixels = upright_pixels(image)
    if max(bits, 16 if ";16B" in packing else 0) > 8 * pixels.itemsize:
        raise to_convert("Pillow would drop some bits of each of this image's samples", _OPENCV)
    if packing == "L;I":  # Pillow inverts a TIFF whose zero is white
        return ~pixels
    if largest:  # Pillow stretches these to 8 or 16 bits
        return np.rint(pixels * (largest / (255 if largest < 256 else 65535))).astype(np.min_scalar_type(largest))
    if image.format == "TIFF" and bits == 8 * pixels.itemsize and pixels.dtype.kind != "f":  # it ignores their sign
        is_signed = 2 in image.tag_v2.get(ExifTags.Base.SampleFormat, ())
        return pixels.view(f"{'i' if is_signed else 'u'}{pixels.itemsize}")
    return pixels


def upright_pixels(image: Image.Image) -> Array:
    """Give a Pillow image's pixels as (height, width, channels), turned as its EXIF orientation says."""
    mode = _plain_mode(image)
    bare = image.copy() if mode == image.mode else image.convert(mode)
    bare.info = {}  # Pillow would write the other tags again, and fails on odd ones
    with contextlib.suppress(Exception):  # tags that cannot be read give no orientation
        bare.getexif()[ExifTags.Base.Orientation] = int(image.getexif()[ExifTags.Base.Orientation])
    pixels = np.atleast_3d(np.asarray(ImageOps.exif_transpose(bare)))
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def _plain_mode(image: Image.Image) -> str:
    if _PLAIN_MODES.fullmatch(image.mode):
        return image.mode
    return "L" if image.mode == "1" else "RGBA" if image.has_transparency_data else "RGB"


def _largest_sample(image: Any) -> int:
    """The top of a Netpbm file's range, or 0 if Pillow takes its samples as they are."""
    tile = image.tile[0]
    return int(tile.args[-1]) if tile.codec_name.startswith("ppm") and image.mode != "1" else 0


def _packing(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _sixteen_bit_colour(content: bytes, frame: int, packing: str) -> Array:
    """Pillow keeps one byte of each 16-bit colour, so it is asked for each in turn."""
    parts = []
    for reading in ["RGBA"] if packing == "LA;16B" else [packing, packing[:-3] + _OTHER_BYTE[packing[-3:]]]:
        with _opened(content) as image:
            image.seek(frame)
            image.tile = [
                tile._replace(args=(reading, *tile.args[1:]) if isinstance(tile.args, tuple) else reading)
                for tile in image.tile
            ]
            parts.append(upright_pixels(image))
    return np.stack(parts, axis=-1).reshape(*parts[0].shape[:2], -1).view(">u2").astype(np.uint16)
