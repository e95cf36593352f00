"""Serve the app."""

import argparse
import os
from pathlib import Path

import poolviz
from poolviz.errors import PoolingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: the first free one from 8501")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--lessons", type=Path, metavar="FOLDER", help="add the .toml lessons in this folder")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")


def app_script() -> Path:
    """Find app.py, which is inside the package once installed from a wheel, and beside it in a checkout."""
    package = Path(poolviz.__file__).parent
    installed = package / "site" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def execute(parsed: argparse.Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    if parsed.lessons:
        if not parsed.lessons.is_dir():
            raise PoolingError(f"{parsed.lessons} is not a folder.")
        os.environ["POOLVIZ_LESSONS"] = str(parsed.lessons.resolve())
    # Flags, so that no environment variable or config file of the user's can turn these back on.
    settings = {"server.address": parsed.host, "browser.gatherUsageStats": False}
    if parsed.port is not None:
        settings["server.port"] = parsed.port
    if parsed.no_browser:
        settings["server.headless"] = True
    if parsed.host in ("0.0.0.0", "::"):  # or Streamlit asks another host for this machine's address
        settings["browser.serverAddress"] = "localhost"
    streamlit(["run", str(app_script()), *(f"--{name}={value}" for name, value in settings.items())])
