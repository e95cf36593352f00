"""Follows a paste's statements, functions and classes."""

import ast
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.models.trace import python
from poolviz.models.trace.expressions import Expressions
from poolviz.models.trace.objects import HARMLESS, Library, unfollowed
from poolviz.models.trace.run import Budget, Request
from poolviz.models.trace.unknowns import Failure, Opaque, Stop
from poolviz.models.trace.values import Builtin, Class, Function, Instance, Scope, Tensor, is_traced
from poolviz.plan.steps import listed

# What a rule, or one of Python's own functions, raises when it is given the wrong kind of thing.
MISUSE = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
_FORMS = ("staticmethod", "classmethod", "property")


class Jump(NamedTuple):
    """How a block was left: by a return, a break or a continue."""

    by: type
    value: Any = None


class Interpreter(Expressions):
    def __init__(self, library: Library, request: Request, budget: Budget) -> None:
        super().__init__(library, request, budget)
        self.is_in_model = False  # a module is being built or run
        self._uses = Counter[str]()

    def run_block(self, body: Sequence[ast.stmt], scope: Scope) -> Jump | None:
        for statement in body:
            if jump := self.execute(statement, scope):
                return jump
        return None

    def execute(self, node: ast.stmt, scope: Scope) -> Jump | None:
        self.line = node.lineno
        self.budget.spend()
        try:
            return self._execute(node, scope)
        except PoolingError:
            raise
        except MISUSE:
            raise Stop("poolviz cannot follow this with the values that it is given.") from None

    def _execute(self, node: ast.stmt, scope: Scope) -> Jump | None:
        match node:
            case ast.Assign():
                value = self.evaluate(node.value, scope)
                for target in node.targets:
                    self.assign(target, Opaque("...", node.lineno) if value is ... else value, scope)
            case ast.Expr():
                self.for_effect(node.value, scope)
            case ast.Return():
                return Jump(ast.Return, node.value and self.evaluate(node.value, scope))
            case ast.If():
                test = self.evaluate(node.test, scope)
                if isinstance(test, Opaque) and all(map(_only_reports, node.body + node.orelse)):
                    return None
                return self.run_block(node.body if self.is_true(test) else node.orelse, scope)
            case ast.AugAssign():
                self._update(node, scope)
            case ast.For() | ast.While():
                return self._loop(node, scope)
            case ast.AnnAssign():
                if node.value:
                    self.assign(node.target, self.evaluate(node.value, scope), scope)
            case ast.Assert():
                test = self.evaluate(node.test, scope)
                if not isinstance(test, Opaque | Tensor) and not self.is_true(test):
                    raise Failure(f"The assertion {ast.unparse(node.test)[:80]} does not hold.")
            case ast.Raise():
                raise Failure(f"The code raises {ast.unparse(node.exc)[:120] if node.exc else 'an error'}.")
            case ast.With():
                for entry in node.items:
                    manager = self.evaluate(entry.context_expr, scope)
                    if not isinstance(manager, Opaque):
                        raise Stop("A context manager of the paste's own is not followed.")
                    if entry.optional_vars:
                        self.assign(entry.optional_vars, manager, scope)
                return self.run_block(node.body, scope)
            case ast.Try():
                return self._try(node, scope)
            case ast.FunctionDef() | ast.ClassDef():
                self._define(node, scope)
            case ast.Import():
                for each in node.names:
                    name = each.asname or each.name.partition(".")[0]
                    scope.store(name, self.imported(each.name if each.asname else name, name))
            case ast.ImportFrom():
                for each in node.names:
                    name = each.asname or each.name
                    module = f".{node.module}" if node.level else node.module  # a relative import is no library's
                    scope.store(name, self.imported(f"{module}.{each.name}", name))
            case ast.Global() | ast.Nonlocal():
                scope.borrowed.update(node.names)
            case ast.Break() | ast.Continue():
                return Jump(type(node))
            case ast.Delete() if all(isinstance(target, ast.Name) for target in node.targets):
                pass
            case ast.Pass():
                pass
            case _:
                raise Stop(f"Python's {type(node).__name__.lower()} statement is not something that poolviz follows.")
        return None

    def for_effect(self, node: ast.expr, scope: Scope) -> Any:
        """Evaluate an expression that stands alone. An unknown function there is taken to change its arguments."""
        try:
            value = self.evaluate(node, scope)
        except Failure as failure:  # a layer that is built and thrown away may do no harm
            raise Stop(f"{failure.sentence} {failure.fix}") if failure.kind == "unapplied" else failure from None
        if self.is_in_model and isinstance(node, ast.Call) and isinstance(value, Tensor):
            self._note_unused(node, value, scope)
        if value is ... or (isinstance(value, Opaque) and value.name == "???"):
            raise Stop("Code is left out here, so the shapes after it are unknown.")
        if not (isinstance(node, ast.Call) and isinstance(value, Opaque)) or HARMLESS.search(value.name):
            return value
        given = [scope.find(each.id) for each in ast.walk(node) if isinstance(each, ast.Name)]
        if any(isinstance(each, Instance | list | dict) for each in given):
            raise unfollowed(value, self.line)
        return value

    def _note_unused(self, node: ast.Call, made: Tensor, scope: Scope) -> None:
        """A call that stands alone and gives another shape was likely meant to replace its tensor."""
        names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        name, *others = [each for each in names if isinstance(x := scope.find(each), Tensor) and is_traced(x)] or [""]
        if name and not others and str(scope.find(name)) != str(made):
            self.unused[node.lineno] = f"{name} = {ast.unparse(node)}"
            self.note(f"Nothing keeps the result of line {node.lineno}, so {name} stays as it was.")
            if self.request.keeps_results:
                scope.store(name, made)

    def _update(self, node: ast.AugAssign, scope: Scope) -> None:
        old, change = self.evaluate(node.target, scope), self.evaluate(node.value, scope)
        if isinstance(old, list | Instance) and isinstance(node.op, ast.Add):
            self.call(self.attribute(old, "extend"), [change])
        elif isinstance(old, Tensor):
            symbol = python.OPERATORS[type(node.op)][0]
            self.assign(node.target, self.call(self.library.operator(f"{symbol}="), [old, change]), scope)
        else:
            new = python.arithmetic(self, type(node.op), old, change)
            if isinstance(old, list | dict | set):
                raise Stop("This change to a container is not followed.")
            self.assign(node.target, new, scope)

    def rounds(self, over: Any) -> list[Any]:
        """What a for loop meets. A list is handed back itself, since it may change under its loop."""
        return over if isinstance(over, list) else self.items(over)

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> Jump | None:
        if isinstance(node, ast.For):
            rounds = iter(self.rounds(self.evaluate(node.iter, scope)))
        else:
            rounds = iter(lambda: self.is_true(self.evaluate(node.test, scope)), False)
        for value in rounds:
            if isinstance(node, ast.For):
                self.assign(node.target, value, scope)
            if (jump := self.run_block(node.body, scope)) and jump.by is not ast.Continue:
                return jump if jump.by is ast.Return else None
        return self.run_block(node.orelse, scope)

    def _try(self, node: ast.Try, scope: Scope) -> Jump | None:
        try:
            jump = self.run_block(node.body + node.orelse, scope)
        except Failure as failure:
            if node.handlers:
                raise Stop(f"{failure.sentence} The code may catch that, which is not followed.") from None
            raise
        return self.run_block(node.finalbody, scope) or jump

    def _define(self, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> None:
        if isinstance(node, ast.ClassDef):
            made: Any = self._class(node, scope)
        else:
            made = self.function(node.name, node.args, node.body, scope)
        for mark in reversed(node.decorator_list):
            if isinstance(mark, ast.Name) and mark.id in _FORMS and isinstance(made, Function):
                made.form = mark.id
                continue
            decorator = self.evaluate(mark, scope)
            if not isinstance(decorator, Opaque):
                made = self.call(decorator, [made])
            elif "dataclass" in decorator.name and isinstance(node, ast.ClassDef):
                made.attributes["__init__"] = _dataclass_init(node)
            elif not any(word in decorator.name for word in ("torch", "tf.", "register", "abstract", "wraps", "amp")):
                made = Opaque(node.name, node.lineno, Stop(unfollowed(decorator, None).reason, mark.lineno))
        scope.store(node.name, made)

    def _class(self, node: ast.ClassDef, scope: Scope) -> Class:
        bases = [self.evaluate(base, scope) for base in node.bases]
        made = Class(node.name, [base for base in bases if isinstance(base, Class)], {}, node.lineno)
        if not all(isinstance(base, Class) for base in bases):
            names = listed(ast.unparse(base)[:40] for base in node.bases)
            made.doubt = Stop(f"{node.name} descends from {names}, which is not in the paste.", node.lineno)
        is_filler = [isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant) for each in node.body]
        body = [each for each, skips in zip(node.body, is_filler, strict=True) if not skips]
        self.run_block(body, inner := Scope(made.attributes, scope))
        for member in made.attributes.values():
            if isinstance(member, Function) and member.scope is inner:
                member.owner, member.scope = made, scope  # a method does not see its class's names
        return made

    def call_function(self, function: Function, values: Sequence[Any], keywords: dict[str, Any]) -> Any:
        names, outer = _bind(function, values, keywords), self.blocks
        if function.owner and values:
            names |= {"__class__": function.owner, "super's receiver": values[0]}
        if not self.is_in_model and is_traced(values):  # a function that makes a block of a Keras model
            self._uses[function.name] += 1
            self.blocks = (*outer, f"{function.name}_{self._uses[function.name]}")
        try:
            jump = self.run_block(function.body, Scope(names, function.scope))
        finally:
            self.blocks = outer
        return jump.value if jump else None


