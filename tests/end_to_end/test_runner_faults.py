"""Runners that do not answer, jobs that are lost, and clients that go away."""

import json
import os
import signal
import subprocess

import pytest

from support.waiting import wait_until
from support.workloads import WIDE_BAND, plain_workload

FLAGS = (*WIDE_BAND, "--runtimes", "python", "--device", "cpu")


@pytest.fixture(autouse=True)
def plain(repo):
    repo.flags_of_run += FLAGS


class Held:
    """A run whose head waits in its 50th call, in each job, until the test lets that job go on or ends it."""

    def __init__(self, repo):
        self.repo = repo
        self.marks = repo.home / "marks"
        self.marks.mkdir()
        self.seen = set()
        self.result = repo.home / "result.json"
        body = f"""
            global calls
            calls += 1
            if calls == 50 and not os.path.exists("{self.marks}.open"):
                open(f"{self.marks}/{{os.getpid()}}", "w")
                while not os.path.exists("{self.marks}.open"): time.sleep(0.05)
            return x + 1
        """
        repo.commit({"bench.py": plain_workload()})
        repo.write({"bench.py": plain_workload(body, top="calls = 0")})

    def start(self, runner):
        self.gate = self.repo.start("run", *self.repo.flags_of_run, "--json", self.result, "--on", runner)

    def await_agent(self):
        """The id of one that has not been met yet."""

        def agents():
            return {agent_of(int(mark.name)) for mark in self.marks.iterdir()} - self.seen - {None}

        wait_until(agents)
        (agent,) = agents()
        self.seen.add(agent)
        return agent

    def release(self):
        self.marks.with_suffix(".open").touch()

    def finish(self):
        self.out, self.err = self.gate.communicate(timeout=120)
        result = json.loads(self.result.read_text())
        return result, result["results"][0]


@pytest.fixture
def held(repo, far):
    run = Held(repo)
    yield run
    run.gate.kill()
    run.gate.wait()


