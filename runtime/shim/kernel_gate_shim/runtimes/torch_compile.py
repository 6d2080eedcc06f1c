"""`run` through torch.compile, with its default settings and static shapes."""

from __future__ import annotations

from typing import Any, Callable

import torch

from .. import inductor_start
from ..errors import describe_cause
from ..program import Program
from .pytorch_eager import Eager

# Dynamo gives up on a function after eight versions of it.
_MOST_REHEARSALS = 10


class TorchCompile(Eager):
    compiles = True
    hides_lines = True
    fixes_threads = True

    def warm_up(self, device: str) -> None:
        if device == "cpu":
            inductor_start.probe_cpu()

    def adapt(self, program: Program) -> Callable[..., Any]:
        torch.compiler.reset()
        counters = torch._dynamo.utils.counters
        counters.clear()
        compiled: Callable[..., Any] = torch.compile(program.run, dynamic=False)
        for _ in range(_MOST_REHEARSALS):
            frames = counters["frames"]["total"]
            with program.rehearsal(), describe_cause("torch.compile failed"):
                compiled(*program.inputs)
            if counters["frames"]["total"] == frames:
                break
        return compiled

    def graph_breaks(self) -> list[str]:
        reasons = torch._dynamo.utils.counters["graph_break"].items()
        return [reason.strip().partition("\n")[0] for reason, count in reasons for _ in range(count)]


inductor_start.preload()
RUNTIME = TorchCompile()
