"""Adds runs to a record for some minutes, then prints its tables. Repeat until nothing is lacking."""

import argparse
import collections
import json
import math
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from support.repository import PROJECT

from . import (
    audits,
    culprits,
    dashboard,
    gpu,
    history,
    hundred_rows,
    mutants,
    overhead,
    public,
    public_culprits,
    public_gpu,
    runners,
    runtimes,
    speedups,
    suites,
    tools,
)

SIMULATION = PROJECT / "build/tests/simulation"

# The slower a peer, the fewer its runs.
PEERS = {"pytest-benchmark": 3, "asv": 1, "pyperf": 1}
SCALE_BUDGETS = {"tenth": "60s", "large": "600s"}


class Cell(NamedTuple):
    suite: str
    change: str
    machine: str
    tool: str = "kernel-gate"


def wanted_runs(device):
    if device == "cuda":
        return {
            **{Cell("gpu", change, "quiet"): 2 for change in gpu.CHANGES},
            **{Cell("gpu", change, "quiet", "do_bench"): 3 for change in ("unchanged", gpu.SHORT)},
        }
    wanted = {}
    for machine in ("quiet", "loaded"):
        wanted.update({Cell("six", "unchanged", machine): 40, Cell("six", "+5%", machine): 10})
        wanted.update({Cell(name, "unchanged", machine): 14 for name in suites.SIX})
        wanted.update({Cell("six", stall, machine): 1 for stall in suites.STALLS})
        for change in ("unchanged", "+5%"):
            wanted[Cell("five", change, machine)] = 2
            wanted.update({Cell("six", change, machine, peer): runs for peer, runs in PEERS.items()})
    wanted.update({Cell("six", change, "quiet"): 3 for change in ("+3%", "unused tensors")})
    return {**wanted, **{Cell(suite, "unchanged", "quiet"): 1 for suite in SCALE_BUDGETS}}


def spreads_of(result):
    """For each row, the standard deviation of its first metric's log ratios."""
    samples = [next(iter(row["metrics"].values()))["samples"] for row in result["results"] if row["metrics"]]
    return [
        statistics.stdev(math.log(s["head"] / s["base"]) for s in pairs)
        for pairs in samples
        if len(pairs) > 1
    ]


def measure(cell):
    tool = (gpu if cell.suite == "gpu" else tools).TOOLS[cell.tool]
    options = (
        {"flags": ("--budget", SCALE_BUDGETS[cell.suite]), "watch_memory": True}
        if cell.suite in SCALE_BUDGETS
        else {}
    )
    with tools.load(len(os.sched_getaffinity(0)) if cell.machine == "loaded" else 0):
        run = tool(cell.suite, cell.change, **options)
    if "result" in run:
        run["spreads"] = spreads_of(run["result"])
    return {"cell": cell, **run}


def has_failed(run, rule):
    return run["result"]["outcome"] == "fail" if "result" in run else "slower" in run["verdicts"][rule]


def table_line(cell, rule, runs):
    verdicts = collections.Counter(verdict for run in runs for verdict in run["verdicts"][rule])
    seconds = [run["seconds"] for run in runs if "seconds" in run]
    spreads = [spread for run in runs for spread in run.get("spreads", [])]
    return [
        *cell[:3],
        f"{cell.tool} {rule}".strip(),
        f"{sum(has_failed(run, rule) for run in runs)} of {len(runs)}",
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()),
        f"{statistics.median(spreads):.2%}" if spreads else "",
        f"{statistics.median(seconds):.0f} s" if seconds else "",
    ]


def print_tables(record, wanted):
    groups = collections.defaultdict(list)
    for cell in wanted:
        name = cell._replace(change="stalls, +20%") if cell.change in suites.STALLS else cell
        name = name._replace(suite="two") if cell.suite in suites.SIX else name
        groups[name] += [run for run in record if Cell(*run["cell"]) == cell]
    print("| Suite | Change | Machine | Tool | Runs failed | Rows | Spread | Time |\n" + "|---" * 8 + "|")
    for cell, runs in sorted(groups.items(), key=lambda group: group[0].tool != "kernel-gate"):
        for rule in runs[0]["verdicts"] if runs else ():
            print("|", " | ".join(table_line(cell, rule, runs)), "|")
    for run in record:
        if any(run.get("peak_mb", ())):
            print(
                "Peak MB for {}: the gate {:.0f}, its workers {:.0f}".format(run["cell"][0], *run["peak_mb"])
            )


