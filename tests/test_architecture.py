import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "poolviz"
# Each imports only from those before it.
ORDER = ["errors", "plan", "frameworks", "engines", "io", "analysis", "models", "render", "api", "cli", "ui"]


def sources(part):
    paths = [PACKAGE / f"{part}.py"] if (PACKAGE / f"{part}.py").exists() else (PACKAGE / part).rglob("*.py")
    return {str(path.relative_to(PACKAGE)): path.read_text("utf-8") for path in paths}


def test_the_order_names_every_part():
    assert {path.stem for path in PACKAGE.iterdir() if not path.name.startswith("__")} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_one_way(part):
    for name, source in sources(part).items():
        assert set(re.findall(r"(?:from|import) poolviz\.(\w+)", source)) <= set(ORDER[: ORDER.index(part) + 1]), name
        assert part in ("cli", "ui") or not re.search(r"(?m)^\s*(from|import) poolviz\s", source), name


def test_only_widgets_import_streamlit():
    for name, source in (each for part in ORDER for each in sources(part).items()):
        assert name.startswith(("ui/widgets", "cli/app")) or not re.search(r"(from|import) streamlit", source), name


def test_engines_know_no_framework():
    for name, source in sources("engines").items():
        assert name == "engines/prepared.py" or "poolviz.frameworks" not in source, name
