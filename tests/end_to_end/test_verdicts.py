import math
import re
import shutil

import numpy
import pytest
from scipy import stats

from support.repository import PROJECT
from support.workloads import FAST, SLOW, SPIN, WIDE_BAND, gate_changes, workload

pytestmark = pytest.mark.usefixtures("without_profiles")

SAME = workload()


@pytest.mark.quick
def test_only_a_slowdown_fails(repo):
    changes = {"comment.py": (SAME, SAME + "# A comment.\n"), "faster.py": (workload(cost=SLOW), SAME)}
    run = gate_changes(repo, changes)
    assert (run.status, run.result["outcome"]) == (0, "pass")
    assert run.verdicts() == {"comment.py": "equivalent", "faster.py": "faster"}
    assert {row["outputs"] for row in run.rows} == {"match"}
    assert run.out.splitlines()[-1] == "Passed: 1 faster, 1 equivalent"

    repo.write({"comment.py": workload(cost=SLOW)})
    run = repo.run(*WIDE_BAND)
    row = run.by("workload")["comment.py"]
    assert (run.status, run.result["outcome"], row["verdict"], row["blocking"]) == (1, "fail", "slower", True)
    time = row["metrics"]["time"]
    assert time["base"] == pytest.approx(FAST / 1000, rel=0.5)
    assert time["head"] == pytest.approx(SLOW / 1000, rel=0.5)
    assert time["confirm_from"] >= 5
    assert len(time["samples"]) >= time["confirm_from"] + 4
    assert run.out.splitlines()[1].split()[:2] == ["slower", "comment.py"]


def test_the_posterior_matches_scipy(repo):
    run = gate_changes(repo, {"w.py": (SAME, SAME + "#")})
    time = run.row["metrics"]["time"]
    base, head = (numpy.array([sample[side] for sample in time["samples"]]) for side in ("base", "head"))
    posterior, _, _ = stats.mvsdist(
        math.log(head.mean() / base.mean()) + head / head.mean() - base / base.mean()
    )
    low, high = posterior.interval(0.95)
    found = [math.log1p(time["change"][end]) for end in ("low", "median", "high")]
    assert found == pytest.approx([low, posterior.median(), high], abs=1e-9)
    assert time["probability"]["slower"] == pytest.approx(posterior.sf(math.log(1.4)), rel=1e-6)


STALLS = """
import itertools, random, subprocess, threading
calls = itertools.count(1)
"""


def test_time_cannot_hide(repo):
    repo.write({"helper.py": SPIN + "import sys\nfor line in sys.stdin: spin(float(line)); print()\n"})
    helper = "helper = subprocess.Popen([sys.executable, 'helper.py'], stdin=-1, stdout=-1, bufsize=0)"
    ask = "helper.stdin.write(b'{}\\n'); helper.stdout.readline()"
    heads = {
        "periodic.py": "if next(calls) % 25 == 0: spin(40)",
        "random.py": "if random.random() < 1 / 25: spin(60)",
        "sleep.py": "if next(calls) % 25 == 0: time.sleep(0.04)",
        "thread.py": "thread = threading.Thread(target=spin, args=(1.5,)); thread.start(); thread.join()",
    }
    changes = {name: (workload("pass"), workload(body, top=STALLS)) for name, body in heads.items()}
    changes["process.py"] = tuple(workload(ask.format(cost), top=STALLS + helper) for cost in (0, 2))
    assert gate_changes(repo, changes).verdicts() == dict.fromkeys(changes, "slower")


def test_untimed_work_is_not_a_regression(repo):
    changes = {
        "import.py": (SAME, workload(top="time.sleep(0.3)")),
        "inputs.py": (SAME, workload(inputs="spin(100) or torch.randn(batch_size, 64)")),
        "hook.py": (SAME, workload(top="def before_call(x): spin(1)")),
        "first_call.py": (SAME, workload("if next(calls) == 1: spin(300)\nreturn x + 1", top=STALLS)),
        "first_calls.py": (SAME, workload("if next(calls) <= 25: spin(2)\nreturn x + 1", top=STALLS)),
    }
    assert gate_changes(repo, changes).verdicts() == dict.fromkeys(changes, "equivalent")


@pytest.mark.slow
def test_moving_the_heap_keeps_its_contents_and_leaves_real_allocation_costs(repo):
    intact = "assert torch.equal(x, torch.arange(len(x)))\nreturn x"
    large = "torch.empty(10 << 20).zero_()\nreturn x"
    changes = {
        "intact.py": (workload(intact, inputs="torch.arange(1 << 19)"),) * 2,
        "allocates.py": (workload("return x"), workload(large)),
    }
    assert gate_changes(repo, changes).verdicts() == {"intact.py": "equivalent", "allocates.py": "slower"}


