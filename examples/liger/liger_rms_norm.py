"""Liger-Kernel's RMSNorm, forward and backward."""

from typing import Any

import torch
from liger_kernel.transformers import LigerRMSNorm


def make_inputs(batch_size: int, dtype: str, device: str, backward: bool) -> tuple[Any, ...]:
    x = torch.randn(
        batch_size, 1024, 4096, dtype=getattr(torch, dtype), device=device, requires_grad=backward
    )
    return LigerRMSNorm(4096).to(x), x, torch.randn_like(x) if backward else None


def run(norm: torch.nn.Module, x: torch.Tensor, gradient: Any) -> torch.Tensor:
    y = norm(x)
    if gradient is not None:
        y.backward(gradient)
    return y
