"""Finds the model in a paste of code, and runs it on the input."""

import ast
from collections.abc import Callable
from typing import Any

from poolviz.models.trace.assumed import Part, run_in_assumed_order
from poolviz.models.trace.interpreter import required
from poolviz.models.trace.recognise import LAYER_WORDS, path_of
from poolviz.models.trace.script import Script, is_model_class
from poolviz.models.trace.unknowns import Opaque, Stop
from poolviz.models.trace.values import MISSING, MODULE, Class, Function, Instance, Tensor, is_module, is_traced


def follow_code(new_run: Callable[[], Script], tree: ast.Module) -> Any:
    """The output of the last model built, or else of the last class or function, or else of the lines themselves."""
    run = new_run()
    run.run_block(tree.body, run.scope)
    classes = [each for each in run.scope.names.values() if isinstance(each, Class) and each.line]
    classes = [each for each in classes if each.find("forward") is not MISSING or MODULE in each.order]
    is_own_class = any(model.cls.line for model in run.models)
    if classes and not is_own_class and not run.inputs and not _builds_its_own(run, classes):
        chosen = _outermost_class(run, classes)
        factory = _factory(run, chosen)
        return _follow_function(new_run, tree, factory) if factory else _follow_class(run, chosen)
    if not run.models and not run.inputs and not run.built and (builder := _last_builder(run)):
        return _follow_function(new_run, tree, builder)
    if run.models and (is_own_class or run.inputs or not run.calls_loose_layer) and not _is_a_part(run):
        return _follow_model(run)
    if classes and not run.models and run.pending:
        raise run.pending
    return _follow_lines(new_run, tree)


def _builds_its_own(run: Script, classes: list[Class]) -> bool:
    """Whether the code builds a model of its own accord, so that no class is to be tried with its defaults."""
    return bool(run.pending or any((model.line or 0) > (classes[0].line or 0) for model in run.models))


def _is_a_part(run: Script) -> bool:
    """Whether Keras layers were applied after the last model was made, which is then only a block."""
    return len(run.layers) > run.layers_before_model and bool(run.inputs) and "outputs" not in run.models[-1].attributes


def _open_arguments(function: Any, skipped: int, line: int | None) -> dict[str, Any]:
    names = required(function)[skipped:] if isinstance(function, Function) else []
    return {name: Opaque(name, line, is_name=True) for name in names}


def _outermost_class(run: Script, classes: list[Class]) -> Class:
    """The last class that no other uses."""
    nodes = [run.definitions[each.name] for each in classes]
    parts = {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name) and n.id != node.name}
    return max(classes, key=lambda each: (is_model_class(each), each.name not in parts, each.line))


def _calls(run: Script) -> dict[str, set[str]]:
    """What each of the paste's functions calls."""
    return {
        name: {path_of(each.func) for each in ast.walk(run.definitions[name]) if isinstance(each, ast.Call)}
        for name, found in run.scope.names.items()
        if isinstance(found, Function) and name in run.definitions
    }


def _factory(run: Script, cls: Class) -> str:
    """The last function such as `resnet18()`, which supplies the arguments that a class has no defaults for."""
    makers = [
        name for name, called in _calls(run).items() if cls.name in called and not required(run.scope.names[name])
    ]
    return makers[-1] if makers and _open_arguments(cls.find("__init__"), 1, None) else ""


def _follow_class(run: Script, chosen: Class) -> Any:
    run.line = chosen.line
    if sum(isinstance(node, ast.ClassDef) for node in run.definitions.values()) > 1:
        run.note(f"No model is built, so {chosen.name} is taken, with its defaults.")
    run.models = [run.call(chosen, [], _open_arguments(chosen.find("__init__"), 1, chosen.line))]
    return _follow_model(run)


