"""What modules do in every framework: how they are called, and how a shape rule becomes a layer's class."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from poolviz.frameworks.calls import UnknownArgument
from poolviz.models.trace.objects import Objects
from poolviz.models.trace.python import leaves
from poolviz.models.trace.run import RunningStep
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, resolved
from poolviz.models.trace.values import MISSING, MODULE, Builtin, Class, Instance

Rule = Callable[..., Any]
SEQUENTIAL = Class("Sequential", [MODULE], {})  # what each framework's own descends from
LAYER = Class("Layer", [MODULE], {})  # what every built-in layer descends from


def methods(rules: Mapping[str, Rule], form: str = "method") -> dict[str, Builtin]:
    """A class's attributes from a table whose keys list the names of each rule."""
    return {name: Builtin(name, rule, form) for names, rule in rules.items() for name in names.split()}


def descends(value: Any, ancestor: Class) -> bool:
    return isinstance(value, Instance) and ancestor in value.cls.order


def caller(forward: str) -> Rule:
    """The rule for calling a module whose work is in the method called `forward`."""

    def rule(run: Objects, module: Instance, /, *values: Any, **keywords: Any) -> Any:
        if module.doubt or module.cls.find(forward) is MISSING:
            raise module.doubt or Stop(f"{module.cls.name} has no {forward} method in the paste.", module.line)
        outer, path = run.blocks, tuple(each.label for each in module.lineage[1:])
        if path:
            run.blocks = path[:-1] if descends(module, LAYER) else path
        try:
            return run.call(run.attribute(module, forward), values, keywords)
        finally:
            run.blocks = outer

    return rule


def run_in_order(run: Objects, module: Instance, x: Any, /, **keywords: Any) -> Any:
    """The forward pass of a Sequential. Each layer runs on the line that makes it."""
    for member in list(module.members.values()):
        run.line = member.line if isinstance(member, Instance | Opaque) else run.line
        x = run.call(member, [x])
    return x


def append(run: Objects, module: Instance, member: Any) -> Instance:
    module.adopt(str(len(module.members)), member)
    return module


@cache
def _signature(rule: Rule) -> inspect.Signature:
    return inspect.signature(rule)


def settings_of(name: str, rule: Rule, values: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """A layer's settings by name. They are the parameters of its rule, after the run and the input."""
    try:
        bound = _signature(rule).bind(None, None, *values, **keywords)
    except TypeError as error:
        names = list(_signature(rule).parameters)[2:]
        for keyword in keywords:  # a rule may lack a rare setting, so only a misspelling is sure to fail
            if keyword not in names and (unknown := UnknownArgument(name, keyword, names)).meant:
                raise Failure(unknown.sentence, unknown.fix) from None
        raise Stop(f"The arguments of {name} are not understood: {str(error)[:80]}.") from None
    bound.apply_defaults()
    return dict(list(bound.arguments.items())[2:])


def begin_step(run: Objects, layer: Instance) -> None:
    run.step = RunningStep(
        next(each.name for each in layer.cls.order if each.line is None),
        layer.attributes.get("own name", layer.label),
        layer.line,
        layer.built_by,
    )


def apply_rule(run: Objects, layer: Instance, rule: Rule, x: Any, **more: Any) -> Any:
    """Run a built-in layer with its settings as they are now, since code may change them after making it."""
    begin_step(run, layer)
    parameters = list(_signature(rule).parameters.values())[2:]
    names = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    settings = {name: resolved(layer.attributes[name]) for name in names if name in layer.attributes}
    leaves(run, [*settings.values()])
    return rule(run, x, **settings | more)
