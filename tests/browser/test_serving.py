import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.driving import serving

ROOT = Path(__file__).parents[2]
LINK = "/?v=1&shape=2x2&data=random&data_seed=1&kernel=2&op=sum"


def check_fresh_server(page, url):
    page.goto(url + LINK)
    expect(page.locator(".pv-formula")).to_have_text("out[0, 0] = 5 + 3 + 8 + 2 = 18")
    expect(page.locator(".stApp")).to_have_css("color", "rgb(31, 41, 51)")  # so the app's config was read
    if sys.platform == "linux":  # where a server on every interface would answer here too
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", int(url.rpartition(":")[2])), 2)


def test_streamlit_run(page):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"]
    with serving(command, cwd=ROOT) as url:
        check_fresh_server(page, url)


def test_the_wheel_serves_from_any_folder(page, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    with serving(PYTHONPATH=str(tmp_path / "installed")) as url:
        check_fresh_server(page, url)
    assert list((tmp_path / "installed").rglob("*.nbi")), "the checkout was served instead of the wheel"
