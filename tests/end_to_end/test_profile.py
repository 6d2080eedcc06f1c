"""`profile`. Its workloads spend nearly all their time in one place."""

import json

import pytest

from support.workloads import workload

LIBRARY = "def heavy(x):\n    y = x + 1\n    return y @ x\n"
PRODUCT = workload("return heavy(x)", "from lib import heavy", "torch.randn(384, 384)", cost=0)


def test_ops_have_their_lines_shapes_limits_and_a_trace(repo):
    repo.commit({"lib.py": LIBRARY, "bench.py": PRODUCT})
    run = repo.profile("--trace", repo.home / "trace.json", "--html", repo.home / "page.html", "--counters")
    assert run.status == 0, run.err
    first = run.row["ops"][0]
    assert (first["name"], first["calls"], first["shapes"]) == ("aten::mm", 1, "float32[384, 384] [384, 384]")
    assert first["source"] == {"file": "lib.py", "line": 3, "text": "return y @ x"}
    assert (first["roofline"]["bound"], first["roofline"]["operations"]) == ("compute", 2 * 384**3)
    assert first["amdahl"]["5x"] == pytest.approx(0.8 * first["amdahl"]["infinite"])
    assert run.row["suggestions"] == []
    assert "only on a GPU" in run.out
    for text in (run.out, (repo.home / "page.html").read_text()):
        assert "lib.py:3" in text
        assert "compute-bound" in text

    events = json.loads((repo.home / "trace.json").read_text())["traceEvents"]
    slices = {event["name"]: event for event in events if event["ph"] == "X"}
    inner, outer = slices["aten::mm"], slices["aten::matmul"]
    assert outer["ts"] <= inner["ts"] < inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_peak_memory_counts_the_inputs_and_what_a_call_holds_at_once_but_no_import(repo):
    repo.commit(
        {"bench.py": workload("import large\nfor _ in range(2): x + 1", inputs="torch.ones(4 << 20)")}
    )
    repo.write({"large.py": "kept = b'x' * (20 << 20)"})
    assert repo.profile().row["memory"]["host"] / 2**20 == pytest.approx(32, abs=3)


@pytest.mark.slow
def test_other_runtimes_are_traced_to_the_line(repo):
    repo.commit({"lib.py": LIBRARY, "bench.py": PRODUCT.replace("    spin(0)\n", "")})
    rows = repo.profile("--runtimes", "onnxruntime,python").by("runtime")
    firsts = {
        runtime: (row["ops"][0]["name"], row["ops"][0]["source"]["line"]) for runtime, row in rows.items()
    }
    assert firsts == {"onnxruntime": ("MatMul", 3), "python": ("aten::mm", 3)}


def test_a_broken_workload_costs_only_its_own_profile(repo):
    repo.commit({"good.py": workload(), "bad.py": workload("raise ValueError('no such size')")})
    run = repo.profile()
    assert run.status == 1
    assert "no such size" in run.by("workload")["bad.py"]["problem"]
    assert run.by("workload")["good.py"]["ops"][0]["name"] == "Python"
    assert repo.profile("good.py").status == 0
