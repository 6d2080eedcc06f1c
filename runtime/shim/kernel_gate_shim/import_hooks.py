"""Lets the shim act around each import, whichever finder and loader it goes through."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any, Callable

_machinery: Any = sys.modules["_frozen_importlib"]

Surround = Callable[[Any], contextlib.AbstractContextManager[Any]]


def around_imports(surround: Surround) -> contextlib.AbstractContextManager[None]:
    """`surround` gets the name. At its end, the module is whole and its package has it."""
    return _around("_find_and_load", surround)


def around_executions(surround: Surround) -> contextlib.AbstractContextManager[None]:
    """`surround` gets the spec, and holds only the module's own code."""
    return _around("_load_unlocked", surround)


@contextlib.contextmanager
def _around(step: str, surround: Surround) -> Iterator[None]:
    usual, thread = getattr(_machinery, step), threading.get_ident()

    def surrounded(subject: Any, *more: Any) -> Any:
        with surround(subject) if threading.get_ident() == thread else contextlib.nullcontext():
            return usual(subject, *more)

    setattr(_machinery, step, surrounded)
    yield
    setattr(_machinery, step, usual)
