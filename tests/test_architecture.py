import ast
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "poolviz"
# Each imports only from those before it.
ORDER = ["errors", "plan", "frameworks", "engines", "io", "analysis", "models", "render", "api", "testing", "cli", "ui"]


def sources(part):
    paths = [PACKAGE / f"{part}.py"] if (PACKAGE / f"{part}.py").exists() else (PACKAGE / part).rglob("*.py")
    return {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in paths}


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


def test_each_module_and_each_function_that_another_folder_imports_has_a_docstring():
    trees = {name: ast.parse(source) for part in ORDER for name, source in sources(part).items()}
    imported = {
        (node.module.removeprefix("poolviz.").replace(".", "/"), each.name)
        for name, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[1:2] != name.split("/")[:1]
        for each in node.names
    }
    bare = [name for name, tree in trees.items() if not ast.get_docstring(tree)]
    for name, tree in trees.items():
        module = name.removesuffix(".py").removesuffix("/__init__")
        last = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}  # after its overloads
        bare += [f"{name}: {key}" for key in last if (module, key) in imported and not ast.get_docstring(last[key])]
    assert not bare
