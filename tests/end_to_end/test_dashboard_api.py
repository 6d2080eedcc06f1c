"""Uploads, lists and history."""

import csv
import io
import json
import shlex

import pytest

from support.dashboard import commit, merge_with
from support.github import Server, always
from support.results import save
from support.workloads import plain_workload

pytestmark = [pytest.mark.quick, pytest.mark.on_both_databases]


def test_an_upload_comes_back_as_it_was_and_a_repeat_changes_nothing(dashboard):
    result = merge_with(1, [0.1], outcome="pass", from_a_later_release=[1])
    first = dashboard.upload(b"\xef\xbb\xbf" + json.dumps(result).encode())
    again = dashboard.upload({**result, "id": result["id"].upper(), "notes": ["Published again."]})
    assert [(one.status, one.json["created"]) for one in (first, again)] == [(201, True), (200, False)]
    assert dashboard.upload(merge_with(1, [0.2], id=result["id"])).status == 409
    assert dashboard.get(f"runs/{result['id']}") == result
    assert [run["outcome"] for run in dashboard.all("runs")] == ["fail"], "It is judged again."


def test_a_bad_upload_names_its_cause_and_stores_nothing(dashboard):
    good = merge_with(1, [0])
    for body, status, cause in [
        ("", 400, "not complete JSON"),
        (json.dumps(good)[:-9], 400, "not complete JSON"),
        ("[" * 100_000, 400, "nested too deeply"),
        ("[" + "{}," * 4_000_000 + "{}]", 400, "too many values"),
        ({**good, "schema_version": 2}, 400, "format version 2"),
        ({**good, "id": "../x"}, 400, "id is not a UUID"),
        ({**good, "started_at": "noon"}, 400, "started_at"),
        ({**good, "repository": "a\nb"}, 400, "one line"),
        ({**good, "head": {**good["head"], "commit": "main"}}, 400, "head.commit"),
        ({**good, "results": good["results"] * 2}, 400, "two rows"),
        ({**good, "results": [{**good["results"][0], "part": 3}]}, 400, "part"),
        ({**good, "results": [{}]}, 400, "results[0] has no field"),
        (b" " * (17 << 20), 413, "16 MiB"),
        (iter([b" " * (1 << 20)] * 17), 413, "16 MiB"),
    ]:
        answer = dashboard.upload(body)
        assert (answer.status, cause in answer.json["message"]) == (status, True), answer.text
    assert dashboard.upload(b" " * (1 << 20), token=None).status == 401
    assert dashboard.all("runs") == dashboard.all("repositories") == []
    assert dashboard.upload(iter([json.dumps(good).encode()]), Expect="100-continue").status == 201


def test_lists_are_filtered_and_paged_without_loss(dashboard):
    results = [
        merge_with(
            number // 3,
            [0.1 * (number % 2)],
            repository=f"r{number % 4 // 2}",
            branch=f"b {number % 3}",
            pull_request=number % 5 or None,
        )
        for number in range(40)
    ]
    dashboard.add(*results)
    for index, result in enumerate(results):
        result["outcome"] = "fail" if index % 2 else "pass"
    wanted = {"repository": "r1", "branch": "b 1", "pull_request": 2, "outcome": "fail"}
    for mask in range(16):
        query = {name: value for bit, (name, value) in enumerate(wanted.items()) if mask >> bit & 1}
        matching = [result["id"] for result in reversed(results) if query.items() <= result.items()]
        assert [run["id"] for run in dashboard.all("runs", limit=4, **query)] == matching, query
    assert [one["name"] for one in dashboard.all("repositories", limit=1)] == ["r0", "r1"]
    for query, cause in {
        "limit=0": "from 1 to",
        "cursor=x": "`next`",
        "outcome=ok": "pass",
        "brnach=a": "'branch'",
    }.items():
        answer = dashboard.request("GET", f"/api/v1/runs?{query}")
        assert (answer.status, cause in answer.json["message"]) == (400, True), answer.text


