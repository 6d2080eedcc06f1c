import json

import pytest

from support.workloads import workload

# Each process draws its own speed, from 0.3 to 0.9 ms.
NOISY = workload(top="import random\ncost = random.SystemRandom().uniform(0.3, 0.9)", cost="cost")


@pytest.mark.slow
def test_calibrate_finds_the_injected_slowdown_and_no_other(repo):
    repo.commit()
    repo.write({"steady.py": workload(), "broken.py": workload("1 / 0")})
    done = repo.gate("calibrate", "--runs", "1", "--band", "40%", "--slowdown", "300%", "--json", "-")
    found = json.loads(done.out)
    (row,) = found["results"]
    assert (done.status, row["unchanged"], row["false_alarms"], row["detections"]) == (
        0,
        {"equivalent": 1},
        0,
        1,
    )
    assert 0.4 < row["smallest_change"] < 1
    assert "ZeroDivisionError" in found["warnings"][0]
    assert "The settings suit this machine:\n\nband: 40%\n" in done.err


@pytest.mark.slow
def test_the_settings_that_it_suggests_for_a_noisy_row_can_be_pasted(repo):
    repo.commit({"odd: name.py": NOISY, ".kernel-gate.yml": "budget: 6s"})
    done = repo.gate("calibrate", "--runs", "1")
    assert "Some rows would often be inconclusive" in done.out
    if "workloads:" in done.out:  # On a slow machine, so few pairs fit that no band settles it.
        repo.write({".kernel-gate.yml": done.out[done.out.index("workloads:") :]})
        assert repo.run("--budget", "1ms").row["metrics"]["time"]["thresholds"]["band"] > 0.05
    else:
        assert "Raise the budget" in done.out
