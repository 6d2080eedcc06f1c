"""Comments, labels and job files, from saved results."""

import json
import re
import subprocess
import time
from xml.etree import ElementTree

import pytest

from support.github import PERSON, PERSONAL_TOKEN, READ_TOKEN, WRITE_TOKEN, Server, always
from support.jobs import Job, pull_request, workflow_run
from support.results import result_with, save

LABEL = "accept-regression"
NASTY = '\n::error::x\n\u00a0::add-mask::x ##[group]x | @octocat <b>&"]]> ```\uffff\x01 <!-- kernel-gate -->'


@pytest.fixture
def job(repo, github):
    repo.commit()
    return pull_request(repo, github, {"a": ""})


def publish(job, changes, *flags, **variables):
    result = result_with(changes, job)
    saved = job.folder / "published.json"
    done = job.gate("merge", save(result, job.folder), "--json", saved, *flags, **variables)
    done.result = json.loads(saved.read_text())
    return done


def test_a_regression_gets_a_comment_a_summary_an_annotation_and_outputs(job, github):
    done = publish(job, [0.1, 0, -0.1], "--junit", job.folder / "junit.xml")
    assert done.status == 1
    (comment,) = github.bodies()
    assert comment.splitlines()[1] == "### ❌ kernel-gate: Failed (1 slower, 1 faster, 1 equivalent)"
    assert f"add the label `{LABEL}` and run the job again" in comment
    assert comment.split("\n", 1)[1] == job.summary
    assert (
        "::error file=kernels/kernel_0.py,line=1,title=kernel-gate%3A slower (batch 1)::Time per" in done.out
    )
    wanted = {"outcome": "fail", "total": "3", "blocking": "1", "slower": "1", "faster": "1", "broken": "0"}
    assert wanted.items() <= job.outputs.items()
    suite = ElementTree.parse(job.outputs["junit"]).find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite.findall("*/failure"))) == ("3", "1", 1)
    assert (done.result["repository"], done.result["pull_request"]) == ("team/kernels", 7)


def test_the_comment_is_found_across_pages_and_never_overwritten_by_an_older_run(job, github):
    for number in range(250):
        github.add_comment(f"Remark {number}")
    publish(job, [0.1])
    publish(job, [0], GITHUB_RUN_ID="102")
    publish(job, [0.1], GITHUB_RUN_ID="101", GITHUB_RUN_ATTEMPT="5")
    (comment,) = github.bodies()
    assert "Passed" in comment
    publish(job, [-0.1], GITHUB_RUN_ID="102", GITHUB_RUN_ATTEMPT="2")
    assert ["1 faster" in comment for comment in github.bodies()] == [True]


def test_each_job_and_leg_has_its_own_comment(job, github):
    for _ in range(2):
        publish(job, [0], "--leg", '{"dtype": "fp16", "size": 8}')
        publish(job, [0], "--leg", '{"dtype": "fp32", "size": 8}')
        publish(job, [0], GITHUB_JOB="gpu")
    titles = [re.search(r"kernel-gate \((.*)\):", body)[1] for body in github.bodies()]
    assert titles == ["fp16, 8", "fp32, 8", "gpu"]


def test_a_copy_of_the_marker_by_someone_else_is_left_alone(job, github):
    publish(job, [0])
    forged = github.comments.pop()["body"].replace("run 100", "run 999")
    github.add_comment(forged)
    publish(job, [0.1])
    assert (github.bodies(PERSON), len(github.bodies())) == ([forged], 1)

    github.comments.clear()
    for changes in ([0], [0.1]):
        publish(job, changes, GITHUB_TOKEN=PERSONAL_TOKEN)
    assert ["Failed" in body for body in github.bodies(PERSON)] == [True]


def test_commenting_only_on_changes_still_corrects_an_earlier_comment(job, github):
    publish(job, [0], "--comment", "changes")
    publish(job, [0.1], "--comment", "never")
    assert github.comments == []
    publish(job, [0.1], "--comment", "changes")
    publish(job, [0], "--comment", "changes")
    assert ["Passed" in body for body in github.bodies()] == [True]


def test_a_long_report_fits_and_keeps_the_worst_regressions(job, github):
    changes = [0] * 1000 + [f"{number} {'é_*' * 9000}" for number in range(40)] + [0.1] * 900 + [3.0]
    assert publish(job, changes).status == 1
    (comment,) = github.bodies()
    assert len(comment) > 55_000
    assert "**+300%**" in comment.splitlines()[7]
    assert "Broken at head" in comment
    assert "Left out for length" in comment
    assert comment.count("<details>") == comment.count("</details>")
    assert len(job.summary.encode()) < 1 << 20


