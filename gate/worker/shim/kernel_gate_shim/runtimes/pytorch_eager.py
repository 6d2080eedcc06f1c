"""The workload's `run`, as it is."""

from __future__ import annotations

from types import ModuleType
from typing import Any, Callable

import torch

from ..errors import WorkloadError


def versions() -> dict[str, str]:
    return {"torch": str(torch.__version__)}


def find_gpu() -> str:
    if torch.version.cuda is None:
        raise WorkloadError(f"PyTorch {torch.__version__} was built without CUDA")
    if torch.cuda.device_count() == 0:
        raise WorkloadError("PyTorch sees no CUDA device")
    torch.ones(1, device="cuda").item()
    return str(torch.cuda.get_device_name())


def configure(threads: int, device: str) -> None:
    torch.set_num_threads(threads)
    if device == "cuda":
        torch.cuda.synchronize()  # Makes the context current, for the timer's driver calls.


def seed(seed: int) -> None:
    torch.manual_seed(seed)


def adapt(workload: ModuleType, inputs: tuple[Any, ...]) -> Callable[..., Any]:
    run: Callable[..., Any] = workload.run
    return run


def finish(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()
