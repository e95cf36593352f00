"""How to tell PaddlePaddle's code, which has PyTorch's names but leaves padding out of an average."""

from poolviz.frameworks.pasted import Spelling

SPELLING = Spelling(
    "Paddle",
    ("paddle",),
    r"^(paddle|fluid)\.|^nn\.(\w+[123]D|Layer)\b|[Pp]ool.* (exclusive|return_mask|pool_type)="
    r"|^F\.\w+_pool.* data_format=|[123]D\b.* stride=.* ceil_mode=",
)
