"""The gate, with its defaults, on Liger-Kernel and transformers from PyPI, on a GPU."""

import os
import sys
import time

from .tools import repository_with

RMS_NORM = """
import torch
from liger_kernel.transformers import LigerRMSNorm
def make_inputs(batch_size, dtype, device):
    x = torch.randn(8192, 4096, dtype=torch.bfloat16, device=device, requires_grad=True)
    return LigerRMSNorm(4096).to(x), x, torch.randn_like(x)
def run(norm, x, gradient):
    y = norm(x)
    y.backward(gradient)
    return y
"""
SWIGLU = """
import torch
from liger_kernel.ops.swiglu import LigerSiLUMulFunction
def make_inputs(batch_size, dtype, device):
    return tuple(torch.randn(8192, 3072, dtype=torch.bfloat16, device=device) for _ in range(2))
def run(a, b):
    return LigerSiLUMulFunction.apply(a, b)
"""
FUSED_NORM = """
import torch
from liger_kernel.ops.fused_add_rms_norm import LigerFusedAddRMSNormFunction
def make_inputs(batch_size, dtype, device):
    x, residual = (torch.randn(2048, 16384, device=device, requires_grad=True) for _ in range(2))
    return x, residual, torch.randn(16384, device=device, requires_grad=True), torch.randn_like(x)
def run(x, residual, weight, gradient):
    y, s = LigerFusedAddRMSNormFunction.apply(x, residual, weight, 1e-6, 0.0, "llama", False)
    torch.autograd.backward((y, s), (gradient, gradient))
    return y
"""
LLAMA = """
import torch, transformers
def make_inputs(batch_size, dtype, device):
    sizes = dict(hidden_size=1024, intermediate_size=2816, num_hidden_layers=4, num_attention_heads=16)
    with torch.device(device):
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)).bfloat16()
    return model, torch.optim.SGD(model.parameters(), 1e-3), torch.randint(32000, (8, 1024), device=device)
def run(model, optimiser, tokens):
    optimiser.zero_grad()
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimiser.step()
    return loss.detach()
"""


def releases(good, slow):
    return ("--base-with", f"liger-kernel=={good}", "--head-with", f"liger-kernel=={slow}")


# From a name to a workload and its flags.
WORKS = {
    "Liger's RMSNorm, unchanged": (RMS_NORM, ()),
    "Liger's SwiGLU, 0.8.2 to 0.8.1": (
        SWIGLU,
        ("--runtimes", "pytorch_eager,torch_compile", *releases("0.8.2", "0.8.1")),
    ),
    "Liger's fused norm, 0.8.0 to 0.7.0": (FUSED_NORM, releases("0.8.0", "0.7.0")),
    "A Llama training step, unchanged": (LLAMA, ()),
}
PLAIN_RUN = "import torch, w; run = {}; run(*w.make_inputs(1, 'float32', 'cuda')); torch.cuda.synchronize()"


def seconds_of_plain_run(repository, is_compiled):
    """One import and one compilation, with caches of its own."""
    caches = [f"{name}={repository.home / name}" for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")]
    program = PLAIN_RUN.format("torch.compile(w.run)" if is_compiled else "w.run")
    start = time.monotonic()
    repository.call("env", *caches, sys.executable, "-c", program)
    return time.monotonic() - start


def print_runs(names):
    print("| Work | Result | Plain run | Gate | Of which |\n" + "|---" * 5 + "|")
    for name, (text, flags) in WORKS.items():
        if not any(part in name for part in names or [""]):
            continue
        with repository_with({"w.py": text, "README.md": ""}) as repository:
            del repository.environment["PIP_NO_INDEX"]
            passed_on = ("PIP_", "UV_", "PYTHON")
            repository.environment.update({k: v for k, v in os.environ.items() if k.startswith(passed_on)})
            plain = seconds_of_plain_run(repository, "torch_compile" in " ".join(flags))
            if "--base-with" not in flags:
                repository.write({"README.md": "Changed."})
            run = repository.run("--device", "cuda", *flags)
            assert run.result, run.err
            stages = ", ".join(f"{stage} {seconds:.0f} s" for stage, seconds in run.result["stages"].items())
            seconds = run.result["duration_seconds"]
            print(f"| {name} | {run.headline} | {plain:.0f} s | {seconds:.0f} s | {stages} |")
            print(run.out, file=sys.stderr, flush=True)
