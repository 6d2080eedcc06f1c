"""Workloads for the server to run. The optimiser's search finds a thirtyfold gain in the slow one."""

from .proposals import BENCH

QUICK = BENCH.replace("from kernel import product\n", "").replace("product(x, w)", "x @ w")
TUNABLE = (
    "REPEATS = 60  # [TUNE] 60, 1\n\n\ndef product(x, w):\n    return [x @ w for _ in range(REPEATS)][0]\n"
)
ENDLESS = "import time\ntime.sleep(100)\n" + QUICK
PLAIN = {"runtimes": ["python"], "device": "cpu"}
