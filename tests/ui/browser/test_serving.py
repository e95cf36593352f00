import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.ui.browser.driving import serving
from tests.visitor import PAGES

ROOT = Path(__file__).parents[3]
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
    styles = tmp_path / "installed/poolviz/ui/widgets/frame.css"
    styles.write_text(styles.read_text("utf-8") + ".stApp { --served: wheel; }", "utf-8")
    with serving(PYTHONPATH=str(tmp_path / "installed")) as url:
        for name in reversed(PAGES):
            page.goto(f"{url}/{name}")
            expect(page.locator('[data-test-script-state="notRunning"] h2')).to_have_count(1)
            expect(page.get_by_test_id("stException")).to_have_count(0)
        check_fresh_server(page, url)
        expect(page.locator(".stApp")).to_have_css("--served", "wheel")  # and not the checkout


def test_a_page_of_another_origin_makes_the_server_ask_nobody(monkeypatch):
    from streamlit import net_util
    from streamlit.web.server import server_util

    from poolviz.ui.widgets.serving import stay_off_the_network

    asked = []
    for name in ("get_external_ip", "get_internal_ip"):  # stand-ins, so that a failure asks nobody either
        monkeypatch.setattr(net_util, name, lambda: asked.append(True))
    assert not server_util.is_url_from_allowed_origins("http://elsewhere.invalid") and asked.pop()
    asked.clear()
    stay_off_the_network()
    assert not server_util.is_url_from_allowed_origins("http://elsewhere.invalid") and not asked
