"""Uploads, and the jobs that the server runs."""

import contextlib
import json
import random
import signal
import socket
import sys
from pathlib import Path

import pytest

from support.dashboard import Dashboard
from support.hosted import ENDLESS, PLAIN, QUICK
from support.postgres import PASSWORD
from support.waiting import wait_until

pytestmark = pytest.mark.on_both_databases


def test_an_upload_is_profiled_without_reach_to_the_database_other_jobs_or_the_network(confined, dashboard):
    repo = confined
    repo.environment["KERNEL_GATE_SECRET_KEY"] = "a-key-of-the-servers-" * 2
    dashboard.stop()
    dashboard.start()
    probe = f"""
import glob, os, socket
def reaches(attempt):
    try:
        return bool(attempt())
    except OSError:
        return False
files = glob.glob("/proc/*/cmdline") + glob.glob("/proc/*/environ")
said = b"".join(open(name, "rb").read() for name in files if reaches(lambda: open(name, "rb").read()))
found = [what for what, attempt in {{
    "the folder": lambda: os.listdir({str(dashboard.data)!r}),
    "the database": lambda: open({str(dashboard.file)!r}),
    "a job": lambda: open({str(dashboard.data)!r} + "/running-jobs/another/result.json"),
    "a job's copy": lambda: open({str(repo.temporary / "another.py")!r}),
    "the server": lambda: socket.create_connection(("127.0.0.1", {dashboard.port}), 2),
    "a secret": lambda: any(word[::-1] in said for word in (b"eht-fo-yek", {PASSWORD[::-1].encode()!r})),
}}.items() if reaches(attempt)]
assert not found, found
"""
    workload = dashboard.add_workload("C:\\my files\\-bénch 1.py", probe + QUICK)
    assert (workload["path"], "socket" in [each["name"] for each in workload["findings"]]) == (
        "-bénch 1.py",
        True,
    )
    repo.write({dashboard.data / "running-jobs/another/result.json": "{}", repo.temporary / "another.py": ""})
    job = dashboard.finish(dashboard.add_job(workload, **PLAIN, batch_sizes=[1, "4"], price_per_hour=3600))
    assert (job["state"], job["error"]) == ("done", None), job["result"]
    rows = job["result"]["results"]
    assert [row["cost_per_million"] for row in rows] == pytest.approx(
        [1e6 * row["seconds"] / size for row, size in zip(rows, (1, 4))]
    )
    repo.write({repo.temporary / "another.py": None})
    assert str(dashboard.data) not in json.dumps(job)
    assert "A million items take" in dashboard.request("GET", f"/jobs/{job['id']}").text
    wait_until(lambda: not (dashboard.data / "running-jobs" / job["id"]).exists())

    assert dashboard.get("team")["used"]["storage"] > len(json.dumps(job["result"]))
    assert dashboard.request("DELETE", f"/api/v1/workloads/{workload['id']}").status == 204
    assert (
        dashboard.get("team")["used"]["storage"],
        dashboard.request("GET", f"/jobs/{job['id']}").status,
    ) == (0, 404)


def test_a_model_is_profiled_at_the_price_of_the_machine(repo):
    onnx = pytest.importorskip("onnx.parser")
    text = '<ir_version: 8, opset_import: ["": 17]>'
    text += "g (float[N, 4096] x) => (float[N, 4096] y) { y = Softmax(x) }"
    with Dashboard(repo).start("--price", "2.5") as server:
        model = server.add_workload("model.onnx", onnx.parse_model(text).SerializeToString())
        job = server.finish(server.add_job(model, batch_sizes=64))
    assert job["state"] == "done", job
    assert "Softmax" in [op["name"] for op in job["result"]["results"][0]["ops"]]
    assert (job["choices"]["price_per_hour"], job["result"]["price_per_hour"]) == (None, 2.5)


def test_a_broken_workload_fails_with_its_cause_and_a_slow_one_at_its_limit(dashboard):
    broken = dashboard.add_job(dashboard.add_workload("a.py", "import no_such_package\n" + QUICK), **PLAIN)
    slow = dashboard.add_job(dashboard.add_workload("b.py", ENDLESS), **PLAIN, max_time="1s")
    assert "no_such_package" in dashboard.finish(broken)["error"]
    assert "at its limit of 1 s" in dashboard.finish(slow)["error"]


def test_bad_input_gets_its_fix_and_stores_nothing(dashboard):
    model = dashboard.add_workload("model.onnx", b"\0\r\n--" + random.Random(1).randbytes(300_000))
    for name, content, cause in [
        ("notes.txt", "x", "is no workload"),
        ("a.py", "", "is empty"),
        ("a.py", "#" * 1_100_000, "1 MB"),
        ("*.py", "x", "Rename"),
    ]:
        answer = dashboard.send_file(name, content)
        assert (answer.status, cause in answer.json["message"]) == (400, True), answer
    for fields, cause in [
        ({}, "lacks 'kind'"),
        ({"kind": "optimise"}, "no source"),
        ({"kind": "profile", "runtimes": "torch_compile"}, "cannot run model.onnx"),
        ({"kind": "profile", "batch_sizes": "1 --no-sandbox"}, "batch_sizes"),
        ({"kind": "profile", "batch_sizes": list(range(1, 99))}, "too many"),
        ({"kind": "profile", "runner": "ssh://elsewhere"}, "no such runner"),
        ({"kind": "profile", "max_time": "2h"}, "up to 1h"),
        ({"kind": "profile", "python": "sh"}, "does not take 'python'"),
    ]:
        answer = dashboard.request("POST", f"/api/v1/workloads/{model['id']}/jobs", fields)
        assert (answer.status, cause in answer.json["message"]) == (400, True), answer
    assert (dashboard.all("workloads"), dashboard.all(f"workloads/{model['id']}/jobs")) == ([model], [])
    assert dashboard.request("GET", f"/api/v1/workloads/{model['id']}/file").content[5:] == random.Random(
        1
    ).randbytes(300_000)


