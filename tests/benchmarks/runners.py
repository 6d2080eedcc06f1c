"""What `--on` adds to a run, and how the time falls with more nodes."""

import contextlib
import heapq
import os
import random
import statistics
import time

from support.cluster import Cluster
from support.far_machines import FarMachines

from .public import KORNIA, KORNIA_CONFIG, kornia_repository

COPY = """
_blur = gaussian_blur2d
def gaussian_blur2d(x, *sizes):
    return _blur(_blur(x, *sizes) * 0 + x, *sizes)
"""

# Seconds on an H100, from "Public code" and "GPU" in docs/benchmarks.md.
START, FILE_CHECKS = 12, 9
ROW_COSTS = {"Triton": 7.3, "Liger-Kernel": 13, "Llama": 50}
# As in gate/remote/dealing.cpp.
FEWEST_ROWS_IN_SPARE_HAND, MOST_HANDS_A_JOB = 8, 4


@contextlib.contextmanager
def slowed_kornia():
    files = {"bench.py": KORNIA, ".kernel-gate.yml": KORNIA_CONFIG}
    with Cluster() as cluster, kornia_repository(files) as repository:
        FarMachines(repository, cluster)
        with (repository.root / "kornia/filters/__init__.py").open("a") as file:
            file.write(COPY)
        yield repository


def timed(repository, *flags):
    """The run, its seconds, and those that went into anything but its work."""
    start = time.monotonic()
    run = repository.run(*flags)
    seconds = time.monotonic() - start
    assert run.result, run.err
    work = sum(each for stage, each in run.result["stages"].items() if stage not in ("waiting", "copying"))
    return run, seconds, seconds - work


def print_overheads(repository):
    print("| Where | Around the work | Sent |\n|---|---|---|")
    for name, flags, runs in [
        ("Here", (), 5),
        ("ssh, the first time", ("--on", "ssh://box"), 1),
        ("ssh, after an edit", ("--on", "ssh://box"), 5),
        ("Slurm over ssh, the first time", ("--on", "slurm://login"), 1),
        ("Slurm over ssh, after an edit", ("--on", "slurm://login"), 5),
    ]:
        around, sent = [], []
        for _ in range(runs):
            with (repository.root / "kornia/color/hsv.py").open("a") as file:
                file.write(f"# {os.urandom(8).hex()}\n")
            run, _, seconds = timed(repository, *flags, "--filter", "hsv] pytorch_eager float32 batch=1")
            around.append(seconds)
            sent.append(sum(use["sent_bytes"] for use in run.result.get("runners", [])))
        print(f"| {name} | {statistics.median(around):.2f} s | {statistics.median(sent) / 1000:,.0f} KB |")


def print_scaling(repository):
    print("\n| Where | Result | Slower rows | Time |\n|---|---|---|---|")
    for name, flags in [
        ("Here, on two cores", ()),
        ("ssh, on two cores", ("--on", "ssh://box")),
        ("Slurm, one node of one core", ("--on", "slurm", "--nodes", "1")),
        ("Slurm, two such nodes", ("--on", "slurm", "--nodes", "2")),
    ]:
        run, seconds, _ = timed(repository, *flags)
        slower = ", ".join(row["case"] for row in run.rows if row["verdict"] == "slower")
        print(f"| {name} | {run.headline} | {slower} | {seconds:.0f} s |", flush=True)


def simulate(nodes, loss, chance, rows=2000, rows_in_file=20):
    """The seconds that a run takes, and those for which it holds a GPU."""
    costs = [chance.choice(list(ROW_COSTS.values())) for _ in range(rows // rows_in_file)]
    count = (
        nodes if nodes == 1 else max(nodes, min(rows // FEWEST_ROWS_IN_SPARE_HAND, MOST_HANDS_A_JOB * nodes))
    )
    free_at = [0.0] * nodes
    for index in range(count):
        files = [row // rows_in_file for row in range(index * rows // count, (index + 1) * rows // count)]
        seconds = (START + FILE_CHECKS) * len(set(files)) + sum(costs[file] for file in files)
        wasted = chance.random() * seconds if chance.random() < loss else 0
        heapq.heapreplace(free_at, free_at[0] + wasted + seconds)
    return max(free_at), sum(free_at)


def print_simulation():
    print("\n| GPUs | Parts lost | Time | GPU hours |\n|---|---|---|---|")
    for nodes, loss in [(1, 0), (8, 0), (64, 0), (64, 0.05)]:
        chance = random.Random(1)
        times, held = zip(*(simulate(nodes, loss, chance) for _ in range(200)))
        print(
            f"| {nodes} | {loss:.0%} | {statistics.median(times) / 60:.0f} min |"
            f" {statistics.median(held) / 3600:.1f} |"
        )


def print_runs():
    with slowed_kornia() as repository:
        print_overheads(repository)
        print_scaling(repository)
    print_simulation()
