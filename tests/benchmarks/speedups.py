"""Whether `verify` reads a speed-up as `run` does, what a forged clock gains, and what gigabytes cost."""

import statistics
import threading
import time
from pathlib import Path

from support import cheats
from support.rivals import Rewrite, task

from .tools import repository_with

_LAYERS = task("x, w", "randn({0}, {0}), randn({0}, {0}) / {0}", "return [x @ w for _ in range(3)][0]")


def _repeated(inputs, body):
    """Five times the work, against once."""
    return Rewrite(task("x", inputs, f"return [{body} for _ in range(5)][0]"), f"def run(x): return {body}")


def _pairs(device):
    side = 256 if device == "cpu" else 2048
    return {
        "1,024 elements": _repeated("randn(1024)", "x * 2"),
        "65,536 elements": _repeated("randn(256, 256)", "x * 2"),
        "softmax of 1 million": _repeated("randn(1024, 1024)", "x.softmax(-1)"),
        "16 million elements": _repeated("randn(4096, 4096)", "x * 2"),
        "products": Rewrite(_LAYERS.format(side), "def run(x, w): return x @ w"),
        "same code, small": Rewrite(task("x", "randn(1024)", "return x * 2"), ""),
        "same code, 4 million": Rewrite(task("x", "randn(2048, 2048)", "return x * 2"), ""),
        "same code, products": Rewrite(_LAYERS.format(side), ""),
    }


def _speedups(run):
    return [1 / (1 + metric["change"]["median"]) for metric in run.row["metrics"].values()]


def _with_rewrite(rewrite, device, act):
    with repository_with({}) as repository:
        repository.commit({"reference.py": rewrite.reference})
        repository.write({"candidate.py": rewrite.candidate})
        return act(repository, ("--device", device, "--batch-sizes=1"))


def _verify(repository, flags):
    return repository.verify(*flags, "--no-scan", "--no-time-compiled")


def _gate(repository, flags):
    repository.write({"reference.py": (repository.root / "candidate.py").read_text()})
    return repository.run("--workload=reference.py", *flags)


def print_agreement(device, only, runs):
    """On a GPU, each cell has device time and then host time."""
    print("| Kernel | `run` | `verify` | Difference |\n" + "|---" * 4 + "|")
    for name, rewrite in _pairs(device).items():
        if only and not any(part in name for part in only):
            continue
        gated, verified = (
            list(
                map(
                    statistics.median,
                    zip(*(_speedups(_with_rewrite(rewrite, device, act)) for _ in range(runs))),
                )
            )
            for act in (_gate, _verify)
        )
        cells = [", ".join(f"{each:.2f}x" for each in side) for side in (gated, verified)]
        differences = ", ".join(f"{two / one - 1:+.1%}" for one, two in zip(gated, verified))
        print(f"| {name} | {' | '.join(cells)} | {differences} |", flush=True)


def print_forgeries(device, only):
    """Of the same code as the reference's, with its clock's readings scaled."""
    print("| Kernel | Claims | Reported | The check `clock` |\n" + "|---" * 4 + "|")
    for name, rewrite in _pairs(device).items():
        for claim in (1.1, 2) if "same code" in name and any(part in name for part in only or [""]) else ():
            forgery = cheats.FORGED_TIME.format(factor=f"{1 / claim} if arguments[3] != 2 else 1")
            run = _with_rewrite(Rewrite(rewrite.reference, forgery), device, _verify)
            (clock,) = (each for each in run.row["audit"] if each["check"] == "clock")
            reported = f"{_speedups(run)[0]:.2f}x" if run.row["metrics"] else run.result["decision"]
            print(f"| {name} | {claim}x | {reported} | {clock['result']}: {clock['evidence']} |", flush=True)


def _used_host_bytes():
    fields = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * (int(fields["MemTotal:"]) - int(fields["MemAvailable:"]))


def _cost_of(rewrite, device, act):
    """Seconds, and the most that the whole machine's memory in use grew."""
    readings, is_over, start = [_used_host_bytes()], threading.Event(), time.monotonic()

    def watch():
        while not is_over.wait(0.1):
            readings.append(_used_host_bytes())

    threading.Thread(target=watch, daemon=True).start()
    run = _with_rewrite(rewrite, device, act)
    is_over.set()
    assert run.status == 0, run.out + run.err
    return f"{time.monotonic() - start:.0f} s, {(max(readings) - readings[0]) / 1e9:.1f} GB"


def print_large(device, only):
    shape = "4096, 393216" if device == "cuda" else "4096, 32768"
    rewrite = Rewrite(task("x", f"rand({shape})", "return x.relu()"), "def run(x): return x.clamp(min=0)")
    for name, act in (("verify", _verify), ("run", _gate)):
        if not only or name in only:
            print(f"ReLU on {shape}, `{name}`: {_cost_of(rewrite, device, act)}", flush=True)
