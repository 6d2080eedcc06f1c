"""A softmax that reads each row once."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (2, 4, 8)], key=["width"])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def softmax_rows(source: tl.tensor, target: tl.tensor, width: int, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    row = tl.load(source + offsets, mask=columns < width, other=-float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(target + offsets, weights / tl.sum(weights), mask=columns < width)


def make_inputs(batch_size: int, dtype: str = "float32", device: str = "cuda") -> torch.Tensor:
    return torch.randn(batch_size, 3000, dtype=getattr(torch, dtype), device=device)


def run(x: torch.Tensor) -> torch.Tensor:
    x = x.contiguous()
    result = torch.empty_like(x)
    rows, width = x.shape
    softmax_rows[(rows,)](x, result, width, BLOCK=triton.next_power_of_2(width))
    return result
