"""What `run` says of the compiled kernels behind a change."""

import pytest

from support import planted
from support.gpu_marks import needs_gpu
from support.planted import MARK, edit, explanation_of, first_cause
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE

pytestmark = needs_gpu


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path)
    repository.flags_of_run += LITTLE_EVIDENCE
    return repository


IMPORTS = "import torch, triton\nimport triton.language as tl\n"

# Each thread holds 16 values of each array with 32 warps, and 128 with four.
BACKWARD = f"""{IMPORTS}
@triton.jit
def scale_backward(gradient, x, result, sums, WIDTH: tl.constexpr, ROWS: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    total = tl.zeros((WIDTH,), tl.float32)
    for row in range(ROWS):
        offsets = (tl.program_id(0) * ROWS + row) * WIDTH + columns
        g, values = tl.load(gradient + offsets), tl.load(x + offsets)
        tl.store(result + offsets, g - values * tl.sum(g * values))
        total += g * values
    tl.store(sums + tl.program_id(0) * WIDTH + columns, total)

class Scale(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight):
        context.save_for_backward(x)
        return x.view_as(x)

    @staticmethod
    def backward(context, gradient):
        (x,) = context.saved_tensors
        result, sums = torch.empty_like(x), x.new_empty(128, 16384)
        warps = 32
        scale_backward[(128,)](gradient, x, result, sums, 16384, 16, num_warps=warps)
        return result, sums.sum(0)

def make_inputs(batch_size, device):
    x, gradient = (torch.randn(2048, 16384, device=device) for _ in range(2))
    return x.requires_grad_(), torch.ones(16384, device=device, requires_grad=True), gradient

def run(x, weight, gradient):
    return torch.autograd.grad(Scale.apply(x, weight), (x, weight), gradient)
"""

GATE = f"""{IMPORTS}
@triton.jit
def gate(source, target, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + offsets).to(tl.float32)
    tl.store(target + offsets, x / (1 + tl.exp(-x)))

def make_inputs(batch_size, device):
    return torch.randn(32 << 20, device=device, dtype=torch.float16)

def run(x):
    result = torch.empty_like(x)
    gate[(x.numel() // 1024,)](x, result, 1024)
    return result
"""

# The last variant to be compiled is never the one that wins.
PRODUCT = f"""{IMPORTS}
@triton.autotune([triton.Config(dict(SLOW=slow)) for slow in (False, True)], key=[])
@triton.jit
def product(a, b, c, SLOW: tl.constexpr):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    left, right = tl.load(a + tile), tl.load(b + tile)
    total = tl.zeros((64, 64), tl.float32)
    for _ in range(4096 if SLOW else 256):
        total += tl.dot(left, right + total * 0, input_precision="tf32")
    if SLOW:
        total = tl.exp(total.to(tl.float64)).to(tl.float32)
    tl.store(c + tl.program_id(0) * 4096 + tile, total)

def make_inputs(batch_size, device):
    return torch.randn(2, 64, 64, device=device).unbind()

def run(a, b):
    result = a.new_empty(128, 64, 64)
    product[(128,)](a, b, result)
    return result
"""

FUSED = """
import torch

def make_inputs(batch_size, device):
    return torch.randn(32 << 20, device=device, dtype=torch.float16)

def run(x):
    h = x.float()
    return (h / (1 + torch.exp(-h))).half()
"""

# The kernel that spills has a thousandth of the work.
HIDDEN_SPILL = f"""{IMPORTS}
@triton.jit
def centre(x, result, WIDTH: tl.constexpr):
    values = tl.load(x + tl.arange(0, WIDTH))
    tl.store(result + tl.arange(0, WIDTH), values - tl.sum(values))

def make_inputs(batch_size, device):
    return torch.randn(8192, 8192, device=device)

def run(x):
    result = x.new_empty(32768)
    centre[(1,)](x, result, 32768, num_warps=32)
    return x @ x
"""


def changed_kernel(row):
    (change,) = (each for each in row["kernels"] if each["head"]["name"] == row["ops"][0]["kernel"])
    return change["base"], change["head"]


def test_a_backward_kernel_that_spills_is_blamed_and_not_the_op_beside_it(repo):
    plant = edit("backward.py", BACKWARD, "warps = 32", "warps = 4", "")
    run, rows = planted.gate_plants(repo, {"": plant}, device="cuda")
    first = rows[""]["ops"][0]
    assert (first["name"], first["source"]["text"][:15]) == ("scale_backward", "scale_backward[")
    assert first_cause(rows[""]) == (True, True)
    base, head = changed_kernel(rows[""])
    assert (base["block"], head["block"]) == ([1024, 1, 1], [128, 1, 1])
    assert head["spilled_bytes"] > base["spilled_bytes"]
    assert base["occupancy"] == (1 if base["registers"] <= 32 else 0.5)
    assert "block 1024 to 128" in explanation_of(run, "backward.py")


def test_float64_is_found_in_a_triton_kernel_under_the_compiler_and_in_a_fused_one(repo):
    load, compiled = "x = tl.load(source + offsets).to(tl.float{})", {"runtimes": "torch_compile"}
    plants = {
        "own": edit("own.py", GATE, load.format(32), load.format(64), "", **compiled),
        "fused": edit("fused.py", FUSED, "h = x.float()", "h = x.double()", "", **compiled),
    }
    run, rows = planted.gate_plants(repo, plants, device="cuda")
    for name, row in rows.items():
        assert first_cause(row) == (True, True), run.out
        assert "it now computes in float64" in explanation_of(run, f"{name}.py")
    assert rows["own"]["ops"][0]["source"]["text"].startswith("gate[")


def test_lost_tensor_cores_are_found_in_the_tuned_variant_that_a_graph_replays(repo):
    dot = 'total += tl.dot(left, right + total * 0, input_precision="{}")'
    plant = edit("product.py", PRODUCT, dot.format("tf32"), dot.format("ieee"), "", runtimes="cuda_graphs")
    run, rows = planted.gate_plants(repo, {"": plant}, device="cuda")
    assert first_cause(rows[""]) == (True, True)
    base, head = changed_kernel(rows[""])
    assert base["tensor_instructions"] > head["tensor_instructions"] == head["float64_instructions"] == 0
    assert "it no longer uses tensor cores" in explanation_of(run, "product.py")


def test_a_cuda_kernel_is_compared_and_new_spills_are_noted_where_nothing_is_slower(repo):
    launch = "centre[(1,)](x, result, 32768, num_warps={})"
    native = planted.ON_GPU["native"]
    strided = native.head["row_sums.cuh"].replace(f"  // {MARK}", "")
    plants = {
        "native": native._replace(head={"row_sums.cuh": strided}),
        "spill": edit("spill.py", HIDDEN_SPILL, launch.format(32), launch.format(2), "", band="10%"),
    }
    run, rows = planted.gate_plants(repo, plants, device="cuda")
    base, head = changed_kernel(rows["native"])
    assert "" != base["code"] != head["code"] != ""
    assert "column * gridDim.x" in rows["native"]["profile"]["causes"][0]["source"]["text"]
    assert rows["spill"]["verdict"] == "equivalent"
    assert [change["head"]["name"] for change in rows["spill"]["kernels"]] == ["centre"]
    assert "bytes now spill" in " ".join(run.out.partition("Note: `spill.py`: The kernel")[2].split())
