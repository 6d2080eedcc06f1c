"""Tells whether the repository's library could have had a hand in a timed call."""

from __future__ import annotations

import contextlib
import functools
import gc
import inspect
import weakref
from collections.abc import Iterable, Iterator
from types import MethodType, ModuleType
from typing import Any, Callable

from .. import arrays
from ..scouting.tracer import Code

_MOST_ITEMS = 64


def _with_items(values: Iterable[Any], depth: int = 3) -> Iterator[Any]:
    for value in values:
        if type(value) in (tuple, list, dict) and len(value) <= _MOST_ITEMS and depth > 0:
            yield from _with_items(value.values() if type(value) is dict else value, depth - 1)
        else:
            yield value


class LibraryWatch:
    """Watches one row's set-up and call, from the moment that it is made."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self._is_own = is_own
        self._older: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        for each in gc.get_objects():
            with contextlib.suppress(TypeError):
                self._older[id(each)] = each
        self._files: set[str] = set()

    def note(self, ran: list[Any]) -> None:
        self._files.update(each.code.co_filename for each in ran if type(each) is Code)

    def foreign_code(self, ran: list[Any], held: Iterable[Any], suite_files: set[str]) -> list[str] | None:
        """The functions among what the call holds, by name. None if the library may have had a hand in it."""

        def is_library(file: str) -> bool:
            return self._is_own(file) and file not in suite_files and not file.endswith("conftest.py")

        self.note(ran)
        if any(map(is_library, self._files)):
            return None
        # What a process has frozen is not among these.
        young = {id(each) for each in gc.get_objects()} - set(self._older)
        names = set()
        for value in _with_items(held):
            if isinstance(value, ModuleType):
                if is_library(str(vars(value).get("__file__"))):
                    return None
            elif inspect.isroutine(value) or isinstance(value, type):
                names.add(f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', '')}")
            elif not (_is_plain(value) or (id(value) in young and type(value).__weakrefoffset__)):
                return None  # The library may have made it earlier, as it may a model of PyTorch's layers.
        return sorted(names)


def _is_plain(value: Any) -> bool:
    if arrays.is_array(value):
        return getattr(value, "grad_fn", None) is None
    return isinstance(value, (functools.partial, MethodType)) or not (callable(value) or gc.is_tracked(value))