def status_before_body(dashboard, token, length):
    with socket.create_connection(("127.0.0.1", dashboard.port), 30) as client:
        head = f"POST /api/v1/workloads HTTP/1.1\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\n"
        client.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
        return int(client.recv(100).split()[1])


def test_what_is_too_large_or_over_a_quota_is_refused_unread(dashboard):
    team = dashboard.request("POST", "/api/v1/teams", {"name": "small", "storage": "1 MB", "jobs": 1}).json
    sent = [
        (dashboard.admin, 100 << 20),
        (dashboard.admin, 101 << 20),
        (team["token"], 2_000_000),
        ("kg_0", 99_000),
    ]
    assert [status_before_body(dashboard, *each) for each in sent] == [100, 413, 413, 401]

    operator, dashboard.admin = dashboard.admin, team["token"]
    workload = dashboard.add_workload("a.py", ENDLESS + "#" * 990_000)
    assert "past its 1 MB" in dashboard.send_file("b.py", "#" * 9000).json["message"]
    job = dashboard.add_job(workload, **PLAIN)
    jobs = f"/api/v1/workloads/{workload['id']}/jobs"
    assert "1 job queued or running" in dashboard.request("POST", jobs, {"kind": "profile"}).json["message"]
    dashboard.request("PATCH", f"/api/v1/teams/{team['id']}", {"minutes": 0}, operator)
    assert "used up its minutes" in dashboard.finish(job)["error"]
    assert dashboard.request("POST", jobs, {"kind": "profile"}).status == 429


def runs_of(job):
    """The commands that servers are running for it. Each server has a folder of its own."""
    commands = set()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            commands.add(file.read_bytes())
    return {command for command in commands if f"{job['id']}/result.json".encode() in command}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_jobs_outlive_their_server_and_can_be_cancelled(dashboard, how):
    workload = dashboard.add_workload("a.py", ENDLESS)
    running, queued, last = (dashboard.add_job(workload, **PLAIN) for _ in range(3))
    wait_until(lambda: runs_of(running))
    dashboard.stop(how)
    wait_until(lambda: not runs_of(running))
    dashboard.start()
    wait_until(lambda: runs_of(running))
    assert [dashboard.get(f"jobs/{job['id']}")["attempts"] for job in (running, queued)] == [2, 0]
    assert [dashboard.cancel(job)["state"] for job in (queued, running)] == ["failed", "running"]
    assert (dashboard.finish(running)["error"], runs_of(running)) == ("It was cancelled.", set())
    wait_until(lambda: runs_of(last))


def test_two_servers_share_the_jobs_and_one_takes_over_from_the_other(repo, dashboard):
    if not dashboard.database:
        pytest.skip("Only PostgreSQL can be shared")
    with Dashboard(repo, "second", dashboard.database).start() as second:
        workload = dashboard.add_workload("a.py", ENDLESS)
        jobs = [dashboard.add_job(workload, **PLAIN) for _ in range(3)]
        wait_until(lambda: all(map(runs_of, jobs[:2])))
        assert [len(runs_of(job)) for job in jobs] == [1, 1, 0]
        theirs, ours = sorted(
            jobs[:2], key=lambda job: not (second.data / "running-jobs" / job["id"]).exists()
        )
        second.stop(signal.SIGKILL)
    dashboard.cancel(ours)
    wait_until(lambda: runs_of(jobs[2]))
    assert dashboard.get(f"jobs/{theirs['id']}")["attempts"] == 1, "Its lease had not run out."
    dashboard.ask(f"UPDATE hosted_jobs SET lease = 0 WHERE uuid = '{theirs['id']}'")
    dashboard.cancel(jobs[2])
    wait_until(lambda: runs_of(theirs))
    dashboard.ask("UPDATE hosted_jobs SET attempts = 9, holder = 'a third'")
    wait_until(lambda: not runs_of(theirs))
    assert dashboard.get(f"jobs/{theirs['id']}")["state"] == "running", (
        "One that has lost it must not end it."
    )


def test_old_jobs_are_pruned(dashboard):
    workload = dashboard.add_workload("a.py", ENDLESS)
    old, new = (dashboard.finish(dashboard.cancel(dashboard.add_job(workload, **PLAIN))) for _ in range(2))
    dashboard.stop()
    dashboard.ask(f"UPDATE hosted_jobs SET time = time - 91 * 86400 WHERE uuid = '{old['id']}'")
    dashboard.start()
    wait_until(
        lambda: [job["id"] for job in dashboard.all(f"workloads/{workload['id']}/jobs")] == [new["id"]]
    )


def test_a_job_runs_in_the_sandbox_of_a_named_runner_at_its_price(repo, far):
    runner = {"ssh": next(iter(far.homes)), "price": 7, "python": sys.executable}
    repo.write({"../runners.yml": json.dumps({"runners": {"box": runner}})})
    with Dashboard(repo).start(
        "--config", repo.home / "runners.yml", "--on", "box", "--on", "local"
    ) as server:
        confined = f"import os\nassert not os.path.exists({str(server.file)!r})\n"
        job = server.finish(server.add_job(server.add_workload("a.py", confined + QUICK), **PLAIN))
        assert (job["state"], job["runner"], job["result"]["price_per_hour"]) == ("done", "box", 7), job
        assert server.get("team")["runners"] == ["box", "local"]
        assert list(far.homes[runner["ssh"]].glob(".cache/kernel-gate/*"))
