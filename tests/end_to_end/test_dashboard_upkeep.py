"""Kills, stalls, a full disk, backups, retention and other versions' databases."""

import contextlib
import http.client
import itertools
import json
import random
import resource
import shutil
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.dashboard import UNLIMITED, Dashboard, merge_with
from support.hosted import PLAIN, QUICK
from support.results import STORED, stored_job, without_additions


def is_sound(dashboard):
    """Each run has its document, and two measurements."""
    runs, documents, measurements = (
        dashboard.ask(f"SELECT count(*) FROM {table}")[0][0]
        for table in ("runs", "documents", "measurements")
    )
    counted = dashboard.ask("SELECT sum(runs) FROM repositories")[0][0]
    is_intact = dashboard.database or dashboard.ask("PRAGMA integrity_check") == [("ok",)]
    return is_intact and runs == documents == measurements / 2 == counted


class Clients:
    """They send until the server is killed, and keep what it acknowledged."""

    def __init__(self, dashboard):
        self.dashboard = dashboard
        self.numbers = itertools.count(1)
        self.runs, self.runs_in_doubt, self.files, self.jobs = [], [], {}, []
        self.workload = dashboard.add_workload("a.py", QUICK)

    def send_run(self):
        result = merge_with(next(self.numbers), [0, 0])
        self.runs_in_doubt.append(result)
        assert self.dashboard.upload(result).status == 201
        self.runs_in_doubt.remove(result)
        self.runs.append(result)

    def send_file_and_job(self):
        content = random.Random(next(self.numbers)).randbytes(100_000)
        self.files[self.dashboard.add_workload("model.onnx", content)["id"]] = content
        self.jobs.append(self.dashboard.add_job(self.workload, **PLAIN)["id"])

    def repeat(self, send, has_begun):
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                send()
                has_begun.set()


@pytest.mark.on_both_databases
@pytest.mark.parametrize("kills", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_kills_during_uploads_and_jobs_lose_nothing_acknowledged_and_double_nothing(dashboard, kills):
    chance, clients = random.Random(1), Clients(dashboard)
    with ThreadPoolExecutor(4) as pool:
        for number in range(kills):
            has_begun = threading.Event()
            sends = [clients.send_run, clients.send_file_and_job] * 2
            sending = [pool.submit(clients.repeat, send, has_begun) for send in sends]
            has_begun.wait(60)
            time.sleep(chance.uniform(0, 2 if number % 20 == 19 else 0.05))
            dashboard.stop(signal.SIGKILL)
            for each in sending:
                each.result()
            dashboard.start(*UNLIMITED)
    assert all(dashboard.get(f"runs/{result['id']}") == result for result in clients.runs)
    assert {dashboard.upload(result).status for result in clients.runs_in_doubt} <= {200, 201}
    stored = [run["id"] for run in dashboard.all("runs", limit=1000)]
    assert sorted(stored) == sorted(result["id"] for result in clients.runs + clients.runs_in_doubt)
    assert all(
        dashboard.request("GET", f"/api/v1/workloads/{id_}/file").content == content
        for id_, content in clients.files.items()
    )
    assert dashboard.ask("SELECT count(*) FROM workloads") == dashboard.ask(
        "SELECT count(*) FROM workload_files"
    )
    jobs = dashboard.all(f"workloads/{clients.workload['id']}/jobs", limit=1000)
    assert {job["id"] for job in jobs if job["state"] != "failed"} >= set(clients.jobs)
    assert (jobs[-1]["attempts"] > 1, dashboard.finish(jobs[-1])["state"]) == (True, "done")
    assert is_sound(dashboard)


def test_stalled_clients_block_neither_others_nor_a_clean_stop(repo):
    def allow_few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (150, 150))

    with Dashboard(repo).start(preexec_fn=allow_few_descriptors) as dashboard, contextlib.ExitStack() as held:
        upload = f"POST /api/v1/runs HTTP/1.1\r\nAuthorization: Bearer {dashboard.admin}\r\n"
        upload += "Content-Length: 9999999\r\n\r\n{"
        for start in ["", "GET / HT", upload, "GET /assets/chart.js HTTP/1.1\r\n\r\n" * 50] * 75:
            held.enter_context(socket.create_connection(("127.0.0.1", dashboard.port))).sendall(
                start.encode()
            )
        started = time.monotonic()
        dashboard.add(merge_with(1, [0, 0]))
        assert len(dashboard.all("runs")) == 1
        assert dashboard.stop() == 0
        assert time.monotonic() - started < 25, "It waited for their time to run out."
    assert [file.name for file in dashboard.data.iterdir()] == ["dashboard.sqlite"]


def test_what_is_no_request_gets_an_answer(dashboard):
    for text, status in {
        "nonsense\r\n\r\n": b"400",
        f"GET / HTTP/1.1\r\nA: {'a' * 50_000}\r\n\r\n": b"431",
    }.items():
        with socket.create_connection(("127.0.0.1", dashboard.port)) as client:
            client.sendall(text.encode())
            assert client.recv(100).split()[1] == status
    assert dashboard.request("PUT", "/api/v1/runs").headers["Allow"] == "POST, GET"
    assert (dashboard.request("HEAD", "/health").status, dashboard.request("GET", "/api/v2").status) == (
        200,
        404,
    )


