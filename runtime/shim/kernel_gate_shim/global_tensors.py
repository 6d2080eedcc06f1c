"""The tensors that a workload and its library keep in globals, such as a model's parameters."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any, NamedTuple

from .introspection import variables_by_module, variables_of
from .leaves import CODE, Leaf, is_module, state_of_module

_MACHINERY = (*CODE, str, int, float, type(None), ModuleSpec, SourceFileLoader)
_DEEPEST = 2
_LARGEST_HOLDER = 64  # Larger ones are tables, and a library has thousands of entries in those.


class Placeholder(NamedTuple):
    """Travels in place of a tensor whose gradient alone is wanted, since a model may be huge."""

    form: str


def find(folder: str) -> list[Leaf]:
    """In the modules that were loaded from `folder`. Each tensor comes once."""
    if "torch" not in sys.modules:
        return []
    found: dict[int, Leaf] = {}
    for name, names in variables_by_module().items():
        if not str(names.get("__file__")).startswith(folder):
            continue
        # This runs before each checked call, and a library has tens of thousands of globals.
        for key, value in [each for each in list(names.items()) if _may_hold_tensors(type(each[1]))]:
            for path, tensor in _tensors_in(f"{name}.{key}", value, _DEEPEST):
                found.setdefault(id(tensor), Leaf(f"global {path}", tensor, is_state=True, is_weight=True))
    return list(found.values())


def bytes_on_host(folder: str) -> int:
    """Of all that `find` gives. Tied weights count once."""
    sizes = {}
    for leaf in find(folder):
        with contextlib.suppress(RuntimeError):  # Sparse tensors and wrappers have no storage.
            if leaf.value.is_cpu:
                storage = leaf.value.untyped_storage()
                sizes[storage.data_ptr()] = storage.nbytes()
    return sum(sizes.values())


def placeholder_for(leaf: Leaf) -> Leaf:
    return leaf._replace(value=Placeholder(f"{leaf.value.dtype} in {list(leaf.value.shape)}"))


def _may_hold_tensors(kind: type) -> bool:
    return not issubclass(kind, _MACHINERY) and kind.__module__ not in ("typing", "__future__")


def _tensors_in(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    torch = sys.modules["torch"]
    if issubclass(kind, torch.Tensor):
        if not torch.nn.parameter.is_lazy(value):  # It has no shape yet.
            yield path, value
    elif is_module(value):
        for name, tensor in state_of_module(path, value):
            yield from _tensors_in(name, tensor, 0)
    elif depth > 0 and _may_hold_tensors(kind):
        held: Any = value
        if kind not in (dict, list, tuple):
            try:
                held = variables_of(value)
            except AttributeError:
                return
        if len(held) <= _LARGEST_HOLDER:
            for key, item in list(held.items() if isinstance(held, dict) else enumerate(held)):
                if isinstance(key, (str, int)) and _may_hold_tensors(type(item)):
                    yield from _tensors_in(f"{path}.{key}", item, depth - 1)
