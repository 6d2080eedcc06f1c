"""What only PostgreSQL has. The tests marked `on_both_databases` run on it too."""

import shutil
from pathlib import Path

from support.dashboard import Dashboard, merge_with
from support.postgres import PASSWORD, ask
from support.results import STORED, stored_job


def test_a_move_takes_every_row_and_never_uses_an_id_again(repo, postgres):
    url = postgres.new_database()
    with Dashboard(repo) as old, Dashboard(repo, "new", url) as new:
        old.data.mkdir()
        shutil.copy(STORED.with_name("dashboard-v3.sqlite"), old.file)
        old.start("--keep-job-days", "100000").admin = new.admin = old.token("admin")
        old.add(*(merge_with(number, [0.01, 0]) for number in range(30, 40)))
        old.request("POST", "/api/v1/jobs", stored_job(revision=99))
        model = old.add_workload("model.onnx", bytes(range(256)) * 40_000)
        gone = old.all("runs")[0]["id"]
        highest = old.ask("SELECT max(id) FROM runs")[0][0]
        old.request("DELETE", f"/api/v1/runs/{gone}")
        paths = [
            "runs",
            "series",
            "runners",
            "jobs",
            "repositories",
            "tokens",
            "teams",
            "workloads",
            "invitations",
        ]
        paths += [f"workloads/{each['id']}/jobs" for each in old.all("workloads")]
        before = [old.all(path) for path in paths]
        assert "Stop it first" in old.command("move", "--database", url).err
        old.stop()

        assert old.command("move", "--database", url).status == 0
        for (table,) in old.ask(
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        ):
            assert (
                0
                < old.ask(f"SELECT count(*) FROM {table}")[0][0]
                == new.ask(f"SELECT count(*) FROM {table}")[0][0]
            ), table
        assert "in use already" in old.command("move", "--database", url).err
        new.start("--keep-job-days", "100000")
        assert [new.all(path) for path in paths] == before
        assert (
            new.request("GET", f"/api/v1/workloads/{model['id']}/file").content == bytes(range(256)) * 40_000
        )
        new.add(merge_with(50, [0]))
        assert new.ask("SELECT max(id) FROM runs") == [(highest + 1,)]


def test_it_hides_the_password_and_goes_on_after_the_database_crashed(repo, postgres):
    with Dashboard(repo, database=postgres.new_database()).start() as dashboard:
        assert PASSWORD not in Path(f"/proc/{dashboard.process.pid}/cmdline").read_text()
        dashboard.add(merge_with(1, [0]))
        postgres.crash()
        try:
            assert (
                dashboard.request("GET", "/health").status
                == dashboard.upload(merge_with(2, [0])).status
                == 503
            )
            assert dashboard.request("GET", f"/invitations/{PASSWORD}").status == 503
        finally:
            postgres.start()
        dashboard.add(merge_with(2, [0]))
        assert len(dashboard.all("runs")) == 2
        assert dashboard.get("runs", branch=b"\0\xff")["runs"] == []
    assert PASSWORD not in (repo.home / "server.log").read_text()


def test_a_database_that_it_cannot_use_is_refused_untouched(repo, postgres):
    foreign, newer = postgres.new_database(), postgres.new_database()
    ask(foreign, "CREATE TABLE notes (text TEXT)")
    ask(newer, "CREATE TABLE kernel_gate_version AS SELECT 99 AS version")
    for url, cause in {
        foreign: "another program's",
        newer: "format version 99",
        postgres.url("typo"): "does not exist",
    }.items():
        run = repo.gate("token", "list", "--database", url)
        assert (run.status, cause in run.err, PASSWORD in run.err) == (2, True, False), run.err
    assert ask(foreign, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [("notes",)]
    assert "pg_dump" in repo.gate("backup", "copy", "--database", newer).err
