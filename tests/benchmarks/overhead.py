"""What the gate's timer adds to a call."""

import timeit

from .tools import repository_with

EMPTY = "def make_inputs(batch_size): return ()\ndef run(): pass\n"


def timer_overhead():
    """Seconds a call of an empty function: under the gate, and in timeit's bare loop."""
    with repository_with({"empty.py": EMPTY}) as repository:
        gated = repository.run("--device", "cpu", "--band", "20%").row["metrics"]["time"]["base"]
    return gated, min(timeit.repeat(lambda: None, number=1_000_000)) / 1_000_000
