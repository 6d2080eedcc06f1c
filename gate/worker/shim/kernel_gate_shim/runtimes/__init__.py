"""One module for each runtime, named as in the configuration.

A fork server imports its runtime's module once, so the import may load a framework but must start no thread
and make no CUDA call.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any, Callable, Protocol


class Runtime(Protocol):
    def versions(self) -> dict[str, str]: ...

    def find_gpu(self) -> str:
        """The name of a GPU that answers. Raises with the reason if there is none."""

    def configure(self, threads: int, device: str) -> None: ...

    def seed(self, seed: int) -> None: ...

    def adapt(self, workload: ModuleType, inputs: tuple[Any, ...]) -> Callable[..., Any]:
        """What to time, given the inputs. Compiling and capturing belong here."""

    def finish(self, device: str) -> None:
        """Waits for asynchronous work, so that its results and errors are in."""
