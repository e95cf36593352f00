"""`make conformance` runs this code in the real frameworks. Here it need only be well formed."""

import ast

from hypothesis import assume, given
from hypothesis import strategies as st

from poolviz import PoolingError
from poolviz.frameworks.native import SPELLINGS, native_code
from poolviz.plan.options import read_options
from tests.strategies import layers


@given(layers(ops=("max", "avg")), st.sampled_from(list(SPELLINGS)))
def test_native_code_defines_pool_and_needs_no_poolviz(layer, spelling):
    x, options = layer
    try:
        code = native_code(spelling, x.shape, read_options(options))
    except PoolingError:
        assume(False)
    assert [node.name for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)] == ["pool"]
    assert "poolviz" not in code
