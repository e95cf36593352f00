"""Attributes, items and calls: how the interpreter's values answer to `.`, `[]` and `()`."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from poolviz.frameworks.calls import meant
from poolviz.models.trace import python
from poolviz.models.trace.run import Budget, Request, RunningStep, TraceRun
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, known, resolved
from poolviz.models.trace.values import (
    MISSING,
    Bound,
    Builtin,
    Class,
    Function,
    Instance,
    Super,
    Tensor,
    described,
    is_module,
    is_traced,
)
from poolviz.plan.options import LayoutName
from poolviz.plan.steps import counted

# Functions that are not in the paste, but that only report on what they are given, or fill in its weights.
HARMLESS = re.compile(r"(?i)print|^log(ger|ging)?\.|^warn|^plt\.|summary|init|weights|^_log_api|plot_model|dump|save")
LIBRARY_MODEL = re.compile(
    r"^torchvision\.models\.[a-z\d_.]+$|\.applications\.(\w+\.)?[A-Z]\w*$|^timm\.create_model$|\.hub\.load$"
    r"|(?i:^(models\.)?((vgg|resnet|densenet)\d\w*|(mobilenet|efficientnet|inception|xception|alexnet)(_?[vb]\d\w*)?)$)"
)
_GIVE_IT = "Paste its class, or pass the live model to poolviz.trace in Python."
_KNOWN_PACKAGES = (
    r"(torch|torchvision|tensorflow|keras|tf_keras|flax|jax|paddle|numpy|math|functools|itertools|collections)\b"
)


@dataclass(frozen=True)
class Library:
    """What the interpreter needs of a framework."""

    framework: str
    layout: LayoutName
    aliases: Mapping[str, str]  # what names mean where their imports are left out
    find: Callable[[str], Any]  # by full path, or by a bare name; MISSING if it is not followed
    operator: Callable[[str], Builtin]
    tensor_attribute: Callable[[Any, Tensor, str], Any]
    own_input: Callable[[Any], Any] = lambda model: None  # the shape that a model gives its own input
    layer_names: tuple[str, ...] = ()


class Objects(TraceRun, ABC):
    def __init__(self, library: Library, request: Request, budget: Budget) -> None:
        super().__init__(library.framework, library.layout, request, budget)
        self.library = library
        self.imports: dict[str, Any] = {}

    @abstractmethod
    def call_function(self, function: Function, values: Sequence[Any], keywords: dict[str, Any]) -> Any: ...

    def imported(self, path: str, name: str) -> Any:
        """What a full name stands for. `name` is how the paste writes it."""
        if path not in self.imports:
            found = python.STANDARD[path] if path in python.STANDARD else self.library.find(path)
            is_library = re.match(f"{_KNOWN_PACKAGES}|(abc|copy|operator|typing|dataclasses)\\b", path)
            self.imports[path] = (
                Opaque(name, self.line, path=path if is_library else "", alike=self.library.layer_names)
                if found is MISSING
                else found
            )
        return self.imports[path]

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Instance):
            return self._instance_attribute(owner, name)
        if isinstance(owner, Opaque):
            if owner.path and len(owner.path) < 200:
                return self.imported(f"{owner.path}.{name}", f"{owner.name}.{name}")
            if owner.is_name and self.takes_input and not self.inputs and name in ("shape", "size", "view", "permute"):
                return self.attribute(self.tensor(owner), name)
            return resolved(owner.part(f"{owner}.{name}"))
        if isinstance(owner, Tensor):
            found = self.library.tensor_attribute(self, owner, name)
        elif isinstance(owner, tuple) and len(owner) == 2 and name in ("values", "indices"):  # as max gives them
            found = owner[0] if name == "values" else owner[1]
        elif isinstance(owner, Super):
            found = self._bound(owner.receiver.cls.find(name, owner.after), owner.receiver)
            found = Builtin(name, python.ignore) if found is MISSING and name == "__init__" else found
        elif isinstance(owner, Class | Function) and name == "__name__":
            found = owner.name
        elif isinstance(owner, Class):
            found = python.BUILTINS["object"].find(name) if owner.find(name) is MISSING else owner.find(name)
            is_classmethod = name == "apply" or (isinstance(found, Function) and found.form == "classmethod")
            found = Bound(found, (owner,)) if is_classmethod and found is not MISSING else found
        else:
            found = python.METHODS.get(type(owner), {}).get(name, MISSING)
            found = found if found is MISSING else Bound(found, (owner,))
        if found is MISSING:
            raise Stop(f"The attribute {name} of {described(owner)} is not something that poolviz follows.")
        return found

    def _instance_attribute(self, owner: Instance, name: str) -> Any:
        for table in (owner.attributes, owner.members):
            if name in table:
                return resolved(table[name])
        if name in ("__class__", "_modules"):
            return owner.cls if name == "__class__" else owner.members
        if (found := owner.cls.find(name)) is not MISSING:
            return self._bound(found, owner)
        missing = Opaque(f"self.{name}", self.line, owner.doubt, alike=owner.members.keys())
        return resolved(owner.attributes.setdefault(f"missing {name}", missing))

    def _bound(self, found: Any, receiver: Instance) -> Any:
        if isinstance(found, Function | Builtin) and found.form == "property":
            return self.call(found, [receiver])
        if isinstance(found, Function | Builtin) and found.form in ("method", "classmethod"):
            return Bound(found, (receiver if found.form == "method" else receiver.cls,))
        return found

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Instance) and not name.startswith(("__", "_modules")):
            # What an unknown call returns may be a layer, which a loop over the members must not miss.
            may_be_layer = isinstance(value, Opaque) and (value.name.endswith("(…)") or value.cause is not None)
            if is_module(owner) and is_module(value) and owner.cls.line and not owner.is_started:
                raise Failure("A module is given a layer before it is set up.", "Call super().__init__() first.")
            if is_module(owner) and (is_module(value) or may_be_layer or name in owner.members):
                owner.attributes.pop(name, None)
                owner.adopt(name, value)
            else:
                owner.attributes[name] = value
        elif isinstance(owner, Class) and owner.line:
            owner.attributes[name] = value
        elif isinstance(owner, Tensor):
            if name == "data":
                owner.shape = self.tensor(value).shape
        elif isinstance(owner, Class) or (
            isinstance(owner, Opaque) and self.library.find(f"{owner.path}.{name}") is not MISSING and owner.path
        ):
            raise Stop("This changes the framework itself, which is not followed.", is_final=True)
        elif isinstance(owner, Opaque) and not is_module(value) and not isinstance(value, Function | Class):
            owner.parts[f"{owner}.{name}"] = value
        else:
            raise Stop(f"This changes {described(owner)}, which is not in the paste.")

    def item(self, owner: Any, key: Any) -> Any:
        if isinstance(owner, Tensor | Instance):
            return self.call(self.attribute(owner, "__getitem__"), [key])
        python.leaves(self, key)
        if isinstance(owner, Opaque):
            is_plain = isinstance(key, int | str)
            return (
                resolved(owner.part(f"{owner}[{key!r}]")) if is_plain else Opaque(f"{owner}[…]", self.line, owner.cause)
            )
        if isinstance(key, Opaque) or not isinstance(owner, python.CONTAINERS):
            raise key.stop() if isinstance(key, Opaque) else Stop(f"Items of {described(owner)} are not followed.")
        try:
            return resolved(python.checked(self, owner[key]) if isinstance(key, slice) else owner[key])  # type: ignore[index]
        except LookupError:
            raise Failure(f"There is no item {described(key)} among these {counted(len(owner), 'item')}.") from None

    def set_item(self, owner: Any, key: Any, value: Any) -> None:
        if isinstance(owner, list | dict):
            python.leaves(self, key)
            owner[key] = self.items(value) if isinstance(key, slice) else value
            python.checked(self, owner)
        elif not isinstance(owner, Opaque) or is_module(value):
            self.call(self.attribute(owner, "__setitem__"), [key, value])

    def items(self, value: Any) -> list[Any]:
        """All that a loop over `value` would meet."""
        if isinstance(value, Instance):
            return self.items(self.call(self.attribute(value, "__iter__"), []))
        if isinstance(value, Tensor):
            return [self.item(value, at) for at in python.checked(self, range(value.shape[0]))]
        if not isinstance(value, python.CONTAINERS):
            known("", value)
            raise Stop(f"A loop over {described(value)} is not followed.")
        self.budget.spend(len(python.checked(self, value)))
        return [resolved(entry) for entry in value]

    def is_true(self, value: Any) -> bool:
        if isinstance(value, Instance) and value.cls.find("__len__") is not MISSING:
            value = self.call(self.attribute(value, "__len__"), [])
        return bool(value)

    def call(self, callee: Any, values: Sequence[Any], keywords: dict[str, Any] | None = None) -> Any:
        self.budget.spend()
        keywords = keywords or {}
        if isinstance(callee, Bound):
            return self.call(callee.function, [*callee.values, *values], callee.keywords | keywords)
        if isinstance(callee, Builtin):
            self.step = RunningStep(callee.name)
            if callee.name not in ("append", "len"):  # a rule may compare or print all that it is given
                python.leaves(self, [*values, *keywords.values()])
            if callee.name == "__init__" and values and isinstance(values[0], Instance):
                values[0].is_started = True
            return callee.rule(self, *map(resolved, values), **keywords)
        if isinstance(callee, Function):
            return self.call_function(callee, values, keywords)
        if isinstance(callee, Instance):
            return self.call(self.attribute(callee, "__call__"), values, keywords)
        if isinstance(callee, Class):
            return self._build(callee, values, keywords)
        if not isinstance(callee, Opaque):
            raise Stop(f"This calls {described(callee)}.")
        self._check_case(callee)
        if is_traced([values, keywords]) and not (HARMLESS.search(callee.name) and callee.cause is None):
            raise unfollowed(callee, self.line)
        cause = callee.cause
        if cause is None and LIBRARY_MODEL.search(callee.path or callee.name):
            cause = Stop(
                f"{callee.name} is a library's model, and its layers are not in the paste. {_GIVE_IT}", self.line
            )
        return Opaque(f"{callee.name[:50]}(…)", self.line, cause, alike=callee.alike)

    def _check_case(self, callee: Opaque) -> None:
        """No framework has two classes whose names differ only in their capitals."""
        home, _, name = callee.path.rpartition(".")
        for right in self.library.layer_names if name[:1].isupper() else ():
            if right != name and right.lower() == name.lower() and self.library.find(f"{home}.{right}") is not MISSING:
                raise Failure(f"There is no {callee.name}.", f"Did you mean {right}? Capitals matter.")

    def _build(self, cls: Class, values: Sequence[Any], keywords: dict[str, Any]) -> Instance:
        if doubts := [each.doubt for each in cls.order if each.doubt]:
            raise doubts[0]
        made = Instance(cls, self.line)
        if cls.find("__init__") is not MISSING:
            self.call(self.attribute(made, "__init__"), values, keywords)
        return made


def unfollowed(callee: Opaque, line: int | None) -> Stop:
    """The stop at a call to something unknown."""
    name = callee.name.removesuffix("(…)")
    made = f", made on line {callee.line}," if name != callee.name and callee.line != line else ""
    reason = f"{name}{made} is neither in the paste nor something that poolviz follows."
    likeness = 0.8 if name.startswith("self.") else 0.88  # a library's own names are much alike
    other = meant(name.rpartition(".")[2], itertools.islice(callee.alike, 300), likeness)
    advice = f"Did you mean {other}?" if other else "The shapes after it are unknown."
    return callee.cause or Stop(f"{reason} {advice}")
