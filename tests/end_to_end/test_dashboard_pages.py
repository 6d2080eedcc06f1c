"""The pages in their rarer states. A field that a template lacks is an error only once it is reached."""

import html
import re

import pytest

from support.dashboard import commit, merge_with
from support.results import stored_job

pytestmark = [pytest.mark.quick, pytest.mark.on_both_databases]


def text_of(dashboard, path, **options):
    answer = dashboard.request("GET", path, **options)
    assert answer.status == 200, answer.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", answer.text)).split())


def test_an_empty_dashboard_says_how_to_fill_it(dashboard):
    for path in ("/", "/runs", "/jobs", "/runners"):
        assert f"--upload {dashboard.url}" in text_of(dashboard, path), path
    assert "Ask an admin for a ci token, and then" in text_of(dashboard, "/", token=dashboard.token("read"))
    assert dashboard.request("GET", "/assets/layout").status == 404


def test_long_lists_are_folded_or_paged(dashboard):
    dashboard.add(merge_with(1, [0] * 33, pull_request=7))
    assert "No merge has been measured yet" in text_of(dashboard, "/series/1")
    dashboard.add(*(merge_with(number, [0.2 * (number % 2), 0]) for number in range(1, 15)))
    dashboard.request("PATCH", "/api/v1/runners/1", {"price_per_hour": 3.6})
    for path, parts in {
        "/repositories/1": ["main has become slower in 1 of 2", "of it added", "3 more", "Make public"],
        "/series/1": ["Step of +20.0%", "Earlier findings"],
        "/series/1?limit=2": ["Older"],
        "/runs?pull_request=7&limit=1": ["main #7", "Older"],
        "/runs?branch=none": ["No run matches"],
    }.items():
        text = text_of(dashboard, path)
        assert [part for part in parts if part not in text] == [], path


def test_a_drift_shows_how_to_confirm_it_and_then_the_answer(dashboard):
    dashboard.add(*(merge_with(number, [0.01]) for number in range(1, 11)))
    assert "To confirm it directly:kernel-gate run" in text_of(dashboard, "/series/1")
    direct = merge_with(10, [0.1])
    direct["base"]["commit"] = commit(0)
    dashboard.add(direct)
    assert "Measured directly: slower, +10.0%" in text_of(dashboard, "/series/1")


def test_a_diff_keeps_its_blank_lines(dashboard):
    job = stored_job()
    job["candidates"][0]["diff"] = "--- a\n \n\n-old\n+new\n"
    assert dashboard.request("POST", "/api/v1/jobs", job).status == 201
    page = html.unescape(dashboard.request("GET", f"/jobs/{job['id']}").text)
    assert "<pre>--- a\n \n\n<del>-old</del>\n<ins>+new</ins>\n</pre>" in page
