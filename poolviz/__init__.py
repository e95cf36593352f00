"""See what a pooling layer computes, exactly as each framework computes it."""

from poolviz import testing
from poolviz.api import (
    audit,
    compare,
    diagnose,
    explain,
    pool,
    pool_backward,
    port,
    repair,
    show,
    trace,
    unpool,
    vectors,
)
from poolviz.errors import NotModelled, PoolingError

__version__ = "0.1.0"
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
    "repair",
    "show",
    "testing",
    "trace",
    "unpool",
    "vectors",
]
