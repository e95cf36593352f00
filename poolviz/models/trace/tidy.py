"""A syntax tree from code as people paste it. Every line keeps its number."""

import ast
import itertools
import re
import textwrap
import warnings

from poolviz.errors import PastLimit
from poolviz.models.trace.expressions import PLACEHOLDER
from poolviz.models.trace.messages import MESSAGE_LINE
from poolviz.models.trace.unknowns import Stop

MOST_CHARACTERS = 100_000
MOST_PARSED = 500_000  # characters, over all attempts at mending
_PLAIN = str.maketrans("‘’“”−–\u00a0", "''\"\"-- ", "\ufeff\u200b")
_PROMPT = re.compile(r" {0,8}(>>>|\.\.\.:?|In ?\[[\d ]*\]:)( |$)")
_FENCE = re.compile(r"\s*(```|~~~)")
_MAGIC = re.compile(r"\s*(![a-z]|%%?[a-z_]+( [\w-]|$))")
_TRACEBACK = re.compile(r"\s*(Traceback \(most|-{20,}\s*$|\w+ {2,}Traceback|File \".*\", line \d)")
_ERROR = re.compile(r"\s*([\w.]{0,80}(Error|Exception)\b ?:|Exception encountered)")
_OLD_PRINT = re.compile(r"^(\s*)print[ \t]+(?![(=])(\S.*)")
_PROSE = re.compile(r"\s*[A-Za-z][\w']*,?( [^\s=\[\]]+)* ?:?\s*|\s*(Output|Error|Out\[\d+\]).*")
_MODEL_WORDS = re.compile(r"(?i)pool|conv|linear|dense|sequential|forward|nn\.module|\.add\(|self\.")


def check_length(text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise PastLimit(f"The paste is past the limit of {MOST_CHARACTERS:,} characters.")


def code_lines(text: str) -> list[str]:
    """The lines of `text`, with those that are not code left blank: fences, prompts, output and error messages."""
    lines = [line.rstrip().expandtabs(4) for line in re.split(r"\r\n?|\n", text.replace("\ufeff", ""))]
    # What lies in a docstring is left as it is, even if it looks like a prompt or a traceback.
    quotes = list(itertools.accumulate((line.count('"""') + line.count("'''") for line in lines), initial=0))
    free = [at for at in range(len(lines)) if quotes[at] % 2 == 0 or quotes[-1] % 2]
    has_fences = sum(bool(_FENCE.match(lines[at])) for at in free) > 1
    has_prompts = any(lines[at].lstrip().startswith(">>>") for at in free)
    is_outside, is_traceback = has_fences, False
    for at in free:
        is_fence, is_error = bool(_FENCE.match(line := lines[at])), _ERROR.match(line)
        is_outside ^= is_fence and has_fences
        is_traceback = (is_traceback and not is_fence) or bool(_TRACEBACK.match(line))
        prompt = _PROMPT.match(line) if has_prompts or ":" in line[:14] else None
        line = line[prompt.end() :] if prompt else line
        is_message = is_traceback or is_error or (MESSAGE_LINE.search(line) and not re.search("#|raise|print", line))
        is_other = is_fence or is_outside or is_message or _MAGIC.match(line) or (has_prompts and not prompt)
        lines[at], is_traceback = "" if is_other else line, is_traceback and not is_error
    return lines


def parse(lines: list[str]) -> ast.Module:
    """The tree of `lines`, mending one fault at a time."""
    lines = textwrap.dedent("\n".join(lines)).split("\n")
    for _ in range(min(MOST_PARSED // (sum(map(len, lines)) + 1), 40)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _with_class(ast.parse("\n".join(lines)))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            stop = Stop(f"This is not understood as Python: {error.msg}.", at + 1)
            if (mended := _mended(lines, at, error.msg)) == lines:
                break
            lines = mended
        except (ValueError, RecursionError, MemoryError):
            raise Stop("The paste is not understood as Python: it nests too deeply, or is not text.") from None
    raise stop


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _mended(lines: list[str], at: int, fault: str) -> list[str]:
    line, before = lines[at], next((each for each in reversed(lines[:at]) if _is_code(each)), "")
    if line.translate(_PLAIN) != line:
        return [each.translate(_PLAIN) for each in lines]
    if "?" in line and not _PROSE.fullmatch(line.replace("(", "=")):
        return [
            re.sub(r"\?+", PLACEHOLDER, each).replace("…", "...")
            if "=" in each or "(" in each or each is line
            else each
            for each in lines
        ]
    if "…" in line:
        return [each.replace("…", "...") for each in lines]
    if _OLD_PRINT.match(line):
        return [
            _OLD_PRINT.sub(r"\1print(\2)", each.partition(" #")[0].replace(">>", ""))
            if _OLD_PRINT.match(each)
            else each
            for each in lines
        ]
    if "after class" in fault:  # the body of a class lost its indent
        end = next((n for n in range(at, len(lines)) if re.match(r"(?!def \w+\( ?self|@|#)\w", lines[n])), len(lines))
        return [*lines[:at], *(f"    {each}" for each in lines[at:end]), *lines[end:]]
    if "unexpected indent" in fault or "unindent does not match" in fault:  # a fragment, or a first line cut short
        end = next(
            (n for n in range(at, len(lines)) if _is_code(lines[n]) and _indent(lines[n]) < _indent(line)), len(lines)
        )
        is_sibling = line.lstrip().startswith("def ") and not any(each.startswith("class ") for each in lines[:at])
        if not _indent(before) or is_sibling:
            return [*lines[:at], *(each[min(_indent(line), _indent(each)) :] for each in lines[at:end]), *lines[end:]]
    if not _indent(line) and _PROSE.fullmatch(line) and not re.search(r"\w\(|^(class|def|for|if|while|else)\b", line):
        return [*lines[:at], "", *lines[at + 1 :]]
    start = next((n for n in range(at, -1, -1) if re.match(r"(?!else|elif|except|finally)[\w@]", lines[n])), 0)
    is_after_model = start and not _MODEL_WORDS.search("\n".join(lines[start:]))
    return lines[:start] if is_after_model else lines


def _with_class(tree: ast.Module) -> ast.Module:
    """Methods that come without their class get one, and so do the lines of an `__init__` above them."""
    methods: list[ast.stmt] = [
        node
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.args.args and node.args.args[0].arg == "self"
    ]
    names = {node.name for node in methods if isinstance(node, ast.FunctionDef)}
    if not names & {"forward", "call", "__init__"}:
        return tree
    rest = [node for node in tree.body if node not in methods]
    if classes := [node for node in rest if isinstance(node, ast.ClassDef) and node.lineno < methods[0].lineno]:
        own = {node.name for node in classes[-1].body if isinstance(node, ast.FunctionDef)}
        if not own & names:  # they lost their indent
            classes[-1].body += methods
            return ast.Module(rest, [])
    if names == {"__init__"} and isinstance(methods[0], ast.FunctionDef):
        return ast.Module([*rest, *methods[0].body], [])
    base = "keras.Model" if "call" in names else "nn.Module"
    made = ast.parse(f"class Model({base}):\n def __init__(self): pass").body[0]
    assert isinstance(made, ast.ClassDef) and isinstance(made.body[0], ast.FunctionDef)
    made.body[0].body += [
        node for node in rest if any(isinstance(n, ast.Name) and n.id == "self" for n in ast.walk(node))
    ]
    rest = [node for node in rest if node not in made.body[0].body]
    made.body += methods
    return ast.Module([*rest, ast.copy_location(made, methods[0])], [])
