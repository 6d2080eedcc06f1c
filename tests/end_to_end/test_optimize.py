"""`optimize` and `jobs`: what is kept, what is stored, and how the result is taken."""

import json
import shutil
import time

import pytest

from support.github import READ_TOKEN, WRITE_TOKEN, always
from support.proposals import (
    BENCH,
    CHEAT,
    CONFIG,
    FILES,
    GOOD,
    SLOW,
    SLOWER,
    WRONG,
    Script,
    fenced,
    kernel,
    publish,
    repeated,
)
from support.repository import PROJECT
from support.results import without_additions
from support.rivals import task
from support.workloads import WIDE_BAND


def test_only_the_good_rewrite_is_kept_and_reaches_the_pull_request(repo, github, dashboard):
    repo.commit(FILES)
    publish(repo, github)
    repo.environment["KERNEL_GATE_TOKEN"] = dashboard.token("ci")
    script = Script(repo, fenced(WRONG), CHEAT, fenced(SLOWER), fenced(GOOD, "Once is enough, @team <b>"))
    run = repo.optimize("bench.py", *script.flags, "--candidates=4", "--open-pr", "--upload", dashboard.url)
    assert (run.status, run.decisions) == (0, ["accuracy", "accuracy", "no_gain", "kept"]), run.out + run.err
    job = run.result
    assert (job["file"], job["winner"]["candidate"], job["state"]) == ("kernel.py", 4, "finished")
    assert "It is slower" in job["candidates"][2]["reason"]

    # The figure is the second measurement's.
    change = job["winner"]["verification"]["results"][0]["metrics"]["time"]["change"]["median"]
    assert job["winner"]["speedup"]["median"] == pytest.approx(1 / (1 + change))
    assert run.err.index("Candidate 4: promising") < run.err.index("Auditing candidate 4")
    assert run.err.count("Auditing") == 1

    for part in (SLOW, BENCH, "kernel.py:2", job["machine"]["cpu"], "rejected by `accuracy`", "range(300)"):
        assert part in script.prompt(4)

    (pull,) = github.pulls
    assert github.branches[pull["head"]["ref"]] == {**github.branches["main"], "kernel.py": GOOD.encode()}
    assert (pull["base"], pull["html_url"]) == ("main", job["pull_request_url"])
    for part in ("+    return x @ w\n", "| `timed_outputs` |", "faster"):
        assert part in pull["body"]
    for part in ("w.T", "seen", "range(300)", " @team", "<b>"):
        assert part not in pull["body"]
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert dashboard.get(f"jobs/{job['id']}") == job

    assert "+    return x @ w.T" in repo.gate("jobs", job["id"][:6], "1").out
    assert repo.optimize("--resume", "last", "--open-pr").status == 0
    assert len(github.pulls) == 1
    assert "was not kept" in repo.optimize("--resume", "last", "--pick", "1", "--apply").err

    repo.write({"kernel.py": SLOW + "# Edited.\n"})
    refused = repo.optimize("--resume", "last", "--apply")
    assert (refused.status, "has changed since" in refused.err) == (2, True)
    repo.write({"kernel.py": SLOW})
    (repo.root / "kernel.py").chmod(0o755)
    assert repo.optimize("--resume", "last", "--apply").status == 0
    assert (repo.root / "kernel.py").read_text() == GOOD
    assert (repo.root / "kernel.py").stat().st_mode & 0o777 == 0o755


