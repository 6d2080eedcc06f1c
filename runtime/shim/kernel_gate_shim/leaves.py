"""Flattens inputs and results into named leaves: arrays, numbers and text."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import io
import os
import sys
from collections.abc import Iterator, Mapping
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

from . import arrays, dlpack
from .errors import WorkloadError

_MOST_LEAVES = 100_000
_DEEPEST_OBJECT = 8
_IS_HEAP_TYPE = 1 << 9
_ADDRESSES = range(0x55 << 40, 1 << 47)  # Where Linux puts heaps and mappings.
CODE = (type, ModuleType, FunctionType, BuiltinFunctionType, MethodType)


class Leaf(NamedTuple):
    path: str
    value: Any
    is_state: bool
    """Held by a module or another object, whose layout is its own business."""
    is_weight: bool = False
    """State of a module or an optimiser."""


class Unreadable(NamedTuple):
    """Stands for a value that the gate cannot look into."""

    kind: str


def flatten(path: str, value: Any) -> list[Leaf]:
    """Of an object, only the arrays: its other attributes are its own business."""
    return _listed(path, (leaf for leaf in _Walk(False).plain(path, value) if _can_travel(leaf)))


def flatten_result(result: Any) -> list[Leaf]:
    """All that it holds, with an Unreadable for what cannot be read."""
    leaves = [] if result is None else _listed("result", _Walk(True).plain("result", result))
    if not any(arrays.is_array(leaf.value) for leaf in leaves):
        return leaves
    return [leaf for leaf in leaves if not _is_bookkeeping(leaf)]


def _is_bookkeeping(leaf: Leaf) -> bool:
    """What an object keeps for itself beside its arrays, such as a block size."""
    is_private = leaf.value is None or leaf.path.rpartition(".")[2].startswith("_")
    return leaf.is_state and is_private and _can_travel(leaf) and not arrays.is_array(leaf.value)


def find_unreadable(path: str, value: Any) -> str:
    """The path of the first such part; empty if there is none."""
    return next((leaf.path for leaf in _Walk(False).plain(path, value) if not _can_travel(leaf)), "")


def _can_travel(leaf: Leaf) -> bool:
    return not isinstance(leaf.value, Unreadable)


def _listed(path: str, found: Iterator[Leaf]) -> list[Leaf]:
    leaves = []
    for leaf in found:
        leaves.append(leaf)
        if len(leaves) > _MOST_LEAVES and leaf.is_state and not arrays.is_array(leaf.value):
            return [*leaves[:-1], leaf._replace(value=Unreadable("part of a very large object"))]
        if len(leaves) > _MOST_LEAVES:
            raise WorkloadError(f"{path} holds more than {_MOST_LEAVES} values. Stack them into tensors")
    return leaves


def arrays_in(result: Any) -> list[Any]:
    """In the order in which an exported model returns them."""
    return [leaf.value for leaf in flatten("result", result) if arrays.is_array(leaf.value)]


def _is_number(value: Any) -> bool:
    return isinstance(value, (bool, int, float, complex))


def _is_leaf(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) > 64 and all(map(_is_number, value))  # Travels as one array.
    return (
        value is None
        or isinstance(value, (str, bytes, enum.Enum))
        or _is_number(value)
        or arrays.is_array(value)
    )


def _children(path: str, value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, Mapping):
        # Keys such as tensors have no stable name, so they go by position.
        named = [
            (
                f"{path}[{key!r}]" if isinstance(key, (str, int, tuple, enum.Enum)) else f"{path}[#{index}]",
                item,
            )
            for index, (key, item) in enumerate(value.items())
        ]
        return sorted(named, key=lambda child: child[0])
    if isinstance(value, (list, tuple)):
        return [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [(f"{path}.{field.name}", getattr(value, field.name)) for field in dataclasses.fields(value)]
    return None


def slots_of(value: Any) -> dict[str, Any]:
    """The descriptors of its `__slots__`, by name."""
    return {
        name: slot
        for kind in type(value).__mro__
        if "__slots__" in vars(kind)
        for name, slot in vars(kind).items()
        if isinstance(slot, MemberDescriptorType)
    }


def is_module(value: Any) -> bool:
    return "torch" in sys.modules and issubclass(type(value), sys.modules["torch"].nn.Module)


def is_optimiser(value: Any) -> bool:
    return "torch" in sys.modules and issubclass(type(value), sys.modules["torch"].optim.Optimizer)


def state_of_module(path: str, module: Any) -> list[tuple[str, Any]]:
    return [(f"{path}.{name}", item) for name, item in (*module.named_parameters(), *module.named_buffers())]


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(getattr(value, "__dict__", {}))
    for name, slot in slots_of(value).items():
        with contextlib.suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


def _is_written_in_python(value: Any) -> bool:
    """Then its attributes are all that it holds."""
    # A class statement always gives its instances a dict, or says which slots they have.
    kinds = type(value).__mro__[:-1]
    return isinstance(value, SimpleNamespace) or all(
        "__slots__" in vars(kind) or (kind.__flags__ & _IS_HEAP_TYPE and _has_dict(kind)) for kind in kinds
    )


def _has_dict(kind: type) -> bool:
    return kind.__dictoffset__ != 0 and not isinstance(vars(kind).get("__new__"), BuiltinFunctionType)


def _contents(value: Any) -> Any:
    """What a value of a compiled type holds, by the protocols that it has; None if it has none."""
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
        return None
    with contextlib.suppress(Exception):
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
    with contextlib.suppress(TypeError):
        return memoryview(value).tolist()
    return None


def _is_of_this_process(value: Any) -> bool:
    """An address, or a path in this side's folder."""
    if isinstance(value, str):
        return value.startswith(os.path.dirname(os.environ["KERNEL_GATE_SIDE_FOLDER"]))
    return type(value) is int and value in _ADDRESSES


