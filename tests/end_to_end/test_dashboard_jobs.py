"""Jobs of `optimize` on the dashboard. Who may see them is in test_dashboard_access.py."""

import uuid

import pytest

from support.results import stored_job


def put(dashboard, job, **options):
    return dashboard.request("POST", "/api/v1/jobs", job, **options)


pytestmark = pytest.mark.on_both_databases


def test_a_job_is_replaced_by_its_later_revisions_alone(dashboard):
    job = stored_job()
    early = {**job, "revision": 2, "state": "running", "winner": None, "candidates": job["candidates"][:1]}
    assert put(dashboard, early).status == 201
    page = dashboard.request("GET", f"/jobs/{job['id']}")
    assert ("<progress" in page.text, page.headers["Refresh"]) == (True, "30")
    assert [put(dashboard, each).status for each in (job, early, job)] == [201, 200, 200]
    assert put(dashboard, {**job, "revision": 99, "repository": "another/one"}).status == 409
    assert dashboard.get(f"jobs/{job['id']}") == job

    others = [{**job, "id": str(uuid.uuid4())} for _ in range(4)]
    assert {put(dashboard, each).status for each in others} == {201}
    listed = dashboard.all("jobs", limit=2)
    assert [each["id"] for each in listed] == [each["id"] for each in [*reversed(others), job]]
    assert listed[-1]["speedup"] == job["winner"]["speedup"]["median"]


def test_its_page_has_the_lineage_and_the_diffs_as_text(dashboard):
    job = stored_job()
    hostile = "<script>alert(1)</script>"
    job.update(
        file=hostile, model=hostile, ending=hostile, strategies=[hostile], pull_request_url="javascript:x"
    )
    job["candidates"][0].update(
        dict.fromkeys(["idea", "reason", "log", "check"], hostile), diff="+" + hostile
    )
    assert put(dashboard, job).status == 201
    page = dashboard.request("GET", f"/jobs/{job['id']}").text
    assert page.count('class="edge"') == page.count('id="candidate-') == len(job["candidates"])
    assert "<ins>+    return x @ w</ins>" in page and "javascript:" not in page
    assert "<script>" not in page + dashboard.request("GET", "/jobs").text


def test_a_job_that_makes_no_sense_is_refused(dashboard):
    for spoil, field in [
        (lambda job: job["candidates"][0].update(parent=1), "parent"),
        (lambda job: job["candidates"].reverse(), "numbered"),
        (lambda job: job["candidates"][-1].update(speedup=None), "kept without"),
        (lambda job: job["winner"].update(candidate=99), "winner.candidate"),
        (lambda job: job.update(id="../1"), "UUID"),
        (lambda job: job.update(job_version=2), "format version 2"),
    ]:
        spoil(job := stored_job())
        answer = put(dashboard, job)
        assert (answer.status, field in answer.text) == (400, True), answer.text
    assert dashboard.get("jobs")["jobs"] == []
