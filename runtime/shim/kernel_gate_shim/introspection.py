"""Looks at modules and frames without running any of their code."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any


def variables_of(holder: Any) -> dict[str, Any]:
    variables: dict[str, Any] = object.__getattribute__(holder, "__dict__")  # Lazy modules must not load.
    return variables


def variables_by_module() -> dict[str, dict[str, Any]]:
    # `isinstance` would ask an entry for its class, which wakes lazy proxies.
    modules = list(sys.modules.items())
    return {name: variables_of(module) for name, module in modules if issubclass(type(module), ModuleType)}


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """Outwards."""
    while frame is not None:
        yield frame
        frame = frame.f_back
