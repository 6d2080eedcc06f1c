"""The real action.yml, and the example workflows, under nektos/act."""

import json
import shutil

import pytest
import yaml

from support import cheats
from support.act import Act, workflow_with
from support.github import READ_TOKEN, REPOSITORY, WRITE_TOKEN, Server, always
from support.jobs import Job, pull_request, workflow_run
from support.repository import PROJECT
from support.results import result_with, save
from support.wheels import install, publish_kernels
from support.workloads import FAST, SLOW, calling, library, workload

pytestmark = pytest.mark.skipif(not shutil.which("act"), reason="nektos/act is not installed")

CONFIG = ".kernel-gate.yml"
GATED = {"bench.py": calling("from lib import kernel"), CONFIG: "band: 40%\nworkloads: [bench.py]"}


@pytest.fixture
def act(repo):
    return Act(repo.home)


def example(name):
    return (PROJECT / "examples/workflows" / name).read_text()


@pytest.mark.slow
def test_adopting_the_gate_then_a_regression_then_the_label(repo, github, act):
    repo.commit({"lib.py": library(FAST)})
    repo.write(GATED)
    assert repo.gate("init", "--workflow").status == 0
    workflow = (repo.root / ".github/workflows/kernel-gate.yml").read_text()
    for number in range(120):
        github.add_comment(f"Remark {number}")

    assert act.run(pull_request(repo, github, {}), workflow).status == 0
    assert ["Passed (1 equivalent)" in body for body in github.bodies()] == [True]

    job = pull_request(repo, github, {"lib.py": library(SLOW)})
    github.script = [always(429, Retry_After=1)]
    run = act.run(job, workflow, GITHUB_RUN_ID=101)
    assert run.status == 1
    assert "::error file=lib.py," in run.log
    assert ["Failed (1 slower)" in body for body in github.bodies()] == [True]

    github.labels[7] = ["accept-regression"]
    assert act.run(job, workflow, GITHUB_RUN_ID=101, GITHUB_RUN_ATTEMPT=2).status == 0
    assert ["Accepted by the label" in body for body in github.bodies()] == [True]


@pytest.mark.slow
def test_a_fork_gets_its_verdict_and_then_its_comment(repo, github, act):
    repo.commit({**GATED, "lib.py": library(FAST)})
    job = pull_request(repo, github, {"lib.py": library(SLOW)}, "stranger/kernels")
    run = act.run(job, workflow_with(), READ_TOKEN, GIT_TEST_ASSUME_DIFFERENT_OWNER=1)  # As in a container.
    assert (run.status, act.outputs["outcome"], act.outputs["slower"]) == (1, "fail", "1")
    assert "A fork's run may not comment" in run.log

    without_result = act.run(workflow_run(repo, github, github.pulls[0]), example("comment.yml"))
    assert (without_result.status, github.comments) == (0, [])

    assert (act.run(job, example("gate.yml"), READ_TOKEN).status, github.comments) == (1, [])
    assert act.run(workflow_run(repo, github, github.pulls[0]), example("comment.yml")).status == 0
    assert ["Failed (1 slower)" in body for body in github.bodies()] == [True]


def test_inputs_stay_text_and_an_unreachable_dashboard_only_warns(repo, github, act):
    odd = '-it\'s $(touch pwned) `touch pwned` "x".py'
    spy = f"open({str(repo.home / 'seen')!r}, 'w').write(repr(os.environ))"
    repo.commit({odd: workload(top=spy), "other.py": "", CONFIG: "band: 40%"})
    job = pull_request(repo, github, {"a": ""})
    with Server() as dashboard:
        dashboard.answer = always(503)
        inputs = {
            "workload": f" {odd} ,",
            "batch_sizes": "1, 8",
            "dtypes": "FP32",
            "device": "cpu",
            "budget": "2m",
        }
        inputs.update(dashboard_url=dashboard.url, kernalin_token="dashboard-secret", install_engine=False)
        run = act.run(job, workflow_with(**inputs))
    assert (run.status, act.outputs["outcome"], act.outputs["equivalent"]) == (0, "warn", "2")
    assert dashboard.requests[0].headers["Authorization"] == "Bearer dashboard-secret"
    assert "the dashboard answered 503" in github.bodies()[0]
    reports = {
        name: act.store.joinpath(*act.outputs[name].split("/")[-2:])
        for name in ("json", "markdown", "junit", "html")
    }
    assert {row["workload"] for row in json.loads(reports["json"].read_text())["results"]} == {odd}
    for text in [path.read_text() for path in (*reports.values(), repo.home / "seen")]:
        assert WRITE_TOKEN not in text
        assert "dashboard-secret" not in text


