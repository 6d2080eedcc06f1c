"""Flattens inputs and results into named leaves: arrays, numbers and text."""

from __future__ import annotations

import dataclasses
import enum
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from . import arrays
from .errors import WorkloadError

_MOST_LEAVES = 100_000
_DEEPEST_OBJECT = 6


class Leaf(NamedTuple):
    path: str
    value: Any
    is_state: bool
    """Held by a module or another object, whose layout is its own business."""


def flatten(path: str, value: Any) -> list[Leaf]:
    leaves = []
    for leaf in _walk(path, value, ()):
        leaves.append(leaf)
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


def _walk(path: str, value: Any, enclosing: tuple[int, ...]) -> Iterator[Leaf]:
    if id(value) in enclosing:
        return
    if _is_leaf(value):
        yield Leaf(path, value, is_state=False)
    elif (children := _children(path, value)) is not None:
        for child_path, child in children:
            yield from _walk(child_path, child, (*enclosing, id(value)))
    else:
        yield from _walk_state(path, value, set(), _DEEPEST_OBJECT)


def _walk_state(path: str, value: Any, seen: set[int], depth: int) -> Iterator[Leaf]:
    """Only the arrays in an object count: its other attributes may be addresses, counters or timings."""
    if id(value) in seen or depth < 0 or isinstance(value, (type, ModuleType, FunctionType)):
        return
    seen.add(id(value))
    torch = sys.modules.get("torch")
    if arrays.is_array(value):
        yield Leaf(path, value, is_state=True)
        return
    if torch is not None and isinstance(value, torch.nn.Module):
        children = [
            (f"{path}.{name}", item) for name, item in (*value.named_parameters(), *value.named_buffers())
        ]
    else:
        attributes = getattr(value, "__dict__", {})
        children = _children(path, value) or [(f"{path}.{name}", item) for name, item in attributes.items()]
    for child_path, child in children:
        yield from _walk_state(child_path, child, seen, depth - 1)
