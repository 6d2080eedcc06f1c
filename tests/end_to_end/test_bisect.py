import itertools
import signal

import pytest

from support.workloads import FAST, SLOW, WIDE_BAND, library

# Without PyTorch, which each step would import again.
WORKLOAD = "from lib import kernel\ndef make_inputs(batch_size): return ()\ndef run(): kernel()\n"
FLAGS = (*WIDE_BAND, "--runtimes", "python")


def history(repo, libraries):
    return [repo.commit({"lib.py": text, "notes.txt": str(number)}) for number, text in enumerate(libraries)]


@pytest.mark.slow
def test_it_steps_over_a_broken_commit_with_a_workload_that_no_commit_has(repo):
    commits = history(
        repo, [library(FAST), library(FAST), "def kernel(:", library(FAST), library(SLOW), library(SLOW)]
    )
    repo.write({"bench.py": WORKLOAD})
    run = repo.bisect(commits[0], "HEAD", *FLAGS)
    assert (run.status, run.result["finding"], run.result["first_slow"]) == (0, "commit", commits[4]), run.out
    assert f"The first slow commit is {commits[4][:7]}" in run.out
    assert "SyntaxError" in run.out
    assert "lib.py:" in run.out
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--short")) == (commits[-1], "?? bench.py")


def test_wrong_ends_are_refused_and_no_slowdown_is_said(repo):
    repo.write({"bench.py": WORKLOAD})
    good, bad = history(repo, [library(FAST)] * 2)
    for ends, cause in [
        ((bad, good), "not an ancestor"),
        ((bad, bad), "the same commit"),
        (("nope", bad), "nope"),
    ]:
        run = repo.bisect(*ends, *FLAGS)
        assert (run.status, cause in run.err) == (2, True), run.err
    run = repo.bisect(good, bad, *FLAGS)
    assert (run.status, run.result["finding"]) == (1, "nothing")


@pytest.mark.slow
def test_an_interrupted_search_goes_on_and_says_what_is_left_after_each_step(repo):
    gate = repo.home / "open"
    waiting = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.05)\n"
    commits = history(
        repo, [library(FAST), library(FAST), library(FAST), waiting + library(SLOW), library(SLOW)]
    )
    repo.write({"bench.py": WORKLOAD})
    with repo.start("bisect", commits[0], "HEAD", *FLAGS) as process:
        said = list(itertools.takewhile(lambda line: "Step 3" not in line, process.stderr))
        process.send_signal(signal.SIGINT)
        assert "Run the same command to go on" in process.communicate()[1]
    assert f"; 2 commits left, in {commits[2][:7]}..{commits[4][:7]}" in "".join(said)

    gate.touch()
    run = repo.bisect(commits[0], "HEAD", *FLAGS)
    assert (run.result["first_slow"], run.err.count("measured earlier")) == (commits[3], 2)
    assert list(repo.home.glob("**/bisections/*")) == []


def test_run_lends_todays_workload_to_two_commits_that_lack_it(repo):
    good, bad = history(repo, [library(FAST), library(SLOW)])
    repo.write({"bench.py": WORKLOAD})
    run = repo.run("--base", good, "--head", bad, *FLAGS)
    assert (run.status, run.row["verdict"]) == (1, "slower")
    assert "Neither commit has `bench.py`" in run.out