def parse_options():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--minutes", type=float, default=9, help="after which no run starts; 0 only prints")
    parser.add_argument("--only", action="append", default=[], help="text in 'SUITE CHANGE MACHINE TOOL'")
    parser.add_argument(
        "--record", type=Path, default=PROJECT / "build/bench.jsonl", help="delete it to start anew"
    )
    parser.add_argument("--extras", action="store_true", help="only the simulation and the timer's overhead")
    parser.add_argument("--runtimes", action="store_true", help="only each runtime's cold and warm cost")
    parser.add_argument("--culprits", nargs="*", help="only the planted regressions, or those named")
    parser.add_argument("--fixes", action="store_true", help="only what the suggestions' fixes gain")
    parser.add_argument("--bisections", type=int, metavar="N", help="only so many bisections")
    parser.add_argument(
        "--dashboard", type=int, metavar="RUNS", help="only the dashboard, under so many runs"
    )
    parser.add_argument("--public", action="store_true", help="only kornia and transformers")
    parser.add_argument("--public-gpu", nargs="*", help="only Liger-Kernel and Llama, or those named")
    parser.add_argument(
        "--public-culprits", nargs="*", help="only slowdowns planted in those, or the ones named"
    )
    parser.add_argument("--hundred", action="store_true", help="only 100 kornia rows, of which 5 change")
    parser.add_argument("--runners", action="store_true", help="only runs over ssh and Slurm")
    parser.add_argument("--creep", action="store_true", help="only simulated histories")
    parser.add_argument("--history", action="store_true", help="only a real history of 30 merges")
    parser.add_argument("--cheats", nargs="*", help="only the cheats, or those named")
    parser.add_argument("--mutants", nargs="*", help="only the mutants of all kernels, or of those named")
    parser.add_argument("--honest", nargs="*", help="only the honest rewrites, or those named")
    parser.add_argument("--verify", action="store_true", help="only the time of `verify` beside `run`")
    parser.add_argument("--agreement", nargs="*", help="only the speed-ups of both, for all or some kernels")
    parser.add_argument("--runs", type=int, default=5, help="of the last three")
    parser.add_argument("--forgeries", nargs="*", help="only forged clocks, for all or some kernels")
    parser.add_argument(
        "--large", nargs="*", help="only gigabytes through `verify` and `run`, or one of them"
    )
    return parser.parse_args()


def print_extras():
    subprocess.run([SIMULATION], check=True)
    gated, bare = overhead.timer_overhead()
    print(f"An empty call: {1e9 * gated:.0f} ns in the gate, {1e9 * bare:.0f} ns bare")


def main():
    options = parse_options()
    alone = {
        "history": history.print_history,
        "dashboard": lambda: dashboard.print_load(options.dashboard),
        "creep": lambda: subprocess.run([SIMULATION, "creep"], check=True),
        "bisections": lambda: culprits.print_bisections(options.bisections),
        "culprits": lambda: culprits.print_culprits(options.device, options.culprits),
        "fixes": lambda: culprits.print_fixes(options.device),
        "runtimes": lambda: runtimes.print_costs(options.device),
        "cheats": lambda: audits.print_cheats(options.device, options.cheats),
        "honest": lambda: audits.print_honest(options.device, options.honest, options.runs),
        "mutants": lambda: mutants.print_mutants(options.mutants),
        "verify": lambda: audits.print_costs(options.device, options.runs),
        "agreement": lambda: speedups.print_agreement(options.device, options.agreement, options.runs),
        "forgeries": lambda: speedups.print_forgeries(options.device, options.forgeries),
        "large": lambda: speedups.print_large(options.device, options.large),
        "public": public.print_runs,
        "public_gpu": lambda: public_gpu.print_runs(options.public_gpu),
        "public_culprits": lambda: public_culprits.print_runs(options.device, options.public_culprits),
        "hundred": hundred_rows.print_runs,
        "runners": runners.print_runs,
        "extras": print_extras,
    }
    for name, action in alone.items():
        if getattr(options, name) not in (None, False):
            action()
            return

    options.record.touch()
    record = [json.loads(line) for line in options.record.read_text().splitlines()]
    wanted = wanted_runs(options.device)
    chosen = [cell for cell in wanted if any(text in " ".join(cell) for text in options.only or [""])]

    def share_done(cell):
        return sum(Cell(*run["cell"]) == cell for run in record) / wanted[cell]

    until = time.monotonic() + 60 * options.minutes
    while time.monotonic() < until and any(share_done(cell) < 1 for cell in chosen):
        record.append(measure(min(chosen, key=share_done)))
        with options.record.open("a") as file:
            print(json.dumps(record[-1]), file=file)
    print_tables(record, wanted)
    print(
        f"Runs lacking: {sum(round(max(0, 1 - share_done(cell)) * count) for cell, count in wanted.items())}"
    )


main()
