import torch


def row_norms(x: torch.Tensor) -> torch.Tensor:
    # [EVOLVE_START]
    rows = 1  # [TUNE] 1, 16, 256
    return torch.cat([chunk.square().sum(-1).sqrt() for chunk in x.split(rows)])
    # [EVOLVE_END]