def test_a_pull_request_that_fails_loses_nothing_and_can_be_finished(repo, github):
    repo.commit({**FILES, "../good.py": GOOD})
    publish(repo, github)
    repo.environment["GITHUB_TOKEN"] = READ_TOKEN
    run = repo.optimize("bench.py", "--try", "../good.py", "--open-pr")
    assert (run.status, run.decisions, "must be allowed to write" in run.err) == (2, ["kept"], True)

    repo.environment["GITHUB_TOKEN"] = WRITE_TOKEN
    github.branches["other"] = {"kernel.py": SLOWER.encode()}
    assert (
        "differs from the one in `other`"
        in repo.optimize("--resume=last", "--open-pr", "--pr-base=other").err
    )

    def fail_the_pull_request(request):
        if (request.method, request.path.endswith("/pulls")) == ("POST", True):
            return always(502)(request)
        github.script.append(fail_the_pull_request)
        return github.answer(request)

    github.script = [fail_the_pull_request]
    run = repo.optimize("--resume=last", "--open-pr")
    assert (run.status, "no pull request was opened" in run.out, len(github.branches)) == (0, True, 3)
    errors = [{"message": "No commits between them"}, {"field": "base", "code": "invalid"}]
    github.script = [always(422, {"message": "Validation Failed", "errors": errors})]
    assert "Failed: No commits between them; base invalid" in repo.optimize("--resume=last", "--open-pr").err
    assert repo.optimize("--resume=last", "--open-pr").result["pull_request_url"].endswith("/pull/1")


@pytest.mark.slow
def test_the_search_needs_no_key_and_mends_the_example(repo):
    shutil.copytree(PROJECT / "examples/tuned_distances", repo.root, dirs_exist_ok=True)
    repo.commit()
    run = repo.optimize("distances.py", "--target", "1.5x", "--apply")
    assert (run.result["proposer"], run.decisions) == ("search", ["kept"]), run.out
    assert run.result["winner"]["speedup"]["low"] > 1.5
    assert "The target of 1.50x is met." in run.out
    assert "CHUNK = 512  # [TUNE] 2, " in (repo.root / "distances.py").read_text()


def test_only_marked_text_changes_and_the_files_typing_stays(repo):
    marked = (
        "\ufeff# [USER_INSTRUCTIONS_START]\n# Use no einsum.\n# [USER_INSTRUCTIONS_END]\n"
        + BENCH.replace(
            "from kernel import product", "# [REFERENCE_START]\n# y = x w\n# [REFERENCE_END]"
        ).replace("    return product(x, w)\n", "    # [EVOLVE_START]\n    {}\n    # [EVOLVE_END]\n")
    ).replace("\n", "\r\n")
    slow = "return [x @ w for _ in range(60)][0]"
    repo.commit({".kernel-gate.yml": CONFIG, "bench.py": marked.format(slow).encode()})
    script = Script(repo, fenced(marked.format(slow).replace("64 *", "1 *")), fenced("return x @ w\n"))
    run = repo.optimize("bench.py", *script.flags, "--candidates=2", "--apply")
    assert run.decisions == ["reply", "kept"], run.out
    assert (repo.root / "bench.py").read_bytes() == marked.format("return x @ w").encode()
    assert "## The user's instructions\n\n```\n# Use no einsum." in script.prompt(1)
    assert "## Reference\n\n```\n# y = x w" in script.prompt(1)


@pytest.mark.slow
def test_a_killed_job_goes_on_where_it_was_and_builds_on_its_best(repo):
    repo.commit(FILES)
    script = Script(repo, fenced(repeated(12), "Fewer products"), "", fenced(GOOD), fenced(GOOD))
    waits = f"{script.command}; [ $KERNEL_GATE_CANDIDATE != 2 ] || [ -e go ] || sleep 500"
    with repo.start("optimize", "bench.py", "--command", waits, "--rounds=2", "--candidates=2") as process:
        while not (script.folder / "prompt-2").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        assert "is running" in repo.optimize("--resume", "last").err
        assert " running " in repo.gate("jobs").out
        process.kill()
    assert " stopped " in repo.gate("jobs").out
    (script.folder / "go").touch()
    (script.folder / "prompt-1").unlink()

    (repo.root / "elsewhere").mkdir()
    run = repo.optimize("--resume", "last", cwd="elsewhere")
    assert run.decisions == ["kept", "reply", "kept", "reply"], run.out
    assert not (script.folder / "prompt-1").exists()
    assert [(each["round"], each["parent"]) for each in run.result["candidates"][:3]] == [
        (1, 0),
        (1, 0),
        (2, 1),
    ]
    assert repeated(12) in script.prompt(3)
    assert "This worked" in run.result["strategies"][1] and "Fewer products" in run.result["strategies"][1]
    assert run.result["strategies"][1] in script.prompt(3)
    assert run.result["candidates"][3]["reason"] == "It is the same as candidate 3."


