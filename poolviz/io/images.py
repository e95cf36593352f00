"""A PNG or JPEG as (1, channels, height, width), upright, in the numbers that the file holds."""

import io
from typing import Any

import numpy as np
from PIL import Image, ImageFile, ImageOps

from poolviz.errors import PoolingError
from poolviz.io.size_limit import check_size
from poolviz.plan.layout import Array

SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
_PLAIN_MODES = {"1": "L", "L": "L", "LA": "LA", "I;16": "I;16", "RGBA": "RGBA"}
_BYTE_READINGS = {"RGB;16B": ["RGB;16B", "RGB;16L"], "RGBA;16B": ["RGBA;16B", "RGBA;16L"], "LA;16B": ["RGBA"]}


def read_image(content: bytes, most: int | None) -> tuple[Array, tuple[str, ...]]:
    try:
        with _opened(content) as image:
            mode = _PLAIN_MODES.get(image.mode, "RGBA" if image.has_transparency_data else "RGB")
            check_size("The image", (Image.getmodebands(mode), image.height, image.width), most)
            packing = image.tile[0].args if image.tile else None
            pixels = _sixteen_bits(content, packing) if packing in _BYTE_READINGS else _upright(image, mode)
    except PoolingError:
        raise
    except Image.DecompressionBombError as error:
        raise PoolingError(f"The image is too large. {str(error).partition(', could')[0]}.") from None
    except (OSError, ValueError, SyntaxError):
        raise PoolingError("The image is damaged or cut off.") from None
    notes = ("The last channel is alpha.",) * (pixels.shape[2] in (2, 4))
    return np.ascontiguousarray(np.moveaxis(pixels, 2, 0)[None]), notes


def _opened(content: bytes) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])


def _upright(image: Image.Image, mode: str) -> Array:
    return np.atleast_3d(np.asarray(ImageOps.exif_transpose(image).convert(mode)))


def _sixteen_bits(content: bytes, packing: Any) -> Array:
    """Pillow keeps one byte of each 16-bit colour, so it is asked for each in turn."""
    parts = []
    for reading in _BYTE_READINGS[packing]:
        with _opened(content) as image:
            image.tile = [tile._replace(args=reading) for tile in image.tile]
            parts.append(_upright(image, image.mode))
    return np.stack(parts, axis=-1).reshape(*parts[0].shape[:2], -1).view(">u2").astype(np.uint16)
