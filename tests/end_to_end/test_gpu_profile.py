"""Needs an NVIDIA GPU, and PyTorch with Triton."""

import json

import pytest

from support import planted
from support.gpu_marks import needs_gpu
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE, gate_changes, workload

pytestmark = needs_gpu


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path)
    repository.flags_of_run += LITTLE_EVIDENCE
    return repository


def on_gpu(body):
    return workload(body, inputs="torch.randn(4096, 4096, device=device)", cost=0)


def test_ops_have_their_kernels_copies_synchronisations_and_counters(repo):
    repo.commit({"bench.py": on_gpu("y = x @ x\ny = y + x\nreturn y[0, 0].item()")})
    run = repo.profile("--device", "cuda", "--counters", "--trace", repo.home / "trace.json")
    print(run.out, run.err)
    product, addition, read = run.row["ops"][:3]
    assert [op["source"]["text"] for op in (product, addition, read)] == [
        "y = x @ x",
        "y = y + x",
        "return y[0, 0].item()",
    ]
    assert (product["roofline"]["bound"], addition["roofline"]["bound"]) == ("compute", "memory")
    assert "gemm" in product["kernels"][0]["name"]
    assert read["kernels"][0]["name"].startswith("copy to host")
    assert (read["synchronisations"], run.row["gpu"]["synchronisations"]) == (1, 1)
    assert any(
        event["ph"] == "f" for event in json.loads((repo.home / "trace.json").read_text())["traceEvents"]
    )
    if "administrators only" not in run.out:
        product, addition = (op["kernels"][0]["counters"] for op in (product, addition))
        assert product["sm_throughput"] > 0.5 > product["dram_throughput"]
        assert addition["dram_throughput"] > 0.5 > addition["sm_throughput"]


def test_the_report_names_the_kernels_line_or_the_host(repo):
    plants = {name: planted.ON_GPU[name] for name in ("added_op", "hidden_copy", "host_loop")}
    run, rows = planted.gate_plants(repo, plants, device="cuda")
    print(run.out, run.err)
    assert [plant.is_named_by(rows[name]["ops"][0]) for name, plant in plants.items()] == [(True, True)] * 3
    assert [row["profile"]["metric"] for row in rows.values()] == ["device_time", "device_time", "time"]


def test_device_memory_is_exact(repo):
    changes = {"bench.py": (on_gpu("return (x + 1).neg_()"), on_gpu("return (x + 1).neg()"))}
    run = gate_changes(repo, changes, "--device", "cuda", "--memory", "fail")
    peak = run.row["memory"]["device"]
    assert (run.status, peak["base"], peak["head"]) == (1, 128 << 20, 192 << 20)
