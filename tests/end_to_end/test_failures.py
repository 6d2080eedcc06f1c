import os
import signal

import pytest

from support.waiting import wait_until
from support.workloads import SLOW, WIDE_BAND, gate_changes, workload

pytestmark = pytest.mark.usefixtures("without_profiles")

SAME = workload()
COUNTER = "import itertools\ncalls = itertools.count(1)"


def test_each_way_of_failing_breaks_only_its_own_row(repo):
    heads = {
        "raises.py": (workload("raise ValueError('no good')"), "ValueError: no good"),
        "syntax.py": (SAME + "def (", "SyntaxError"),
        "exits.py": (workload("sys.exit(0)"), "SystemExit"),
        "vanishes.py": (workload("os._exit(0)"), "exited with status 0"),
        "segfaults.py": (workload("import ctypes; ctypes.string_at(0)"), "SIGSEGV"),
        "killed.py": (workload("os.kill(os.getpid(), 9)"), "out of memory"),
        "allocates.py": (workload("torch.empty(1 << 50)"), "allocate"),
        "late.py": (
            workload("assert next(calls) < 40, 'late'\nreturn x + 1", top=COUNTER),
            "AssertionError: late",
        ),
        "no_run.py": (SAME + "del run", "no function `run`"),
    }
    run = gate_changes(
        repo, {"fine.py": (SAME, SAME), **{name: (SAME, head) for name, (head, _) in heads.items()}}
    )
    rows = run.by("workload")
    assert run.status == 1
    assert rows["fine.py"]["verdict"] == "equivalent"
    for name, (_, cause) in heads.items():
        assert (rows[name]["verdict"], rows[name]["status"], rows[name]["blocking"]) == (
            "broken",
            "broken_at_head",
            True,
        )
        assert cause in rows[name]["message"]
    assert rows["raises.py"]["log"].splitlines()[1].startswith('  File "raises.py", line ')
    assert 'File "segfaults.py"' in rows["segfaults.py"]["log"]
    assert str(repo.temporary) not in run.out
    assert "raise ValueError('no good')" in run.out


def test_a_hang_times_out_and_shows_where(repo):
    heads = {
        "call.py": workload("while True: print('x' * 10000)"),
        "load.py": workload(top="time.sleep(600)"),
    }
    rows = gate_changes(repo, {name: (SAME, head) for name, head in heads.items()}, "--timeout", "3s").by(
        "workload"
    )
    assert "a call took longer than `timeout`" in rows["call.py"]["message"]
    assert "the import took longer than `timeout`" in rows["load.py"]["message"]
    assert 'File "load.py"' in rows["load.py"]["log"]
    assert len(rows["call.py"]["log"]) < 10_000


def test_compiling_does_not_count_against_the_timeout(repo):
    slow_compiler = """
        import shutil, subprocess
        if not os.path.exists("nvcc"):
            subprocess.run([shutil.copy(shutil.which("sleep"), "./nvcc"), "5"], check=True)
    """
    same = workload(top=slow_compiler)
    assert gate_changes(repo, {"w.py": (same, same)}, "--timeout", "3s").row["verdict"] == "equivalent"


def test_a_crash_in_one_configuration_spares_the_others(repo):
    head = workload("if len(x) == 2 and next(calls) > 30: os.abort()\nreturn x + 1", top=COUNTER)
    run = gate_changes(repo, {"w.py": (SAME, head)}, "--batch-sizes", "1,2,3")
    assert run.verdicts("batch_size") == {1: "equivalent", 2: "broken", 3: "equivalent"}


def test_broken_at_base_only_warns(repo):
    run = gate_changes(repo, {"w.py": (workload("1 / 0"), SAME)})
    assert (run.status, run.result["outcome"], run.row["verdict"]) == (0, "warn", "broken")
    assert "base only" in run.row["message"]


def test_broken_alike_is_not_blamed_on_the_change(repo):
    early = workload("raise ValueError(object())")
    late = workload("assert next(calls) < 40", top=COUNTER)
    run = gate_changes(repo, {"early.py": (early, early + "#"), "late.py": (late, late + "#")})
    assert run.status == 1
    assert ["this change is not the cause" in row["message"] for row in run.rows] == [True, True]

    repo.write({".kernel-gate.yml": "already_broken: warn"})
    assert repo.run(*WIDE_BAND).status == 0
    repo.write({"early.py": workload("raise KeyError('another fault')")})
    assert repo.run("--filter", "early").status == 1


