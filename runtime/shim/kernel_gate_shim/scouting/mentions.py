"""What a function's bytecode refers to, in the branches that ran and in those that did not."""

from __future__ import annotations

import dataclasses
import dis
import functools
import itertools
import re
from types import CodeType

# With these, any variable can be had, by a name that need not stand in the code.
_REFLECTION = {"eval", "exec", "globals"}
_LISTINGS = {"dir", "vars", "__dict__", "getmembers"}
_LOOK_UPS = {"getattr", "attrgetter", "methodcaller", "import_module", "__import__", *_LISTINGS}
_PATCHERS = {"setattr", "delattr", "patch", "register", "modules", "__dict__", "vars"}
_DRAWS = {"rand", "random", "randint", "uniform", "choice"}
_STEPS_TO_A_DECISION = 10
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_SIMPLE_LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_CONST")
_JOINS = ("FORMAT_", "BUILD_STRING", "BINARY_ADD", "BINARY_MODULO")


@dataclasses.dataclass
class Mentions:
    names: set[str] = dataclasses.field(default_factory=set)
    """Of globals and attributes."""
    texts: set[str] = dataclasses.field(default_factory=set)
    parts: set[str] = dataclasses.field(default_factory=set)
    """Words from which it may put a name together."""
    paths: set[tuple[str, ...]] = dataclasses.field(default_factory=set)
    """Each is a global, and the attributes that are then taken from it, as in `torch.nn.Linear`."""
    tables: set[tuple[str, ...]] = dataclasses.field(default_factory=set)
    """The same where it is then subscripted, with a constant or a local variable."""
    imports: list[tuple[str, int, tuple[str, ...]]] = dataclasses.field(default_factory=list)
    """Each module with its leading dots, and the names that are taken from it."""

    @property
    def reflects(self) -> bool:
        return any(path[0] in _REFLECTION for path in self.paths)

    @property
    def lists_members(self) -> bool:
        return not _LISTINGS.isdisjoint(self.names)

    @property
    def looks_up(self) -> bool:
        """Whether it finds things by names that it may have put together."""
        return bool(self.tables) or not _LOOK_UPS.isdisjoint(self.names)


@functools.cache
def mentions_of(code: CodeType) -> Mentions:
    """With those of the functions that it defines."""
    found = Mentions()
    _read(code, found)
    return found


@functools.cache
def may_patch(code: CodeType) -> bool:
    """Whether it could replace something in another module. Its first argument's attributes do not count."""
    if not _PATCHERS.isdisjoint(code.co_names) or any(name.startswith("set_") for name in code.co_names):
        return True
    steps = list(dis.get_instructions(code))
    own = code.co_varnames[:1] if code.co_argcount else ()
    for index, step in enumerate(steps):
        owner = steps[index - 1].argval
        if (
            step.opname in ("STORE_ATTR", "DELETE_ATTR")
            and (owner[-1] if type(owner) is tuple else owner) not in own
        ):
            return True
        if step.opname == "STORE_SUBSCR" and any(map(_takes_attribute, steps[index - 2 : index])):
            return True
    return False


def decides_by_chance(code: CodeType) -> bool:
    """As in `numpy.random.rand() < 0.5`. Profilers are not told of NumPy's draws, nor is data a decision."""
    if _DRAWS.isdisjoint(code.co_names):
        return False
    steps = list(dis.get_instructions(code))
    return any(
        step.argval == "choice" or any(map(_decides, steps[index:][:_STEPS_TO_A_DECISION]))
        for index, step in enumerate(steps)
        if step.opname.startswith("LOAD_") and step.opname != "LOAD_CONST" and step.argval in _DRAWS
    )


def _decides(step: dis.Instruction) -> bool:
    return step.opname in ("COMPARE_OP", "BINARY_SUBSCR") or "JUMP_" in step.opname or step.argrepr == "[]"


def _read(code: CodeType, found: Mentions) -> None:
    found.names.update(code.co_names)
    constants = list(code.co_consts)
    for constant in constants:
        if isinstance(constant, str):
            found.texts.add(constant)
        elif isinstance(constant, (tuple, frozenset)):
            constants.extend(constant)
        elif isinstance(constant, CodeType):
            _read(constant, found)
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("EXTENDED_ARG", "PUSH_NULL")]
    for index, step in enumerate(steps):
        later = itertools.islice(steps, index + 1, None)
        if step.opname in _GLOBAL_LOADS:
            path = (step.argval, *(each.argval for each in itertools.takewhile(_takes_attribute, later)))
            (found.tables if _is_look_up(steps[index + len(path) :][:2]) else found.paths).add(path)
        elif step.opname == "IMPORT_NAME":
            found.imports.append((step.argval, steps[index - 2].argval, steps[index - 1].argval or ()))
        elif _loads_word(step) and any(map(_joins, later)):
            found.parts.update(re.findall(r"\w+", re.sub(r"%\w|\{\w*\}", ".", step.argval)))


def _takes_attribute(step: dis.Instruction) -> bool:
    """Where a jump lands, it may be taken from something else."""
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD") and not step.is_jump_target


def _loads_word(step: dis.Instruction) -> bool:
    return step.opname == "LOAD_CONST" and isinstance(step.argval, str) and " " not in step.argval


def _joins(step: dis.Instruction) -> bool:
    is_operator = step.opname == "BINARY_OP" and step.argrepr in ("+", "%", "+=")
    return is_operator or step.opname.startswith(_JOINS) or step.argval == "format"


def _is_look_up(steps: list[dis.Instruction]) -> bool:
    if len(steps) < 2 or not steps[0].opname.startswith(_SIMPLE_LOADS) or isinstance(steps[0].argval, tuple):
        return False
    return steps[1].opname == "BINARY_SUBSCR" or (steps[1].opname, steps[1].argrepr) == ("BINARY_OP", "[]")
