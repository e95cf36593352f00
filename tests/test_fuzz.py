"""Seeded damage to good inputs. Each gives a result or a PoolingError. POOLVIZ_FUZZ=100 tries 100 times as many."""

import contextlib
import os
import random
import re
from urllib.parse import urlencode

import numpy as np
import pytest

import poolviz
from poolviz import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.io.box_columns import box_columns
from poolviz.io.reading import read_file, read_text
from poolviz.models import onnx_file
from poolviz.models.audit import audit_model
from poolviz.models.example import example_model
from poolviz.models.pasting import read_layer
from poolviz.plan.options import OPTION_READERS
from poolviz.render.network import draw_network
from poolviz.render.palette import LIGHT
from poolviz.ui.state import links
from poolviz.ui.state.examples import EXAMPLES, FIRST_VIEW
from poolviz.ui.state.opening import with_pasted
from tests.io.test_formats import tensor_file, workbook
from tests.io.test_images import png, saved_as
from tests.io.test_reading import SPELLINGS, saved
from tests.models.lenet import LENET
from tests.models.test_pasting import LAYERS
from tests.ui.browser.driving import serving
from tests.visitor import PAGES, Visitor

SCALE = int(os.environ.get("POOLVIZ_FUZZ", 1))
ODD_WORDS = [*"0123,;:x_~()[]{}=-.\"'\n\t *#\0é²", "", "-1", "1e999", "99999999999", "9" * 5000, "nan", "None", "True"]
ODD_WORDS += ["global", "same", "lost", "own", "0.5", "()", "[[]]", "...", "\ud800", "1/0", "%"]
ODD_VALUES = [None, 0, 1, 2, 3, -1, 2**31, 2**70, 0.5, np.nan, np.inf, True, "", "same", "global", "reflect", b"2", 1j]
ODD_VALUES += [(), (1, 2), [2, 2], ((0, 1), (2, 0)), [[0, 0, 0, 3, 3]], [None], {}, {2}, np.array(2), np.ones(2, int)]


def damaged(rng, text, others):
    words = re.findall(r"[a-zA-Z]+|\d+|.", text, re.DOTALL)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, borrowed = rng.randint(0, len(words)), re.findall(r"\w+|.", rng.choice(others))
        words[at : at + rng.choice([0, 1, 1, 1, 3, 999])] = [rng.choice(rng.choice([ODD_WORDS, borrowed]))]
    return "".join(words)


def damaged_bytes(rng, content, others):
    changed = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(changed))
        changed[at : at + rng.choice([1] * 9 + [0, 2, 999])] = [rng.choice([0, 1, 2, 3, 127, 255, rng.randrange(256)])]
    return bytes(changed)


def fuzz(read, damage, goods, rounds):
    rng, outcomes = random.Random(0), set()
    for _ in range(rounds * SCALE):
        given = damage(rng, rng.choice(goods), goods)
        try:
            read(given)
            outcomes.add("read")
        except PoolingError as error:
            outcomes.add("refused" if str(error) else "refused with no reason")
        except Exception as error:
            error.add_note(f"For {given!r:.600}")
            raise
    assert outcomes == {"read", "refused"}


def test_pasted_matrices():
    fuzz(read_text, damaged, SPELLINGS, 3000)


def test_pasted_boxes():
    def read(text):
        return poolviz.explain((8, 8), "roi", output_size=2, rois=read_text(text, choose=box_columns).array)

    tables = ["batch,x1,y1,x2,y2\n0,1,1,4,4\n0,0,2,3,5", "  b x1 y1 x2 y2\n0 0 1 1 4 4\n1 0 1 1 4 4"]
    fuzz(read, damaged, [*tables, "# y1 x1 y2 x2\n1 1 4 4"], 1000)


def test_pasted_layers():
    fuzz(lambda text: with_pasted(FIRST_VIEW, read_layer(text)), damaged, [text for text, *_ in LAYERS], 2000)


