"""Follows the code around a model. A statement that cannot be followed is passed over, unless the model needs it."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any

from poolviz.models.trace.interpreter import Interpreter, Jump, required
from poolviz.models.trace.modules import LAYER, SEQUENTIAL, append, descends
from poolviz.models.trace.objects import HARMLESS, LIBRARY_MODEL, Library
from poolviz.models.trace.recognise import LAYER_WORDS, path_of
from poolviz.models.trace.run import Budget, Request
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, resolved
from poolviz.models.trace.values import (
    MODULE,
    Bound,
    Builtin,
    Class,
    Function,
    Instance,
    Scope,
    Tensor,
    is_module,
    is_traced,
)

_CHANGING = re.compile(r"add\w*|append|extend|insert|pop|remove|update|clear|sort|reverse|register_\w+|apply")
MOST_ROUNDS = 200  # a longer loop outside a model prepares its data
_TRAINING = {"backward", "step", "fit", "train_on_batch", "apply_gradients"}
# Functions that are not in the paste, and by their names only use a model or wrap it.
_USING = re.compile(
    r"(?i)(^|[_.])(train|fit|test|eval|valid|predict|infer|optim|sgd|adam|rmsprop|schedul|load|count|param|flops|plot"
    r"|profile|show|visual|graph|export|watch|device|deepcopy|jit|ddp)|parallel|^(stat|run|main|len|type|str|repr)$"
)
_NO_SHAPE = ("trainable", "requires_grad", "stop_training", "data", "grad")
_NOT_A_LAYER = re.compile(r"Loss|optim|transforms|data|Data|callbacks|regularizers|initializers|constraints|metrics")


class Script(Interpreter):
    def __init__(self, library: Library, request: Request, budget: Budget, tree: ast.Module) -> None:
        super().__init__(library, request, budget)
        self.definitions = {n.name: n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.ClassDef)}
        self.scope = Scope({})
        self._reaches: dict[ast.AST, list[ast.AST]] = {}
        self.models: list[Instance] = []  # whole ones, built outside any other
        self.examples: dict[Instance, Sequence[Any]] = {}  # what the code itself first calls each model with
        self.calls_loose_layer = False
        self.built: list[Instance | Opaque] = []  # those and loose layers, in order
        self.shown: list[Any] = []  # the values of expressions that stand alone
        self.layers_before_model = 0  # how many had run when the last model was built
        self.pending: Stop | None = None  # from a statement that may have built a later model

    def execute(self, node: ast.stmt, scope: Scope) -> Jump | None:
        if self.is_in_model:
            return super().execute(node, scope)
        try:
            is_loop = isinstance(node, ast.For | ast.While)
            if is_loop and self._called(node) & _TRAINING and not self._builds(node, scope):
                raise Stop("A training loop is not followed.", node.lineno)
            return super().execute(node, scope)
        except Failure as failure:
            failure.failing_line = failure.failing_line or self.line
            if self._builds(node, scope) or _leaves_its_block(node):
                raise
            stop = Stop(failure.sentence, self.line)
        except Stop as caught:
            (stop := caught).line = caught.line or self.line
            if stop.is_final or _leaves_its_block(node):
                raise
        self._pass_over(node, scope, stop)
        return None

    def rounds(self, over: Any) -> list[Any]:
        if len(rounds := super().rounds(over)) > MOST_ROUNDS and not self.is_in_model:
            raise Stop(f"Outside a model, a loop of more than {MOST_ROUNDS} rounds is not followed.")
        return rounds

    def _nodes(self, node: ast.AST) -> Iterator[ast.AST]:
        for each in ast.walk(node):
            self.budget.spend()
            yield each

    def _reach(self, node: ast.AST) -> list[ast.AST]:
        """The calls and changes in a statement, and in the pasted functions that it may call."""
        if node not in self._reaches:
            self._reaches[node] = [each for each in self._walk(node) if _last_name(each) or _changed(each)]
        self.budget.spend(len(self._reaches[node]))
        return self._reaches[node]

    def _walk(self, node: ast.AST) -> Iterator[ast.AST]:
        waiting, seen = [node], set()
        while waiting:
            for each in self._nodes(waiting.pop()):
                yield each
                name = _last_name(each)
                if name not in seen and isinstance(self.definitions.get(name), ast.FunctionDef):
                    seen.add(name)
                    waiting.append(self.definitions[name])

    def _called(self, node: ast.AST) -> set[str]:
        return {_last_name(each) for each in self._reach(node)} - {""}

    def _builds(self, node: ast.stmt, scope: Scope) -> bool:
        """Whether a statement may make the model, or add to it."""
        called = self._called(node)
        classes = [found for name in called if isinstance(found := scope.find(name), Class)]
        if called & {"Sequential", "Model"} or any(is_model_class(each) for each in classes):
            return True
        has_layers = any(
            LAYER_WORDS.search(name) and name not in self.definitions and "model" not in name for name in called
        )
        names = [resolved(scope.find(each.id)) for each in self._nodes(node) if isinstance(each, ast.Name)]
        if self.models and not self.takes_input:
            changes = [each for each in self._reach(node) if _changed(each) not in ("", "self")]
            sets_attribute = any(isinstance(each, ast.Attribute) for each in changes) and any(map(is_module, names))
            return sets_attribute or (has_layers and bool(changes))
        return has_layers or any(is_traced(each) or is_module(each) for each in names)

    def _pass_over(self, node: ast.stmt, scope: Scope, stop: Stop) -> None:
        """Whatever the statement may have changed is unknown from here on."""
        if self._builds(node, scope):
            self.pending = self.pending or stop
        changed = {name for each in self._nodes(node) if (name := _changed(each))}
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            given = [each.id for each in node.value.args if isinstance(each, ast.Name)]
            changed |= {name for name in given if isinstance(scope.find(name), list | dict)}
            self._hand_over(_last_name(node.value), [scope.find(name) for name in given], node.lineno)
        elif isinstance(node, ast.Expr) and not self.examples:  # ... stands for layers that are left out
            changed |= {name for name, each in scope.names.items() if is_traced(each) or descends(each, SEQUENTIAL)}
        for name in changed:
            if descends(found := scope.find(name), SEQUENTIAL):
                append(self, found, Opaque(name, stop.line, stop))
            elif is_module(found):
                found.doubt = found.doubt or stop
            elif isinstance(found, list):
                found[:] = [Opaque(name, stop.line, stop)]  # for any other name that it has
                scope.store(name, found[0])
            elif isinstance(found, dict | set | Instance | Tensor):
                scope.store(name, Opaque(name, stop.line, stop))
        for each in self._nodes(node):
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                scope.store(each.id, Opaque(each.id, stop.line, stop))
            elif isinstance(each, ast.FunctionDef | ast.ClassDef):
                scope.store(each.name, Opaque(each.name, stop.line, stop))

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Opaque) and is_module(value):  # as in resnet.fc = nn.Linear(512, 2)
            self.pending = owner.cause or Stop(
                f"{owner.name.removesuffix('(…)')} is not in the paste. Paste its class.", owner.line
            )
        super().set_attribute(owner, name, value)

    def call(self, callee: Any, values: Sequence[Any], keywords: dict[str, Any] | None = None) -> Any:
        owner = callee.values[0] if isinstance(callee, Bound) and callee.values else callee
        builds_module = isinstance(callee, Class) and MODULE in callee.order
        if self.is_in_model or not (builds_module or is_module(owner)):
            return (
                super().call(callee, values, keywords)
                if self.is_in_model
                else self._call_other(callee, values, keywords)
            )
        self.is_in_model = True
        try:
            if not builds_module:
                return self._use(owner, callee, values, keywords)
            made = super().call(callee, values, keywords)
        finally:
            self.is_in_model = False
        self.built.append(made)
        if not _is_loose(made) and (not self.models or (is_model_class(callee) and not self._is_loss(made))):
            self.models.append(made)
            self.pending, self.layers_before_model = None, len(self.layers)
        return made

    def _call_other(self, callee: Any, values: Sequence[Any], keywords: dict[str, Any] | None) -> Any:
        """Call what is not a module, from outside any model."""
        self.calls_loose_layer |= isinstance(callee, Builtin) and "pool" in callee.name
        made = super().call(callee, values, keywords)
        if isinstance(callee, Opaque) and callee.cause and self._makes_model(callee.name):
            self.pending = self.pending or callee.cause  # a builder under a decorator that is not followed
        if isinstance(callee, Opaque) and not HARMLESS.search(callee.name):
            if _may_be_layer(path := callee.path or callee.name) or LIBRARY_MODEL.search(path):
                self.built.append(made)
            self._hand_over(callee.name, [*values, *(keywords or {}).values()], self.line)
        return made

    def _makes_model(self, name: str) -> bool:
        """Whether a function of the paste may build a model."""
        return isinstance(found := self.definitions.get(name), ast.FunctionDef) and self._builds(found, self.scope)

    def _hand_over(self, name: str, values: Sequence[Any], line: int | None) -> None:
        """A call that is not followed may change the model, or a part of it, that it is given."""
        model = self.models[-1].lineage[0] if self.models else None
        if not any(is_module(value) and value.lineage[0] is model for value in values):
            return
        is_read = name in self.definitions  # `_builds` looks through it for changes
        if is_read or model in self.examples or HARMLESS.search(name) or _USING.search(name):
            self.note(f"Line {line} is not followed, and is taken to leave the model as it is.")
        else:
            reason = f"{name} is given the model, and may change it. Paste {name}, or leave this line out."
            self.pending = self.pending or Stop(reason, line)

    def for_effect(self, node: ast.expr, scope: Scope) -> Any:
        value = super().for_effect(node, scope)
        if scope is self.scope:
            self.shown.append(value)
        return value

    def _is_loss(self, made: Instance) -> bool:
        """A module with no layers of its own that needs more inputs than the model before it."""
        return not made.members and _inputs(made.cls) > _inputs(self.models[-1].cls)

    def _use(self, module: Instance, callee: Any, values: Sequence[Any], keywords: dict[str, Any] | None) -> Any:
        """Call a module, or one of its methods. A model's own trial run may fail: its trace will say so."""
        self.calls_loose_layer |= callee is module and _is_loose(module)
        if callee is not module or module not in self.models or self.takes_input or is_traced(values):
            return super().call(callee, values, keywords)
        if module in self.examples:
            return Opaque("the model's output", self.line, Stop("A model's second trial is not followed.", self.line))
        self.examples[module] = [Tensor(each.shape) if isinstance(each, Tensor) else each for each in values]
        try:
            return super().call(callee, values, keywords)
        except Failure as failure:
            return Opaque("the model's output", self.line, Stop(failure.sentence, self.line))


