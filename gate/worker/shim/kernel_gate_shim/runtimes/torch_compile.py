"""`run` through torch.compile, with its default settings and static shapes."""

from __future__ import annotations

import contextlib
import importlib
import os
from typing import Any, Callable

from .. import triton_start
from ..errors import describe_cause
from ..program import Program

# A pool of compiling processes takes seconds to start, in every worker, and would stay during the timing.
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")

import torch
from torch._dynamo.utils import counters

from .pytorch_eager import Eager

# Dynamo gives up on a function after eight versions of it.
_MOST_REHEARSALS = 10


def _do_what_every_worker_would() -> None:
    """It saves each of them several seconds. The names differ between PyTorch's versions."""
    for name in (
        "compile_fx",
        "codegen.cpp",
        "runtime.triton_heuristics",
        "select_algorithm",
        "async_compile",
    ):
        with contextlib.suppress(Exception):
            importlib.import_module(f"torch._inductor.{name}")
    for name, function in (("cpu_vec_isa", "pick_vec_isa"), ("codecache", "torch_key")):
        with contextlib.suppress(Exception):
            getattr(importlib.import_module(f"torch._inductor.{name}"), function)()
    if os.path.exists("/dev/nvidiactl"):
        triton_start.preload()


def _set_stance(stance: str) -> None:
    if hasattr(torch.compiler, "set_stance"):  # From PyTorch 2.6.
        torch.compiler.set_stance(stance)


class TorchCompile(Eager):
    compiles = True

    def adapt(self, program: Program) -> Callable[..., Any]:
        _set_stance("default")
        torch.compiler.reset()
        counters.clear()
        compiled: Callable[..., Any] = torch.compile(program.run, dynamic=False)
        for _ in range(_MOST_REHEARSALS):
            frames = counters["frames"]["total"]
            with program.rehearsal(), describe_cause("torch.compile failed"):
                compiled(*program.inputs)
            if counters["frames"]["total"] == frames:
                break
        _set_stance("eager_on_recompile")
        return compiled

    def graph_breaks(self) -> list[str]:
        reasons = counters["graph_break"].items()
        return [reason.strip().partition("\n")[0] for reason, count in reasons for _ in range(count)]


_do_what_every_worker_would()
RUNTIME = TorchCompile()