def test_pasted_networks_are_drawn():
    def draw(text):
        found = poolviz.trace(text, (1, 1, 28, 28))
        draw_network(found, LIGHT, field_of=len(found.layers) // 2 - 1)

    fuzz(draw, damaged, LENET, 300)


@pytest.mark.filterwarnings("ignore")
def test_files():
    arrays = [saved(save, np.eye(2)) for save in (np.save, np.savez, np.savez_compressed)]
    arrays += [tensor_file("BF16", [2], bytes(4)), workbook([[1, 2]])]
    arrays += [saved_as(kind, *[np.eye(2, dtype=np.uint8)] * 2) for kind in ("GIF", "TIFF", "WEBP")]
    fuzz(read_file, damaged_bytes, [*arrays, png(1, 1, 16, 2, bytes(7)), "1;2\n3;4".encode("utf-16")], 2000)


def test_models():
    def read(content):
        return str(audit_model(onnx_file.open_model(content), {}))

    fuzz(read, damaged_bytes, [example_model()], 300)


def test_options():
    def changed(rng, layer, others):
        names = rng.sample([*OPTION_READERS, "kernel", "padding", "return_indices"], rng.choice([1, 1, 2]))
        return layer | {"framework": rng.choice(list(FRAMEWORKS))} | {name: rng.choice(ODD_VALUES) for name in names}

    def call_each(layer):
        x = np.ones((1, 4, 5, 6), np.float32)
        with contextlib.suppress(PoolingError):
            str(poolviz.compare(x, **layer))
        str(poolviz.explain(x.shape, **layer))
        if not layer.pop("return_indices", False):
            poolviz.pool_backward(x, poolviz.pool(x, **layer), **layer)
            poolviz.port(x.shape, **layer, to="pytorch")

    layers = [{"op": op, "kernel": 2} for op in ("max", "avg", "sum", "lp")] + [{"op": "avg", "output_size": 3}]
    layers += [{"op": op, "output_size": 2, "rois": [[0, 1, 1, 4, 4]]} for op in ("roi", "psroi", "roi_align")]
    fuzz(call_each, changed, layers, 1500)


def test_links_open_on_every_page():
    goods = [links.encode(example.view) for example in EXAMPLES.values()]
    goods += [{"lesson": "ceil", "step": "2", "hide": "output"}, {"exercises": "size", "seed": "3", "step": "2"}]
    extras = {
        "tab": [
            "check",
            "unpool",
            "sizes",
            "port",
            "code",
            "output",
            "vectors",
            "find",
            "reverse",
            "beside",
            "precision",
        ]
    }
    extras |= {"show": ["mask", "coverage", "picture"], "hide": ["output", "size"], "between": ["caffe,mnn/coreml"]}
    extras |= {name: ["1", "9", "1x1", "9x9x9", "-3x0"] for name in ("window", "corner", "batch", "channel", "box")}
    extras |= {"shape": ["1", "2x3x4", "1x2x40x40", "1x1x3x4x5"], "stack": ["max 2"], "stack_shape": ["1x4", "3x9x9"]}
    extras |= {"network": ["max 2", LENET[3]], "input": ["9", "1x3x9x9"], "row": ["1", "block0", "end"]}
    extras |= {"mine_values": ["1"], "pinned_kernel": ["3", "2x2x2"], "pinned_op": ["avg", "roi", "lp"]}
    extras |= {"edits": ["0x0x1x1~nan", "0x0x0x0~-inf"], "upstream_edits": ["0x0x0x0~inf"], "layout": ["channels_last"]}
    extras |= {"framework": list(FRAMEWORKS), "op": ["lp", "stochastic", "roi", "psroi"], "output_size": ["3", "2x2x2"]}
    rng = random.Random(0)
    with serving() as address, Visitor(address) as visitor:
        for _ in range(100 * SCALE):
            params = rng.choice(goods) | {name: rng.choice(extras[name]) for name in rng.sample(list(extras), 3)}
            name = rng.choice(list(params))
            params[name] = damaged(rng, params[name], [*params.values()]).replace("\ud800", "")
            query = urlencode(params)[: rng.choice([None, None, None, rng.randrange(150)])]
            visitor.open(page := rng.choice(PAGES), query)
            assert not visitor.faults, f"/{page}?{query:.900}"