def test_a_rewrite_that_once_lacks_memory_gets_a_second_try(repo):
    repo.commit(FILES)
    marker = repo.home / "crowded"
    marker.touch()
    crowded = f"import os\nif os.path.exists(path := '{marker}'):\n  os.remove(path)\n  raise MemoryError\n"
    script = Script(repo, fenced(crowded + GOOD), fenced(kernel("raise MemoryError")))
    run = repo.optimize("bench.py", *script.flags, "--candidates=2", "--no-scan", "--no-sandbox")
    assert (run.decisions, marker.exists()) == (["kept", "runs"], False), run.out


def test_a_gain_that_fresh_pairs_do_not_show_is_dropped(repo):
    """Between the two measurements, what the rewrite calls becomes slow."""
    repo.commit({**FILES, "helper.py": GOOD})
    script = Script(repo, fenced("import helper\n" + GOOD.replace("x @ w", "helper.product(x, w)")), "")
    (repo.home / "slow.py").write_text(SLOWER)
    slows = f"[ $KERNEL_GATE_CANDIDATE = 1 ] || cp ../slow.py helper.py; {script.command}"
    run = repo.optimize("bench.py", "--command", slows, "--candidates=2", "--apply")
    assert (run.status, run.decisions, run.result["winner"]) == (0, ["no_gain", "reply"], None), run.out
    assert "did not hold on fresh pairs" in run.result["candidates"][0]["reason"]
    assert "no gain was found" in run.out
    assert (repo.root / "kernel.py").read_text() == SLOW


@pytest.mark.slow
def test_a_winner_is_not_taken_beside_other_sources_than_it_was_measured_with(repo, github):
    repo.commit(FILES)
    publish(repo, github)
    repo.write(
        {"helper.py": GOOD, "../new.py": "import helper\n" + GOOD.replace("x @ w", "helper.product(x, w)")}
    )
    run = repo.optimize("bench.py", "--file=kernel.py", "--try=../new.py", "--open-pr")
    assert (run.decisions, "helper.py differs from the one in `main`" in run.err, github.pulls) == (
        ["kept"],
        True,
        [],
    )
    repo.write({"../new.py": None})
    assert repo.optimize("--resume=last").result["winner"] == run.result["winner"]
    again = repo.optimize("--resume=last", "--batch-sizes=2").result["winner"]["verification"]
    assert again["results"][0]["batch_size"] == 2
    repo.write({"helper.py": WRONG})
    run = repo.optimize("--resume=last", "--apply")
    assert (run.status, "is dropped" in run.err, (repo.root / "kernel.py").read_text()) == (2, True, SLOW)


@pytest.mark.slow
def test_a_job_whose_winner_is_dropped_falls_back_on_its_next_best(repo):
    calls_helper = "import helper\n" + GOOD.replace("x @ w", "helper.product(x, w)")
    repo.commit({**FILES, "helper.py": GOOD, "../best.py": calls_helper, "../next.py": repeated(8)})
    run = repo.optimize("bench.py", "--file=kernel.py", "--try=../best.py", "--try=../next.py")
    assert (run.decisions, run.result["winner"]["candidate"]) == (["kept", "kept"], 1)
    repo.write({"helper.py": WRONG})
    assert "Candidate 1 is dropped" in repo.optimize("--resume=last", "--apply").err
    run = repo.optimize("--resume=last", "--apply")
    assert (run.status, (repo.root / "kernel.py").read_text()) == (0, repeated(8))


@pytest.mark.slow
def test_a_kernelbench_problem_that_was_solved_before_must_be_solved_better(repo):
    def model(name, times):
        body = f"return [x @ x for _ in range({times})][0]"
        return f"class {name}(torch.nn.Module):\n    def forward(self, x):\n        {body}\n"

    inputs = "def get_inputs():\n    return [torch.randn(96, 96)]\n"
    repo.commit(
        {
            "p.py": "import torch\n" + model("Model", 200) + inputs + model("ModelNew", 1),
            "../new.py": model("ModelNew", 20),
        }
    )
    run = repo.optimize("p.py", "--file=p.py", "--try=../new.py", "--device=cpu", "--band=40%")
    assert run.decisions == ["no_gain"], run.out
    assert "but not the present kernel" in run.result["candidates"][0]["reason"]


