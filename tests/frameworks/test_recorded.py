import numpy as np
import pytest

import poolviz
from tests.recordings import rows, unpack

FRAMEWORKS = ["pytorch", "tensorflow", "onnxruntime", "opencv", "caffe", "openvino", "mnn"]


def check_row(row, framework, engine="cpu"):
    x, case = unpack(row["x"]), dict(row["case"], framework=framework, engine=engine, layout="channels_first")
    if "input_scale" in case:
        x = x.astype(np.int8)
    if row.get("refused") or not row["output"]["values"]:
        with pytest.raises(poolviz.PoolingError) as refusal:
            poolviz.pool(x, **case)
        assert not isinstance(refusal.value, poolviz.NotModelled), case
        return
    output, expected = poolviz.pool(x, **case), unpack(row["output"])
    assert output.shape == expected.shape, case
    np.testing.assert_allclose(output, expected, rtol=1e-5, atol=1e-5, err_msg=str(case))
    if "indices" in row:
        indices = poolviz.pool(x, **case, return_indices=True)[1]
        np.testing.assert_array_equal(indices, unpack(row["indices"]), err_msg=str(case))
    if "grad" in row:
        upstream = np.arange(1, output.size + 1, dtype=np.float32).reshape(output.shape)
        if framework == "tensorflow" and x.ndim == 5 and np.greater(case["kernel"], x.shape[2:]).any():
            with pytest.raises(poolviz.NotModelled):
                poolviz.pool_backward(x, upstream, **case)
            return
        gradient = poolviz.pool_backward(x, upstream, **case)
        np.testing.assert_allclose(gradient, unpack(row["grad"]), rtol=1e-5, atol=1e-4, err_msg=str(case))


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_recorded_answer_and_refusal(framework):
    recorded = rows(framework)
    assert len(recorded) > 250
    for row in recorded:
        check_row(row, framework)


@pytest.mark.parametrize("framework", ["litert", "ncnn", "flax", "paddle"])
def test_every_recorded_answer_and_refusal_of_the_less_common(framework):
    recorded = rows(f"more/{framework}")
    assert len(recorded) > 150
    for row in recorded:
        check_row(row, framework)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_cases_from_bug_reports(framework):
    for row in rows(f"reports/{framework}"):
        check_row(row, framework)


def test_the_textbook_gives_every_answer_that_pytorch_has():
    for row in rows("pytorch"):
        if not row.get("refused"):
            check_row(row, "textbook")
