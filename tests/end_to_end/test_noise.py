"""The measures against noise and slowness, as a workload sees them."""

import os
import subprocess

import pytest

from support.workloads import gate_changes, workload

pytestmark = pytest.mark.usefixtures("without_profiles")

COUNTER = "import itertools\ncalls = itertools.count(1)\n"


def physical_cores():
    lines = subprocess.check_output(["lscpu", "--parse=cpu,core"], text=True).splitlines()
    cores = dict(line.split(",") for line in lines if not line.startswith("#"))
    return len({cores[str(cpu)] for cpu in os.sched_getaffinity(0)})


needs_two_cores = pytest.mark.skipif(physical_cores() < 2, reason="needs two physical cores")


def test_all_constants_of_a_used_library_are_mapped_before_timing(repo):
    source = "const char table[4 << 20] = {1}; int first(void) { return *(volatile const char*)table; }"
    library = repo.home / "table.so"
    (repo.home / "table.c").write_text(source)
    repo.call("cc", "-shared", "-fPIC", "-Wl,-z,separate-code", "-o", library, repo.home / "table.c")
    top = f"""
import ctypes
{COUNTER}
library = ctypes.CDLL({str(library)!r})
far_page = (ctypes.addressof(ctypes.c_char.in_dll(library, "table")) + (3 << 20)) // os.sysconf("SC_PAGESIZE")
def is_mapped():
    with open("/proc/self/pagemap", "rb", buffering=0) as pagemap:
        return os.pread(pagemap.fileno(), 8, 8 * far_page)[7] >= 128
"""
    checking = workload("library.first()\nassert is_mapped() == (next(calls) > 1)\nreturn x", top=top)
    assert gate_changes(repo, {"w.py": (checking, checking)}).row["status"] == "measured"


def holding_a_lock(more=""):
    """Fails if two processes of one side have been called twice. The first pair is always alone."""
    top = f"import fcntl\n{COUNTER}lock = open('lock', 'w')"
    body = "if next(calls) == 2:\n    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)\nreturn x"
    source = workload(body, top=top + more, cost=5)
    return {"w.py": (source, source + "# A comment.")}


@needs_two_cores
@pytest.mark.parametrize("threads", ["1", "2"])  # With two, the pairs only start together.
def test_a_workload_that_cannot_run_beside_itself_is_measured_alone(repo, threads):
    run = gate_changes(repo, holding_a_lock(), "--threads", threads)
    assert (run.status, run.row["status"]) == (0, "measured")
    (warning,) = [text for text in run.result["warnings"] if "beside another pair" in text]
    assert "BlockingIOError" in warning and "`parallel: 1`" in warning


def test_parallel_1_keeps_pairs_apart(repo):
    run = gate_changes(repo, holding_a_lock(), "--parallel", "1")
    assert (run.row["status"], run.result["warnings"]) == ("measured", [])


@pytest.mark.slow
def test_a_row_that_takes_much_memory_is_timed_alone(repo):
    run = gate_changes(repo, holding_a_lock("\nballast = torch.ones(150 << 20)"))
    assert (run.row["status"], run.result["warnings"]) == ("measured", [])


def failing_in_processes(condition, failure):
    """Head's processes count themselves from 0, which makes the first call, and 1, the first pair."""
    top = """
number = 0
while True:
    try:
        os.mkdir(f"process {number}")
        break
    except FileExistsError:
        number += 1
"""
    return workload(), workload(f"if {condition}:\n    {failure}\nreturn x + 1", top=top)


def test_a_rare_failure_at_head_is_not_lost_while_another_lane_decides_the_row(repo):
    changes = {
        "crashes_once.py": failing_in_processes("number == 3", "os.abort()"),
        "hangs.py": failing_in_processes("number == 2 or os.path.exists('../hung')", "hang()"),
    }
    base, head = changes["hangs.py"]
    hang = "def hang():\n    time.sleep(8)\n    open('../hung', 'w')\n    raise TimeoutError('stuck')\n"
    changes["hangs.py"] = base, head.replace('"process ', '"other process ') + hang
    rows = gate_changes(repo, changes).by("workload")
    assert {row["status"] for row in rows.values()} == {"broken_at_head"}
    assert "SIGABRT" in rows["crashes_once.py"]["message"] and "stuck" in rows["hangs.py"]["message"]


def test_a_failure_without_a_neighbour_gets_no_second_chance(repo):
    run = gate_changes(repo, {"w.py": failing_in_processes("number == 1", "raise ValueError('once')")})
    assert (run.status, run.row["status"]) == (1, "broken_at_head")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.slow
def test_a_short_lived_thread_counts_on_several_cores(repo):
    top = "import hashlib, threading\ndata = bytes(4 << 20)"
    work = "torch.ones(1 << 17).sin()\n{}\nhashlib.sha256(data).digest()\n{}\nreturn x"
    helper = (
        "thread = threading.Thread(target=lambda: [hashlib.sha256(data) for _ in range(3)]); thread.start()"
    )
    changes = {
        "w.py": (workload(work.format("", ""), top), workload(work.format(helper, "thread.join()"), top))
    }
    assert gate_changes(repo, changes, "--threads", "2").row["verdict"] == "slower"
