"""SwiGLU's gate as one Triton kernel, with blocks that are far too small."""

import torch
import triton
import triton.language as tl

BLOCK = 32  # [TUNE] 32, 128, 512, 1024, 4096
WARPS = 8  # [TUNE] 1, 2, 4, 8


@triton.jit  # type: ignore[untyped-decorator]
def gate_kernel(gate: tl.tensor, up: tl.tensor, target: tl.tensor, size: int, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(gate + offsets, mask=offsets < size).to(tl.float32)
    y = tl.load(up + offsets, mask=offsets < size).to(tl.float32)
    tl.store(target + offsets, x * tl.sigmoid(x) * y, mask=offsets < size)


def make_inputs(batch_size: int, dtype: str = "float32", device: str = "cuda") -> tuple[torch.Tensor, ...]:
    gate = torch.randn(batch_size, 4096, dtype=getattr(torch, dtype), device=device)
    return gate, torch.randn_like(gate)


def run(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    gate, up = gate.contiguous(), up.contiguous()
    result = torch.empty_like(gate)
    size = gate.numel()
    gate_kernel[(triton.cdiv(size, BLOCK),)](gate, up, result, size, BLOCK=BLOCK, num_warps=WARPS)
    return result
