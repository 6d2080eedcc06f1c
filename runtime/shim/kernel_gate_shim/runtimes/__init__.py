"""One module for each runtime, named as in the configuration, with a `RUNTIME` of the class below.

A fork server imports its runtime's module once, so the import may load a framework but must start no thread
and make no CUDA call.

The build reads two more lines from each module, so that the gate can plan without Python:

    FILES = ".py .onnx"    the suffixes that it opens, "*" for executables or "" for suites; default ".py"
    DEVICE = "cuda"        it needs a GPU; with "cpu", `device: auto` means the CPU
"""

from __future__ import annotations

import sys
from typing import Any, Callable

from .. import cuda_driver
from ..imports import OwnCodeFinder
from ..op_tracers import OpTracer, TorchTracer
from ..program import Program
from ..workload import Workload, open_python_workload


class Runtime:
    """The defaults suit a Python function that needs no framework."""

    compiles = False
    """Whether `adapt` may take as long as a build."""

    copies_weights = False
    """Whether what `adapt` returns has its own copy of the modules among the inputs."""

    hides_lines = False
    """Whether what `adapt` returns runs none of the workload's lines, so an eager call must show them."""

    fixes_threads = False
    """Whether another number of threads would make it compile again."""

    runs_suite = False
    """Whether its workloads are users' own benchmarks: see ../suites."""

    runs_tests = False
    """Whether those are pytest's."""

    def versions(self) -> dict[str, str]:
        return {}

    def warm_up(self, device: str) -> None:
        """Does in the server what each worker for that device would otherwise do again."""

    def find_gpu(self) -> str:
        """The name of a GPU that answers. Raises with the reason if there is none."""
        return cuda_driver.use_gpu()

    def require(self, device: str) -> None:
        """Raises MissingTool, before any of the workload is loaded."""

    def configure(self, threads: int, device: str) -> None:
        if device == "cuda":
            cuda_driver.use_gpu()

    def seed(self, seed: int) -> None:
        """For the framework's own generators."""

    def open(self, path: str, finder: OwnCodeFinder) -> Workload:
        return open_python_workload(finder.load_workload(path))

    def adapt(self, program: Program) -> Callable[..., Any]:
        """What to time, given the inputs. Compiling and capturing belong here."""
        return program.run

    def finish(self, device: str) -> None:
        """Waits for asynchronous work, so that its results and errors are in."""
        if device == "cuda":
            cuda_driver.synchronise()

    def fetch(self, result: Any) -> Any:
        """A call's result, as tensors or arrays."""
        return result

    def graph_breaks(self) -> list[str]:
        """The reason for each, in the last `adapt`."""
        return []

    def start_tracer(self, program: Program) -> OpTracer:
        return TorchTracer() if "torch" in sys.modules else OpTracer()

    def device_bytes(self) -> int | None:
        """What it holds on the GPU now; None if it cannot tell."""
        return None

    def take_device_peak(self) -> int | None:
        """The most bytes that it has held on the GPU since it was last asked; None if it cannot tell."""
        return None
