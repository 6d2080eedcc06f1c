"""Triton's start takes over a second in each process, so a server does it once for all its workers."""

from __future__ import annotations

import contextlib
import importlib
import os


def preload() -> None:
    """Whatever fails here is left to the workers. The names differ between Triton's versions."""
    if not os.path.exists("/dev/nvidiactl"):
        return
    for name in ("triton.language", "triton.experimental.gluon.nvidia.hopper"):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    for name in ("triton.runtime.cache", "triton.compiler.compiler"):
        with contextlib.suppress(Exception):
            importlib.import_module(name).triton_key()  # A hash of the whole compiler.
