from poolviz import NotModelled
from poolviz.ui.state import links
from poolviz.ui.state.suggestions import nearby_views, other_frameworks


def test_a_refused_gradient_suggests_only_frameworks_that_have_one():
    link = {"v": "1", "shape": "6x6", "rois": "0,0,0,4,4", "output_size": "2", "mode": "max", "op": "roi_align"}
    view, _ = links.decode(link | {"framework": "onnx"})
    assert other_frameworks(view, NotModelled())
    assert not other_frameworks(view, NotModelled(), is_backward=True)
    assert [each.view for each in nearby_views(view, NotModelled())] == [view.with_options(mode=None)]
