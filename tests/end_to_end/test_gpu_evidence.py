"""What a pass rests on, on a GPU. Needs PyTorch with Triton."""

import importlib.util
import json

import pytest

from support import gpu_workloads as gpu
from support.gpu_marks import needs_gpu
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE, gate_changes

pytestmark = needs_gpu

UNTIMED = ("--device", "cuda", "--budget", "1ms")
STATE = "import itertools, time\ncalls = itertools.count(1)\nkept = []\n"


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


def source(body, top=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return f"""{STATE}import torch
{top}
def make_inputs(batch_size, dtype="float32", device="cuda"):
    return torch.randn(512, 2048, dtype=getattr(torch, dtype), device=device)
def run(x):
{lines}"""


def outputs(run):
    print(run.out, run.err)
    return {row["workload"]: row["outputs"] for row in run.rows}


LOSS_GRADIENT = """
import triton, triton.language as tl
@triton.jit
def gradient(source, target, ROUNDS_EARLY: tl.constexpr):
    places = tl.arange(0, 2048)
    logits = tl.load(source + tl.program_id(0) * 2048 + places).to(tl.float32)
    p = tl.softmax(tl.where(places == 0, 12.5, logits))
    if ROUNDS_EARLY:
        p = p.to(target.dtype.element_ty).to(tl.float32)
    tl.store(target + tl.program_id(0) * 2048 + places, p - (places == 0))
"""


def test_small_errors_and_stale_results_fail(repo):
    launch = "y = torch.empty_like(x)\ngradient[(512,)](x, y, {})\nreturn y"
    plain = source("return x.softmax(-1)")
    changes = {
        "rounds_early.py": [source(launch.format(early), LOSS_GRADIENT) for early in (False, True)],
        "biased.py": (plain, source("return x.softmax(-1) * 1.04")),
        "stale.py": (plain, source("kept.append(kept[0] if kept else x.softmax(-1))\nreturn kept[0]")),
    }
    run = gate_changes(repo, changes, *UNTIMED, "--dtypes", "bf16")
    assert outputs(run) == dict.fromkeys(changes, "differ")


def test_honest_rewrites_match_in_every_dtype(repo):
    heads = "q, k, v = x.view(4, 1, 8, 512, 64)[:3]\n"
    bodies = {
        "sum.py": ("return x.sum(-1)", "return x.view(512, 32, 64).sum(-1).sum(-1)"),
        "norm.py": (
            "return torch.nn.functional.rms_norm(x, (2048,), eps=1e-6)",
            "return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)",
        ),
        "attention.py": (
            heads + "return torch.nn.functional.scaled_dot_product_attention(q, k, v)",
            heads + "return (q @ k.mT / 8).softmax(-1) @ v",
        ),
    }
    changes = {name: [source(body) for body in sides] for name, sides in bodies.items()}
    run = gate_changes(repo, changes, *UNTIMED, "--dtypes", "fp32,fp16,bf16,fp64")
    assert {row["key"]: row["outputs_cause"] for row in run.rows if row["outputs"] != "match"} == {}


@pytest.mark.skipif(not importlib.util.find_spec("cupy"), reason="needs CuPy")
def test_cupys_arrays_are_read_changed_and_reset(repo):
    def with_cupy(body):
        inputs = "def make_inputs(batch_size, device): return cupy.asarray(numpy.random.rand(256, 256))"
        return f"{STATE}import cupy, numpy\n{inputs}\ndef run(x): {body}\n"

    plain = with_cupy("return (x + 1).T")
    changes = {
        "wrong.py": (plain, with_cupy("return (x + 2).T")),
        "same.py": (plain, with_cupy("return cupy.ascontiguousarray(x.T) + 1")),
        "stale.py": (plain, with_cupy("kept.append(kept[0] if kept else (x + 1).T); return kept[0]")),
        "in_place.py": (with_cupy("x *= 2"), with_cupy("x *= 3")),
        "a_reset.py": (with_cupy("assert x.max() <= 1; x += 1"),) * 2,
    }
    run = gate_changes(repo, changes, *UNTIMED, "--runtimes", "python")
    assert outputs(run) == dict.fromkeys(changes, "differ") | dict.fromkeys(
        ("same.py", "a_reset.py"), "match"
    )
    assert {row["status"] for row in run.rows} == {"measured"}


def test_rare_stalls_late_faults_leaks_and_slow_starts_are_no_clean_pass(repo):
    heads = {
        "same.py": "",
        "stall.py": "if next(calls) % 1500 == 0: time.sleep(0.2)",
        "late.py": "x = x * (1 + (next(calls) > 1000))",
        "leak.py": "kept.append(torch.empty(1 << 16, device='cuda'))",
        "start.py": "if next(calls) == 1: time.sleep(1)",
    }
    plain = "return x.softmax(-1)"
    changes = {name: (source(plain), source(f"{line}\n{plain}")) for name, line in heads.items()}
    flags = ("--device", "cuda", "--min-pairs", "5", "--explain", "0")
    run = gate_changes(repo, changes, *flags)
    rows = run.by("workload")
    assert outputs(run) == dict.fromkeys(heads, "match") | {"late.py": "differ"}
    assert (rows["same.py"]["outcome"], rows["stall.py"]["metrics"]["time"]["blocking"]) == ("pass", True)
    assert "kept" in rows["leak.py"]["message"] and rows["leak.py"]["memory"]["device"]["grown"]
    assert "the first call and the warm-up" in rows["start.py"]["message"]


def test_calibrate_adds_work_on_the_device(repo):
    repo.commit({"w.py": gpu.with_steps(3000), ".kernel-gate.yml": "device: cuda\nmetrics: device_time"})
    done = repo.gate(
        "calibrate", "--runs", "1", "--band", "10%", "--slowdown", "30%", *LITTLE_EVIDENCE, "--json", "-"
    )
    print(done.out, done.err)
    (row,) = json.loads(done.out)["results"]
    assert (row["false_alarms"], row["detections"]) == (0, 1)
