"""Inductor's start takes seconds in each process, so a server does it once for all its workers."""

from __future__ import annotations

import contextlib
import importlib
import sys

from . import triton_start

CPU_PROBE = "torch._inductor.cpu_vec_isa"


def import_modules(*names: str) -> None:
    """Whatever fails here is left to the workers. The names differ between PyTorch's versions."""
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def preload() -> None:
    names = ("compile_fx", "codegen.cpp", "runtime.triton_heuristics", "select_algorithm", "async_compile")
    import_modules(*(f"torch._inductor.{name}" for name in names))
    with contextlib.suppress(Exception):
        importlib.import_module("torch._inductor.codecache").torch_key()
    triton_start.preload()


def probe_cpu() -> None:
    """Inductor compiles and loads a program for each instruction set, which can take over a minute."""
    with contextlib.suppress(Exception):
        importlib.import_module(CPU_PROBE).pick_vec_isa()


def has_probed_cpu() -> bool:
    try:
        return bool(sys.modules[CPU_PROBE].valid_vec_isa_list.cache_info().currsize)
    except (KeyError, AttributeError):
        return False
