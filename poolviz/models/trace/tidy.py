"""A syntax tree from code as people paste it. Every line keeps its number."""

import ast
import itertools
import re
import textwrap
import warnings

from poolviz.errors import PastLimit
from poolviz.models.trace.expressions import PLACEHOLDER
from poolviz.models.trace.messages import MESSAGE_LINE
from poolviz.models.trace.unknowns import Failure, Stop

MOST_CHARACTERS = 100_000
MOST_PARSED = 400_000  # characters, over all attempts at mending
MOST_BRACES = 5000  # the parser is quadratic in the fields of an f-string
_PLAIN = str.maketrans("‘’“”−–\u00a0", "''\"\"-- ", "\u200b") | {ord("…"): "..."}
_PROMPT = re.compile(r" {0,8}(>>>|\.\.\.:?|In ?\[[\d ]*\]:)( |$)")
_FENCE = re.compile(r"\s*(```|~~~)")
_MAGIC = re.compile(r"\s*(![a-z]|%%?[a-z_]+( [\w-]|$))")
_TRACEBACK = re.compile(r"\s*(Traceback \(most|-{20,}\s*$|\w+ {2,}Traceback|File \".*\", line \d)")
_ERROR = re.compile(r"\s*([\w.]{0,80}(Error|Exception)\b ?:|Exception encountered)")
_OLD_PRINT = re.compile(r"^( *)print +(?![(=])(?:>>)?(\S.*?)(?: #.*)?$")
_LAZY = re.compile(r"^( *)lazy +(?=import |from )")
_PLACEHOLDER = re.compile(r"(^ *|[(\[,=*] ?)\?+")
_SLOW_TO_PARSE = re.compile(r"(?:\.[\s\\]*+\w++[\s\\]*+){50}")  # Python's own parser is quadratic in an import's dots
_PROSE = re.compile(r"[A-Za-z][\w']*,?( [^\s=\[\]]+)* ?:?\s*|\s*(Output|Error|Out\[\d+\]).*")
_SLIP = re.compile("never closed|^unmatched|does not match opening|forgot a comma")
_CODE = re.compile(r"\w\(|= ?[(\[]|^\s*[)\]]+,?$")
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


def error_line(text: str) -> str:
    """The last line of `text` that reports an error, of whatever kind, or "" if there is none."""
    pairs = zip(re.split(r"\r\n?|\n", text), code_lines(text), strict=False)
    errors = [line.strip() for line, code in pairs if not code and (_ERROR.match(line) or "Traceback (most" in line)]
    return errors[-1] if errors else ""


