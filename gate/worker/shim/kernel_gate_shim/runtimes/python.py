"""Any Python: NumPy, PyOpenCL, CuPy. PyTorch need not be installed."""

from __future__ import annotations

import sys
from typing import Any, Callable

from ..program import Program
from . import Runtime

DEVICE = "cpu"


class Python(Runtime):
    def seed(self, seed: int) -> None:
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)

    def adapt(self, program: Program) -> Callable[..., Any]:
        run, wait = program.run, program.wait
        if wait is None:
            return run

        def run_and_wait(*inputs: Any) -> Any:
            result = run(*inputs)
            wait(*inputs)
            return result

        return run_and_wait


RUNTIME = Python()