def test_sides_that_fit_only_one_at_a_time_are_skipped(repo):
    # A lock stands in for memory that only one process can have.
    top = f"""
        import fcntl
        memory = open({str(repo.home / "memory")!r}, "w")
        try:
            fcntl.flock(memory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise MemoryError from None
    """
    run = gate_changes(repo, {"w.py": (workload(top=top), workload(top=top) + "#")})
    assert (run.status, run.row["verdict"]) == (0, "skipped")
    assert "out of memory together" in run.row["message"]


def test_untidy_workloads_just_work(repo):
    bodies = {
        "prints.py": workload("""print('{"seconds": 0}'); os.write(2, b'\\xff\\x1b[2J')\nreturn x"""),
        "stdin.py": workload("return sys.stdin.read()"),
        "thread.py": workload(
            top="import threading\nthreading.Thread(target=time.sleep, args=(600,)).start()"
        ),
        "daemon.py": workload(top="os.system('setsid sleep 600 &')"),
        "pool.py": workload(
            "return pool.apply(abs, (-1,))",
            top="import multiprocessing\npool = multiprocessing.get_context('fork').Pool(1)",
        ),
        "files.py": workload(top="import tempfile\ntempfile.mkdtemp()\nopen('log.txt', 'w').close()"),
        "arguments.py": workload(top="import argparse\nargparse.ArgumentParser().parse_args()"),
        "ünï cödé/my kernel.py": SAME,
        "random.py": SAME,
    }
    run = gate_changes(repo, {name: (body, body + "#") for name, body in bodies.items()})
    assert run.verdicts() == dict.fromkeys(bodies, "equivalent")
    assert not (repo.root / "log.txt").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_run(repo, leftovers, number):
    started = repo.home / "started"
    stubborn = f"""
        import signal
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.system('setsid sleep 600 &')
        open({str(started)!r}, "w").close()
        time.sleep(600)
    """
    repo.commit({"w.py": SAME})
    repo.write({"w.py": workload(top=stubborn)})
    before = repo.git("status", "--porcelain")
    with repo.start("run", start_new_session=True) as process:
        wait_until(started.exists)
        os.killpg(process.pid, number)
        process.communicate(timeout=60)
    assert process.returncode == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not leftovers())
    assert leftovers() == []
    assert repo.git("status", "--porcelain") == before


@pytest.mark.slow
def test_two_runs_at_once(repo):
    repo.commit({"same.py": SAME, "slow.py": SAME})
    repo.write({"slow.py": workload(cost=SLOW)})
    processes = [
        repo.start("run", "--time-all", *WIDE_BAND, "--workload", name) for name in ("same.py", "slow.py")
    ]
    last_lines = [process.communicate()[0].splitlines()[-1] for process in processes]
    assert last_lines == ["Passed: 1 equivalent", "Failed: 1 slower"]


def test_a_traceback_keeps_the_users_frames_above_a_deep_library(repo):
    (repo.home / "site").mkdir()
    (repo.home / "site/deep.py").write_text(
        "def a(n):\n    b(n)\ndef b(n):\n    if n == 0: raise ValueError('deep\\n' * 200)\n    a(n - 1)\n"
    )
    repo.environment["PYTHONPATH"] = str(repo.home / "site")
    log = gate_changes(repo, {"bench.py": (SAME, workload("import deep\ndeep.a(50)"))}).row["log"]
    assert 'File "bench.py"' in log
    assert "deep.a(50)" in log
    assert "[101 frames in libraries]" in log
    assert "ValueError: deep" in log


def test_a_new_workload_that_fails_says_whether_bases_library_fails_too(repo):
    repo.commit({"lib.py": "def kept(): pass\ndef dropped(): pass\n", "old.py": SAME})
    calls = {"library.py": "lib.dropped()", "workload.py": "lib.kept(1)"}
    repo.write(
        {
            "lib.py": "def kept(): pass\n",
            **{name: workload(call, top="import lib") for name, call in calls.items()},
        }
    )
    rows = repo.run(*WIDE_BAND).by("workload")
    assert "It works with base's library" in rows["library.py"]["message"]
    assert "It fails alike with base's library" in rows["workload.py"]["message"]
