"""See what a pooling layer computes, exactly as each framework computes it."""

from poolviz.api import audit, compare, diagnose, explain, pool, pool_backward, port, show, unpool
from poolviz.errors import NotModelled, PoolingError
from poolviz.models.trace import trace

__all__ = [
    "NotModelled",
    "PoolingError",
    "audit",
    "compare",
    "diagnose",
    "explain",
    "pool",
    "pool_backward",
    "port",
    "show",
    "trace",
    "unpool",
]
