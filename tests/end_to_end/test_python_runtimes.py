"""`python`, `torch_compile`, KernelBench's files and the forms of inputs, on the CPU."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

from support.runtime_workloads import (
    assert_only_slowed_rows_block,
    gate,
    layers,
    log_compiles,
    same_and_slowed,
)
from support.workloads import FAST, SLOW, SPIN, workload


def environment_with_only(repo, *packages):
    folder = repo.home / "bare"
    repo.call(sys.executable, "-m", "venv", "--without-pip", folder)
    (site,) = folder.glob("lib/python*/site-packages")
    for package in packages:
        for entry in Path(sysconfig.get_path("purelib")).glob(f"{package}*"):
            (site / entry.name).symlink_to(entry)
    return folder / "bin/python"


def queueing(milliseconds):
    return f"""{SPIN}
import numpy
queue = []

def make_inputs(batch_size):
    return numpy.random.rand(batch_size, 8), numpy.zeros((batch_size, 8))

def run(x, y):
    queue.append(lambda: (spin({milliseconds}), numpy.sqrt(x, out=y)))

def wait_for_work(x, y):
    queue.pop()()
"""


def test_python_needs_no_pytorch_and_waits_for_asynchronous_work(repo):
    python = environment_with_only(repo, "numpy")
    changes = {"same.py": (queueing(FAST),) * 2, "slowed.py": (queueing(FAST), queueing(SLOW))}
    run = gate(repo, changes, {"runtimes": "python"}, "--python", python)
    assert_only_slowed_rows_block(run.rows)
    assert "PyTorch" not in run.out
    assert repo.gate("doctor", "--python", python).status == 0

    for runtime, package in (("pytorch_eager", "torch"), ("onnxruntime", "onnxruntime")):
        missing = repo.run("--python", python, "--runtimes", runtime)
        assert missing.status == 2
        assert f"`python -m pip install {package}`" in missing.err


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_python_gives_numpy_its_threads_and_seeds_a_late_pytorch(repo):
    product = "numpy.ones((512, 512)) @ numpy.ones((512, 512))\nassert len(os.listdir('/proc/self/task')) > 1"
    source = workload(f"{product}\nreturn weight", "import numpy\nweight = torch.randn(8)", "None", "")
    run = gate(repo, {"w.py": (source, source)}, {"runtimes": "python", "threads": 2}, "--budget", "1ms")
    assert (run.row["cause"], run.row["outputs"]) == ("", "match")


def test_a_dict_is_keyword_arguments_unless_run_takes_it_whole(repo):
    forms = {
        "keywords.py": ("{'y': 2, 'x': 5}", "x, y", "x - y"),
        "keyword_only.py": ("{'y': 2, 'x': 5}", "*, x, **more", "x - more['y']"),
        "one_keyword.py": ("{'x': 5}", "x", "x - 2"),
        "named_like_its_result.py": ("{'x': 5, 'y': 2}", "x, y=0", "{'x': x - y}['x']"),
        "whole.py": ("{'y': 2, 'x': 5}", "batch", "batch['x'] - batch['y']"),
        "whole_with_its_own_name.py": ("{'x': 5}", "x", "x['x'] - 2"),
        "whole_with_a_default.py": ("{'y': 2}", "x, y=5", "y - x['y']"),
    }
    changes = {
        name: (
            workload(f"assert {value} == 3\nreturn 1", "def before_call(*inputs): pass", inputs, arguments),
        )
        * 2
        for name, (inputs, arguments, value) in forms.items()
    }
    run = gate(repo, changes, {}, "--budget", "1ms")
    assert {row["workload"]: row["cause"] for row in run.rows} == dict.fromkeys(forms, "")


PROBLEM = f"""{SPIN}
import torch

batch_size, width = 4, 16

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table = torch.nn.Embedding(10, width)

    def forward(self, x, labels):
        assert x.shape == (batch_size, 32) and not torch.is_grad_enabled()
        spin({FAST})
        return torch.nn.functional.dropout(x + self.table(labels), training=self.training)

def get_inputs():
    return [torch.rand(batch_size, width), torch.randint(10, (batch_size,))]

def get_init_inputs():
    return [width]
"""
CANDIDATE = f"""{PROBLEM}
class ModelNew(Model):
    def forward(self, x, labels):
        spin({SLOW})
        return super().forward(x, labels)
"""


def test_kernelbench_files_are_found_and_run_unchanged(repo):
    changes = {"same.py": (PROBLEM, PROBLEM), "slowed.py": (PROBLEM, CANDIDATE)}
    run = gate(repo, changes, {"dtypes": "bfloat16", "batch_sizes": [1, 8], "cases": {"wide": {"width": 32}}})
    assert_only_slowed_rows_block(row for row in run.rows if row["batch_size"] == 1)
    assert [row["verdict"] for row in run.rows if row["batch_size"] == 8] == ["skipped"] * 2
    assert repo.gate("init", "--force").status == 0
    assert "batch_sizes" not in (repo.root / ".kernel-gate.yml").read_text()


def test_rows_that_need_a_gpu_are_skipped_with_the_reason(repo):
    config = {"runtimes": ["cuda_graphs", "triton", "tensorrt"], "workloads": ["w.py", "kernel.cu"]}
    absent = gate(repo, {"w.py": (layers(),) * 2, "kernel.cu": ("", "")}, config)
    assert (absent.status, [row["status"] for row in absent.rows]) == (0, ["unreachable"] * 4)
    on_cpu = repo.run("--device", "cpu")
    assert (on_cpu.status, {row["verdict"] for row in on_cpu.rows}) == (0, {"skipped"})
    assert "`cuda_graphs` needs a GPU" in on_cpu.out


def test_preloaded_modules_are_imported_once(repo):
    site = repo.make_environment(repo.home / "environment")
    log = repo.home / "imports"
    (site / "heavy.py").write_text(f"open({str(log)!r}, 'a').write('once')")
    changes = {"w.py": (workload(top="import heavy"),) * 2}
    run = gate(repo, changes, {"preload": "heavy"}, "--python", repo.home / "environment/bin/python")
    assert (run.row["verdict"], log.read_text()) == ("equivalent", "once")


@pytest.mark.slow
def test_torch_compile_reports_new_graph_breaks_and_compiles_nothing_when_warm(repo):
    log = log_compiles(repo)
    changes = {
        **same_and_slowed(),
        "breaks.py": (layers(), layers("print(end='')")),
    }
    changes["fails.py"] = (
        layers(),
        layers("torch._dynamo.comptime.comptime(lambda _: 1 / 0)") + "import torch._dynamo.comptime",
    )
    rows = gate(repo, changes, {"runtimes": "torch_compile"}).by("workload")
    assert_only_slowed_rows_block([rows["same.py"], rows["slowed.py"]])
    assert "Head has 1 new graph break" in rows["breaks.py"]["message"]
    assert rows["slowed.py"]["compilation"]["head"]["seconds"] > 0
    assert rows["fails.py"]["status"] == "broken_at_head"
    assert "torch.compile failed: " in rows["fails.py"]["cause"]

    assert log.read_text()
    log.unlink()
    warm = repo.run("--workload", "same.py", "--budget", "1ms")
    assert "Compiling and loading for `torch_compile` took" in warm.out
    assert not log.exists()
