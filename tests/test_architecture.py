import re
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "poolviz"
LAYERS = ["errors", "plan", "frameworks", "pasting", "native", "engines", "analysis", "comparing", "drawing", "data"]
LAYERS += [
    "porting",
    "diagnosing",
    "models",
    "timing",
    "views",
    "exports",
    "learn",
    "prepared",
    "api",
    "widgets",
    "cli",
]


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        if not layer.startswith("__"):
            source = path.read_text("utf-8")
            allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - ({"frameworks"} if layer == "engines" else set())
            assert set(re.findall(r"(?:from|import) poolviz\.(\w+)", source)) <= allowed, path
            assert layer in ("widgets", "cli") or not re.search(r"(from|import) streamlit", source), path
            assert layer in ("widgets", "cli") or not re.search(r"(?m)^\s*(from|import) poolviz\s", source), path
