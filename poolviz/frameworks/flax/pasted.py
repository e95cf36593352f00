"""How to tell Flax's code, whose pools have TensorFlow's names but count padding in an average."""

from poolviz.frameworks.pasted import Spelling

SPELLING = Spelling(
    "Flax",
    ("flax", "jax"),
    r"^(flax|jax|jnp|linen|nnx)\.|^nn\.(Conv|Dense)\b|_pool\b.* (window_shape|count_include_pad)=",
)