@pytest.mark.parametrize("count", ["1", "3"])
def test_a_command_that_never_answers_is_an_error(repo, count):
    repo.commit(FILES)
    run = repo.optimize("bench.py", "--command", "echo Invalid key >&2; exit 1", "--candidates", count)
    assert (run.status, "exited with status 1 (Invalid key)" in run.err.splitlines()[-1]) == (2, True)
    assert " stopped " in repo.gate("jobs").out


def test_a_described_kernel_gets_a_frozen_reference_and_a_report(repo):
    workload = BENCH.replace("from kernel import product\n", "").replace("product(x, w)", "{}")
    reference = workload.format("[x @ w for _ in range(60)][0]")
    smaller = workload.format("x @ w").replace("64 * batch_size", "batch_size")
    script = Script(repo, fenced(reference.replace("def run", "def go")), fenced(smaller), first=0)
    (script.folder / "second").write_text(fenced(reference))
    flags = (
        "--describe",
        "A product",
        "--name",
        "product",
        "--runtimes=python",
        "--device=cpu",
        "--band=40%",
    )
    run = repo.optimize(*flags, "--command", script.command + "; cp second reply-0")
    assert run.decisions == ["kept"], run.out + run.err
    assert (run.result["rounds"], run.result["target"]) == (3, 1.2)
    assert "A product" in script.prompt(0) and "It has no function `run`" in script.prompt(0)
    assert run.err.index(reference) < run.err.index("Asking for candidate 1")
    folder = repo.root / "product"
    assert (folder / "reference.py").read_text() == reference
    assert (folder / "kernel.py").read_text() == workload.format("x @ w")
    assert "| `accuracy` |" in (folder / "report.md").read_text()
    assert "would be overwritten" in repo.optimize(*flags, *script.flags).err


def test_mistakes_are_refused_with_their_fix_and_leave_no_job(repo):
    random = BENCH.replace("product(x, w)", "x * numpy.float32(__import__('time').time_ns() % 1000)")
    repo.commit({**FILES, "open.py": "# [EVOLVE_START]\n" + BENCH, "random_bench.py": random})
    for arguments, cause in {
        "": "Name either a workload",
        "nowhere.py": "there is no nowhere.py",
        "bench.py --candidates 9": "8",
        "bench.py --max-tokens many": "no number of tokens",
        "bench.py --markdown kernel.py": "source code",
        "bench.py --target 0.8": "no speed-up above 1",
        "bench.py --model x": "means nothing to the proposer `search`",
        "bench.py --proposer anthropic": "Put your key in ANTHROPIC_API_KEY",
        "bench.py --open-pr": "`origin` is not on GitHub",
        "bench.py --file ../.gitconfig": "is not among the workload's files",
        "--describe sum": "For a model, set ANTHROPIC_API_KEY",
        "--describe sum --command cat --name ../up": "letters, digits and underscores",
        "--resume abc": "No job of this repository",
        "../tmp": "no KernelFoundry task",
        ". --apply": "--output collects the winners",
        "open.py": "open.py:1: this [EVOLVE_START] has no [EVOLVE_END]",
        "bench.py": "Declare a parameter",
        "bench.py --command cat --language triton": "needs a GPU",
        "random_bench.py --command cat --file kernel.py": "against itself",
    }.items():
        run = repo.optimize(*arguments.split())
        assert (run.status, cause in run.err) == (2, True), (arguments, run.err)
    assert "There is no job yet" in repo.gate("jobs").out


