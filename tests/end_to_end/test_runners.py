"""`--on`, against a real sshd and a real Slurm."""

import json
import os
import shutil

import pytest

from support import proposals
from support.act import Act, workflow_with
from support.jobs import pull_request
from support.repository import BINARY
from support.workloads import FAST, SLOW, WIDE_BAND, calling, library, plain_workload

pytestmark = pytest.mark.usefixtures("without_pytorch")

CONFIG = ".kernel-gate.yml"
ON_CPU = ("--device", "cpu")


def configured(**keys):
    return {CONFIG: json.dumps({"band": "40%", **keys})}


def telling(*names):
    """A workload that leaves some of its variables in a file, once for each process."""
    line = " + ' ' + ".join(f"os.environ.get({name!r}, 'unset')" for name in names)
    return plain_workload(top=f"with open(os.environ['TOLD'], 'a') as told: print({line}, file=told)")


def told(repo):
    return set((repo.home / "told").read_text().splitlines())


@pytest.mark.usefixtures("with_sparing")
def test_each_way_gives_the_verdicts_of_a_local_run(repo, far):
    workloads = {
        f"{name}.py": calling(f"from {name}_lib import kernel") for name in ("slow", "fast", "same", "bad")
    }
    libraries = {f"{name}_lib.py": library(FAST) for name in ("slow", "same", "bad")}
    repo.commit({**workloads, **libraries, "fast_lib.py": library(SLOW), "gone.py": plain_workload()})
    repo.write({"slow_lib.py": library(SLOW), "fast_lib.py": library(FAST), "bad_lib.py": "def kernel(:"})
    repo.write(
        {"gone.py": None, "néw one.py": calling("from same_lib import kernel  # It was never committed.")}
    )

    def findings(*flags):
        run = repo.run(*WIDE_BAND, *ON_CPU, *flags)
        assert "The cause is the edit at `slow_lib.py:" in run.out, run.out + run.err
        return run.status, {row["key"]: (row["verdict"], row["outputs"], row["timed"]) for row in run.rows}

    local = findings()
    assert {verdict for verdict, *_ in local[1].values()} >= {"slower", "faster", "equivalent", "broken"}
    assert findings("--on", "ssh://box") == local
    assert findings("--on", "slurm://login", "--nodes", "2") == local


def test_a_warm_run_sends_only_what_changed_and_no_ignored_file_unasked(repo, far):
    reading = "open('weights/w.bin'); open('link'); assert os.access('tool', os.X_OK); import pkg._version"
    data = {f"data/{number}": os.urandom(2000) for number in range(1000)}
    repo.write({**data, "tool": "", "pkg/__init__.py": "", ".gitignore": "weights\n.env\n_version.py\n"})
    (repo.root / "tool").chmod(0o755)
    (repo.root / "link").symlink_to("data/1")
    repo.commit({"bench.py": plain_workload(top=reading), **configured()})
    repo.write({"weights/w.bin": "1", ".env": "the secret", "pkg/_version.py": ""})

    cold = repo.run("--on", "ssh://box")
    assert cold.row["verdict"] == "broken"
    assert "Git ignores `weights/w.bin`, so it was not sent" in cold.row["message"]
    assert cold.result["runners"][0]["sent_bytes"] > 2_000_000

    repo.write({"data/7": os.urandom(2000), **configured(shared_files=["weights/"])})
    received = list((far.homes["box"] / ".cache").rglob("received/*/*"))
    (damaged,) = (path for path in received if path.read_bytes() == b"" and path.write_text("damage"))
    warm = repo.run("--on", "ssh://box")
    assert (warm.row["verdict"], damaged.read_text()) == ("equivalent", "")
    assert warm.result["runners"][0]["sent_bytes"] < 200_000
    assert not any(
        path.read_bytes() == b"the secret" for path in far.homes["box"].rglob("*") if path.is_file()
    )


