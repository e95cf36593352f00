"""Turn a file's bytes into text."""

import chardet

from poolviz.errors import PoolingError


def decode_text(content: bytes, refusal: str = "The file is not text.") -> str:
    """Decode text in any common encoding, or raise `refusal` if the bytes are something else."""
    encoding = chardet.detect(content, prefer_superset=True)["encoding"]
    if encoding is None:
        raise PoolingError(refusal)
    return content.decode(encoding, "replace")
