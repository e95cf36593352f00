"""Inputs past each limit, in a process whose memory and processor time are capped."""

import subprocess
import sys
from html import unescape

import numpy as np
import psutil
import pytest

from poolviz import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.options import read_options
from poolviz.ui import limits
from tests.ui.browser.driving import POOLVIZ_APP, serving
from tests.visitor import Visitor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
HUGE = 2**31 - 1
CAPPED = f"""
import io, resource, sys, zipfile
import numpy as np, psutil
from poolviz import *
from poolviz.io.reading import read_file, read_text
from poolviz.models.trace import trace
from poolviz.models.pasting import read_layer
from tests.io.test_images import png
from tests.io.test_reading import header_claiming

def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("x.npy", content)
    return file.getvalue()

x, HUGE, BOX = np.ones((1, 1, 6, 6), np.float32), {HUGE}, [[0, 0, 0, 5, 5]]
pool(x, "max", kernel=2), pool(x, "avg", kernel=2)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(psutil.Process().cpu_times()[:2])) + 30,) * 2)
for call in sys.argv[1:]:
    try:
        print(eval(call), "was not refused")
    except PoolingError as error:
        print(error)
"""
CALLS = {
    "pool(x, 'max', kernel=2**40)": "at most",
    "pool(x, 'max', kernel=HUGE)": "kernel",
    "pool(x, 'max', kernel=2, padding=HUGE, stride=1)": "does not fit in memory",
    "pool(x, 'max', kernel=2, padding=50_000, stride=1)": "does not fit in memory",
    "pool(x, 'avg', kernel=HUGE, padding=HUGE // 2, pad_fill=0)": "does not fit in memory",
    "pool(x, 'avg', output_size=HUGE)": "does not fit in memory",
    "pool(x, 'avg', output_size=10**5)": "does not fit in memory",
    "pool(x, 'roi', rois=BOX, output_size=10**5)": "does not fit in memory",
    "pool(x, 'roi', rois=BOX, output_size=HUGE)": "too large",
    "pool(x, 'roi_align', rois=BOX, output_size=10**5, sampling_ratio=256)": "past the limit",
    "unpool(x, x.astype(int), kernel=10**5)": "does not fit in memory",
    "show(x, 'max', kernel=2, padding=50_000, stride=1)": "does not fit in memory",
    "compare(x, 'max', kernel=2, padding=HUGE, stride=1)": "past the limit",
    "compare(x, 'avg', kernel=10**8, padding=10**8 // 2, pad_fill='replicate')": "past the limit",
    "compare(x, 'roi', rois=BOX, output_size=10**5)": "past the limit",
    "port(x.shape, 'max', kernel=2, padding=10**8, stride=1, to='onnx')": "past the limit",
    "port(x.shape, 'avg', output_size=HUGE, to='onnx')": "no port",
    "diagnose(x, x, kernel=HUGE)": "limit",
    "diagnose(x, x, padding=10**8)": "limit",
    "read_file(header_claiming((10**6, 10**6)))": "past the limit",
    "read_file(header_claiming((10**6, 10**6)), most=None)": "cut off",
    "read_file(zipped(header_claiming((10**6, 10**6))))": "past the limit",
    "read_file(png(12_000, 12_000, 16, 6))": "past the limit",
    "read_file(png(10**6, 10**6, 8, 2), most=None)": "too large",
    "read_text('[' * 10**6)": "nest",
    "read_text('[' * 10**5 + '1' + ']' * 10**5)": "nest",
    "read_text('1,' * 70_000_000)": "past the limit",
    "read_layer('nn.MaxPool2d(' + '(' * 5000 + '3' + ')' * 5001)": "nest",
    "read_layer('nn.MaxPool2d(' + '-' * 20_000 + '3)')": "nest",
    "read_layer('nn.MaxPool2d(9**9**9)')": "an expression",
    "read_layer('x' * 10**7)": "characters",
    "trace('max 2\\n' * 10_000, (1, 1, 8, 8))": "layers",
}
LINKS = {
    "shape=100000x100000": "past the limit of 64 M",
    f"kernel={HUGE}&padding={HUGE // 2}": "past the limit",
    "kernel=2&stride=1&padding=50000": "past the limit",
    "kernel=100000&padding=50000&pad_fill=0": "past the limit",
    "output_size=1x60000000": "past the limit of 16 M",
    "shape=4000x4000&kernel=1000&stride=1&dilation=2": "about 10 s",
    "rois=0,0,0,5,5&output_size=1x16000000&op=roi": "past the limit of 1 M",
}


def test_the_library_and_the_readers_refuse():
    done = subprocess.run([sys.executable, "-c", CAPPED, *CALLS], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    answers = dict(zip(CALLS, done.stdout.splitlines(), strict=True))
    assert not {call: answer for call, answer in answers.items() if CALLS[call] not in answer}


def test_the_app_refuses_and_stays_small():
    others = psutil.Process().children()
    with serving(("prlimit", f"--as={8 << 30}", "--cpu=240", *POOLVIZ_APP)) as address:
        (server,) = set(psutil.Process().children()) - set(others)
        for query, words in LINKS.items():
            for page in ("regions" if "rois" in query else "", "gradients", "compare"):
                with Visitor(address) as visitor:  # a link begins a session, as in a browser
                    visitor.open(page, query)
                is_named = words in unescape(visitor.text)
                assert is_named, (page, query)
        assert server.memory_info().rss < 2**30


def test_a_wide_kernel_on_a_photograph_is_within_the_limit_unless_it_is_dilated():
    def check(**layer):
        limits.check_plan(any_plan((1, 3, 3000, 4000), read_options(layer)), np.dtype(np.uint8))

    check(op="max", kernel=31, stride=1)
    check(op="avg", kernel=101, stride=1)
    with pytest.raises(PoolingError, match="about 10 s"):
        check(op="avg", kernel=31, stride=1, dilation=2)