def test_rows_go_to_the_runners_that_have_what_they_require(repo, far):
    runners = {
        "a100": {
            "ssh": "box",
            "labels": {"gpu": "A100", "memory": "40 GB", "compute_capability": 8},
            "price": 3600,
        },
        "h100": {
            "slurm": True,
            "nodes": 1,
            "labels": {"gpu": "H100", "memory": "80GB", "compute_capability": 9},
        },
    }
    needs = {"any.py": {}, "new.py": {"compute_capability": "sm_90"}, "none.py": {"gpu": "A10"}}
    workloads = [{"path": path, "requires": each} for path, each in needs.items()]
    repo.commit(
        {**dict.fromkeys(needs, plain_workload()), **configured(runners=runners, workloads=workloads)}
    )
    run = repo.run("--on", "a100,h100", *ON_CPU)
    assert {(row["workload"], row.get("runner")): row["verdict"] for row in run.rows} == {
        ("any.py", "a100"): "equivalent",
        ("any.py", "h100"): "equivalent",
        ("new.py", "h100"): "equivalent",
        ("none.py", None): "skipped",
    }
    assert "`a100` lacks the GPU A10" in run.by("workload")["none.py"]["message"]
    priced, unpriced = run.result["runners"]
    assert (priced["cost"], unpriced["cost"]) == (pytest.approx(priced["held_seconds"]), None)
    for part in ("on a100", "on h100", "at 3600.00 an hour"):
        assert part in run.out
    assert repo.gate("report", repo.home / "result.json").out == run.out
    assert repo.run("--workload", "new.py").row["status"] == "unmet"


def test_rows_are_spread_and_each_job_keeps_to_its_allocation_and_gets_no_token(repo, far):
    meeting = """
        import glob, time
        open(f"{os.environ['TOLD']}.{os.environ['SLURMD_NODENAME']}", "w")
        while len(glob.glob(os.environ["TOLD"] + ".*")) < 2: time.sleep(0.05)
    """
    names = ("SLURMD_NODENAME", "CUDA_VISIBLE_DEVICES", "GITHUB_TOKEN", "HF_TOKEN", "OPENAI_API_KEY")
    repo.commit({"bench.py": telling(*names), "meeting.py": plain_workload(top=meeting)})
    repo.write({"bench.py": telling(*names) + "import meeting\n", **configured(workloads=["bench.py"])})
    del repo.environment["CUDA_VISIBLE_DEVICES"]
    repo.environment.update(dict.fromkeys(names[2:], "a-long-secret-value"), TOLD=str(repo.home / "told"))
    run = repo.run("--on", "slurm", "--batch-sizes", "1,2,3,4", "--nodes", "2", *ON_CPU)
    assert [(row["verdict"], row["part"]) for row in run.rows] in (
        [("equivalent", part) for part in order] for order in ((0, 0, 1, 1), (1, 1, 0, 0))
    )
    assert {row["metrics"]["time"]["comparisons"] for row in run.rows} == {4}
    assert [part["machine"]["cores"] for part in run.result["parts"]] == [1, 1]
    assert told(repo) == {"one  unset unset unset", "two  unset unset unset"}
    assert "2 running" in run.err

    (repo.home / "told").unlink()
    repo.flags_of_run[-2:] = []
    assert repo.run("--on", "slurm", "--runtimes", "pytorch_eager", "--explain", "0").status == 0
    assert told(repo) == {"two 0 unset unset unset"}  # Only that node has a GPU.


@pytest.mark.slow
def test_a_suite_is_split_between_hosts(repo, far):
    script = "from lib import kernel, clock\nfor size in range(6):\n    clock(kernel)\n"
    timer = "def clock(function):\n    function()\n    return 1.0\n"
    settings = configured(runners={"lab": {"ssh": "box, spare"}}, timers="lib.clock")
    repo.commit({"lib.py": library(FAST) + timer, "bench.py": script, **settings})
    repo.flags_of_run[-2:] = []
    run = repo.run("--on", "lab", "--", "python", "bench.py")
    assert [row["verdict"] for row in run.rows] == ["equivalent"] * 6
    assert len({row["key"] for row in run.rows}) == 6
    assert {row["part"] for row in run.rows} == {0, 1}
    mistyped = repo.run("--on", "lab", "--filter", "nothing", "--", "python", "bench.py")
    assert (mistyped.status, "no row's key contains 'nothing'" in mistyped.err) == (2, True)


