"""The server's uploads, reads and memory on both databases, as runs of 12 rows and jobs pile up."""

import http.client
import json
import random
import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.dashboard import UNLIMITED, Dashboard, commit, merge_with
from support.hosted import PLAIN, QUICK, TUNABLE
from support.postgres import Postgres

from .tools import repository_with

CLIENTS = 16
READS = 100
JOBS_A_RUN = 10


def templates():
    """Results as `run` writes them, with 15 noisy pairs a row. One in 20 has a slower row."""
    chance = random.Random(1)
    texts = []
    for index in range(100):
        result = merge_with(1, [0] * 12, id="@id", started_at="@time", branch="@branch", pull_request="@pull")
        result["base"]["commit"], result["head"]["commit"] = "@base", "@head"
        result["machine"]["cpu"] = f"CPU {index % 3}"
        for row in result["results"]:
            change = 0.1 if row is result["results"][0] and index % 20 == 1 else 0
            times = [chance.uniform(1e-3, 1.2e-3) for _ in range(15)]
            samples = [{"base": t, "head": t * chance.gauss(1 + change, 0.015), "calls": 60} for t in times]
            row["metrics"]["time"]["samples"] = samples
        texts.append(re.split(r'"@(\w+)"', json.dumps(result, indent=1)))
    return texts


def document(parts, number):
    """All are of one repository. One in four is a merge, and the others are pull requests."""
    is_merge = number % 4 == 0
    fields = {
        "id": str(uuid.UUID(int=random.Random(number).getrandbits(128))),
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_600_000_000 + 60 * number)),
        "branch": "main" if is_merge else f"change-{number // 4}",
        "pull": None if is_merge else 1 + number // 4,
        "base": commit(number // 4),
        "head": commit(number // 4 + 1 if is_merge else -number),
    }
    return "".join(json.dumps(fields[part]) if index % 2 else part for index, part in enumerate(parts))


def exchange(connection, token, method, path, body=None):
    connection.request(method, path, body, {"Authorization": f"Bearer {token}"})
    response = connection.getresponse()
    text = response.read()
    assert response.status in (http.client.OK, http.client.CREATED), text


def upload_rate(dashboard, start, end):
    texts = templates()

    def client(first):
        connection = dashboard.connect()
        for number in range(first, end, CLIENTS):
            body = document(random.Random(number).choice(texts), number)
            exchange(connection, dashboard.admin, "POST", "/api/v1/runs", body)

    began = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(client, range(start, start + CLIENTS)))
    return (end - start) / (time.monotonic() - began)


def read_time(connection, token, path, runs, chance, ids):
    """With a run, a series and a cursor that are drawn from all that are stored."""
    number = chance.randrange(runs)
    run, cursor = json.loads(document(["", "id"], number)), f"{1_600_000_000 + 60 * number}.0"
    target = path.format(run=run, series=1 + number % 12, pull=1 + number // 4, cursor=cursor, **ids)
    began = time.monotonic()
    exchange(connection, token, "GET", f"/{target}")
    return time.monotonic() - began


def run_real_jobs(server):
    workload = server.add_workload("bench.py", TUNABLE + QUICK.replace("x @ w", "product(x, w)"))
    jobs = {
        kind: server.finish(server.add_job(workload, kind, **PLAIN))["id"] for kind in ("profile", "optimize")
    }
    return {"workload": workload["id"], **jobs}


def add_copies(server, runs):
    """Of the real workload and its profile's row, by SQL. Half the jobs are the real workload's."""

    def repeat(count, insert):
        server.ask(
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) {insert}"
        )

    fresh_id, workloads = "lower(hex(randomblob(16)))", runs // 10
    same = "kind, runner, choices, revision, state, summary"
    repeat(runs // 100, "INSERT INTO teams (name) SELECT 'team ' || i FROM n")
    repeat(
        workloads,
        f"INSERT INTO workloads SELECT NULL, time - i, {fresh_id}, 1 + i % 2 * (i / 10), "
        "path, size, findings, repository, branch, revision, linker, webhook, problem, gate_url "
        "FROM n, workloads WHERE id = 1",
    )
    repeat(
        JOBS_A_RUN * runs,
        f"INSERT INTO hosted_jobs (time, uuid, team, workload, {same}) "
        f"SELECT time - i, {fresh_id}, 1, 1 + i % 2 * (i % {workloads}), {same} "
        "FROM n, hosted_jobs WHERE id = 1",
    )


def print_reads(servers, token, ids):
    """The servers, each with its number of runs, take turns, so that the machine's drift favours none."""
    lists = ["", "?cursor={cursor}", "?branch=main&outcome=fail", "?pull_request={pull}", "?outcome=fail"]
    paths = [f"runs{query}" for query in lists] + ["runs/{run}", "series/{series}", "runners", "tokens"]
    paths += ["jobs", "workloads", "workloads/{workload}", "jobs/{profile}", "jobs/{optimize}", "team"]
    paths = [
        "",
        "repositories/1",
        "server",
        *paths,
        *(f"api/v1/{path}" for path in paths),
        "api/v1/repositories",
    ]
    paths += [
        "api/v1/series",
        "api/v1/series/{series}/measurements?cursor={cursor}",
        "api/v1/workloads/{workload}/jobs",
    ]
    chance = random.Random(2)
    print(f"| p95 in ms | {' | '.join(servers)} |\n|---|{'---|' * len(servers)}")
    for path in paths:
        connections = [(server.connect(), runs) for server, runs in servers.values()]
        rounds = [
            [read_time(connection, token, path, runs, chance, ids) for connection, runs in connections]
            for _ in range(READS)
        ]
        cells = (f"{1e3 * sorted(times)[READS * 95 // 100]:.1f}" for times in zip(*rounds))
        print(f"| `/{path}` | {' | '.join(cells)} |", flush=True)


def print_load(runs):
    with (
        repository_with({}) as repository,
        Postgres(is_durable=True) as postgres,
        Dashboard(repository).start(*UNLIMITED) as large,
        Dashboard(repository, "small") as small,
        Dashboard(repository, "shared", postgres.new_database()) as shared,
    ):
        ids = run_real_jobs(large)
        upload_rate(large, 0, runs // 10)
        large.command("backup", small.file)
        print(f"{upload_rate(large, runs // 10, runs):.0f} uploads a second on SQLite", flush=True)
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{large.process.pid}/status").read_text())[1]
        large.stop()
        add_copies(small, runs // 10)
        add_copies(large, runs)
        print(f"{int(peak) / 1e3:.0f} MB of memory at most, {large.file.stat().st_size / 1e6:.0f} MB on disk")
        began = time.monotonic()
        moved = large.command("move", "--database", shared.database)
        print(f"{moved.out.partition('.')[0]}{moved.err} in {time.monotonic() - began:.0f} s", flush=True)
        servers = {
            "SQLite, a tenth": (small, runs // 10),
            "SQLite": (large, runs),
            "PostgreSQL": (shared, runs),
        }
        for server, _ in servers.values():
            server.start(*UNLIMITED).admin = large.admin
        print_reads(servers, large.admin, ids)
        print(f"{upload_rate(shared, runs, runs + runs // 50):.0f} uploads a second on PostgreSQL")
