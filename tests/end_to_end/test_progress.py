"""What a run shows on the way, and what it leaves when it is stopped."""

import json
import signal

import pytest

from support.workloads import FAST, LITTLE_EVIDENCE, SLOW, WIDE_BAND, plain_workload


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_writes_what_it_has(repo, number):
    config = {"runtimes": "python", "workloads": ["slower.py", {"path": "endless.py", "min_pairs": 1000}]}
    files = {"slower.py": plain_workload(cost=FAST), "endless.py": plain_workload()}
    repo.commit({**files, ".kernel-gate.yml": json.dumps(config)})
    repo.write({"slower.py": plain_workload(cost=SLOW)})
    saved, report = repo.home / "result.json", repo.home / "report.md"
    flags = (*WIDE_BAND, *LITTLE_EVIDENCE[2:], "--time-all", "--json", saved, "--markdown", report)
    with repo.start("run", *flags) as process:
        shown = next(line for line in process.stderr if line.startswith("  slower"))
        process.send_signal(number)
        out, _ = process.communicate()
    assert "slower.py python" in shown
    assert (process.returncode, out.splitlines()[-1]) == (-number, "Incomplete: 1 slower, 1 inconclusive")
    result = json.loads(saved.read_text())
    assert (result["incomplete"], result["outcome"]) == (True, "fail")
    assert "stopped before its end" in report.read_text()
    assert repo.gate("merge", saved).status == 1


def test_the_stages_add_up_to_the_whole_time(repo):
    repo.commit({"w.py": plain_workload(top="import time; time.sleep(0.5)")})
    run = repo.run("--runtimes", "python", *WIDE_BAND)
    stages = run.result["stages"]
    assert sum(stages.values()) == pytest.approx(run.result["duration_seconds"])
    assert stages["checking"] >= 0.5
    assert f"imports and first calls {stages['checking']:.1f} s" in run.out