def test_a_refused_comment_leaves_the_verdict_alone_even_when_strict(job, github):
    done = publish(job, [0], "--strict", GITHUB_TOKEN=READ_TOKEN)
    assert (done.status, job.outputs["outcome"], len(github.requests)) == (0, "pass", 2)
    assert "::warning title=kernel-gate::No comment was posted: GitHub answered 403" in done.out
    assert "pull-requests: write" in job.summary


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(job, github, status):
    github.script = [github.answer, always(status, Retry_After=2)]
    assert publish(job, [0]).result["warnings"] == []
    assert github.requests[2].time - github.requests[1].time >= 2
    assert len(github.bodies()) == 1


def test_a_comment_that_arrived_despite_an_error_is_not_posted_twice(job, github):
    github.script = [github.answer, lambda request: (502, github.answer(request)[1], {})]
    assert publish(job, [0]).result["warnings"] == []
    assert len(github.bodies()) == 1


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (always(429, Retry_After=3600), "answered 429"),
        (always(429, Retry_After="Fri, 01 Jan 2100 00:00:00 GMT"), "answered 429"),
        (always(403, X_RateLimit_Remaining=0, X_RateLimit_Reset=2**32), "answered 403"),
        (always(500, {"message": f"Bearer {WRITE_TOKEN}"}), "answered 500 (Bearer ***)"),
        (always(200, b"<html>"), "makes no sense"),
        (always(200, b"[" * 1_000_000), "makes no sense"),
        (always(307, Location="/api/v3/again"), "redirects without end"),
    ],
)
def test_a_failing_api_only_warns_unless_strict(job, github, answer, said):
    github.answer = answer
    done = publish(job, [0])
    assert (done.status, job.outputs["outcome"]) == (0, "warn")
    assert said in done.result["warnings"][0]
    assert WRITE_TOKEN not in done.out + done.err + job.summary
    assert publish(job, [0], "--strict").status == 1


@pytest.mark.slow
def test_backends_that_never_answer_are_given_up_within_30_seconds(job, github):
    saved = job.folder / "published.json"
    on_disk = []
    github.answer = lambda _: on_disk.append(saved.exists()) or github.closing.wait()
    start = time.monotonic()
    done = publish(job, [0.1], "--upload", github.url)
    assert time.monotonic() - start < 30 + 15  # The allowance is for a loaded machine.
    assert (done.status, len(done.result["backend_problems"]), set(on_disk)) == (1, 3, {True})


def test_a_token_follows_redirects_and_links_on_its_own_host_only(job, github):
    with Server() as other:
        for answer in (always(307, Location=other.url), always(200, [], Link=f'<{other.url}/>; rel="next"')):
            github.script = [always(307, Location=other.url), answer]
            done = publish(job, [0], "--upload", github.url, KERNEL_GATE_TOKEN="dashboard-secret")
            assert ["another host" in warning for warning in done.result["warnings"]] == [True, True]
        assert other.requests == []
    github.script = [always(301, Location="/api/v3/repos/team/kernels/issues/7/comments")]
    assert publish(job, [0]).result["warnings"] == []


def test_the_dashboard_gets_the_result_with_its_own_token(job):
    with Server() as dashboard:
        dashboard.script = [always(503), always(201)]
        done = publish(job, [0], "--upload", dashboard.url + "/", KERNEL_GATE_TOKEN="dashboard-secret\n")
    request = dashboard.requests[-1]
    assert (request.path, request.headers["Authorization"]) == ("/api/v1/runs", "Bearer dashboard-secret")
    assert json.loads(request.body) == done.result
    assert "without a URL" in publish(job, [0], KERNEL_GATE_TOKEN="dashboard-secret").result["warnings"][0]
    assert job.gate("merge", "x.json", "--upload", "file:///x").err.startswith("kernel-gate: --upload: give")


def test_the_label_is_read_live_and_accepts_regressions_but_not_breakage(repo, github):
    repo.commit()
    job = pull_request(repo, github, {"a": ""}, labels=[LABEL])
    assert publish(job, [0.1]).status == 1
    github.labels[7] = [f"other {number}" for number in range(150)] + [LABEL.upper()]
    done = publish(job, [0.1])
    assert (done.status, done.result["policy"]["accepted"], done.row["blocking"]) == (0, True, False)
    assert f"Accepted by the label `{LABEL}`" in github.bodies()[0]
    assert publish(job, [0.1, "ValueError"]).status == 1


def test_the_label_does_not_accept_a_later_push_until_it_is_added_again(repo, github, job):
    github.labels[7] = [LABEL]
    repo.environment["GIT_COMMITTER_DATE"] = repo.environment["GIT_AUTHOR_DATE"] = "2001-01-01T00:00:00Z"
    later = pull_request(repo, github, {"a": "later"}, labels=[LABEL])
    github.labels[7] = [LABEL, "documentation"]
    assert publish(job, [0.1]).status == 0
    done = publish(later, [0.1])
    assert (done.status, done.result["policy"]["accepted"]) == (1, False)
    assert "remove the label, add it again" in github.bodies()[0]
    commenting = workflow_run(repo, github, github.pulls[0])
    commenting.gate("comment", later.folder / "published.json")
    assert ["Failed" in body for body in github.bodies()] == [True]

    github.labels[7] = []
    github.labels[7] = [LABEL]
    commenting.gate("comment", later.folder / "published.json")
    (comment,) = github.bodies()
    assert ("Accepted by the label" in comment, "add it again" in comment) == (True, False)
    assert publish(later, [0.1]).status == 0

    rewrite_event(later, "ready_for_review", updated_at=github.tick())
    assert publish(later, [0.1]).status == 0, "An event that brings no commit leaves the label in force."


