"""Pastes that never end, grow without bound, or reach for real objects. POOLVIZ_FUZZ=100 fuzzes 100 times as long."""

import json
import subprocess
import sys

import pytest

from poolviz import PoolingError, trace
from tests.models.trace.pastes import KERAS, MNIST, NET, PRINTED, UNET, module
from tests.models.trace.test_forms import TRACEBACK, UNTIDY
from tests.test_fuzz import damaged, fuzz

FORWARDS = [
    "while True: pass",
    "return self.forward(x)",
    "while True: x = F.max_pool2d(x, 1)",
    "n = 9 ** 9 ** 9",
    "n = 1 << 10 ** 12",
    "n = 3\nwhile True: n *= n",
    "n = round(5, -10 ** 9)",
    "s = 'ab' * 10 ** 10",
    "s = 'a'\nwhile True: s = s.replace('a', 'aaaa')",
    "x = F.pad(x, (len(f'{1:>9999999999}' + '%9999999999d' % 1 + '{:9999999999}'.format(1)), 0))",
    "a = [0]\nwhile True: a += a",
    "a = [0]\nfor n in a: a.append(n)",
    "a = []\nwhile True: a = [a, [0] * 9999]",
    "t = ()\nfor n in range(99): t = (t, t)\nd = {t: t == t}",
    "a = [[0] * 9999] * 9999\nx = x.view(a)",
    "a = [[0] * 9999] * 9999\nx = F.max_pool2d(x, a)",
    "t = ()\nfor n in range(99): t = (t, t)\nm = nn.Upsample(2)\nm.mode = t\nx = m(x)",
    "a = [n for n in range(9999) for m in range(9999)]",
    "n = max(range(10 ** 15))",
    "b = 0.5 in range(10 ** 15)",
    "x = x.repeat(*[9] * 9999)",
    "x = F.pad(x, [10 ** 20] * 4)",
    "while True: self.a = copy.deepcopy(self)",
]
HOSTILE = [module(f"{lines}\nreturn x") for lines in FORWARDS]
HOSTILE += ["while 1: pass", "(" * 90_000, "a" + ".a" * 45_000, "1" + "+1" * 45_000, "x" * 10**7, "max 2\n" * 10_000]
HOSTILE += ["? ?\n" * 20_000, " " * 99_000 + "a b(", "a " * 45_000 + "=", "a b\n" * 20_000 + "(", "```\n" * 20_000]
HOSTILE += ["import " + "a." * 40_000 + "a", "for n in range(199):\n if q: [" + "z," * 30_000 + "]"]
HOSTILE += ["M(\n" + "(0): 999 x Sequential(\n" * 50 + "(0): 999 x ReLU()\n" + ")\n" * 51]
CAPPED = """
import json, resource, sys, time
import psutil
import poolviz, poolviz.models.trace.text
cap = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for text in json.load(sys.stdin):
    began = time.process_time()
    try:
        poolviz.trace(text, (1, 1, 28, 28))
    except poolviz.PoolingError:
        print(time.process_time() - began)
    else:
        print("inf")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_hostile_pastes_are_refused_quickly_under_a_memory_cap():
    done = subprocess.run([sys.executable, "-c", CAPPED], input=json.dumps(HOSTILE), capture_output=True, text=True)
    assert not done.returncode, done.stderr[-2000:]
    seconds = dict(zip(HOSTILE, map(float, done.stdout.split()), strict=True))
    assert not {text[-100:]: taken for text, taken in seconds.items() if taken > 2}


@pytest.mark.parametrize(
    "code",
    [
        "open(PATH, 'w')",
        "__import__('pathlib').Path(PATH).touch()",
        "eval('open(%r, \"w\")' % PATH)",
        "len(().__class__.__base__.__subclasses__())",
        "len(getattr(len, 'rule').__globals__)",
        "len('{0.__class__}'.format(1))",
        "len(self.forward.function.scope.names)",
        "len(x.__dict__)",
    ],
)
def test_no_real_object_is_reached(code, tmp_path):
    with pytest.raises(PoolingError):
        trace(module(f"PATH = {str(tmp_path / 'made')!r}\nreturn F.pad(x, ({code}, 0))"), MNIST)
    assert not list(tmp_path.iterdir())


def test_a_paste_leaves_nothing_behind_for_the_next():
    for line in ("nn.MaxPool2d.forward = lambda self, x: x", "nn.MaxPool2d = nn.Identity", "F.relu = None"):
        with pytest.raises(PoolingError):
            trace(f"{NET}{line}\nNet()", MNIST)
        assert trace(NET, MNIST).output_shape == (1, 7)


def test_damaged_pastes_give_a_trace_or_a_plain_error():
    goods = [NET, UNET, KERAS, PRINTED, TRACEBACK, *list(UNTIDY.values())[::3]]
    fuzz(lambda text: str(trace(text, MNIST)), damaged, goods, 400)