def test_ten_merges_that_each_pass_are_flagged_with_their_cost(dashboard):
    dashboard.add(*(merge_with(number, [0, 0.01 * (5 < number <= 15)]) for number in range(1, 21)))
    assert {run["outcome"] for run in dashboard.all("runs")} == {"pass"}
    dirty = merge_with(21, [0.5, 0.5])
    dirty["head"]["dirty"] = True
    dashboard.add(
        dirty, merge_with(21, [0.5, 0.5], pull_request=7), merge_with(21, [0.5, 0.5], default_branch="trunk")
    )
    assert dashboard.request("PATCH", "/api/v1/runners/1", {"price_per_hour": 3.6}).status == 204

    flat, creeping = (series["chains"][0] for series in dashboard.all("series"))
    assert (flat["verdict"], flat["merges"], flat["findings"]) == ("equivalent", 20, [])
    (finding,) = creeping["findings"]
    assert (finding["kind"], finding["base_commit"], finding["head_commit"]) == (
        "drift",
        commit(5),
        commit(15),
    )
    assert finding["change"]["low"] < 1.01**10 - 1 < finding["change"]["high"]
    assert f"--base {commit(5)[:12]} --head {commit(15)[:12]}" in finding["command"]
    assert creeping["latest"]["cost_per_million"] == pytest.approx(0.1, rel=0.001)  # 400 us for four items.
    assert dashboard.all("runners")[0]["noise"] == pytest.approx(0.004, rel=0.1)
    assert "has become slower in 1 of 2" in dashboard.request("GET", "/repositories/1").text
    assert len(dashboard.all("series/2/measurements", limit=7)) == 23


def test_names_stay_text_in_pages_sql_csv_and_commands(dashboard):
    nasty = "=1+1'); DROP TABLE runs;--\"><blink>$(x),é"
    for number in range(1, 8):
        result = merge_with(number, [0.01], repository=nasty, repository_url="javascript:<blink>")
        result.update(branch=nasty, default_branch=nasty, job={"key": "", "title": nasty})
        result["machine"].update(cpu=nasty + str(number % 2), gpu=nasty, labels=[nasty])
        result["results"][0].update(workload=nasty, case=nasty, runtime=nasty, dtype=nasty)
        dashboard.add(result)
    dashboard.token("read", f"--name={nasty}", f"--repository={nasty}")
    for path in ("", "runs", f"runs/{result['id']}", "repositories/1", "series/1", "runners", "tokens"):
        page = dashboard.request("GET", f"/{path}").text
        assert ("blink" in page, "<blink" in page, "javascript:" in page) == (True, False, False), path
    assert len(dashboard.all("runs", repository=nasty, branch=nasty)) == 7
    command = dashboard.get("series/1")["chains"][0]["findings"][0]["command"]
    assert f"--workload={nasty}" in shlex.split(command)
    table = dashboard.request("GET", "/api/v1/series/1/measurements?format=csv").text
    lines = list(csv.DictReader(io.StringIO(table)))
    assert [(line["branch"], round(float(line["change"]), 3)) for line in lines] == [("'" + nasty, 0.01)] * 7
    assert dashboard.command("export", "--csv", "-").out.splitlines() == table.splitlines()


def test_a_result_that_could_not_be_sent_is_kept_for_upload(repo, dashboard):
    file = save(merge_with(1, [0]), repo.home)
    repo.environment["KERNEL_GATE_TOKEN"] = "kg_0"
    refused = repo.gate("merge", file, "--upload", dashboard.url)
    assert (refused.status, "It is kept as" in " ".join(refused.out.split())) == (0, True), refused.out
    assert repo.gate("upload", "--url", dashboard.url).status == 2

    repo.environment["KERNEL_GATE_TOKEN"] = dashboard.token("ci")
    sent = repo.gate("upload", "--url", dashboard.url + "/")
    assert (sent.status, sent.out) == (0, f"{dashboard.url}/runs/{file.stem}\n")
    assert "No result is waiting" in repo.gate("upload", "--url", dashboard.url).out

    repo.write({"a.json": "{", "b.json": json.dumps(merge_with(2, [0]))})
    mixed = repo.gate("upload", ".", file, "--url", dashboard.url, "--branch", "other")
    assert (mixed.status, "a.json is not a kernel-gate result" in mixed.err) == (2, True)
    assert ([run["branch"] for run in dashboard.all("runs")], file.exists()) == (["other", "main"], True)


def test_a_server_that_is_down_only_warns(repo):
    repo.environment["KERNEL_GATE_TOKEN"] = "kg_0"
    with Server() as down:
        down.answer = always(503, Retry_After=3600)
        arguments = ("upload", save(merge_with(1, [0]), repo.home), "--url", down.url)
        runs = [repo.gate(*arguments), repo.gate(*arguments, "--strict")]
    assert [(run.status, "1 result not uploaded" in run.err) for run in runs] == [(0, True), (1, True)]


def test_only_an_uploaded_merge_takes_the_pairs_that_show_creep(repo, dashboard):
    repo.environment["KERNEL_GATE_TOKEN"] = dashboard.token("ci")
    repo.commit({"bench.py": plain_workload(), ".kernel-gate.yml": "runtimes: python\nband: 90%\nbudget: 1h"})
    repo.commit({"a": ""})

    def count_pairs():
        return len(repo.run("--base", "HEAD~1", "--upload", dashboard.url).row["metrics"]["time"]["samples"])

    assert count_pairs() >= 20
    repo.write({"a": "not committed"})
    assert count_pairs() < 20
