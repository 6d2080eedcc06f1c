"""Causal attention, spelled out."""

import torch


def make_inputs(
    batch_size: int, dtype: str = "float32", device: str = "cpu", length: int = 256
) -> dict[str, torch.Tensor]:
    shape = (batch_size, 4, length, 64)
    return {
        name: torch.randn(shape, dtype=getattr(torch, dtype), device=device)
        for name in ("query", "key", "value")
    }


def run(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    scores = query @ key.mT * query.shape[-1] ** -0.5
    future = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).triu(1)
    return scores.masked_fill(future, -torch.inf).softmax(-1) @ value
