"""The measures against noise and slowness, as a workload sees them."""

import os
import subprocess

import pytest

from support.workloads import gate_changes, workload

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
def test_a_workload_that_cannot_run_beside_itself_is_measured_alone(repo):
    run = gate_changes(repo, holding_a_lock())
    assert (run.status, run.row["status"]) == (0, "measured")
    (warning,) = [text for text in run.result["warnings"] if "beside another pair" in text]
    assert "BlockingIOError" in warning and "`parallel: 1`" in warning


def test_parallel_1_keeps_pairs_apart(repo):
    run = gate_changes(repo, holding_a_lock(), "--parallel", "1")
    assert (run.row["status"], run.result["warnings"]) == ("measured", [])


def test_a_row_that_takes_much_memory_is_timed_alone(repo):
    run = gate_changes(repo, holding_a_lock("\nballast = torch.ones(150 << 20)"))
    assert (run.row["status"], run.result["warnings"]) == ("measured", [])


@pytest.mark.parametrize(("before_import", "imports"), [("", 2), ("os.environ['TRITON_DEBUG'] = '1'", 0)])
def test_the_server_imports_triton_unless_a_workload_sets_it_up(repo, before_import, imports):
    site = repo.make_environment(repo.home / "environment")
    log = repo.home / "importers"
    (site / "triton").mkdir()
    (site / "triton/language.py").touch()
    (site / "triton/__init__.py").write_text(f"import os; open({str(log)!r}, 'a').write(os.getcwd() + '\\n')")
    using = workload(top=f"{before_import}\nimport triton")
    run = gate_changes(repo, {"w.py": (using, using)}, "--python", repo.home / "environment/bin/python")
    by_workers = [folder for folder in log.read_text().splitlines() if folder.endswith("/tree")]
    assert len(by_workers) == (imports or 2 + 2 * len(run.row["metrics"]["time"]["samples"]))
