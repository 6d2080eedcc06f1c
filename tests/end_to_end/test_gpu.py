"""Needs an NVIDIA GPU, and PyTorch with Triton. Workloads share a run, because each run starts slowly."""

import textwrap

import pytest

from support import gpu_workloads as gpu
from support.gpu_marks import needs_gpu
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE

pytestmark = needs_gpu

CONFIG = "device: cuda\nband: 10%\ntime: {band: 50%}\n"


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path)
    repository.flags_of_run += LITTLE_EVIDENCE
    return repository


def gate(repo, workloads, config=CONFIG):
    repo.commit({".kernel-gate.yml": config, **{name: base for name, (base, _) in workloads.items()}})
    repo.write({name: head + "# head\n" for name, (_, head) in workloads.items()})
    run = repo.run()
    print(run.out, run.err)
    return run


def metric_verdicts(row):
    return {name: metric["verdict"] for name, metric in row["metrics"].items()}


def test_kernel_time_side_streams_and_host_delays_each_block(repo):
    base = gpu.with_steps(3000)
    run = gate(
        repo,
        {
            "same.py": (base, base),
            "kernel.py": (base, gpu.with_steps(3900)),
            "stream.py": (base, gpu.with_side_stream(3000, 1500)),
            "host.py": (base, gpu.with_host_delay(3000, 1e-3)),
        },
    )
    rows = run.by("workload")
    assert run.status == 1
    assert metric_verdicts(rows["same.py"]) == {"device_time": "equivalent", "time": "equivalent"}
    assert rows["kernel.py"]["metrics"]["device_time"]["blocking"]
    assert rows["stream.py"]["metrics"]["device_time"]["blocking"]
    assert metric_verdicts(rows["host.py"]) == {"device_time": "equivalent", "time": "slower"}
    assert rows["same.py"]["metrics"]["device_time"]["clock"] == "cupti"
    assert rows["same.py"]["gpu_states"][0]["sm_clock_mhz"] > 0
    assert {row["outputs"] for row in run.rows} == {"match"}
    assert run.result["machine"]["gpu"]


def test_only_a_file_with_one_stream_gets_contexts_with_one_queue(repo, tmp_path):
    def noting(name, source):
        log = f"open({str(tmp_path / name)!r}, 'a')"
        noted = f"import os\nprint(os.environ.get('CUDA_DEVICE_MAX_CONNECTIONS'), file={log}, flush=True)\n"
        text = source.replace("def make_inputs(", "def make_plain_inputs(") + (
            f"def make_inputs(batch_size, device):\n{textwrap.indent(noted, '    ')}"
            "    return make_plain_inputs(batch_size)\n"
        )
        return text, text

    run = gate(
        repo,
        {
            "one.py": noting("one", gpu.with_steps(3000)),
            "two.py": noting("two", gpu.with_side_stream(3000, 1500)),
        },
    )
    assert run.status == 0
    assert set((tmp_path / "one").read_text().split()) == {"None", "1"}
    assert set((tmp_path / "two").read_text().split()) == {"None"}


TENSOR = """
import torch

def make_inputs(batch_size, dtype="float32", device="cuda"):
    return torch.randn(1 << 22, dtype=getattr(torch, dtype), device=device)
"""


def test_flush_resets_and_before_call_are_not_timed(repo):
    in_place = TENSOR + "def run(x): x.mul_(2)\n"
    heavy_hook = in_place + "def before_call(x): torch.empty(1 << 28, device='cuda').zero_()\n"
    config = """
        device: cuda
        band: 20%
        metrics: [device_time]
        workloads: [hook.py, {path: warm.py, cold_l2: false}, {path: events.py, device_timer: cuda_events}]
    """
    slow_kernel = (gpu.with_steps(3000), gpu.with_steps(6000))
    read = TENSOR + "def run(x): return x + 1\n"
    rows = gate(
        repo, {"hook.py": (in_place, heavy_hook), "warm.py": (read, read), "events.py": slow_kernel}, config
    ).by("workload")
    assert metric_verdicts(rows["hook.py"]) == {"device_time": "equivalent"}
    assert rows["hook.py"]["metrics"]["device_time"]["base"] < 200e-6
    assert rows["warm.py"]["verdict"] == "equivalent"
    assert rows["events.py"]["metrics"]["device_time"]["clock"] == "cuda_events"
    assert rows["events.py"]["blocking"]


GRAPH = (
    TENSOR
    + """
graphs = []

def run(x):
    if not graphs:
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[0]):
            for _ in range({}):
                x.sin()
    graphs[0].replay()
"""
)

TRAINING = """
import torch

def make_inputs(batch_size, dtype="float32", device="cuda"):
    shape = (2, 8, 512, 64)
    return [torch.randn(shape, dtype=torch.bfloat16, device=device, requires_grad=True) for _ in range(3)]

def run(q, k, v):
    result = {}
    result.square().sum().backward()
    return result
"""


def test_graphs_training_faults_and_idle_devices(repo):
    fine = TENSOR + "def run(x): return x + 1\n"
    on_cpu = fine.replace("device=device", "device='cpu'").replace("1 << 22", "4096")
    spelled_out = TRAINING.format("(q @ k.mT / 8).softmax(-1) @ v")
    fused = TRAINING.format("torch.nn.functional.scaled_dot_product_attention(q, k, v)")
    run = gate(
        repo,
        {
            "graph.py": (GRAPH.format(4), GRAPH.format(8)),
            "training.py": (spelled_out, fused),
            "fault.py": (fine, TENSOR + "def run(x): return x[torch.tensor([1 << 30], device='cuda')]\n"),
            "memory.py": (fine, TENSOR + "def run(x): return x.new_empty(1 << 42)\n"),
            "idle.py": (on_cpu, on_cpu),
        },
    )
    rows = run.by("workload")
    assert rows["graph.py"]["metrics"]["device_time"]["blocking"]
    assert rows["training.py"]["outputs"] == "match"
    assert rows["training.py"]["metrics"]["device_time"]["verdict"] == "faster"
    assert rows["fault.py"]["status"] == rows["memory.py"]["status"] == "broken_at_head"
    assert "out of memory" in rows["memory.py"]["message"]
    assert list(rows["idle.py"]["metrics"]) == ["time"]
    assert any("ran nothing on the GPU" in warning for warning in run.result["warnings"])


def test_doctor_finds_the_gpu_and_cupti(repo):
    repo.commit()
    lines = repo.gate("doctor").out.splitlines()
    assert [line.split()[:2] for line in lines[-4:-2]] == [["ok", "GPU"], ["ok", "CUPTI"]]
    assert lines[-1].split()[-1].startswith("kernel-gate,gpu,nvidia-")


TWO_GPUS = """
import torch

def make_inputs(batch_size, dtype="float32", device="cpu"):
    return torch.randn(64, device=device), torch.randn(4096, 4096, device="cuda:1")

def run(near, far):
    return near + 1, [far @ far for _ in range({})][0]
"""


def test_work_on_a_second_gpu_is_waited_for(repo):
    if int(repo.call("python", "-c", "import torch; print(torch.cuda.device_count())")) < 2:
        pytest.skip("needs two GPUs")
    repo.commit({"bench.py": TWO_GPUS.format(1)})
    repo.write({"bench.py": TWO_GPUS.format(3)})
    metrics = repo.run("--device=cuda").row["metrics"]
    assert [each["change"]["median"] for each in metrics.values()] == [pytest.approx(2, abs=0.5)] * 2
