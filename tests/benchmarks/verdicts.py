"""Runs the real binary, with its default settings, on changes whose true effect is known."""

import argparse
import collections
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import gpu_workloads
from support.repository import Repository

CPU_WORKLOAD = """
import itertools
import time

import torch

calls = itertools.count(1)
{at_import}

def make_inputs(batch_size, dtype="float32", device="cpu"):
    return torch.randn(batch_size, 16, 1024), torch.rand(1024)

def run(x, weight):
    for _ in range({steps}):
        result = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * weight
    return result
"""


def cpu(steps="20", at_import=""):
    return CPU_WORKLOAD.format(steps=steps, at_import=at_import)


def scenarios(device):
    """From a name to the workload at base and at head."""
    if device == "cpu":
        heads = {
            "comment only": cpu(at_import="# A comment."),
            "unused tensors at import": cpu(
                at_import="unused = [torch.ones(7 * n) for n in range(300)][::2]"
            ),
            "+10%": cpu("22"),
            "stall, 1 call in 25, +20%": cpu("120 if next(calls) % 25 == 0 else 20"),
        }
        return {name: (cpu(), head) for name, head in heads.items()}
    base = gpu_workloads.with_steps(3000)
    heads = {
        "comment only": base + "# A comment.\n",
        "+5% of the kernel's loop": gpu_workloads.with_steps(3150),
        "side stream, +20% of the loop": gpu_workloads.with_side_stream(3000, 600),
        "host delay of 50 us": gpu_workloads.with_host_delay(3000, 50e-6),
    }
    return {name: (base, head) for name, head in heads.items()}


def measure(base, head, device, count):
    with tempfile.TemporaryDirectory() as home:
        repository = Repository(home)
        repository.commit({"workload.py": base})
        repository.write({"workload.py": head})
        batch_sizes = "1,8" if device == "cpu" else "1"
        return [repository.run("--device", device, "--batch-sizes", batch_sizes) for _ in range(count)]


def summarise(runs):
    rows = [row for run in runs for row in run.rows]
    verdicts = collections.Counter(row["verdict"] for row in rows)
    changes = collections.defaultdict(list)
    for row in rows:
        for name, metric in row["metrics"].items():
            changes[name].append(metric["change"]["median"])
    return [
        f"{sum(run.status == 1 for run in runs)} of {len(runs)}",
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()),
        "; ".join(f"`{name}` {min(found):+.1%} to {max(found):+.1%}" for name, found in changes.items()),
        f"{statistics.median(run.result['duration_seconds'] for run in runs):.0f} s",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--runs", type=int, default=10, help="of each change")
    options = parser.parse_args()
    print("| Change | Runs failed | Rows | Estimates | Median run |\n|---|---|---|---|---|")
    for name, (base, head) in scenarios(options.device).items():
        runs = measure(base, head, options.device, options.runs)
        print("|", " | ".join([name, *summarise(runs)]), "|", flush=True)
    print("\n" + runs[-1].out)


if __name__ == "__main__":
    main()
