"""A PNG or JPEG as (1, channels, height, width), upright, in the numbers that the file holds."""

import io

import numpy as np
from PIL import Image, ImageOps

from poolviz.data.limits import check_size
from poolviz.errors import PoolingError
from poolviz.plan.layout import Array

SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")
_PLAIN_MODES = {"1": "L", "L": "L", "LA": "LA", "I;16": "I;16", "RGBA": "RGBA"}


def read_image(content: bytes, most: int | None) -> tuple[Array, tuple[str, ...]]:
    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG"]) as image:
            mode = _PLAIN_MODES.get(image.mode, "RGBA" if image.has_transparency_data else "RGB")
            check_size("The image", (Image.getmodebands(mode), image.height, image.width), most)
            is_narrowed = image.format == "PNG" and content[24] == 16 and mode != "I;16"
            pixels = np.atleast_3d(np.asarray(ImageOps.exif_transpose(image).convert(mode)))
    except PoolingError:
        raise
    except Image.DecompressionBombError as error:
        raise PoolingError(f"The image is too large. {str(error).partition(', could')[0]}.") from None
    except (OSError, ValueError, SyntaxError):
        raise PoolingError("The image is damaged or cut off.") from None
    notes = ["The last channel is alpha."] * mode.endswith("A") + [
        "Its 16-bit colours are read as 8-bit."
    ] * is_narrowed
    return np.ascontiguousarray(np.moveaxis(pixels, 2, 0)[None]), tuple(notes)
