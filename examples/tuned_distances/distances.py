"""The distance from each query to its nearest point, in chunks that are far too small."""

import torch

CHUNK = 2  # [TUNE] 2, 8, 32, 128, 512, 2048


def make_inputs(batch_size: int, dtype: str = "float32", device: str = "cpu") -> tuple[torch.Tensor, ...]:
    queries = torch.randn(batch_size, 64, dtype=getattr(torch, dtype), device=device)
    return queries, queries.new_empty(2048, 64).normal_()


def run(queries: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    nearest = [(queries[:, None] - chunk).square().sum(-1).amin(1) for chunk in points.split(CHUNK)]
    return torch.stack(nearest).amin(0).sqrt()