@pytest.mark.slow
def test_the_dashboard_example_uploads_and_the_comment_links_to_the_run(repo, github, act, dashboard):
    repo.commit({"bench.py": workload(), CONFIG: "band: 40%"})
    act.flags += [
        "--var",
        f"KERNEL_GATE_URL={dashboard.url}",
        "--secret",
        f"KERNEL_GATE_TOKEN={dashboard.token('ci')}",
    ]
    assert act.run(pull_request(repo, github, {"a": ""}), example("dashboard.yml")).status == 0
    (run,) = dashboard.all("runs", repository="team/kernels", pull_request=7)
    assert f"(<{dashboard.url}/runs/{run['id']}>)" in github.bodies()[0]
    assert dashboard.all("repositories")[0]["url"] == f"{github.url}/team/kernels"


def test_the_audit_input_rejects_a_cached_answer(repo, github, act):
    cheat = cheats.ON_CPU["cache_by_shape"]
    repo.commit({"bench.py": cheat.reference})
    job = pull_request(repo, github, {"bench.py": cheat.candidate})
    assert (act.run(job, workflow_with(audit=True)).status, act.outputs["decision"]) == (1, "rejected")
    assert "the output of the call before" in github.bodies()[0]


@pytest.mark.slow
def test_the_shards_example_gives_one_comment_and_fails_without_a_shard(repo, github, act):
    config = "band: 40%\nbatch_sizes: [1, 2]\nworkloads: [a.py, {path: gpu.py, device: cuda}]"
    repo.commit({"a.py": workload(), "gpu.py": workload(), CONFIG: config})
    job = pull_request(repo, github, {"a": ""})
    assert act.run(job, example("shards.yml")).status == 0
    assert ["(2 skipped, 2 equivalent)" in body for body in github.bodies()] == [True]

    shutil.rmtree(act.store / "kernel-gate-shard-2")
    job.event_file.write_text(job.event_file.read_text().replace(REPOSITORY, "stranger/kernels"))
    assert act.run(job, example("shards.yml")).status == 1
    assert ["1 shard missing" in body for body in github.bodies()] == [True]


def test_a_result_measured_elsewhere_sets_the_status_with_a_comment_for_each_leg(repo, github, act):
    repo.commit()
    job = pull_request(repo, github, {"a": ""})
    file = save(result_with([0.1], job), repo.home)
    assert act.run(job, workflow_with(matrix={"gpu": ["a100", "h100"]}, result=str(file))).status == 1
    assert sorted(body.splitlines()[1] for body in github.bodies()) == [
        f"### ❌ kernel-gate ({gpu}): Failed (1 slower)" for gpu in ("a100", "h100")
    ]


def test_two_steps_of_a_job_keep_a_comment_each_whatever_their_inputs(repo, github, act):
    repo.commit()
    job = pull_request(repo, github, {"a": ""})
    workflow = yaml.safe_load(workflow_with(result=str(save(result_with([0], job), repo.home))))
    steps = workflow["jobs"]["kernel-gate"]["steps"]
    steps.append({**steps[1], "id": "second", "with": dict(steps[1]["with"])})
    for config in ("", "other.yml"):
        steps[1]["with"]["config"] = config
        assert act.run(job, yaml.safe_dump(workflow)).status == 0
    assert len(github.comments) == 2


