"""Each tool gates one change. It returns, for each rule that it is judged by, a verdict for each row."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from support.repository import Repository

from . import suites


@contextlib.contextmanager
def repository_with(files):
    with tempfile.TemporaryDirectory() as home:
        repository = Repository(home)
        repository.commit(files)
        yield repository


def memory_in_use(root):
    """MB: the peak of the process itself, and the proportional set size of its descendants now."""

    def field(process, file, name):
        line = next(
            line for line in Path(f"/proc/{process}/{file}").read_text().splitlines() if line.startswith(name)
        )
        return int(line.split()[1]) / 1000

    family = [root]
    for process in family:
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            family += children.read_text().split()
    return field(root, "status", "VmHWM"), sum(field(each, "smaps_rollup", "Pss:") for each in family[1:])


def kernel_gate(suite, change, flags=(), watch_memory=False):
    entries = [
        {"path": f"{name}.py", "batch_sizes": each.batch_sizes, "threads": each.threads}
        for name, each in suites.SUITES[suite].items()
    ]
    config = json.dumps({"device": "cpu", "workloads": entries})
    with repository_with({**suites.sources(suite), ".kernel-gate.yml": config}) as repository:
        repository.write(suites.sources(suite, change))
        saved = repository.home / "result.json"
        peaks = [0, 0]
        done = threading.Event()

        def watch():
            while watch_memory and not done.wait(1):
                with contextlib.suppress(OSError, StopIteration):  # A process ended meanwhile.
                    peaks[:] = map(max, peaks, memory_in_use(process.pid))

        start = time.monotonic()
        process = repository.start("run", "--time-all", *flags, "--json", saved)
        threading.Thread(target=watch).start()
        _, errors = process.communicate()
        seconds = time.monotonic() - start
        done.set()
        assert saved.exists(), errors
        result = json.loads(saved.read_text())
    verdicts = {"": [row["verdict"] for row in result["results"]]}
    return {"seconds": seconds, "verdicts": verdicts, "peak_mb": peaks, "result": result}


def _two_runs(suite, change, harness, measure):
    """Base, then head, as these tools are used. `measure(repository, side)` saves one side's samples."""
    loads = f"import importlib, torch\nROWS = {suites.rows(suite)}\n" + (
        "def load(name, size, threads):\n"
        "    torch.set_num_threads(threads)\n"
        "    module = importlib.import_module(name)\n"
        "    return module.run, module.make_inputs(size)\n"
    )
    with repository_with({**suites.sources(suite), "rows.py": loads, **harness}) as repository:
        repository.environment.update(
            OMP_NUM_THREADS="1", PYTHONPATH=str(repository.root), PYTHONDONTWRITEBYTECODE="1"
        )
        start = time.monotonic()
        base = measure(repository, "base")
        repository.commit(suites.sources(suite, change))
        head = measure(repository, "head")
        return time.monotonic() - start, list(zip(base, head))


def _flag(is_slower):
    return "slower" if is_slower else "not flagged"


def pytest_benchmark(suite, change):
    """It has no default threshold; 5% on the minimum is its manual's example."""
    test = (
        "import pytest, rows\n"
        "@pytest.mark.parametrize('row', rows.ROWS)\n"
        "def test_speed(benchmark, row):\n"
        "    run, inputs = rows.load(*row)\n"
        "    benchmark(run, *inputs)\n"
    )

    def measure(repository, side):
        saved = repository.home / f"{side}.json"
        repository.call(sys.executable, "-m", "pytest", "-q", "-p", "no:xdist", f"--benchmark-json={saved}")
        return [each["stats"] for each in json.loads(saved.read_text())["benchmarks"]]

    seconds, pairs = _two_runs(suite, change, {"test_speed.py": test}, measure)
    rules = {"min:5%": ("min", 1.05), "median:2%": ("median", 1.02)}
    verdicts = {
        rule: [_flag(head[statistic] > factor * base[statistic]) for base, head in pairs]
        for rule, (statistic, factor) in rules.items()
    }
    return {"seconds": seconds, "verdicts": verdicts}