def test_a_runners_own_clone_never_stands_in_for_a_side(repo, far):
    reading = "open(os.environ.get('DATA', os.devnull))"
    files = {"bench.py": calling(f"from mine import kernel\n{reading}"), "data.txt": "1", **configured()}
    repo.commit({**files, "python/mine/__init__.py": library(FAST) + "# Older."})
    repo.git("clone", "--quiet", ".", far.homes["box"] / "clone")
    repo.commit({"python/mine/__init__.py": library(FAST)})
    repo.write({"python/mine/__init__.py": library(SLOW), "data.txt": "2"})
    (far.homes["box"] / "settings").write_text("false\nexport PYTHONPATH=~/clone/python\n")
    repo.environment["DATA"] = "data.txt"
    run = repo.run("--on", "{ssh: box, setup: source settings}")
    assert (run.row["verdict"], "reads `DATA`" in run.out) == ("slower", True), run.out

    repo.write(configured(python_path="python"))
    run = repo.run("--on", "{ssh: box, setup: export DATA=~/clone/data.txt}")
    assert (run.status, "in another checkout of this repository" in run.err) == (2, True), run.err


def test_inside_an_allocation_a_job_asks_for_no_more_than_that_has(repo, far):
    repo.commit({"bench.py": plain_workload(), **configured(runtimes="pytorch_eager,python")})
    gate = (BINARY, "run", "--on", "slurm", "--filter", " python ", "--min-pairs", "5", "--long-run", "50ms")
    assert "1 equivalent" in repo.call("salloc", "--nodelist=one", *gate)


def test_a_pull_request_chooses_neither_the_host_nor_the_setup_nor_what_it_requires(repo, far, github):
    own = {"ssh": "box", "setup": [f"export TOLD={repo.home}/told", "export SET_BY=base"]}
    repo.commit({"bench.py": telling("HOST_NAME", "SET_BY"), **configured(runners={"gpu": own})})
    other = {"ssh": "spare", "setup": f"touch {repo.home}/ran"}
    edit = configured(runners={"gpu": other, "added": other}, requires="nothing")
    job = pull_request(repo, github, edit)
    run = job.run("--on", "gpu")
    assert (run.row["verdict"], told(repo)) == ("equivalent", {"box base"})
    assert "edits `runners`, but base's hold" in run.out
    refused = job.run("--on", "added")
    assert (refused.status, "base's configuration has no runner 'added'" in refused.err) == (2, True)
    assert not (repo.home / "ran").exists()


def test_a_change_that_touches_no_workload_asks_for_no_machine(repo, far):
    repo.commit({"bench.py": plain_workload(), "a.md": "", **configured(paths=["*.py"])})
    repo.write({"a.md": "Words."})
    run = repo.run("--on", "ssh://down")
    assert (run.status, run.row["status"]) == (0, "untouched")


def test_a_wrong_runner_is_refused_with_the_cause(repo, far):
    repo.commit({"bench.py": plain_workload()})
    for runner, cause in [
        ("{ssh: box, setup: module load cuda}", "module: command not found"),
        ("{ssh: box, setup: false || exit 1}", "its setup line failed"),
        (json.dumps({"ssh": "box", "setup": "source typo\nexport A=1"}), "typo: No such file"),
        ("{ssh: box, setup: set -x; export MY_TOKEN=a1b2$((3 * 4))c5d6; false}", "export MY_TOKEN=***"),
        (json.dumps({"ssh": "box", "setup": "trap '' TERM; (sleep 0.5; echo late) & false"}), "\nlate"),
        ("{slurm: {cpus: 64}}", "Check its `slurm` settings"),
        ("{slurm: {options: --output=log}}", "Leave --output out"),
        ("{ssh: box, python: /no/python}", "there is no Python interpreter '/no/python'"),
        ("{slurm: {partition: gpus}}", "invalid partition"),
        ("{slurm: {gres: 'gpu:9'}}", "Slurm refuses its jobs"),
        ("ssh://-oProxyCommand=id", "is no host"),
        ("box", "Use one of: ssh://HOST"),
    ]:
        run = repo.run("--on", runner)
        assert (run.status, cause in run.err) == (2, True), run.err


