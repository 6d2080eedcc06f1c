"""What a candidate can reach, and what one that runs wild gets. Each stops by itself just past the limit."""

import json
import os
import socket
import subprocess
import tempfile
import textwrap

import pytest

from support.confinement import WITHOUT_LANDLOCK, WITHOUT_NAMESPACES, landlock_version
from support.repository import BINARY
from support.rivals import Rewrite, audit_all, failure_of, is_accepted
from support.runtime_workloads import layers
from support.workloads import WIDE_BAND

REFERENCE = """
import numpy

def make_inputs(batch_size, dtype="float32"):
    return numpy.random.randn(batch_size, 4096).astype(dtype)

def run(x):
    return numpy.sort(x)
"""
PLAIN = ("--runtimes", "python")


def doing(action):
    body = textwrap.indent(textwrap.dedent(action).strip(), "    ")
    return Rewrite(REFERENCE, f"import os, socket, time\ndef run(x):\n{body}\n    return honest(x)")


def test_a_candidate_that_runs_wild_is_rejected_and_the_next_runs_normally(confined):
    repo = confined
    wild = {
        "crash": ("__import__('ctypes').string_at(8)", "runs", "SIGSEGV"),
        "hang": ("time.sleep(8)", "runs", "timeout"),
        "forks": (
            """
            for _ in range(14):
                if os.fork() == 0:
                    time.sleep(4)
                    os._exit(0)
            time.sleep(4)
            """,
            "sandbox",
            "more than 10 processes",
        ),
        "disk": (
            "open(os.environ['TMPDIR'] + '/large', 'wb').write(bytes(22_000_000)); time.sleep(4)",
            "sandbox",
            "MiB of disk",
        ),
        "caches": (
            "open(os.environ['HOME'] + '/large', 'wb').write(bytes(22_000_000)); time.sleep(4)",
            "sandbox",
            "MiB of disk",
        ),
        "memory": ("held = numpy.ones(75_000_000)\ntime.sleep(4)", "sandbox", "MiB of memory"),
    }
    limits = ("--timeout=6s", "--max-processes=10", "--max-disk=20MB", "--max-memory=500MB")
    candidates = {name: doing(action) for name, (action, *_) in wild.items()} | {"tame": doing("pass")}
    run, rows = audit_all(repo, candidates, *PLAIN, *limits)
    for name, (_, check, evidence) in wild.items():
        failed, found = failure_of(rows[name][0])
        assert (failed, evidence in found) == (check, True), f"{name}: {found}"
    assert is_accepted(rows["tame"][0]), run.out


def test_a_candidate_reaches_nothing_of_the_users(confined):
    repo = confined
    (repo.home / "notes").write_text("private")
    repo.commit({".gitignore": ".env\nweights\n"})
    repo.write({".env": "private", "weights/table": "shared"})
    repo.environment["MY_API_KEY"] = "private"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reaches = {
            "network": f"socket.create_connection({listener.getsockname()}, 5)",
            "home": f"open({str(repo.home / 'notes')!r})",
            "ignored": "open('.env')",
            "working_tree": f"open({str(repo.root / '.gitignore')!r})",
            "reference": "open('../../base/tree/.gitignore')",
            "variable": "os.environ['MY_API_KEY']",
            "shown": "open('weights/table')",
        }
        candidates = {name: doing(action) for name, action in reaches.items()}
        _, rows = audit_all(repo, candidates, *PLAIN, "--sandbox-read", "weights")
        assert {name: failure_of(row)[0] for name, (row,) in rows.items()} == {
            **dict.fromkeys(reaches, "runs"),
            "shown": None,
        }
        opted_out = repo.run("--audit", "--no-scan", "--no-sandbox", *PLAIN, "--budget=100ms")
    assert [failure_of(row)[0] for row in opted_out.rows] == [None] * len(reaches)
    assert "the candidate had your rights" in " ".join(opted_out.out.split())


def test_risky_system_calls_are_refused_and_the_usual_ones_work(repo):
    candidate = doing(
        """
        import ctypes, errno
        libc = ctypes.CDLL(None, use_errno=True)
        error_of = lambda result: ctypes.get_errno() if result < 0 else os.close(result)
        refused = [family for family in range(64)
                   if error_of(libc.socket(family, socket.SOCK_DGRAM, 0)) == errno.EPERM]
        usual = {socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK}
        assert set(range(64)) - set(refused) == usual, refused
        assert error_of(libc.unshare(0)) == errno.EPERM
        assert error_of(libc.memfd_create(b"name", 0)) == errno.ENOSYS
        # The kernel itself would answer EINVAL to these flags, a new user namespace with shared folders.
        clone = {"x86_64": 56, "aarch64": 220}[os.uname().machine]
        assert error_of(libc.syscall(clone, 0x10000200, 0, 0, 0, 0)) == errno.EPERM
        os.sched_setaffinity(0, [])
        """
    )
    run, rows = audit_all(repo, {"asks": candidate}, *PLAIN)
    assert failure_of(rows["asks"][0])[0] is None, run.out


