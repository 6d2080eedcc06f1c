"""Modules that take seconds to import, and that a server can safely import once for all its workers."""

from __future__ import annotations

import functools
import os
import sys
from typing import Callable

from . import inductor_start, triton_start

_PLAIN_IMPORTS = ("torch._dynamo", "torch.utils.benchmark", "pandas", "matplotlib.pyplot")
_LOADERS: dict[str, Callable[[], None]] = {
    "triton": triton_start.preload,
    "torch._inductor.compile_fx": inductor_start.preload,
    **{name: functools.partial(inductor_start.import_modules, name) for name in _PLAIN_IMPORTS},
}


def settings() -> dict[str, str]:
    """The variables that these modules may read as they are imported."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("TORCH", "TRITON_", "MLIR_", "LLVM_")) and not name.endswith("_CACHE_DIR")
    }


def in_use(is_own: Callable[[str], bool]) -> list[str] | None:
    """None if the repository has a module of such a name."""
    names = [name for name in _LOADERS if name in sys.modules]
    return None if any(is_own(str(sys.modules[name].__file__)) for name in names) else names


def preload(names: list[str]) -> None:
    for name in names:
        _LOADERS[name]()