def test_a_full_disk_is_an_error_that_passes(dashboard):
    resource.prlimit(dashboard.process.pid, resource.RLIMIT_FSIZE, (500_000, resource.RLIM_INFINITY))
    answers = [dashboard.upload(merge_with(number, [0, 0])) for number in range(30)]
    assert (answers[0].status, answers[-1].status) == (201, 507)
    assert "disk is full" in answers[-1].json["message"]
    assert len(dashboard.all("runs")) == sum(answer.status == 201 for answer in answers)
    resource.prlimit(dashboard.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    dashboard.add(merge_with(30, [0, 0]))
    assert is_sound(dashboard)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("user_version = 99", "format version 99"),
        ("application_id = 7", "another program's"),
        (None, "not a database"),
    ],
)
def test_a_database_that_it_cannot_read_is_refused_untouched(dashboard, change, cause):
    dashboard.stop()
    dashboard.ask(f"PRAGMA {change}") if change else dashboard.file.write_text("notes\n" * 200)
    before = dashboard.file.read_bytes()
    for command in (["serve", "--listen", "127.0.0.1:0"], ["token", "create", "--role", "ci"]):
        run = dashboard.command(*command)
        assert (run.status, cause in run.err) == (2, True), run.err
    assert [file.read_bytes() for file in dashboard.data.iterdir()] == [before]


def test_wrong_usage_gets_its_fix(repo, dashboard):
    for arguments, cause in [
        (["serve", "--listen", f"127.0.0.1:{dashboard.port}"], "Address already in use"),
        (["serve", "--listen", "http://x"], "HOST:PORT"),
        (["token", "create", "--role", "root"], "admin"),
        (["token", "craete"], "create"),
        (["backup", dashboard.file], "cannot replace"),
        (["export"], "--results"),
    ]:
        run = dashboard.command(*arguments)
        assert (run.status, cause in run.err) == (2, True), run.err
    assert "There is no" in repo.gate("backup", "copy", "--data", "typo").err


def test_a_backup_and_an_export_of_a_live_server_each_restore_it(repo, dashboard):
    dashboard.add(*(merge_with(number, [0, 0.01]) for number in range(1, 9)))
    with Dashboard(repo, "restored") as restored, Dashboard(repo, "refilled").start() as refilled:
        assert dashboard.command("backup", restored.file).status == 0
        restored.start().admin = dashboard.admin
        assert dashboard.command("export", "--results", "exported").status == 0
        repo.environment["KERNEL_GATE_TOKEN"] = refilled.admin
        assert repo.gate("upload", "exported", "--url", refilled.url).status == 0
        for path in ("runs", "series", "runners"):
            assert restored.all(path) == refilled.all(path) == dashboard.all(path)


@pytest.mark.on_both_databases
def test_retention_removes_old_runs_and_can_spare_merges(dashboard):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    dashboard.add(
        merge_with(1, [0, 0]), merge_with(2, [0] * 3, pull_request=7), merge_with(3, [0, 0], started_at=now)
    )
    for flag, left in [("--keep-branch-days", 2), ("--keep-days", 1)]:
        dashboard.stop()
        dashboard.start(flag, "30")
        deadline = time.monotonic() + 60
        while len(dashboard.all("runs")) > left and time.monotonic() < deadline:
            time.sleep(0.02)
        assert [run["is_merge"] for run in dashboard.all("runs")] == [True] * left
        assert (len(dashboard.all("series")), dashboard.all("runners")[0]["runs"]) == (2, left)
        assert is_sound(dashboard)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_database_opens_whole(repo, version):
    """Beside it is what the API said of it then, and the token for that."""
    stored = json.loads(STORED.with_name(f"dashboard-v{version}.json").read_text())
    with Dashboard(repo) as dashboard:
        dashboard.data.mkdir()
        shutil.copy(STORED.with_name(f"dashboard-v{version}.sqlite"), dashboard.file)
        dashboard.start("--keep-job-days", "100000").admin = stored["token"]
        for path, answer in stored["answers"].items():
            assert without_additions(dashboard.get(path), answer) == without_additions(answer, answer), path
        result = json.loads(STORED.read_text())
        assert dashboard.get(f"runs/{result['id']}") == result
        assert dashboard.upload(result).status == 200
        assert {dashboard.request("GET", f"/runs/{run['id']}").status for run in dashboard.all("runs")} == {
            200
        }
        for workload in dashboard.all("workloads"):
            for job in dashboard.all(f"workloads/{workload['id']}/jobs"):
                assert dashboard.request("GET", f"/jobs/{job['id']}").status == 200
        dashboard.add(merge_with(99, [0]))
        assert dashboard.request("POST", "/api/v1/jobs", stored_job(revision=99)).status == 201
