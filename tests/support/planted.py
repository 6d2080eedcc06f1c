"""Regressions of different kinds, each planted in one line of a small model."""

import json
import textwrap
from typing import NamedTuple

from . import gpu_workloads
from .repository import PROJECT

MARK = "planted"

BLOCK = """
import itertools, time
import torch
import torch.nn.functional as F

calls = itertools.count()

def make_inputs(batch_size, dtype="float32", device="cpu"):
    rows, width = (4096, 1024) if device == "cuda" else (128, 256)
    shapes = [(rows, width), (width, 2 * width), (2 * width, width)]
    return [torch.randn(shape, device=device, dtype=getattr(torch, dtype)) / 16 for shape in shapes]

def run(x, up, down):
    h = F.layer_norm(x, x.shape[-1:])
    h = h @ up
    h = F.gelu(h)
    h = h @ down
    h = h.softmax(-1)
    return x + h
"""
TRAINING = BLOCK.replace("/ 16 for", ".div(16).requires_grad_() for").replace(
    "return x + h", "return torch.autograd.grad((x * h).sum(), [up, down])"
)
NUMPY = """
import numpy as np

def make_inputs(batch_size, dtype="float32", device="cpu"):
    return np.random.rand(256, 256).astype(dtype)

def run(x):
    h = x @ x
    h = np.tanh(h)
    return h @ x
"""


class Plant(NamedTuple):
    """`op` is in the name of the true op, or of its caller. The true line has MARK in it."""

    base: dict
    head: dict
    entry: dict
    op: str

    def is_named_by(self, op):
        return self.op in op["name"] + op["within"], MARK in (op["source"] or {}).get("text", "")


def edit(name, text, old, new, op, others=None, **settings):
    """MARK goes on the last of the new lines."""
    assert text.count(old) == 1
    indent = text[: text.index(old)].rpartition("\n")[2]
    comment = "#" if name.endswith(".py") else "//"
    edited = text.replace(old, textwrap.indent(new, indent).lstrip() + f"  {comment} {MARK}")
    entry = {"path": name, **settings}
    return Plant({name: text, **(others or {})}, {name: edited}, entry, op)


def _example(path):
    return (PROJECT / "examples" / path).read_text()


def _in_block(name, old, new, op, text=BLOCK, **settings):
    return name, edit(f"{name}.py", text, old, new, op, **settings)


_GELU, _SOFTMAX, _DOWN = "h = F.gelu(h)", "h = h.softmax(-1)", "h = h @ down"
_SORT = f"{_SOFTMAX}\nh[:8] = h[:8].sort().values"
_SCAN = f"{_GELU}\nh = h.cumsum(-1)"

ON_CPU = dict(
    [
        _in_block("added_op", _SOFTMAX, _SORT, "sort"),
        _in_block("hidden_copy", _DOWN, "h = h @ down.T.contiguous().T", "copy_"),
        _in_block("wider_dtype", _GELU, "h = F.gelu(h.double()).float()", "gelu"),
        _in_block("dearer_op", _GELU, "h = F.mish(h)", "mish"),
        _in_block("larger_shape", _DOWN, "h = (F.pad(h, (0, 0, 0, 48)) @ down)[:128]", "mm"),
        _in_block("repeated_op", _GELU, "for _ in range(4): h = F.gelu(h)", "gelu"),
        _in_block("strided_op", _SOFTMAX, "h = h.T.softmax(0).T", "softmax"),
        _in_block("item_loop", _SOFTMAX, f"{_SOFTMAX}\n[h[row, 0].item() for row in range(64)]", "select"),
        _in_block("python_loop", _GELU, f"{_GELU}\nsum(n * n for n in range(3000))", "Python"),
        _in_block("sleep", _GELU, f"{_GELU}\ntime.sleep(0.0001)", "Python"),
        _in_block("rare_stall", _GELU, f"{_GELU}\nif next(calls) % 25 == 0: time.sleep(0.005)", "Python"),
        _in_block("backward", _GELU, f"{_GELU}\nh = h[:, torch.arange(512)]", "index", TRAINING),
        _in_block("compiled", _GELU, _SCAN, "cumsum", runtimes="torch_compile"),
        _in_block("onnx", _GELU, _SCAN, "CumSum", runtimes="onnxruntime"),
        _in_block("numpy", "h = np.tanh(h)", "h = np.sort(np.tanh(h))", "Python", NUMPY, runtimes="python"),
        (
            "native",
            edit(
                "native.cpp",
                _example("libtorch/swiglu.cpp"),
                "return at::silu(halves[0]).mul(halves[1]);",
                "return at::silu(halves[0]).mul(halves[1]).cumsum(-1);",
                "cumsum",
                batch_sizes=[8],
            ),
        ),
    ]
)

_HALF = {"dtypes": "bfloat16"}
_LAUNCH = "return launch(x, 3000)"

ON_GPU = dict(
    [
        _in_block("added_op", _GELU, _SCAN, "cumsum", **_HALF),
        _in_block("hidden_copy", _DOWN, "h = h.T.contiguous().T @ down", "copy_", **_HALF),
        _in_block("unaligned", _DOWN, "h = h[:, 1:] @ down[1:]", "mm", **_HALF),
        _in_block("to_host", _SOFTMAX, f"{_SOFTMAX}\nh[:512].cpu()", "copy_", **_HALF),
        _in_block("host_loop", _GELU, f"{_GELU}\nsum(n * n for n in range(5000))", "Python", **_HALF),
        _in_block(
            "compiled", _GELU, f"{_GELU}\nh = h.cumsum(0)", "cumsum", runtimes="torch_compile", **_HALF
        ),
        _in_block("graph", _GELU, _SCAN, "scan", runtimes="cuda_graphs", **_HALF),
        _in_block("own_kernel", _LAUNCH, "return launch(x, 3300)", "spin", gpu_workloads.with_steps(3000)),
        (
            "native",
            Plant(
                {name: _example(f"cuda_reduction/{name}") for name in ("bench.cu", "row_sums.cuh")},
                {
                    "row_sums.cuh": _example("cuda_reduction/row_sums.cuh")
                    .replace("blockIdx.x * width + column", "column * gridDim.x + blockIdx.x")
                    .replace("long width) {", f"long width) {{  // {MARK}")
                },
                {"path": "bench.cu", "batch_sizes": [1024]},
                "row_sums",
            ),
        ),
    ]
)


def explanation_of(run, workload):
    """The paragraph under the file's WHY, on one line."""
    return " ".join(run.out.partition(f"WHY {workload} ")[2].partition("\n\n")[0].split())


def first_cause(row):
    """Whether it is the planted line, and whether it is stated as certain."""
    cause = row["profile"]["causes"][0]
    return MARK in cause["source"]["text"], cause["certain"]


def gate_plants(repository, plants, *flags, **settings):
    """One run over all of them. Gives its rows by the plants' names."""
    config = {"outputs": "ignore", "explain": len(plants), **settings}
    config["workloads"] = [plant.entry for plant in plants.values()]
    repository.write({".kernel-gate.yml": json.dumps(config)})
    repository.commit({name: text for plant in plants.values() for name, text in plant.base.items()})
    repository.write({name: text for plant in plants.values() for name, text in plant.head.items()})
    run = repository.run(*flags)
    return run, {name: run.by("workload")[plant.entry["path"]] for name, plant in plants.items()}
