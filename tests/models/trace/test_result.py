import json
import pickle

from poolviz.frameworks import make_plan
from poolviz.models.trace.recorder import Recorder, convolution_plan
from poolviz.models.trace.result import INPUT, NotFollowed, TracedLayer
from poolviz.plan.options import Options


def recorded():
    recorder = Recorder("pytorch", (1, 1, 9, 8))
    plan = convolution_plan((9, 8), (3, 3))
    conv = recorder.add(
        TracedLayer("Conv2d", "conv", ((1, 1, 9, 8),), (1, 4, 7, 6), (INPUT,), "<b>", line=2, plan=plan)
    )
    options = Options("max", "pytorch", kernel=2)
    plan = make_plan((1, 4, 7, 6), options)
    recorder.add(TracedLayer("MaxPool2d", "pool", ((1, 4, 7, 6),), (1, 4, 3, 3), (conv,), pool=options, plan=plan))
    return recorder.trace(output_shapes=((1, 4, 3, 3),))


def test_a_pool_has_options_a_field_and_dropped_cells():
    conv, pool = recorded().layers
    assert (conv.options, pool.options) == (None, {"op": "max", "framework": "pytorch", "kernel": 2})
    assert (pool.receptive_field, pool.dropped, pool.dropped_text) == ((4, 4), (1, 0), "1 row")


def test_a_trace_prints_pickles_and_escapes():
    trace = recorded()
    assert pickle.loads(pickle.dumps(trace)) == trace
    assert json.loads(json.dumps(trace.as_dict()))["output_shape"] == [1, 4, 3, 3]
    assert "No window reaches row 6" in str(trace)
    assert "&lt;b&gt;" in trace._repr_html_()
    stopped = pickle.loads(pickle.dumps(NotFollowed("Why.", 3, trace)))
    assert (str(stopped), stopped.trace) == ("Line 3: Why.", trace)
