"""The runtimes on a GPU. Needs PyTorch with Triton, and nvcc."""

import importlib.util
import shutil
from pathlib import Path

import pytest

from support.gpu_marks import needs_gpu
from support.repository import PROJECT, Repository
from support.runtime_workloads import assert_only_slowed_rows_block, gate, layers, same_and_slowed
from support.workloads import LITTLE_EVIDENCE

pytestmark = needs_gpu

SIZE = {"rows": 2048, "width": 1024}
ON_GPU = {"device": "cuda", "metrics": "device_time"}


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path)
    repository.flags_of_run += LITTLE_EVIDENCE
    return repository


def example(path):
    return (PROJECT / "examples" / path).read_text()


@pytest.mark.parametrize("runtime", ["torch_compile", "libtorch"])
def test_unchanged_passes_and_slowed_fails(repo, runtime):
    assert_only_slowed_rows_block(gate(repo, same_and_slowed(**SIZE), {"runtimes": runtime, **ON_GPU}).rows)


@pytest.mark.parametrize("name", ["attention", "cuda_reduction", "triton_softmax"])
def test_examples(repo, name):
    shutil.copytree(PROJECT / "examples" / name, repo.root, dirs_exist_ok=True)
    repo.commit()
    run = repo.run("--budget", "1ms")
    assert {(row["status"], row["outputs"]) for row in run.rows} == {("measured", "match")}, run.out


def test_cuda_graphs(repo):
    def learning(factor):
        return layers(f"({factor} * y).sum().backward()", **SIZE).replace("_(False)", "_(True)")

    changes = {
        **same_and_slowed(**SIZE),
        "synchronises.py": (layers(**SIZE), layers("y.sum().item()", **SIZE)),
        "escapes.py": (
            layers(**SIZE),
            layers("with torch.cuda.stream(torch.cuda.default_stream()): x.mul_(1)", **SIZE),
        ),
        "gradients.py": (learning(1), learning(2)),
    }
    rows = gate(repo, changes, {"runtimes": "cuda_graphs", "rtol": "1e-2", **ON_GPU}).by("workload")
    assert_only_slowed_rows_block([rows["same.py"], rows["slowed.py"]])
    for name in ("synchronises.py", "escapes.py"):
        assert (rows[name]["status"], "cannot be captured" in rows[name]["cause"]) == ("broken_at_head", True)
    assert ".grad" in rows["gradients.py"]["outputs_cause"]


def test_triton_reports_each_sides_tuning(repo):
    softmax = example("triton_softmax/fused_softmax.py")
    slowed = softmax.replace("(2, 4, 8)", "(16, 32)").replace(
        "    softmax_rows[", "    for _ in range(3): softmax_rows["
    )
    changes = {"same.py": (softmax, softmax), "slowed.py": (softmax, slowed)}
    run = gate(repo, changes, {"runtimes": "triton", "batch_sizes": 4096, "metrics": "device_time"})
    assert_only_slowed_rows_block(run.rows)
    same, slowed = run.rows
    assert "on both sides" in same["message"]
    assert "tune again" in slowed["message"]
    assert slowed["compilation"]["head"]["autotuning"][0].startswith("softmax_rows: num_warps=")


WITH_LIBTORCH = """
#include <ATen/ops/empty_like.h>
#include <ATen/ops/randn.h>

__global__ void twice(const float* x, float* y) {
  const int index = blockIdx.x * 256 + threadIdx.x;
  y[index] = 2 * x[index];
}

at::Tensor make_inputs(int64_t batch_size, const std::string&, const std::string& device) {
  return at::randn({batch_size, 4096}, at::device(device));
}

at::Tensor run(const at::Tensor& x) {
  at::Tensor y = at::empty_like(x);
  twice<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
"""


def test_cuda_with_and_without_libtorch(repo):
    bench, header = example("cuda_reduction/bench.cu"), example("cuda_reduction/row_sums.cuh")
    changes = {
        "same.cu": (bench, bench + "// A comment.\n"),
        "slowed/bench.cu": (bench, bench),
        "torch.cu": (WITH_LIBTORCH, WITH_LIBTORCH),
        "launch.cu": (bench, bench.replace("threads_a_row>>>", "5000>>>")),
        "typo.cu": (bench, bench.replace("row_sums<<<", "row_sum<<<")),
        "wrong.cu": (bench, bench.replace("shape()[1]", "shape()[1] / 2")),
    }
    config = {"workloads": [*changes], "batch_sizes": 1024, "metrics": "device_time"}
    changes["row_sums.cuh"] = header, header
    changes["slowed/row_sums.cuh"] = (
        header,
        header.replace("  float sum = 0;", "  __nanosleep(200000);\n  float sum = 0;"),
    )
    rows = gate(repo, changes, config).by("workload")
    assert_only_slowed_rows_block(rows[name] for name in ("same.cu", "slowed/bench.cu", "torch.cu"))
    assert "CUDA error in a launch" in rows["launch.cu"]["cause"]
    assert "typo.cu(" in rows["typo.cu"]["cause"] and "row_sum" in rows["typo.cu"]["cause"]
    assert rows["wrong.cu"]["outputs"] == "differ"


def test_liger_kernel_forward_and_backward(repo):
    installed = importlib.util.find_spec("liger_kernel") or pytest.skip("needs liger-kernel")
    shutil.copytree(
        Path(installed.origin).parent, repo.root / "liger_kernel", ignore=shutil.ignore_patterns("*.pyc")
    )
    shutil.copytree(PROJECT / "examples/liger", repo.root, dirs_exist_ok=True)
    repo.commit()
    kernels = repo.root / "liger_kernel/ops/rms_norm.py"
    source = kernels.read_text()
    kernels.write_text(source + "# A comment.\n")
    unchanged = repo.run()
    print(unchanged.out)
    assert (unchanged.status, [row["outputs"] for row in unchanged.rows]) == (0, ["match"] * 2)
    assert {row["metrics"]["device_time"]["verdict"] for row in unchanged.rows} == {"equivalent"}

    needless_copy = "    X = X.view(-1, dim)\n"
    assert needless_copy in source
    kernels.write_text(source.replace(needless_copy, "    X = X.view(-1, dim).clone()\n"))
    slowed = repo.run()
    print(slowed.out)
    assert (slowed.status, slowed.verdicts("case")) == (1, {"forward": "slower", "backward": "slower"})