def _only_reports(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return bool(HARMLESS.search(ast.unparse(node.value.func)))
    return isinstance(node, ast.Raise | ast.Assert | ast.Pass)


def _dataclass_init(node: ast.ClassDef) -> Builtin:
    fields = [ast.unparse(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]

    def rule(run: Interpreter, made: Instance, /, *values: Any, **keywords: Any) -> None:
        made.attributes.update(dict(zip(fields[: len(values)], values, strict=True)), **keywords)
        if "__post_init__" in made.cls.attributes:
            run.call(run.attribute(made, "__post_init__"), [])

    return Builtin("__init__", rule, "method")


def required(function: Function) -> list[str]:
    """The parameters that have no default."""
    every = function.parameters.posonlyargs + function.parameters.args + function.parameters.kwonlyargs
    return [each.arg for each in every if each.arg not in function.defaults]


def _bind(function: Function, values: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    parameters, name = (
        function.parameters,
        f"{function.owner.name}.{function.name}" if function.owner else function.name,
    )
    in_order = [each.arg for each in parameters.posonlyargs + parameters.args]
    by_name = {*in_order, *(each.arg for each in parameters.kwonlyargs)}
    names = dict(zip(in_order, values, strict=False))
    others = {key: value for key, value in keywords.items() if key not in by_name}
    if twice := names.keys() & keywords.keys():
        raise Failure(f"{name} is given {min(twice)} twice.")
    if (others and not parameters.kwarg) or (len(values) > len(in_order) and not parameters.vararg):
        raise Failure(f"{name} has no argument {listed(others)}." if others else f"{name} is given too many arguments.")
    names = function.defaults | names | {key: value for key, value in keywords.items() if key in by_name}
    if missing := sorted(by_name - names.keys()):
        raise Failure(f"{name} needs {listed(missing)}.")
    if parameters.vararg:
        names[parameters.vararg.arg] = tuple(values[len(in_order) :])
    if parameters.kwarg:
        names[parameters.kwarg.arg] = others
    return names
