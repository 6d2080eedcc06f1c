"""The workload: what to feed the kernel, and the call to time."""

import torch
from rmsnorm import rms_norm


def make_inputs(batch_size: int, dtype: str = "float32", device: str = "cpu") -> tuple[torch.Tensor, ...]:
    x = torch.randn(batch_size, 16, 1024, dtype=getattr(torch, dtype), device=device)
    return x, torch.rand_like(x[0, 0])


def run(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return rms_norm(x, weight)