def asv(suite, change):
    """Two `asv run`s and `asv compare`: `asv continuous` needs a package to build."""
    benchmarks = (
        "import rows\n"
        "class Suite:\n"
        "    params = list(range(len(rows.ROWS)))\n"
        "    def setup(self, index): self.run, self.inputs = rows.load(*rows.ROWS[index])\n"
        "    def time_call(self, index): self.run(*self.inputs)\n"
    )
    config = {"version": 1, "project": "x", "repo": ".", "branches": ["main"], "environment_type": "existing"}
    harness = {"benchmarks/__init__.py": "", "benchmarks/speed.py": benchmarks, ".gitignore": "results/"}
    verdicts = {}

    def measure(repository, side):
        command = [sys.executable, "-m", "asv"]
        repository.environment["ASV_PYTHONPATH"] = str(repository.root)
        if side == "base":
            repository.call(*command, "machine", "--yes")
        commit = repository.git("rev-parse", "HEAD")
        repository.call(*command, "run", "--python=same", "--record-samples", "--set-commit-hash", commit)
        for rule, factor in {"default (10%)": "1.1", "2%": "1.02"}.items() if side == "head" else ():
            table = repository.call(*command, "compare", "--factor", factor, "HEAD~1", "HEAD")
            lines = [line for line in table.splitlines() if "time_call" in line]
            verdicts[rule] = [_flag(line.split("|")[1].strip() == "+") for line in lines]
        return []

    seconds, _ = _two_runs(suite, change, {**harness, "asv.conf.json": json.dumps(config)}, measure)
    assert {len(found) for found in verdicts.values()} == {len(suites.rows(suite))}
    return {"seconds": seconds, "verdicts": verdicts}


def pyperf(suite, change):
    """With --fast: its default of 20 processes a row, each importing PyTorch, would outlast a part."""
    from pyperf import BenchmarkSuite
    from pyperf._utils import is_significant

    script = (
        "import pyperf, sys\n"
        "runner = pyperf.Runner()\n"
        "is_worker = runner.parse_args().worker\n"
        f"for index in range({len(suites.rows(suite))}):\n"
        "    if is_worker and runner.args.worker_task == index:\n"
        "        import rows\n"
        "        run, inputs = rows.load(*rows.ROWS[index])\n"
        "    else:\n"
        "        run, inputs = print, ()\n"
        "    runner.bench_func(str(index), run, *inputs)\n"
    )

    def measure(repository, side):
        saved = repository.home / f"{side}.json"
        repository.call(sys.executable, "speed.py", "--fast", "--quiet", "--copy-env", "--output", saved)
        return [each.get_values() for each in BenchmarkSuite.load(str(saved)).get_benchmarks()]

    seconds, pairs = _two_runs(suite, change, {"speed.py": script}, measure)
    verdicts = {
        rule: [
            _flag(is_significant(base, head)[0] and statistics.mean(head) > factor * statistics.mean(base))
            for base, head in pairs
        ]
        for rule, factor in {"default (t-test)": 1, "2%": 1.02}.items()
    }
    return {"seconds": seconds, "verdicts": verdicts}


TOOLS = {"kernel-gate": kernel_gate, "pytest-benchmark": pytest_benchmark, "asv": asv, "pyperf": pyperf}

HOG = """
import os, random, time
parent = os.getppid()
memory = bytearray(128 << 20)
while os.getppid() == parent:
    until = time.monotonic() + random.uniform(0.02, 0.5)
    copies = random.random() < 0.5
    while time.monotonic() < until:
        start = random.randrange(120 << 20)
        bytes(memoryview(memory)[start : start + (8 << 20)]) if copies else sum(range(20000))
    time.sleep(random.uniform(0.02, 0.5))
"""


@contextlib.contextmanager
def load(cores):
    """A process for each core that is busy half of the time, in bursts of arithmetic or of copying memory."""
    hogs = [subprocess.Popen([sys.executable, "-c", HOG]) for _ in range(cores)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
