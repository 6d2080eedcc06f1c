"""The GPU's part: a Triton kernel whose time is proportional to a number, about 100 us on an H100."""

import json
import math
import statistics
import sys

from support import gpu_workloads as kernels

from .tools import repository_with

STEPS = 3000
BASE = kernels.with_steps(STEPS)
COMMENTED = BASE + "# A comment.\n"
SHORT = "unchanged, short kernel"
SHORT_BASE = kernels.with_steps(150)
# From a name to head's workload, the number of files that hold it, and settings.
CHANGES = {
    "unchanged": (COMMENTED, 1, {}),
    SHORT: (SHORT_BASE + "# A comment.\n", 1, {}),
    "+5%": (kernels.with_steps(3150), 1, {}),
    "side stream, +20%": (kernels.with_side_stream(STEPS, 600), 1, {}),
    "host delay of 50 us": (kernels.with_host_delay(STEPS, 50e-6), 1, {}),
    "+1%, band 0.5%": (
        kernels.with_steps(3030),
        1,
        {"band": "0.5%", "cases": {str(n): {} for n in range(10)}},
    ),
    "unchanged, 12 rows": (COMMENTED, 3, {"batch_sizes": [1, 2, 3, 4]}),
}

DO_BENCH = """
import os, torch, triton.testing, workload
for _ in range(10):
    if os.fork() == 0:
        inputs = workload.make_inputs(1)
        print(triton.testing.do_bench(lambda: workload.run(*inputs)), flush=True)
        os._exit(0)
    os.wait()
"""


def base_of(change):
    return SHORT_BASE if change == SHORT else BASE


def kernel_gate(_, change):
    head, count, settings = CHANGES[change]
    names = [f"workload_{index}.py" for index in range(count)]
    config = json.dumps({"device": "cuda", **settings})
    with repository_with({**dict.fromkeys(names, base_of(change)), ".kernel-gate.yml": config}) as repository:
        repository.write(dict.fromkeys(names, head))
        run = repository.run()
    verdicts = {"": [row["verdict"] for row in run.rows]}
    return {"seconds": run.result["duration_seconds"], "verdicts": verdicts, "result": run.result}


def do_bench(_, change):
    """Five pairs of fresh processes. It gives no verdict, so a ratio over 1.02 is flagged."""
    with repository_with({"workload.py": base_of(change)}) as repository:
        times = [float(line) for line in repository.call(sys.executable, "-c", DO_BENCH).split()]
    ratios = [head / base for base, head in zip(times[::2], times[1::2])]
    verdicts = {"2%": ["slower" if ratio > 1.02 else "not flagged" for ratio in ratios]}
    return {"verdicts": verdicts, "spreads": [math.sqrt(2) * statistics.stdev(map(math.log, times))]}


TOOLS = {"kernel-gate": kernel_gate, "do_bench": do_bench}