def rewrite_event(job, action, label=None, **of_pull_request):
    event = json.loads(job.event_file.read_text())
    event["pull_request"].update(of_pull_request)
    job.event_file.write_text(json.dumps({**event, "action": action, "label": {"name": label}}))


def test_without_the_api_only_a_label_that_came_with_the_event_counts(repo, github):
    repo.commit()
    job = pull_request(repo, github, {"a": ""}, labels=[LABEL])
    github.answer = always(429, Retry_After=3600)
    for action, label, status in (
        ("synchronize", None, 1),
        ("labeled", "documentation", 1),
        ("labeled", LABEL, 0),
        ("opened", None, 0),
    ):
        rewrite_event(job, action, label)
        assert publish(job, [0.1]).status == status


@pytest.mark.parametrize("is_activity_closed", [False, True])
def test_the_label_carries_into_the_merge_queue_and_onto_the_default_branch(repo, github, is_activity_closed):
    commit = repo.commit()
    group = {"merge_group": {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{commit}"}}
    jobs = [Job(repo, github, name, group, commit, "refs/heads/main") for name in ("merge_group", "push")]

    def push(text):
        pull_request(repo, github, {"a": text}, "stranger/kernels")
        github.pulls[0]["merge_commit_sha"] = commit
        if is_activity_closed:
            github.pushes.clear()

    push("seen")
    assert [publish(job, [0.1]).status for job in jobs] == [1, 1]
    github.labels[7] = [LABEL]
    assert [publish(job, [0.1]).status for job in jobs] == [0, 0]
    push("unseen")
    assert [publish(job, [0.1]).status for job in jobs] == [1, 1]
    assert github.comments == []


def test_a_result_for_another_commit_is_flagged(job):
    assert "This result is for commit" in job.gate("merge", save(result_with([0]), job.folder)).out


def test_text_stays_text_in_every_format(job, github):
    result = result_with([NASTY], job)
    result["results"][0]["workload"] = "a,line=9::" + NASTY
    result["run_warnings"] = ["::error::x " * 40]
    done = job.gate(
        "merge", save(result, job.folder), "--leg", NASTY, "--json", "-", "--junit", "../junit.xml"
    )
    log = done.out + done.err
    commands = [line for line in log.split("\n") if line.strip().startswith("::")]
    assert [command.split("=")[0] for command in commands] == ["::warning title", "::error file"]
    assert commands[1].startswith("::error file=a%2Cline=9%3A%3A%0A")
    assert "##[" not in log
    assert json.loads(done.out)["results"][0]["cause"] == NASTY
    assert '<b>&"]]>' in ElementTree.parse(job.folder / "junit.xml").find(".//failure").get("message")

    html = subprocess.check_output(["cmark-gfm", "--unsafe", "-e", "table"], input=job.summary, text=True)
    assert (html.count("<td"), html.count("<b>"), html.count("<!--")) == (7, 0, 0)
    assert "@octocat" not in re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)


def test_comment_trusts_the_event_and_nothing_in_the_file(repo, github):
    repo.commit()
    pull_request(repo, github, {"a": ""}, "stranger/kernels")
    (pull,) = github.pulls
    github.pulls.insert(0, {"number": 8, "head": {**pull["head"], "repo": {"full_name": "other/kernels"}}})
    job = workflow_run(repo, github, pull)
    result = result_with([0.1])
    result.update(
        outcome="pass", pull_request=8, repository="other/x", job={"key": "--> @all", "title": "<b>"}
    )
    result["policy"]["accepted"] = True
    file = save(result, job.folder)
    assert [job.gate("comment", file).status for _ in range(2)] == [0, 0]
    (comment,) = github.comments
    assert (comment["number"], "@all" in comment["body"]) == (7, False)
    assert comment["body"].splitlines()[1] == r"### ❌ kernel-gate (\<b\>): Failed (1 slower)"

    job.gate("comment", file, file)
    assert len(github.comments) == 2

    github.comments.clear()
    pull["head"]["sha"] = "f" * 40
    assert "nothing was posted" in job.gate("comment", file).out
    file.write_text(file.read_text()[:-9])
    assert (job.gate("comment", file).status, repo.gate("comment", file).status, github.comments) == (
        2,
        2,
        [],
    )
