"""Evaluates a paste's expressions on shapes and constants. Nothing in it is ever compiled or run by Python."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from poolviz.models.trace import python
from poolviz.models.trace.mismatches import unapplied
from poolviz.models.trace.modules import LAYER
from poolviz.models.trace.objects import Objects
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, resolved
from poolviz.models.trace.values import MISSING, Class, Function, Instance, Scope, Super, Tensor, is_traced
from poolviz.plan.steps import counted

PLACEHOLDER = "_placeholder_"  # what ??? is rewritten as, so that it parses
_ALIASES = {"np": "numpy", "numpy": "numpy", "math": "math", "copy": "copy", "functools": "functools"}
_ALIASES |= {"collections": "collections", "OrderedDict": "collections.OrderedDict", "partial": "functools.partial"}


class Expressions(Objects):
    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self.budget.spend()
        match node:
            case ast.Name():
                return self._name(node, scope)
            case ast.Constant():
                return python.checked(self, node.value) if isinstance(node.value, int) else node.value
            case ast.Attribute():
                return self.attribute(self.evaluate(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
            case ast.BinOp():
                left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
                self.line = node.lineno
                return python.arithmetic(self, type(node.op), resolved(left), right)
            case ast.Subscript():
                return self.item(self.evaluate(node.value, scope), self.evaluate(node.slice, scope))
            case ast.Tuple():
                return tuple(self._entries(node.elts, scope))
            case ast.List():
                return self._entries(node.elts, scope)
            case ast.Compare():
                return self._comparison(node, scope)
            case ast.UnaryOp():
                return self._unary(node.op, self.evaluate(node.operand, scope))
            case ast.BoolOp():
                for part in node.values[:-1]:
                    value = self.evaluate(part, scope)
                    if self.is_true(value) == isinstance(node.op, ast.Or):
                        return value
                return self.evaluate(node.values[-1], scope)
            case ast.IfExp():
                test = self.evaluate(node.test, scope)
                if isinstance(test, Opaque) and all(
                    isinstance(each, ast.Constant) for each in (node.body, node.orelse)
                ):
                    return Opaque(test.name, self.line, test.stop())
                return self.evaluate(node.body if self.is_true(test) else node.orelse, scope)
            case ast.Slice():
                return slice(*(part and self.evaluate(part, scope) for part in (node.lower, node.upper, node.step)))
            case ast.ListComp() | ast.GeneratorExp():
                rounds = self._rounds(node.generators, Scope({}, scope))
                return [entry for each in rounds for entry in self._entries([node.elt], each)]
            case ast.DictComp():
                rounds = self._rounds(node.generators, Scope({}, scope))
                key, value = (node.key, node.value) if node.value else (None, node.key)  # Python 3.15's {**each for …}
                return self._dict([pair for each in rounds for pair in self._pairs(key, value, each)])
            case ast.Dict():
                entries = zip(node.keys, node.values, strict=True)
                return self._dict([pair for key, entry in entries for pair in self._pairs(key, entry, scope)])
            case ast.Set():
                return self.call(python.BUILTINS["set"], [self._entries(node.elts, scope)])
            case ast.Lambda():
                return self.function("lambda", node.args, [ast.copy_location(ast.Return(node.body), node)], scope)
            case ast.JoinedStr():
                parts = [self.evaluate(part, scope) for part in node.values]
                is_known = all(isinstance(part, str) for part in parts)
                return (
                    self.call(python.METHODS[str]["join"], ["", parts]) if is_known else Opaque("a string", self.line)
                )
            case ast.FormattedValue():
                spec = self.evaluate(node.format_spec, scope) if node.format_spec else ""
                return python.formatted(self, self.evaluate(node.value, scope), spec)
            case ast.NamedExpr():
                self.assign(node.target, value := self.evaluate(node.value, scope), scope)
                return value
        raise Stop(f"Python's {type(node).__name__} expression is not something that poolviz follows.")

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name():
                scope.store(target.id, value)
            case ast.Attribute():
                self.set_attribute(self.evaluate(target.value, scope), target.attr, value)
            case ast.Subscript():
                self.set_item(self.evaluate(target.value, scope), self.evaluate(target.slice, scope), value)
            case ast.Starred():
                self.assign(target.value, value, scope)
            case ast.Tuple() | ast.List():
                for part, entry in zip(target.elts, self._unpacked(target.elts, value), strict=True):
                    self.assign(part, entry, scope)

    def function(self, name: str, parameters: ast.arguments, body: list[ast.stmt], scope: Scope) -> Function:
        pairs = [*zip(reversed(parameters.posonlyargs + parameters.args), reversed(parameters.defaults), strict=False)]
        pairs += [
            (each, node) for each, node in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True) if node
        ]
        return Function(name, parameters, body, scope, {each.arg: self.evaluate(node, scope) for each, node in pairs})

    def _unpacked(self, targets: Sequence[ast.expr], value: Any) -> list[Any]:
        if isinstance(value, Opaque):
            return [self.item(value, at) for at in range(len(targets))]
        entries = self.items(value)
        star = next((at for at, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if star is not None and len(entries) >= len(targets) - 1:
            end = len(entries) - (len(targets) - star - 1)
            entries[star:end] = [entries[star:end]]
        if len(entries) != len(targets):
            raise Failure(f"This unpacks {counted(len(entries), 'value')} into {counted(len(targets), 'name')}.")
        return entries

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        name = node.id
        if (found := scope.find(name)) is not MISSING:
            return resolved(found)
        if name == PLACEHOLDER:
            return Opaque("???", node.lineno)
        if name in python.BUILTINS:
            return python.BUILTINS[name]
        if path := self.library.aliases.get(name) or _ALIASES.get(name):
            return self.imported(path, name)
        if name not in self.imports:
            found = self.library.find(name)
            self.imports[name] = (
                Opaque(name, node.lineno, is_name=True, alike=self.library.layer_names) if found is MISSING else found
            )
        return resolved(self.imports[name])

    def _entries(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        entries = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                entries += self.items(self.evaluate(node.value, scope))
            else:
                entries.append(self.evaluate(node, scope))
        return list(python.checked(self, entries))

    def _pairs(self, key: ast.expr | None, entry: ast.expr, scope: Scope) -> list[tuple[Any, Any]]:
        if key is None:
            return list(self._mapping(self.evaluate(entry, scope)).items())
        return [(self.evaluate(key, scope), self.evaluate(entry, scope))]

    def _dict(self, pairs: list[tuple[Any, Any]]) -> Any:
        return self.call(python.BUILTINS["dict"], [pairs])

    def _mapping(self, value: Any) -> dict[Any, Any]:
        if not isinstance(value, dict):
            raise Stop("This is given ** arguments, whose values are not in the paste.")
        self.budget.spend(len(value))
        return value

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            after, receiver = scope.find("__class__"), scope.find("super's receiver")
            if not isinstance(receiver, Instance):
                return Opaque("super()", self.line)
            named = self.evaluate(node.args[0], scope) if node.args else after
            return Super(named if any(named is each for each in receiver.cls.order) else after, receiver)
        callee, values = self.evaluate(node.func, scope), self._entries(node.args, scope)
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            keywords |= {keyword.arg: value} if keyword.arg else self._mapping(value)
        line = self.line = node.func.end_lineno
        values = [Opaque("...", line) if value is ... else value for value in values]
        keywords = {name: Opaque("...", line) if value is ... else value for name, value in keywords.items()}
        is_layer = isinstance(callee, Class) and callee.line is None and LAYER in callee.order
        if is_layer and is_traced(values[:1]):
            raise unapplied(self, callee.name, node)
        result = self.call(callee, values, keywords)
        if is_layer:
            result.built_by = node
        self.line = line
        return result

    def _comparison(self, node: ast.Compare, scope: Scope) -> Any:
        left, result = self.evaluate(node.left, scope), True
        for kind, other in zip(node.ops, node.comparators, strict=True):
            if not self.is_true(result):
                break
            right = self.evaluate(other, scope)
            if isinstance(kind, ast.Is | ast.IsNot):
                result = python.is_same(self, left, right)
            elif isinstance(kind, ast.In | ast.NotIn):
                result = python.contains(self, right, left)
            else:
                result = python.arithmetic(self, type(kind), left, right)
            if isinstance(kind, ast.IsNot | ast.NotIn):
                result = self._unary(ast.Not(), result)
            left = right
        return result

    def _unary(self, kind: ast.unaryop, value: Any) -> Any:
        if isinstance(kind, ast.Not):
            return Opaque(value.name, self.line, value.stop()) if isinstance(value, Opaque) else not self.is_true(value)
        if isinstance(value, Tensor):
            return self.call(self.library.operator("-"), [0, value])
        if isinstance(kind, ast.Invert):
            return python.arithmetic(self, ast.Sub, -1, value)
        return python.arithmetic(self, ast.Sub if isinstance(kind, ast.USub) else ast.Add, 0, value)

    def _rounds(self, loops: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        """The scope of each round of a comprehension."""
        for value in self.items(self.evaluate(loops[0].iter, scope)):
            self.assign(loops[0].target, value, scope)
            if all(self.is_true(self.evaluate(test, scope)) for test in loops[0].ifs):
                yield from self._rounds(loops[1:], scope) if loops[1:] else [scope]
