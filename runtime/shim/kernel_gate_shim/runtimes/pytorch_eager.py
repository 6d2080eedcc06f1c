"""The workload's `run`, as it is."""

from __future__ import annotations

import torch

from .. import gpu_count
from ..errors import WorkloadError
from . import Runtime


class Eager(Runtime):
    def versions(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def find_gpu(self) -> str:
        if torch.version.cuda is None:
            raise WorkloadError(f"PyTorch {torch.__version__} was built without CUDA")
        if torch.cuda.device_count() == 0:
            raise WorkloadError("PyTorch sees no CUDA device")
        torch.ones(1, device="cuda").item()
        return str(torch.cuda.get_device_name())

    def configure(self, threads: int, device: str) -> None:
        torch.set_num_threads(threads)
        self.finish(device)  # Makes the context current, for the timer's driver calls.

    def seed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def finish(self, device: str) -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    def device_bytes(self) -> int | None:
        return int(torch.cuda.memory_allocated())

    def take_device_peak(self) -> int | None:
        peak = int(torch.cuda.max_memory_allocated())
        torch.cuda.reset_peak_memory_stats()
        return peak or None  # What does not use PyTorch's allocator goes unseen.


gpu_count.count_in_a_child(torch.cuda)
RUNTIME = Eager()