def test_doctor_examines_a_runner_with_its_sandbox(repo, far):
    lab = {"ssh": "box, down", "labels": {"gpu": "H100"}}
    repo.commit({"bench.py": plain_workload(), **configured(runtimes="python", runners={"lab": lab})})
    run = repo.gate("doctor", "--on", "lab")
    text = " ".join(run.out.split())
    assert run.status == 2
    for line in ("ok Runner lab started", "ok Sandbox keeps", "missing Labels They promise the GPU H100"):
        assert line in text
    assert "PROBLEM Runner lab is unreachable" in text


def test_verify_profile_and_bisect_take_a_runner(repo, far):
    good = repo.commit({"bench.py": calling("from lib import kernel"), "lib.py": library(FAST)})
    slow = repo.commit({"lib.py": library(SLOW)})
    repo.commit({"notes.txt": "", **configured(runtimes="python", runners={"lab": {"ssh": "box"}})})
    (profile,) = repo.profile("--on", "lab", "--sandbox").result["results"]
    assert profile["seconds"] > SLOW / 2000
    assert repo.bisect(good, "HEAD", "--on", "lab", *repo.flags_of_run).result["first_slow"] == slow
    assert repo.gate("bench", "--on", "ssh://down", "--runtimes", "python,pytorch_eager").status == 3
    stopped = repo.bisect(good, "HEAD", "--on", "ssh://down")
    assert (stopped.status, "is unreachable" in stopped.err) == (3, True)

    repo.write({"../reference.py": plain_workload(), "../candidate.py": plain_workload("return x + 2")})
    files = {"reference": repo.home / "reference.py", "candidate": repo.home / "candidate.py"}
    run = repo.verify("--on", "lab", "--runtimes", "python", **files)
    assert (run.result["decision"], run.result["machine"]["labels"]) == ("rejected", ["lab"]), run.out
    assert {each["check"]: each["result"] for each in run.row["audit"]}["sandbox"] == "pass"


@pytest.mark.slow
def test_the_optimiser_verifies_a_round_side_by_side_and_loses_no_candidate_to_a_runner(repo, far):
    repo.commit(proposals.FILES)
    repo.write({"../good.py": proposals.GOOD, "../wrong.py": proposals.WRONG})
    tries = ("--file", "kernel.py", "--try", repo.home / "wrong.py", "--try", repo.home / "good.py")
    once = f"mkdir {repo.home}/reached || exec sleep 0"
    run = repo.optimize("bench.py", *tries, "--on", json.dumps({"ssh": "box", "setup": once}))
    assert (run.status, "is unreachable" in run.err) == (3, True), run.err
    # Neither host may be done with one candidate before the other is ready.
    repo.gate("doctor", "--on", "ssh://spare")
    wait = "touch ~/up; until [ -e ~/../box/up -a -e ~/../spare/up ] || ((SECONDS > 30)); do sleep 0.05; done"
    meeting = f"mkdir ~/../reference_checked || {{ {wait}; }}"
    run = repo.optimize("--resume", "last", "--on", json.dumps({"ssh": ["box", "spare"], "setup": meeting}))
    assert (run.status, run.decisions) == (0, ["accuracy", "kept"]), run.out + run.err
    assert "Verifying candidates 1, 2" in run.err
    assert all(any(far.homes[host].glob(".cache/*/received/*")) for host in ("box", "spare"))


@pytest.mark.skipif(not shutil.which("act"), reason="nektos/act is not installed")
def test_the_action_takes_a_runner(repo, far, github):
    settings = configured(runtimes="python", min_pairs=5, long_run="50ms", runners={"gpu": {"ssh": "box"}})
    repo.commit({"bench.py": calling("from lib import kernel"), "lib.py": library(FAST), **settings})
    job = pull_request(repo, github, {"lib.py": library(SLOW)})
    assert Act(repo.home).run(job, workflow_with(on="gpu")).status == 1
    (comment,) = github.bodies()
    assert "Runner `gpu`: 1 job" in comment