def parent_of(process):
    with open(f"/proc/{process}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[1])


def agent_of(process):
    """The highest ancestor that is an agent, since its keepers look the same."""
    found = None
    try:
        while process > 1:
            with open(f"/proc/{process}/cmdline") as words:
                found = process if "\0agent\0" in words.read() else found
            process = parent_of(process)
    except OSError:
        return None
    return found


@pytest.mark.parametrize(
    ("runner", "cause"),
    [
        ("ssh://down", "No route to host"),
        ("{ssh: mute, timeout: 1s}", "mute did not answer in 1"),
        ("{slurm: {partition: closed}, queue_timeout: 2s}", "(PartitionDown) did not start in 2"),
    ],
)
def test_an_unreachable_runner_warns_and_passes_nothing(repo, far, runner, cause):
    repo.commit({"bench.py": plain_workload()})
    run = repo.run("--on", runner)
    assert (run.status, run.result["outcome"], run.row["status"]) == (0, "warn", "unreachable"), run.out
    assert run.headline.startswith("Nothing was measured")
    assert cause in run.row["message"] + run.row["log"]
    assert repo.run("--on", "ssh://down", "--strict").status == 1


def test_the_rows_of_a_host_that_is_down_go_to_another(repo, far):
    repo.commit({"bench.py": plain_workload()})
    run = repo.run("--on", "{ssh: [down, box]}", "--batch-sizes", "1,2")
    assert [row["verdict"] for row in run.rows] == ["equivalent"] * 2
    assert "Host `down` is unreachable" in run.out


def test_ssh_gets_the_token_that_its_proxy_needs(repo, far):
    repo.commit({"bench.py": plain_workload()})
    with (repo.home / "bin/config").open("a") as config:
        config.write("Host proxied\n ProxyCommand sh -c 'echo \"Given ${#PROXY_TOKEN}\" >&2'\n")
    repo.environment["PROXY_TOKEN"] = "a-long-secret-value"
    row = repo.run("--on", "ssh://proxied").row
    assert "Given 19" in row["message"] + row["log"]


@pytest.mark.parametrize("runner", [{"ssh": "box"}, {"slurm": True}])
def test_a_client_that_goes_ends_the_setup(repo, far, leftovers, runner):
    repo.commit({"bench.py": plain_workload()})
    setup = f"touch {repo.home}/begun; sleep 600"
    with repo.start("run", *FLAGS, "--on", json.dumps({**runner, "setup": setup})) as gate:
        wait_until((repo.home / "begun").exists)
        gate.send_signal(signal.SIGINT)
    wait_until(lambda: not far.cluster.jobs() and not leftovers())


@pytest.mark.parametrize("runner", ["ssh://box", "slurm", "slurm://login"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_client_that_goes_leaves_no_job_running(far, held, leftovers, runner, stop):
    held.start(runner)
    agent = held.await_agent()
    held.gate.send_signal(stop)
    held.gate.communicate(timeout=60)
    wait_until(lambda: not os.path.exists(f"/proc/{agent}") and not leftovers())
    if stop == signal.SIGINT:
        result = json.loads(held.result.read_text())
        assert (result["incomplete"], result["outcome"], result["head"]["python"] != "") == (
            True,
            "fail",
            True,
        )


@pytest.mark.parametrize(("ssh", "stop"), [({}, signal.SIGKILL), ({"ssh": "login"}, signal.SIGTERM)])
def test_a_client_that_goes_leaves_no_job_queued(repo, far, leftovers, ssh, stop):
    repo.commit({"bench.py": plain_workload()})
    with repo.start("run", *FLAGS, "--on", json.dumps({"slurm": {"partition": "closed"}, **ssh})) as gate:
        assert any("Queued as job" in line for line in gate.stderr)
        assert far.cluster.jobs() == ["PENDING"]
        gate.send_signal(stop)
    wait_until(lambda: not far.cluster.jobs() and not leftovers())


def preempt(cluster):
    command = ["srun", "--partition=urgent", "--nodes=2", "true"]
    subprocess.run(command, env=cluster.environment, check=True, capture_output=True)


def test_a_preempted_job_runs_again_and_no_sample_counts_twice(far, held):
    held.start("slurm")
    held.await_agent()
    preempt(far.cluster)
    held.release()
    result, row = held.finish()
    assert (row["verdict"], result["runners"][0]["jobs"], result["parts"]) == ("equivalent", 2, [])
    assert "DUE TO PREEMPTION" in held.err


def test_a_job_that_the_cluster_ends_twice_is_unreachable(far, held):
    held.start("slurm")
    held.await_agent()
    (node,) = far.cluster.jobs("%N")
    far.cluster.call("scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    held.await_agent()
    far.cluster.revive(node)
    preempt(far.cluster)
    result, row = held.finish()
    assert (held.gate.returncode, row["status"], result["runners"][0]["jobs"]) == (0, "unreachable", 2), (
        held.out
    )


def test_a_host_that_falls_silent_is_given_up_at_both_ends(far, held):
    held.start("{ssh: box, timeout: 3s}")
    agent = held.await_agent()
    connection = parent_of(agent)
    os.kill(connection, signal.SIGSTOP)
    try:
        held.await_agent()
        held.release()
        _, row = held.finish()
        wait_until(lambda: not any((far.homes["box"] / "tmp").iterdir()))
    finally:
        os.kill(connection, signal.SIGKILL)
    assert (row["verdict"], "was silent for 3" in held.err) == ("equivalent", True)


KILLER = plain_workload("os.system('scancel $SLURM_JOB_ID')\ntime.sleep(60)")


def test_a_workload_that_kills_its_job_at_head_alone_is_broken(repo, far):
    repo.commit({"bystander.py": plain_workload(), "killer.py": plain_workload()})
    repo.write({"killer.py": KILLER, "new.py": KILLER + "# Another."})
    run = repo.run("--on", "slurm", "--nodes", "1")
    assert run.verdicts() == {"bystander.py": "equivalent", "killer.py": "broken", "new.py": "broken"}, (
        run.out
    )
    assert (run.status, "It kills its own job" in run.out) == (1, True)


def test_a_job_that_dies_with_base_alone_is_not_blamed_on_head(repo, far):
    repo.commit({"killer.py": KILLER})
    run = repo.run("--on", "slurm")
    assert (run.status, run.row["status"]) == (0, "unreachable")
