"""Finds all of the repository's functions that some objects could ever lead to.

It follows everything that an object holds. Of a module, or of a table that is only subscripted, it follows
the entries whose names stand in the code or in the strings that it has met. It errs on the side of more.
"""

from __future__ import annotations

import contextvars
import gc
import importlib.util
import re
import sys
import weakref
from collections.abc import Iterable
from importlib.machinery import PathFinder
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from ..introspection import variables_of
from .mentions import Mentions, mentions_of
from .patches import members_of
from .tracer import Code, OwnFiles

_MOST_OBJECTS = 200_000
_ALWAYS_NAMED = {"__getattr__", ""}  # A lazy module's hook, and the operators that any call may use.
_LONGEST_NAME = 1000
# They name other things without leading to them. An abstract class remembers all that it was asked about.
_LABELS = {
    "__module__",
    "__doc__",
    "__qualname__",
    "__slots__",
    "__annotations__",
    "__builtins__",
    "_abc_impl",
}


class References:
    def __init__(self, roots: Iterable[Any], own_files: OwnFiles, operators: dict[str, Any]) -> None:
        self.codes: list[CodeType] = []
        self.names: set[str] = set()
        self.texts: set[str] = set()
        """The strings that were met, and what follows their last slash or dot."""
        self.may_import_more = False
        """Whether a module of the repository that is not imported yet could be."""
        self.is_whole = True
        self._own_files = own_files
        self._pending = list(roots)
        self._in_other_packages: list[Any] = []
        """Pending too. They may lead to the repository's code, but their strings name none of it."""
        self._is_in_other_package = False
        self._seen: dict[tuple[int, bool], Any] = {}
        self._tables: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self._parts: set[str] = set()
        self._imports_by_name = False
        self._classes: list[type] = []
        self._add_table(operators)
        while (self._pending or self._in_other_packages) and self.is_whole:
            self._visit_pending()
            self._look_up_names()

    def _visit_pending(self) -> None:
        while (self._pending or self._in_other_packages) and self.is_whole:
            is_foreign = not self._pending
            value = (self._pending or self._in_other_packages).pop()
            if type(value) is str and not is_foreign:
                self._add_text(value)
            if type(value) in (str, int, float, bool, bytes, type(None)):
                continue
            key = id(value), is_foreign  # Asked only once, since every audit hook hears of it.
            if key in self._seen:
                continue
            self._seen[key] = value
            self.is_whole = len(self._seen) < _MOST_OBJECTS
            waiting, codes = len(self._pending), len(self.codes)
            self._is_in_other_package = is_foreign
            self._visit(value)
            is_foreign = not self._is_own_class(value) if issubclass(type(value), type) else is_foreign
            if is_foreign and codes == len(self.codes):
                self._in_other_packages += self._pending[waiting:]
                del self._pending[waiting:]

    def _visit(self, value: Any) -> None:
        kind = type(value)  # `isinstance` would ask it for its class, which wakes lazy proxies.
        if kind is Code:
            self._read(*value)
        elif kind is FunctionType:
            self._read(value.__code__, value.__globals__)
            self._pending += (value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value))
        elif kind is BuiltinFunctionType:
            self._pending += () if type(value.__self__) is ModuleType else (value.__self__,)
        elif value is sys.modules:
            self._imports_by_name = True
        elif kind is dict and "__builtins__" in value:  # Someone's globals, as a Triton kernel keeps them.
            self._add_table(value)
        elif kind is FrameType:
            self._read(value.f_code, value.f_globals)
        elif issubclass(kind, ModuleType):
            self._add_table(variables_of(value))
            if kind is not ModuleType:
                self._pending.append(kind)
        elif issubclass(kind, type):
            self._add_class(value)
        else:
            self._pending += (kind, *gc.get_referents(value), *self._hidden_in(value))

    def _add_class(self, kind: type) -> None:
        members = members_of(kind)
        if members.get("__module__") != "typing":  # Its caches hold the classes of all annotations.
            self._pending += (member for name, member in members.items() if name not in _LABELS)
            self._classes += [kind] if self._is_own_class(kind) else []
            self._pending += (type(kind), *type.__dict__["__mro__"].__get__(kind))

    @staticmethod
    def _hidden_in(value: Any) -> list[Any]:
        """What the garbage collector does not see, such as autograd's graph."""
        kind, torch = type(value), sys.modules.get("torch")
        if issubclass(kind, weakref.ref):
            return [weakref.ref.__call__(value)]
        if kind is contextvars.ContextVar:
            return [value.get(None)]
        if torch is not None and issubclass(kind, torch.Tensor):
            with torch._C.DisableTorchFunction():
                return [value.grad_fn]
        if hasattr(kind, "next_functions"):
            return [node for node, _ in value.next_functions]
        return []

    def _read(self, code: CodeType, variables: dict[str, Any]) -> None:
        is_generated = code.co_filename.startswith("<") and not code.co_filename.startswith("<frozen")
        if not (is_generated or self._own_files[code.co_filename]):
            return
        mentions = mentions_of(code)
        if is_generated and self._is_in_other_package:  # Such as a dataclass's, or a traced graph's.
            self._add_variables(mentions, variables)
            return
        self.codes.append(code)
        self.names |= mentions.names
        self._pending += mentions.texts
        self._parts |= mentions.parts if mentions.looks_up else set()
        self._imports_by_name |= not mentions.names.isdisjoint(("import_module", "__import__"))
        self._add_variables(mentions, variables)
        for name, dots, members in mentions.imports:
            try:
                name = importlib.util.resolve_name("." * dots + name, variables.get("__package__"))
            except ImportError:
                continue
            self._add_import(name, members)

    def _add_variables(self, mentions: Mentions, variables: dict[str, Any]) -> None:
        everything = {(name,) for name in variables} if mentions.reflects else set()
        for path in mentions.paths | mentions.tables | everything:
            value, attributes = variables.get(path[0]), list(path[1:])
            while attributes and type(value) is ModuleType and attributes[0] in vars(value):
                value = vars(value)[attributes.pop(0)]
            is_table = type(value) is dict and not (attributes or everything or path in mentions.paths)
            if is_table and value is not sys.modules and all(type(key) is str for key in value):  # type: ignore[union-attr]
                self._add_table(value)  # type: ignore[arg-type]
            else:
                self._pending.append(value)
            if (everything or mentions.lists_members) and type(value) is ModuleType and self._is_own(value):
                self._pending += vars(value).values()

    def _add_import(self, name: str, members: tuple[str, ...]) -> None:
        top = name.partition(".")[0]
        if top in sys.modules:
            is_own = self._is_own(sys.modules[top])
        else:
            spec = PathFinder.find_spec(top)
            places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
            is_own = any(place and self._own_files[place] for place in places)
        module = sys.modules.get(name)
        self._pending += (module,) if members else (sys.modules.get(top), module)
        self.may_import_more |= is_own and (module is None or not set(members) <= variables_of(module).keys())

    def _is_own(self, module: ModuleType) -> bool:
        variables = variables_of(module)
        places = [variables.get("__file__"), *variables.get("__path__", ())]
        return any(isinstance(place, str) and self._own_files[place] for place in places)

    def _is_own_class(self, kind: type) -> bool:
        module = sys.modules.get(str(members_of(kind).get("__module__")))
        return module is not None and self._is_own(module)

    def _add_text(self, text: str) -> None:
        if len(text) > _LONGEST_NAME or text in self.texts:
            return
        last = text.rpartition("/")[2]
        self.texts.update((text, last, last.rpartition(".")[2]))
        if re.fullmatch(r"[\w.:]+", text):
            self.names.update(re.split("[.:]", text))
        self.names.add(text)

    def _add_table(self, table: dict[str, Any]) -> None:
        self._tables.setdefault(id(table), (table, set()))

    def _look_up_names(self) -> None:
        parts, names = tuple(self._parts), self.names | _ALWAYS_NAMED
        names |= {name.lower() for name in self.texts} | {name.upper() for name in self.texts}
        for table, followed in list(self._tables.values()):
            named = table.keys() & names
            is_own = "__file__" not in table or self._own_files[str(table["__file__"])]
            if parts and is_own:
                named |= {key for key in table if key.startswith(parts) or key.endswith(parts)}
            found = self._pending if is_own else self._in_other_packages
            found += (table[key] for key in named - followed - _LABELS)
            followed |= named
        if "__subclasses__" in self.names:
            self._pending += [type.__subclasses__(kind) for kind in self._classes]
            self._classes.clear()
        if self._imports_by_name:
            modules = (sys.modules[name] for name in sys.modules.keys() & self.texts)
            self._pending += (
                module for module in modules if module is not None and (id(module), False) not in self._seen
            )