def _last_builder(run: Script) -> str:
    """The last function that makes layers, and that no other calls."""
    calls = _calls(run)
    builders = [name for name, called in calls.items() if any(map(LAYER_WORDS.search, called))]
    inner = {called for name in builders for called in calls[name] if called != name}
    outermost = [name for name in builders if name not in inner]
    return outermost[-1] if outermost else ""


def _follow_function(new_run: Callable[[], Script], tree: ast.Module, name: str) -> Any:
    run = new_run()
    run.run_block(tree.body, run.scope)
    run.takes_input, run.line, function = True, run.definitions[name].lineno, run.scope.names[name]
    run.note(f"Nothing calls {name}, so it is followed with its defaults.")
    made = run.call(function, [], _open_arguments(function, 0, run.line))
    if isinstance(made, Instance):
        run.models.append(made)
    if run.models and not is_traced(made):
        run.takes_input = False
        return _follow_model(run)
    if run.pending or not is_traced(made):
        raise run.pending or Stop(f"{name} returns neither a model nor a tensor that is followed.")
    return made


def _follow_model(run: Script) -> Any:
    model = run.models[-1].lineage[0]
    # A Sequential that holds the place of the stop runs up to there.
    if run.pending and not any(
        isinstance(each, Opaque) and each.cause is run.pending for each in model.members.values()
    ):
        raise run.pending
    if len({each.lineage[0] for each in run.models}) > 1:
        run.note(f"The last model built, on line {model.line}, is followed.")
    if "outputs" in model.attributes and model.cls.line is None:
        run.ends = [each.source for each in model.attributes["outputs"]]
        return model.attributes["outputs"]
    first, *rest = run.examples.get(model) or [None]
    own = run.library.own_input(model) or (first.shape if isinstance(first, Tensor) and not run.request.shape else None)
    x, run.is_in_model, run.line = run.new_input(own), True, model.line
    forward = model.cls.find("forward")
    return run.call(model, [x, *rest], _open_arguments(forward, 2 + len(rest), model.line))


def _loose_layers(run: Script) -> list[Part]:
    """The layers in the lists that the text has, or else all that it makes."""
    shown = [
        each if isinstance(each, list | tuple) else [each] for each in run.shown if not isinstance(each, str | None)
    ]
    named = [each for each in run.scope.names.values() if isinstance(each, list | tuple) and any(map(is_module, each))]
    made = [each for each in run.built if not (isinstance(each, Instance) and each.parent in run.models)]
    listed = named[-1] if named else [layer for layers in shown for layer in layers]
    layers = listed if sum(map(is_module, listed)) >= sum(map(is_module, made)) > 0 else made
    return [
        Part(Opaque("...") if each is ... else each, each.line if isinstance(each, Instance | Opaque) else None)
        for each in layers
    ]


def _follow_lines(new_run: Callable[[], Script], tree: ast.Module) -> Any:
    """Code with no model around it: calls on an input, or layers that are made and never called."""
    run = new_run()
    run.takes_input = True
    run.scope.names["self"] = Instance(run.library.find("Module" if run.layout == "channels_first" else "Layer"), None)
    sequential = Instance(run.library.find("Sequential"), None)  # for `model.add` lines that come without it
    paths = [path_of(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]
    if sequential.cls.find("add") is not MISSING:
        adders = {path.partition(".")[0] for path in paths if path.partition(".")[2] == "add"}
        run.scope.names |= dict.fromkeys(sorted(adders - run.library.aliases.keys())[:1], sequential)
    jump = run.run_block(tree.body, run.scope)
    if run.pending:
        raise run.pending
    if run.layers:
        last = Tensor(run.layers[-1].output_shape, len(run.layers) - 1)
        return jump.value if jump and is_traced(jump.value) else last
    if sequential.members:
        run.models, run.takes_input = [sequential], False
        return _follow_model(run)
    if not (parts := _loose_layers(run)):
        run.line = None
        raise Stop("There is no layer here that poolviz knows. Paste a model, one call, or rows such as: max 2")
    return run_in_assumed_order(run, parts, "These lines make layers, but do not show how they are called")
