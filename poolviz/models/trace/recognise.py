"""Which framework a piece of code is written for, by its imports, paths and argument names."""

import ast
import re

from poolviz.frameworks.caffe import pasted as caffe
from poolviz.frameworks.darknet import pasted as darknet
from poolviz.frameworks.flax import pasted as flax
from poolviz.frameworks.litert import pasted as litert
from poolviz.frameworks.ncnn import pasted as ncnn
from poolviz.frameworks.paddle import pasted as paddle
from poolviz.frameworks.pytorch import pasted as pytorch
from poolviz.frameworks.tensorflow import pasted as tensorflow
from poolviz.models.trace.result import NeedsKeyword
from poolviz.plan.steps import listed

# Paddle and Flax come first: they borrow names from the others, and their own styles overrule those.
CALL_STYLES = {
    "paddle": paddle.CALL_STYLE,
    "flax": flax.CALL_STYLE,
    "pytorch": pytorch.CALL_STYLE,
    "tensorflow": tensorflow.CALL_STYLE,
}
TEXT_FORMS = {"caffe": caffe.FORM, "ncnn": ncnn.FORM, "darknet": darknet.FORM, "litert": litert.FORM}
_BORROWERS = {"paddle", "flax"}
_PACKAGES = {package: name for name, style in CALL_STYLES.items() for package in style.packages}
LAYER_WORDS = re.compile(
    r"(?i)pool|conv|linear$|dense$|flatten$|upsampl|pad|sequential$|module$|model$|layer$|roi_?align"
)


def path_of(node: ast.expr) -> str:
    """A dotted name as it is written. What comes before a call or an index is left out."""
    if isinstance(node, ast.Attribute):
        return f"{path_of(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def framework_of(tree: ast.Module) -> str:
    """The framework whose layers the code uses. This asks where the code cannot tell."""
    packages, own, uses = {}, {"self", ""}, list[tuple[str, str]]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for each in node.names:
                module = each.name if isinstance(node, ast.Import) else node.module or ""
                packages[each.asname or each.name.partition(".")[0]] = module.partition(".")[0]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            own.add(node.name)
            uses += [(path_of(base), "") for base in node.bases] if isinstance(node, ast.ClassDef) else []
        elif isinstance(node, ast.Call):
            words = [f" {each.arg}=" for each in node.keywords]
            words += [
                f" {each.value!r}" for each in node.args if isinstance(each, ast.Constant) and type(each.value) is str
            ]
            uses.append((path_of(node.func)[-100:], "".join(words)[:300]))
    uses = [(path, words) for path, words in uses if LAYER_WORDS.search(path) and path.partition(".")[0] not in own]
    used = {_PACKAGES.get(packages.get(path.partition(".")[0], "")) for path, _ in uses}
    calls = [path + words for path, words in uses if path.partition(".")[0] not in packages]
    spelt = {name for name, style in CALL_STYLES.items() if any(re.search(style.pattern, call) for call in calls)}
    imported = {_PACKAGES.get(package) for package in packages.values()}
    found = used - {None} or spelt & imported or spelt & _BORROWERS or spelt or imported - {None}
    if not found and any(re.match(r"(nn\.)?(max|avg)_pool\b", call) for call in calls):
        found = {"flax", "tensorflow"}
    choices = [name for name in CALL_STYLES if name in found] or ["pytorch"]
    if len(choices) > 1:
        titles = listed((CALL_STYLES[name].title for name in choices), "or")
        raise NeedsKeyword(
            f"Is this {titles}? They pool differently. Add the imports, or name the framework.",
            "framework",
            tuple(choices),
        )
    return choices[0]