def test_the_best_of_a_screening_must_pass_the_whole_audit(repo):
    repo.commit(FILES)
    script = Script(repo, fenced(kernel("return x[:64] @ w")), fenced(repeated(8)), fenced(repeated(20)))
    run = repo.optimize("bench.py", *script.flags)
    assert run.decisions == ["batch_sizes", "kept", "promising"], run.out
    picked = repo.optimize("--resume=last", "--pick=3")
    assert (picked.decisions[2], picked.result["winner"]["candidate"]) == ("kept", 3), picked.out


@pytest.mark.slow
def test_a_folder_of_problems_is_scored_and_is_not_searched_twice(repo):
    workload = BENCH.replace("from kernel import product\n", "").replace("product(x, w)", "{}")
    tuned = workload.format("[x @ w for _ in range(TIMES)][0]") + "TIMES = 100  # [TUNE] 1, 100\n"
    repo.write(
        {"../set/1_tuned.py": tuned, "../set/2_plain.py": workload.format("x @ w"), "../set/notes.py": ""}
    )
    flags = ("optimize", "../set", "--runtimes=python", *WIDE_BAND, "--output=../winners", "--json=-")
    run, again = repo.gate(*flags), repo.gate(*flags)
    score = json.loads(run.out)
    (won,), (lost,) = (problem["samples"] for problem in score["problems"])
    assert (run.status, won["file"], "nothing to search" in lost["reason"]) == (0, "TIMES=1", True), run.err
    assert (score["correct"], score["fast_p"][2]["share"]) == (0.5, 0.5)
    assert score["geometric_mean"] == pytest.approx(won["speedup"]["median"] ** 0.5)
    assert [file.read_text() for file in (repo.home / "winners").iterdir()] == [tuned.replace("= 100", "= 1")]
    assert (again.out, "Screening" in run.err, "Screening" in again.err) == (run.out, True, False)


@pytest.mark.slow
def test_without_a_key_it_mends_code_that_nobody_mistuned(repo):
    slow = "return x * torch.arange(400_000).float().sin().exp().cumsum(0)[: x.shape[-1]].reciprocal()"
    repo.commit({"bench.py": task("x", "randn(batch_size, 64)", slow)})
    run = repo.optimize(
        "bench.py",
        "--device=cpu",
        *WIDE_BAND,
        "--rounds=1",
        "--candidates=1",
        "--fixed=shape,strides",
        "--apply",
    )
    assert (run.decisions, run.result["candidates"][0]["idea"]) == (["kept"], "hoisted constants"), run.out
    assert "@functools.lru_cache" in (repo.root / "bench.py").read_text()


def test_a_stored_version_1_job_opens_whole(repo):
    stored = PROJECT / "tests/stored/job-v1"
    job = json.loads((stored / "job.json").read_text())
    repo.commit(FILES)
    assert repo.optimize("bench.py", "--file=kernel.py", "--command=true", "--candidates=1").status == 0
    (jobs,) = repo.home.glob(".local/state/kernel-gate/projects/*/jobs")
    folder = shutil.copytree(stored, jobs / job["id"])
    (folder / "origin.json").write_text((stored / "origin.json").read_text().replace("ROOT", str(repo.root)))
    shown = json.loads(repo.gate("jobs", job["id"], "--json", "-").out)
    assert without_additions(shown, job) == without_additions(job, job)
    assert repo.optimize("--resume", job["id"], "--apply").status == 0
    assert (repo.root / "kernel.py").read_text() == GOOD


@pytest.mark.slow
def test_the_limit_on_time_cuts_a_verification_off_and_keeps_the_best_so_far(repo):
    repo.commit(FILES)
    repo.write({"../good.py": GOOD, "../endless.py": GOOD + "while True: pass\n"})
    tries = ("--try", repo.home / "good.py", "--file", "kernel.py", "--timeout", "1h")
    job = repo.optimize("bench.py", *tries).result
    limit = job["duration_seconds"] + 5
    run = repo.optimize("--resume", "last", "--try", repo.home / "endless.py", "--max-time", str(limit))
    assert (run.decisions[0], run.result["winner"]["candidate"]) == ("kept", 1)
    assert run.result["ending"] == "The limit on time was reached."
    assert run.result["duration_seconds"] < limit + 30
