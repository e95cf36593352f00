"""The disk cache never changes an answer or stops one, and a fork never hangs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import poolviz
from poolviz.engines import cache
from poolviz.engines.general import compiling

SMALL_MAX = "import poolviz; print(poolviz.pool([1.0, 2.0], 'max', kernel=2))"
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and resource limits")


@pytest.fixture
def installation(tmp_path):
    """A copy of the package, with nothing compiled."""
    shutil.copytree(Path(poolviz.__file__).parent, tmp_path / "poolviz", ignore=shutil.ignore_patterns("*.kernel"))
    return tmp_path


def python(code, folder, **environment):
    environment = (
        os.environ | {"NUMBA_CACHE_DIR": "", "POOLVIZ_COMPILE": "wait", "PYTHONPATH": str(folder)} | environment
    )
    done = subprocess.run([sys.executable, "-c", code], env=environment, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_an_edit_to_what_a_kernel_calls_replaces_every_kernel(installation):
    code = "import poolviz; print(poolviz.pool(range(5000), 'max', kernel='global'))"
    assert python(code, installation) == "[4999]"
    before = set(installation.rglob("*.kernel"))
    with (installation / "poolviz/engines/simd/values.py").open("a", encoding="utf-8") as source:
        source.write("greater = lesser\n")
    assert python(code, installation) == f"[{-(2**63)}]"
    after = set(installation.rglob("*.kernel"))
    assert len(after) == len(before) > 0
    assert not after & before


def test_an_installation_with_nowhere_to_write_computes(installation):
    for folder in {source.parent for source in installation.glob("poolviz/engines/**/*.py")}:
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        (folder / "__pycache__").touch()  # unlike a permission, a file in the way stops root too
    (home := installation / "home").touch()
    assert python(SMALL_MAX, installation, HOME=str(home), XDG_CACHE_HOME=str(home)) == "[2.]"


@needs_posix
def test_a_full_disk_computes_and_what_it_leaves_does_no_harm(installation):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert python(f"{limit}; {SMALL_MAX}", installation, PYTHONDONTWRITEBYTECODE="1") == "[2.]"
    assert python(SMALL_MAX, installation) == "[2.]"


def _successor(number):
    return number + 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"\x7fELF", b"\0\0\0\0") + b"."],
    ids=["emptied", "cut", "changed"],
)
def test_a_damaged_file_is_compiled_again_and_then_loaded(monkeypatch, tmp_path, damage):
    def is_loaded():
        kernel = compiling.compiled(_successor, (0,), 0)
        assert kernel(41) == 42
        return bool(kernel.stats.cache_hits)

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert [is_loaded(), is_loaded()] == [False, True]
    (saved,) = tmp_path.rglob("*.kernel")
    saved.write_bytes(damage(saved.read_bytes()))
    assert [is_loaded(), is_loaded()] == [False, True]


def test_nothing_is_saved_after_an_edit_under_a_running_process(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(cache._FILES, Path(cache.__file__), 0)
    assert compiling.compiled(_successor, (0,), 0)(41) == 42
    assert not list(tmp_path.rglob("*.kernel"))


def test_the_oldest_of_too_many_files_go(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_FILES", 8)
    for number in range(20):
        cache.write(name := cache.file_name(number), b"code")
        os.utime(*tmp_path.rglob(name), (number, number))
    kept = [number for number in range(20) if cache.read(cache.file_name(number))]
    assert kept in (list(range(first, 20)) for first in (12, 13, 14))


FORK = """
import os, signal, threading, warnings
import poolviz
from poolviz.engines.simd import building

def object_code(source, compile_=building.object_code):
    is_compiling.set()
    return compile_(source)

warnings.filterwarnings("ignore", ".*fork")
is_compiling, building.object_code = threading.Event(), object_code
threading.Thread(target=lambda: poolviz.pool([1.0, 2.0], "max", kernel=2)).start()
is_compiling.wait()
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(int(poolviz.pool([1.0, 2.0], "sum", kernel=2)[0]))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@needs_posix
def test_a_child_forked_during_a_compile_can_compile(installation):
    assert python(FORK, installation) == "3"
