"""What `run` says about a slower row, and about memory."""

import pytest

from support.workloads import SLOW, WIDE_BAND, gate_changes, workload

SORT = "x.sort()\nreturn x + 1"
LARGE = "torch.randn(256, 256)"
WHEN_TRACED = "if torch.autograd._profiler_enabled(): {}\nreturn x + 1"


def test_the_report_names_the_op_or_the_python_line(repo):
    page = repo.home / "page.html"
    changes = {
        "op.py": (workload(inputs=LARGE), workload(SORT, inputs=LARGE)),
        "python.py": (workload(), workload("sum(range(100_000))\nreturn x + 1")),
        "same.py": (workload(), workload() + "# head"),
    }
    run = gate_changes(repo, changes, "--html", page)
    rows = run.by("workload")
    op, python = rows["op.py"]["ops"][0], rows["python.py"]["ops"][0]
    assert (op["name"], op["change"], op["source"]["text"]) == ("aten::sort", "added", "x.sort()")
    assert (python["kind"], python["source"]["text"]) == ("outside_ops", "sum(range(100_000))")
    assert rows["same.py"]["ops"] == []
    assert f"op.py:{op['source']['line']}" in run.out
    assert "aten::sort" in page.read_text()

    again = repo.gate("report", repo.home / "result.json", "--html", "-")
    assert (again.status, again.out) == (1, page.read_text())


@pytest.mark.slow
def test_a_profiler_that_crashes_or_hangs_leaves_the_verdict(repo):
    faults = {"crash.py": "os.abort()", "hang.py": "time.sleep(600)"}
    changes = {
        name: (workload(), workload(WHEN_TRACED.format(fault), cost=SLOW)) for name, fault in faults.items()
    }
    run = gate_changes(repo, changes)
    assert run.status == 1
    assert [(row["verdict"], row["blocking"], row["ops"]) for row in run.rows] == [("slower", True, [])] * 2
    assert "SIGABRT" in run.by("workload")["crash.py"]["profile"]["problem"]
    assert "the profiler's limit" in run.by("workload")["hang.py"]["profile"]["problem"]


def test_only_the_worst_rows_are_explained(repo):
    changes = {f"{cost}.py": (workload(), workload(cost=cost)) for cost in (1, 5)}
    run = gate_changes(repo, changes, "--explain", "1")
    assert [row["workload"] for row in run.rows if row["ops"]] == ["5.py"]
    assert "Only the worst 1 of 2 slower rows was profiled" in run.out


def test_more_memory_warns_and_can_block(repo):
    def holding(mebibytes):
        return workload(f"if not kept: kept.append(torch.ones({mebibytes} << 18))\nreturn x", "kept = []")

    repo.commit({"grown.py": holding(8), "same.py": holding(8)})
    repo.write({"grown.py": holding(32), "same.py": holding(8) + "# head"})
    run = repo.run(*WIDE_BAND)
    assert (run.status, [row["outcome"] for row in run.rows]) == (0, ["warn", "pass"])
    peak = run.by("workload")["grown.py"]["memory"]["host"]
    assert abs(peak["base"] / 2**20 - 8) < 3
    assert abs(peak["head"] / 2**20 - 32) < 3
    assert "Peak host memory went from" in run.out

    saved = repo.home / "result.json"
    assert repo.gate("report", saved, "--memory", "fail").status == 1
    assert repo.gate("report", saved, "--memory", "fail", "--memory-band", "900%").status == 0
