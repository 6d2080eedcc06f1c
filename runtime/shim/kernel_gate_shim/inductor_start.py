"""Inductor's start takes seconds in each process, so a server does it once for all its workers."""

from __future__ import annotations

import contextlib
import importlib

from . import triton_start


def import_modules(*names: str) -> None:
    """Whatever fails here is left to the workers. The names differ between PyTorch's versions."""
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def preload() -> None:
    names = ("compile_fx", "codegen.cpp", "runtime.triton_heuristics", "select_algorithm", "async_compile")
    import_modules(*(f"torch._inductor.{name}" for name in names))
    for name, function in (("cpu_vec_isa", "pick_vec_isa"), ("codecache", "torch_key")):
        with contextlib.suppress(Exception):
            getattr(importlib.import_module(f"torch._inductor.{name}"), function)()
    triton_start.preload()