def parse(lines: list[str]) -> ast.Module:
    """The tree of `lines`, mending one fault at a time."""
    if _SLOW_TO_PARSE.search(text := "\n".join(lines)) or text.count("{") > MOST_BRACES:
        raise Stop("The paste is not understood as Python: it nests too deeply.")
    lines = textwrap.dedent(text).split("\n")
    for _ in range(min(MOST_PARSED // (len(text) + 1), 40)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _with_class(ast.parse("\n".join(lines)))
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            stop = Stop(f"This is not understood as Python: {error.msg}.", at + 1)
            fault = error.msg
            attempts = [mend(lines, at, error.msg) for mend in (_respelt, _reindented, _without_prose, _cut_short)]
            if (mended := next((each for each in attempts if each != lines), None)) is None:
                break
            lines = mended
        except (ValueError, RecursionError, MemoryError):
            raise Stop("The paste is not understood as Python: it nests too deeply, or is not text.") from None
    raise _slip(lines, at, fault) or stop


def _slip(lines: list[str], at: int, fault: str) -> Failure | None:
    """A bracket or a comma that is wrong in a model's own code. Other faults may be in prose, or mark a gap."""
    text = "\n".join(lines)
    if not _SLIP.search(fault) or "..." in text or not _MODEL_WORDS.search(text) or not _CODE.search(lines[at]):
        return None
    sentence = f"This is not understood as Python: {fault}."
    if "never closed" not in fault:
        return Failure(sentence, "Add the comma." if "comma" in fault else "Give each bracket its partner.", at + 1)
    # Python names the outermost bracket. The one to close is likelier on a line that the next does not continue.
    for number, (line, after) in enumerate(itertools.pairwise(lines[at:]), at + 1):
        if line.count("(") > line.count(")") and _is_code(after) and _indent(after) <= _indent(line):
            return Failure(sentence, "This line opens more brackets than it closes. Add the missing ).", number)
    return Failure(sentence, "Close the bracket, or paste the rest if the code is cut short.", at + 1)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _respelt(lines: list[str], at: int, fault: str) -> list[str]:
    """Smart quotes, placeholders, Python 2's print and 3.15's lazy imports, all mended once one line shows them."""
    if lines[at].translate(_PLAIN) != lines[at]:
        return [line.translate(_PLAIN) for line in lines]
    if _PLACEHOLDER.search(lines[at]):
        return [_PLACEHOLDER.sub(rf"\1{PLACEHOLDER}", line) for line in lines]
    if _LAZY.match(lines[at]):
        return [_LAZY.sub(r"\1", line) for line in lines]
    if _OLD_PRINT.match(lines[at]):
        return [_OLD_PRINT.sub(r"\1print(\2)", line) for line in lines]
    return lines


def _reindented(lines: list[str], at: int, fault: str) -> list[str]:
    """The body of a class that lost its indent, or a fragment that kept its own."""
    rest, depth = range(at, len(lines)), _indent(lines[at])
    if "after class" in fault:
        end = next((n for n in rest if re.match(r"(?!def \w+\( ?self)\w", lines[n])), len(lines))
        return [*lines[:at], *(f"    {line}" for line in lines[at:end]), *lines[end:]]
    before = next((line for line in reversed(lines[:at]) if _is_code(line)), "")
    is_method = lines[at].lstrip().startswith("def ") and not any(line.startswith("class ") for line in lines[:at])
    if re.search("unexpected indent|unindent", fault) and (is_method or not _indent(before)):
        end = next((n for n in rest if _is_code(lines[n]) and _indent(lines[n]) < depth), len(lines))
        return [*lines[:at], *(line[min(depth, _indent(line)) :] for line in lines[at:end]), *lines[end:]]
    return lines


def _without_prose(lines: list[str], at: int, fault: str) -> list[str]:
    is_prose = _PROSE.fullmatch(lines[at]) and not re.search(r"\w\(|^(class|def|for|if|while|else)\b", lines[at])
    return [*lines[:at], "", *lines[at + 1 :]] if is_prose else lines


def _cut_short(lines: list[str], at: int, fault: str) -> list[str]:
    """A fault in the code after the model ends the paste there."""
    start = next((n for n in range(at, -1, -1) if re.match(r"(?!else|elif|except|finally)[\w@]", lines[n])), 0)
    return lines[:start] if start and not _MODEL_WORDS.search("\n".join(lines[start:])) else lines


def _without(nodes: list[ast.stmt], others: list[ast.stmt]) -> list[ast.stmt]:
    return sorted(set(nodes) - set(others), key=lambda node: (node.lineno, node.col_offset))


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
    rest = _without(tree.body, methods)
    if classes := [node for node in rest if isinstance(node, ast.ClassDef) and node.lineno < methods[0].lineno]:
        own = {node.name for node in classes[-1].body if isinstance(node, ast.FunctionDef)}
        if not own & names:  # they lost their indent
            classes[-1].body += methods
            return ast.Module(rest, [])
    if names == {"__init__"} and isinstance(methods[0], ast.FunctionDef):
        return ast.Module([*rest, *methods[0].body], [])
    base = "keras.Model" if "call" in names else "nn.Module"
    made = ast.parse(f"class Model({base}):\n def __init__(self): super().__init__()").body[0]
    assert isinstance(made, ast.ClassDef) and isinstance(made.body[0], ast.FunctionDef)
    made.body[0].body += [
        node for node in rest if any(isinstance(n, ast.Name) and n.id == "self" for n in ast.walk(node))
    ]
    rest = _without(rest, made.body[0].body)
    made.body += methods
    return ast.Module([*rest, ast.copy_location(made, methods[0])], [])