class _Walk:
    def __init__(self, reads_all: bool) -> None:
        self._reads_all = reads_all

    def plain(self, path: str, value: Any, enclosing: tuple[int, ...] = ()) -> Iterator[Leaf]:
        if id(value) in enclosing:
            return
        if (leaf := self._as_leaf(path, value, is_state=False)) is not None:
            yield leaf
        elif (children := _children(path, value)) is not None:
            for child_path, child in children:
                yield from self.plain(child_path, child, (*enclosing, id(value)))
        elif isinstance(value, CODE) and self._reads_all:  # It may hold the work, yet to be done.
            yield Leaf(path, Unreadable("function"), is_state=False)
        else:
            yield from self._state(path, value, {}, _DEEPEST_OBJECT)

    def _as_leaf(self, path: str, value: Any, is_state: bool) -> Leaf | None:
        if _is_leaf(value):
            return Leaf(path, value, is_state)
        array: Any = dlpack.view(value)
        converts = hasattr(type(value), "__array__") or hasattr(type(value), "__array_interface__")
        if array is None and self._reads_all and "numpy" in sys.modules and converts:
            with contextlib.suppress(Exception):
                array = sys.modules["numpy"].asarray(value)
        return Leaf(path, array, is_state) if arrays.is_array(array) else None

    def _state(self, path: str, value: Any, seen: dict[int, Any], depth: int) -> Iterator[Leaf]:
        if id(value) in seen or isinstance(value, CODE):
            return
        leaf = self._as_leaf(path, value, is_state=True)
        if leaf is not None and not arrays.is_array(leaf.value):
            if self._reads_all and not _is_of_this_process(leaf.value):
                yield leaf
            return
        seen[id(value)] = value  # Kept, or its id could be given out again.
        if leaf is not None:
            yield leaf
            return
        children = self._parts(path, value) if depth >= 0 else None
        if children is None:
            yield Leaf(path, Unreadable(type(value).__name__), is_state=True)
        for child_path, child in children or ():
            for found in self._state(child_path, child, seen, depth - 1):
                yield found._replace(is_weight=True) if is_module(value) or is_optimiser(value) else found

    def _parts(self, path: str, value: Any) -> list[tuple[str, Any]] | None:
        """None if it hides some."""
        if is_module(value):
            return state_of_module(path, value)
        if (children := _children(path, value)) is not None:
            return children
        attributes = [(f"{path}.{name}", item) for name, item in _attributes(value).items()]
        if _is_written_in_python(value):
            return attributes
        if not self._reads_all:
            return attributes or None
        contents = _contents(value)
        return None if contents is None else [(path, contents)]