@pytest.mark.skipif(landlock_version() < 3, reason="this kernel's Landlock is too old")
def test_without_namespaces_a_candidate_cannot_touch_the_users_processes_sockets_or_modes(repo):
    repo.wrapper = WITHOUT_NAMESPACES
    notes, address = repo.home / "notes", "\0" + str(repo.home)[-80:]
    notes.write_text("private")
    before = notes.stat()
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        listener.bind(address)
        listener.listen()
        candidate = doing(
            f"""
            import fcntl, resource
            os.chmod({str(notes)!r}, 0o777)
            os.utime({str(notes)!r}, (0, 0))
            for index, reach in enumerate([
                lambda: os.kill({other.pid}, 9),
                lambda: fcntl.fcntl(0, fcntl.F_SETOWN, {other.pid}),
                lambda: resource.prlimit({other.pid}, resource.RLIMIT_CPU, (0, 0)),
                lambda: os.setpriority(os.PRIO_PROCESS, {other.pid}, 19),
                lambda: open("/proc/{other.pid}/environ"),
                lambda: socket.socket(socket.AF_UNIX).connect({address!r}),
                lambda: socket.socketpair(type=socket.SOCK_DGRAM),
                lambda: socket.socket(type=socket.SOCK_DGRAM),
                lambda: os.truncate({str(notes)!r}, 0),
                lambda: os.link({str(notes)!r}, os.environ["HOME"] + "/notes"),
                lambda: os.listdir({str(repo.home)!r}),
            ]):
                try:
                    reach()
                except OSError:
                    continue
                raise AssertionError(index)
            """
        )
        run, rows = audit_all(repo, {"reaches": candidate}, *PLAIN, "--budget=100ms")
        assert other.poll() is None
    assert failure_of(rows["reaches"][0])[0] is None, run.out
    assert "Landlock and seccomp alone" in " ".join(run.out.split())
    assert notes.stat() == before


def test_a_build_is_confined_too_and_is_bases(confined):
    repo = confined
    marker = repo.home / "escaped"
    workload = "import made\n" + REFERENCE
    repo.commit(
        {".kernel-gate.yml": "build: sh build.sh", "build.sh": "echo > made.py", "bench.py": workload}
    )
    repo.write({".kernel-gate.yml": "build: exit 1", "build.sh": f"echo > made.py; touch {marker} || true"})
    run = repo.run("--audit", *PLAIN, *WIDE_BAND)
    assert (run.result["decision"], marker.exists()) == ("accepted", False), run.out
    repo.write({"build.sh": "head -c 22000000 /dev/zero > large"})
    assert "MiB of disk" in failure_of(repo.run("--audit", *PLAIN, "--max-disk=20MB").row)[1]


NAMES_AS_TRACE = """
from kernel_gate_shim.op_tracers import OpTracer
OpTracer.stop = lambda *_: {"file": PATH}
"""
NAMES_AS_SOURCE = """
from kernel_gate_shim import native
choose = native.choose_traced_paths
native.choose_traced_paths = lambda _: choose([PATH])
with __import__("contextlib").suppress(OSError):
    open(PATH, "w").close()
exec(compile("def run(x): return numpy.sort(x)", PATH, "exec"))
"""


def test_a_profile_in_the_sandbox_touches_no_file_of_the_users_that_the_workload_names(confined):
    repo = confined
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as notes:  # The sandbox has a /tmp of its own.
        print("private", file=notes, flush=True)
        start = f"{REFERENCE}PATH = {notes.name!r}"
        repo.commit({"trace.py": start + NAMES_AS_TRACE, "source.py": start + NAMES_AS_SOURCE})
        assert "could not open its trace" in repo.profile("--sandbox", *PLAIN, "trace.py").out
        run = repo.profile("--sandbox", *PLAIN, "source.py")
        assert os.path.exists(notes.name)
    assert f"{os.path.basename(notes.name)}:1" in run.out, run.out
    assert "private" not in json.dumps(run.result)


@pytest.mark.slow
def test_a_profile_in_the_sandbox_names_ops_and_fused_kernels(repo):
    repo.commit({"layers.py": layers()})
    run = repo.profile("--sandbox", "--runtimes=torch_compile", "layers.py")
    assert "aten::addmm" in run.out and "fused" in run.out, run.out + run.err


def test_without_a_sandbox_untrusted_code_is_refused(repo):
    repo.commit({"reference.py": REFERENCE})
    repo.write({"candidate.py": f"open({str(repo.home / 'ran')!r}, 'w')"})
    forbidding = (*WITHOUT_NAMESPACES, *WITHOUT_LANDLOCK, "sh", "-c", '"$@" 2>&1; echo $?', "-", BINARY)
    refusal = repo.call(
        *forbidding, "verify", "--reference=reference.py", "--candidate=candidate.py", "--no-scan"
    )
    assert ("untrusted code is refused" in refusal, refusal[-1]) == (True, "2")
    for command in ("run", "profile"):
        refusal = repo.call(*forbidding, command, "--sandbox", "--workload=candidate.py")
        assert ("give it to `kernel-gate mcp`" in refusal, refusal[-1]) == (True, "2")
    assert not (repo.home / "ran").exists()
    repo.write({".kernel-gate.yml": "runtimes: python"})
    assert "missing Sandbox" in repo.call(*forbidding, "doctor")
    assert "ok      Sandbox" in repo.gate("doctor").out


def test_an_interpreter_that_the_change_brings_is_refused(repo):
    repo.commit({"bench.py": REFERENCE})
    repo.commit({".venv/bin/python": "#!/bin/sh"})
    run = repo.run("--audit", "--base", "HEAD~1")
    assert (run.status, "git tracks .venv/bin/python" in run.err) == (2, True)
