"""Sparing and priming, with Triton's kernels and a library that starts CUDA as it is imported."""

import json

from support.gpu_marks import needs_gpu
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE

pytestmark = needs_gpu

KERNELS = """
    import torch, triton, triton.language as tl
    HAS_GPU = torch.cuda.is_available()
    with open({log!r}, "a") as log: log.write("import ")

    @triton.jit
    def helper(x):
        for step in range({steps}):
            x += 0 * tl.sin(x + step)
        return x

    @triton.autotune([triton.Config({{}}, num_warps=count) for count in (4, 8)], key=[])
    @triton.jit
    def calling_kernel(source, target):
        places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(target + places, helper(tl.load(source + places)))

    @triton.jit
    def plain_kernel(source, target):
        places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(target + places, tl.load(source + places))

    def launch(kernel, x):
        y = torch.empty_like(x)
        kernel[(x.numel() // 1024,)](x, y)
        return y

    class SlowBackward(torch.autograd.Function):
        @staticmethod
        def forward(context, x): return x.clone()
        @staticmethod
        def backward(context, gradient): return launch(calling_kernel, gradient)
"""
WORKLOAD = """
    import torch, kernels
    ON_THE_GPU = torch.ones(1 << 22, device="cuda")
    WAYS = dict(
        calling=lambda x: kernels.launch(kernels.calling_kernel, x),
        plain=lambda x: kernels.launch(kernels.plain_kernel, x),
        backward=lambda x: torch.autograd.grad(kernels.SlowBackward.apply(x), x, ON_THE_GPU),
    )
    def make_inputs(batch_size, device, way):
        return torch.rand(1 << 22, device=device, requires_grad=True), way
    def run(x, way): return WAYS[way](x)
"""


def test_a_changed_device_function_reaches_its_kernels_rows_and_is_imported_once(tmp_path):
    repo, log = Repository(tmp_path), tmp_path / "imports"
    repo.spares_rows = True
    cases = {way: {"way": way} for way in ("calling", "plain", "backward")}
    config = json.dumps({"device": "cuda", "band": "50%", "workloads": [{"path": "w.py", "cases": cases}]})
    repo.commit(
        {"w.py": WORKLOAD, "kernels.py": KERNELS.format(log=str(log), steps=1), ".kernel-gate.yml": config}
    )
    repo.write({"kernels.py": KERNELS.format(log=str(log), steps=100)})
    run = repo.run(*LITTLE_EVIDENCE, "--explain", "0")
    found = {row["case"]: (row["verdict"], row["timed"]) for row in run.rows}
    assert found == {
        "calling": ("slower", True),
        "plain": ("equivalent", False),
        "backward": ("slower", True),
    }
    # Of over 20 processes: the scouts, the primed servers before and after the restart, and the pairs that
    # compare compilation and memory.
    assert len(log.read_text().split()) <= 10
