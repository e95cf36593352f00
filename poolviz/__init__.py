"""See what a pooling layer computes, exactly as each framework computes it."""

from poolviz.api import compare, explain, pool, pool_backward, show, unpool
from poolviz.errors import NotModelled, PoolingError

__all__ = ["NotModelled", "PoolingError", "compare", "explain", "pool", "pool_backward", "show", "unpool"]
