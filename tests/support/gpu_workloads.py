"""A Triton kernel whose time is proportional to a number, and changes to it with a known effect."""

KERNEL = """
import time

import torch
import triton
import triton.language as tl

@triton.jit(do_not_specialize=["steps"])
def spin(source, target, steps, one, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + offsets)
    for _ in range(steps):
        values = values * one
    tl.store(target + offsets, values)

def launch(x, steps):
    result = torch.empty_like(x)
    spin[(x.numel() // 1024,)](x, result, steps, 1.0, BLOCK=1024)
    return result

def make_inputs(batch_size, dtype="float32", device="cuda"):
    return torch.randn(batch_size << 20, device=device), torch.cuda.Stream()
"""


def with_steps(steps):
    return KERNEL + f"\ndef run(x, stream):\n    return launch(x, {steps})\n"


def with_side_stream(steps, extra_steps):
    return f"""{KERNEL}
def run(x, stream):
    result = launch(x, {steps})
    with torch.cuda.stream(stream):
        launch(x, {extra_steps})
    return result
"""


def with_host_delay(steps, seconds):
    return f"""{KERNEL}
def run(x, stream):
    until = time.perf_counter() + {seconds}
    while time.perf_counter() < until:
        pass
    return launch(x, {steps})
"""