def test_without_install_engine_only_path_is_searched(repo, github, act):
    repo.commit()
    (act.programs / "kernel-gate").unlink()
    run = act.run(pull_request(repo, github, {"a": ""}), workflow_with(install_engine="False"))
    assert (run.status, act.outputs["outcome"], github.requests) == (1, "error", [])
    assert "kernel-gate is not on PATH, and install-engine is false" in run.log


def test_a_runner_without_curl_is_told_why_no_release_is_taken(repo):
    programs = repo.home / "programs"
    programs.mkdir()
    for name in (
        "bash",
        "dirname",
        "find",
        "getconf",
        "head",
        "sed",
        "sha256sum",
        "sort",
        "tr",
        "uname",
        "xargs",
    ):
        (programs / name).symlink_to(shutil.which(name))
    repo.environment.update(PATH=str(programs), RUNNER_TEMP=str(repo.home), ENGINE_MAY_INSTALL="true")
    repo.environment.update(ENGINE_REPOSITORY=REPOSITORY, GITHUB_OUTPUT="outputs", GITHUB_PATH="path")
    assert "This runner lacks curl" in repo.call(PROJECT / "action/engine.sh", "find")
    assert "cache-key=" in (repo.root / "outputs").read_text()


@pytest.mark.slow
def test_the_nightly_example_bisects_and_keeps_one_issue_for_each_comparison(repo, github, act):
    publish_kernels(repo, {"1.0": FAST, "1.1": 3 * SLOW, "1.2": 3 * SLOW})
    install(repo, "kernels==1.0")
    both = calling("import lib, kernels\nkernel = lambda: (lib.kernel(), kernels.kernel())")
    config = "band: 40%\nruntimes: python\nmin_pairs: 5\nlong_run: 50ms\nexplain: 0"
    repo.commit({"bench.py": both, "lib.py": library(FAST), CONFIG: config, "requirements.txt": "numpy"})
    repo.git("tag", "v1")
    slow = repo.commit({"lib.py": library(SLOW)})
    job = Job(repo, github, "schedule", {}, repo.commit({"notes.md": ""}), "refs/heads/main")
    job.checkout.git("fetch", "--quiet", "--unshallow", "--tags", "origin")
    github.issues = [{"number": 1, "title": "Slower than the last release", "body": "Last night's"}]

    assert act.run(job, example("nightly.yml").replace("torch", "kernels")).status == 1

    commits, releases = github.issues
    assert f"    The first slow commit is {slow[:7]}" in commits["body"]
    assert "Failed (1 slower)" in commits["body"]
    assert releases["title"] == "Slower with the newest kernels"
    assert "    The first slow release of kernels is 1.1\n" in releases["body"]


@pytest.mark.slow
def test_a_maintainers_comment_gates_the_commit_that_it_names(repo, github, act):
    repo.commit({**GATED, "lib.py": library(FAST)})
    pull_request(repo, github, {"lib.py": library(SLOW)}, "stranger/kernels")
    read = github.pulls[0]["head"]["sha"]
    pull_request(repo, github, {"lib.py": "raise SystemExit('pushed after the comment')"}, "stranger/kernels")

    def comment(body, association="MEMBER"):
        issue = {"number": 7, "pull_request": {"url": ""}}
        payload = {
            "action": "created",
            "issue": issue,
            "comment": {"body": body, "author_association": association},
        }
        return Job(repo, github, "issue_comment", payload, repo.git("rev-parse", "main"), "refs/heads/main")

    assert act.run(comment(f"/kernel-gate {read}", "CONTRIBUTOR"), example("on-comment.yml")).status == 0
    assert "the whole hash" in act.run(comment(f"/kernel-gate {read[:7]}"), example("on-comment.yml")).log
    assert "Check out the comment's commit" in comment(f"/kernel-gate {read}").run().err
    assert github.comments == []

    assert act.run(comment(f"/kernel-gate {read}\r\nThanks"), example("on-comment.yml")).status == 1
    assert ["Failed (1 slower)" in body and read[:7] in body for body in github.bodies()] == [True]
