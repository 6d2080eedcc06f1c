"""The garbage collector. A server freezes its objects, so that the shim's own collections are quick."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

_OLDEST_GENERATION = 2
_is_collecting = False
_objects_at_start = 0


def freeze() -> None:
    """Or a worker's first full collection would walk, and so copy, the whole framework."""
    gc.collect()
    gc.freeze()


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For importing a framework, which makes little garbage. Looking for it takes a sixth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect() -> None:
    """For the shim's own use."""
    global _is_collecting
    _is_collecting = True
    try:
        gc.collect()
    finally:
        _is_collecting = False


def charge_full_collections() -> None:
    """From now on, a full collection that a workload causes walks every object, as in a user's process."""
    global _objects_at_start
    _objects_at_start = len(gc.get_objects())
    if _thaw not in gc.callbacks:
        gc.callbacks.append(_thaw)


def _would_be_due() -> bool:
    """Python makes one once the objects have grown by a quarter, but does not count the frozen."""
    return len(gc.get_objects()) - _objects_at_start > (gc.get_freeze_count() + _objects_at_start) / 4


def _thaw(phase: str, details: dict[str, int]) -> None:
    if phase != "start" or details["generation"] != _OLDEST_GENERATION or _is_collecting:
        return
    is_automatic = all(count > most for count, most in zip(gc.get_count()[::2], gc.get_threshold()[::2]))
    if not is_automatic or _would_be_due():
        gc.unfreeze()
        gc.callbacks.remove(_thaw)