def is_model_class(cls: Class) -> bool:
    """Whether it is a module that could be the whole model, which a loss or a bare list is not."""
    has_pass = any(name in each.attributes for each in cls.order for name in ("forward", "call"))
    return has_pass and not re.search("(?i)loss|criterion", cls.name)


def _is_loose(module: Instance) -> bool:
    return descends(module, LAYER) and module.cls.line is None


def _inputs(cls: Class) -> int:
    forward = cls.find("forward")
    return max(len(required(forward)) - 1, 1) if isinstance(forward, Function) else 1


def _may_be_layer(path: str) -> bool:
    name = path.rpartition(".")[2]
    return bool(name[:1].isupper() or re.search("pool|conv[^e]|conv$|block|layer", name)) and not _NOT_A_LAYER.search(
        path
    )


def _last_name(node: ast.AST) -> str:
    return path_of(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _changed(node: ast.AST) -> str:
    """The variable whose contents this node changes, if any."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _CHANGING.fullmatch(node.func.attr):
        target: ast.expr = node.func
    elif isinstance(node, ast.Call) and path_of(node.func) in ("setattr", "delattr") and node.args:
        target = node.args[0]
    elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        target = node
    else:
        return ""
    if isinstance(target, ast.Attribute) and target.attr in _NO_SHAPE:
        return ""
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return path_of(target)


def _leaves_its_block(node: ast.AST, is_in_loop: bool = False) -> bool:
    """Whether a statement may return, or end a loop around it, so that what follows it cannot be trusted."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield | ast.YieldFrom):
        return True
    if isinstance(node, ast.Return | ast.Break | ast.Continue):
        return isinstance(node, ast.Return) or not is_in_loop
    inner = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt | ast.excepthandler)]
    is_in_loop |= isinstance(node, ast.For | ast.While)
    return not isinstance(node, ast.FunctionDef) and any(_leaves_its_block(each, is_in_loop) for each in inner)
