"""Generated code is run here in ONNX Runtime. The rest is held against code that the real frameworks have run."""

import ast

import pytest

import poolviz
from conformance import worker
from conformance.generators import code_for, jobs_for
from conformance.judging import fault
from conformance.record import VARIANTS
from poolviz.frameworks.native import GENERATORS
from tests.recordings import FOLDER, STALE, real_answer, rows, unpack


def test_onnx_code_runs_and_gives_the_modelled_answer():
    for x, case, code, expected in jobs_for("onnxruntime", 200, seed=1)[0]:
        assert not fault(x, expected, worker.answer({"code": code, "x": x})), case


@pytest.mark.parametrize("name", GENERATORS)
def test_the_code_is_what_the_framework_ran_and_the_answer_is_what_it_gave(name):
    recorded = rows(f"code/{name}")
    assert len(recorded) > 100
    for row in recorded:
        x, case = unpack(row["x"]), row["case"]
        assert ast.dump(ast.parse(code_for(name, x.shape, case))) == ast.dump(ast.parse(row["code"])), STALE
        try:
            ours = poolviz.pool(x, **case)
        except poolviz.PoolingError as error:
            assert not isinstance(error, poolviz.NotModelled), case
            ours = error
        assert not fault(x, ours, real_answer(row)), case


@pytest.mark.parametrize("name", [path.name.partition(".")[0] for path in sorted(FOLDER.glob("variants/*"))])
def test_back_ends_and_gradients_give_what_they_gave_for_real(name):
    recorded = rows(f"variants/{name}")
    assert len(recorded) > 50
    for row in recorded:
        try:
            ours = VARIANTS[name.replace("-", "/")].answer(x := unpack(row["x"]), row["case"])
        except poolviz.PoolingError as error:
            assert not isinstance(error, poolviz.NotModelled), row["case"]
            ours = error
        assert not fault(x, ours, real_answer(row)), row["case"]


def test_no_code_leaves_out_an_option_that_is_not_modelled():
    with pytest.raises(poolviz.NotModelled, match="dilation"):
        code_for("keras", (5, 5), {"op": "max", "kernel": 2, "dilation": 2})
