"""Modules that take seconds to import, and that a server can safely import once for all its workers."""

from __future__ import annotations

import functools
import os
import sys
import traceback
from collections.abc import Iterable
from typing import Any, Callable

from . import inductor_start, triton_start

_SETTINGS = ("TORCH", "TRITON_", "MLIR_", "LLVM_")
_PLAIN_IMPORTS = ("torch._dynamo", "torch.utils.benchmark", "pandas", "matplotlib.pyplot")
_LOADERS: dict[str, Callable[[], None]] = {
    "triton": triton_start.preload,
    "torch._inductor.compile_fx": inductor_start.preload,
    **{name: functools.partial(inductor_start.import_modules, name) for name in _PLAIN_IMPORTS},
}


class SettingsWatch:
    """Notices when a suite sets a variable that these modules may read as they are imported."""

    def __init__(self, is_own: Callable[[str], bool], given: Iterable[str]) -> None:
        self._is_own = is_own
        self.has_seen_any = any(name.startswith(_SETTINGS) for name in given)
        sys.addaudithook(self._note)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.putenv" and os.fsdecode(arguments[0]).startswith(_SETTINGS):
            # The frameworks set some themselves. `setdefault` and `update` are two frames deep.
            callers = traceback.extract_stack(limit=4)
            self.has_seen_any |= any(self._is_own(frame.filename) for frame in callers)


def in_use(is_own: Callable[[str], bool]) -> list[str] | None:
    """None if the repository has a module of such a name."""
    names = [name for name in _LOADERS if name in sys.modules]
    return None if any(is_own(str(sys.modules[name].__file__)) for name in names) else names


def preload(names: list[str]) -> None:
    for name in names:
        _LOADERS[name]()
