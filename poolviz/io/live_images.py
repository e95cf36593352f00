"""A PIL image that a caller passes in place of an array."""

from typing import Any

import numpy as np

from poolviz.frameworks import framework_named
from poolviz.plan.kinds import OPS


def unwrap_image(x: Any, keywords: dict[str, Any]) -> Any:
    """An image's pixels, with `keywords` changed to pool its height and width. Anything else is returned as it is."""
    if not hasattr(x, "getbands"):
        return x
    if x.mode in ("P", "PA"):  # its numbers are places in a palette, which mean nothing when pooled
        x = x.convert("RGBA" if x.has_transparency_data else "RGB")
    pixels = np.asarray(x)
    if pixels.ndim == 2:
        return pixels
    if keywords.get("kernel") is None and keywords.get("output_size") is None and keywords["op"] in OPS:
        defaults = framework_named(keywords.get("framework") or "textbook").defaults
        keywords["kernel"] = defaults.kernel.get(keywords["op"])
    for name in ("kernel", "output_size"):
        if np.isscalar(keywords.get(name)):
            keywords[name] = (keywords[name],) * 2
    keywords["layout"] = keywords.get("layout") or "channels_last"
    return np.moveaxis(pixels, -1, 0) if str(keywords["layout"]).lower() == "channels_first" else pixels