@pytest.mark.slow
def test_very_short_and_very_long_calls(repo):
    def bare(body):
        return f"import time\ndef make_inputs(batch_size): return ()\ndef run(): {body}\n"

    changes = {
        "short.py": (bare("sum(range(200))"), bare("sum(range(2000))")),
        "long.py": (bare("time.sleep(0.55)"), bare("time.sleep(0.55) # A comment.")),
    }
    repo.commit({name: base for name, (base, _) in changes.items()})
    repo.write({name: head for name, (_, head) in changes.items()})
    assert repo.run(*WIDE_BAND, "--filter", "short").row["verdict"] == "slower"
    row = repo.run(*WIDE_BAND, "--filter", "long", "--budget", "3s").row
    assert row["metrics"]["time"]["samples"][0]["head"] == pytest.approx(0.55, rel=0.3)
    assert "a verdict needs 5" in row["message"]


def test_a_slowdown_below_block_above_only_warns(repo):
    run = gate_changes(repo, {"w.py": (SAME, workload(cost=SLOW))}, "--block-above", "2000%")
    assert (run.status, run.result["outcome"], run.row["verdict"], run.row["blocking"]) == (
        0,
        "warn",
        "slower",
        False,
    )


@pytest.mark.quick
def test_a_spent_budget_is_inconclusive_and_says_what_would_do(repo):
    run = gate_changes(repo, {"w.py": (SAME, workload(cost=SLOW))}, "--budget", "1ms")
    assert (run.status, run.result["outcome"], run.row["verdict"]) == (0, "warn", "inconclusive")
    assert re.search(r"--budget \d+s", run.row["message"])
    assert run.out.splitlines()[-1] == "Nothing was measured: 1 inconclusive"
    assert repo.run("--budget", "1ms", "--strict").status == 1


def test_every_axis_reaches_the_workload(repo):
    config = """
        dtypes: [fp32, bf16]
        workloads:
          - path: w.py
            batch_sizes: [1, 3]
            cases: {short: {length: 4}, long: {length: 8, label: "7"}}
    """
    source = """
        import torch
        def make_inputs(batch_size, dtype, device, length, label=None):
            raise ValueError((batch_size, dtype, device, length, label, torch.get_num_threads()))
        def run(): pass
    """
    repo.commit({".kernel-gate.yml": config, "w.py": source})
    rows = repo.run().by("key")
    assert len(rows) == 8
    assert (
        "(3, 'bfloat16', 'cpu', 8, '7', 1)"
        in rows["w.py[long] pytorch_eager bfloat16 batch=3 threads=1 cpu"]["cause"]
    )
    assert (
        "(1, 'float32', 'cpu', 4, None, 1)"
        in rows["w.py[short] pytorch_eager float32 batch=1 threads=1 cpu"]["cause"]
    )


def test_threads_are_an_axis(repo):
    same = workload("assert torch.get_num_threads() == int(os.environ['OMP_NUM_THREADS']) == 2")
    run = gate_changes(repo, {"w.py": (same, same + "#")}, "--threads", "2,1000", "--budget", "1s")
    rows = run.by("threads")
    assert rows[1000]["verdict"] == "skipped"
    if run.result["machine"]["cores"] >= 2:
        assert (rows[2]["status"], rows[2]["metrics"]["time"]["clock"]) == ("measured", "own_time")


def test_a_gpu_workload_without_a_gpu_is_skipped_and_never_passed(repo):
    repo.commit({".kernel-gate.yml": "workloads: [{path: w.py, device: cuda}]", "w.py": SAME})
    repo.write({"w.py": SAME + "#"})
    run = repo.run()
    assert (run.status, run.result["outcome"], run.row["verdict"]) == (0, "warn", "skipped")
    assert "needs a GPU" in run.result["warnings"][0]
    assert run.out.splitlines()[-1] == "Nothing was measured: 1 skipped"
    assert repo.run("--strict").status == 1


def test_the_example_passes_unchanged_and_fails_when_slowed(repo):
    shutil.copytree(PROJECT / "examples/rmsnorm", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert repo.run(*WIDE_BAND).verdicts("batch_size") == {1: "equivalent", 8: "equivalent"}
    source = (repo.root / "rmsnorm.py").read_text()
    repo.write({"rmsnorm.py": source.replace("(x * x)", "(x * x).sort().values")})
    run = repo.run(*WIDE_BAND)
    assert run.verdicts("batch_size") == {1: "slower", 8: "slower"}
    assert {row["outputs"] for row in run.rows} == {"match"}
