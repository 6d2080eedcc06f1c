"""Saved results with chosen changes, for tests of what happens after the measuring."""

import copy
import json
import uuid

from .repository import PROJECT

STORED = PROJECT / "tests/stored/result-v1.json"


def result_with(changes, job=None):
    """A row for each change: a fraction, or a text for a row that is broken with that message."""
    result = json.loads(STORED.read_text())
    template = next(row for row in result["results"] if row["verdict"] == "equivalent")
    result.update(id=str(uuid.uuid4()), run_warnings=[], workload_changes=[], results=[])
    result["policy"].update(enforced=True, accept_label="accept-regression")
    if job:
        result["head"].update(commit=job.commit, dirty=False)
        result["base"].update(commit=job.base)
    for index, change in enumerate(changes):
        row = copy.deepcopy(template)
        row.update(workload=f"kernels/kernel_{index // 4}.py", batch_size=4 ** (index % 4))
        if isinstance(change, str):
            row.update(status="broken_at_head", cause=change, log=change, metrics={})
        else:
            base = 1e-4 * row["batch_size"]
            row["metrics"]["time"].update(
                thresholds={"band": 0.02, "block_above": 0.02, "probability": 0.95},
                samples=[
                    {"base": base, "head": base * (1 + change + noise), "calls": 100}
                    for noise in [-0.004, 0.004] * 5
                ],
            )
        result["results"].append(row)
    return result


def stored_job(**fields):
    """A job of `optimize`, with two rounds and a winner."""
    return {**json.loads((STORED.parent / "job-v1/job.json").read_text()), **fields}


def save(result, folder):
    path = folder / f"{result['id']}.json"
    path.write_text(json.dumps(result))
    return path


def without_additions(now, then):
    """`now` with only the fields that `then` has, and numbers that do not depend on the last bits."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: without_additions(now[name], value) for name, value in then.items()}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [without_additions(*pair) for pair in zip(now, then)]
    return round(now, 9) if isinstance(now, float) else now
