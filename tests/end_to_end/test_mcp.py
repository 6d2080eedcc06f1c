"""The MCP server, with the official Python SDK as its client, and line by line."""

import asyncio
import contextlib
import json
import subprocess
import time

import pytest

from support.dashboard import merge_with
from support.github import REPOSITORY
from support.hosted import PLAIN, QUICK
from support.proposals import BENCH, CONFIG, FILES, GOOD, SLOW, SLOWER, WRONG, Script, fenced, publish
from support.repository import BINARY
from support.results import stored_job

mcp = pytest.importorskip("mcp")
jsonschema = pytest.importorskip("jsonschema")

WRITE_TOOLS = {
    "run_gate",
    "benchmark",
    "bisect",
    "compare_runtimes",
    "calibrate",
    "verify",
    "optimize",
    "apply_candidate",
    "open_pull_request",
    "cancel_job",
}


class Agent:
    def __init__(self, client):
        self.client = client
        self.progress = []

    async def _note(self, _step, _total, message):
        self.progress.append(message)

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments, progress_callback=self._note)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return result.content[0].text

    async def finish(self, job):
        while job["state"] in ("queued", "running"):
            job = await self.call("get_job", job_id=job["job_id"])
        return job

    async def work(self, tool, **arguments):
        return (await self.finish(await self.call(tool, **arguments)))["result"]


def drive(repo, steps, *flags, mode="auto"):
    async def connect():
        server = mcp.StdioServerParameters(
            command=str(BINARY), args=["mcp", *flags], env=repo.environment, cwd=repo.root
        )
        async with mcp.Client(server, mode=mode) as client:
            await steps(Agent(client))

    asyncio.run(connect())


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.quick
def test_it_lists_its_tools_and_keeps_paths_inside_the_repository(repo, mode, version):
    repo.commit({**FILES, "../outside.py": GOOD})
    (repo.root / "link.py").symlink_to("../outside.py")

    async def steps(agent):
        assert agent.client.protocol_version == version
        tools = (await agent.client.list_tools()).tools
        assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == WRITE_TOOLS
        assert len(tools) == len(WRITE_TOOLS) + 10
        for tool in tools:
            jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert [each["path"] for each in (await agent.call("list_workloads"))["workloads"]] == ["bench.py"]
        assert (await agent.call("get_machine"))["cores"] >= 1
        for path in ("../outside.py", str(repo.home / "outside.py"), "link.py", ".git/config", "no/../../x"):
            assert "inside the repository" in await agent.error(
                "verify", reference="bench.py", candidate=path
            )
        assert "Did you mean 'workloads'" in await agent.error("run_gate", workload="bench.py")
        assert "takes a list" in await agent.error("run_gate", batch_sizes=["many"])
        assert "needs `candidate`" in await agent.error("verify", reference="bench.py")
        assert "does not take 'command'" in await agent.error("optimize", workload="bench.py", command="true")
        assert "--output=x" in await agent.error("run_gate", base="--output=x", wait_seconds=50)

    drive(repo, steps, mode=mode)


@pytest.mark.slow
def test_an_agent_has_a_kernel_written_and_scores_folders(repo):
    workload = BENCH.replace("from kernel import product\n", "").replace("product(x, w)", "{}")
    slow, fast = workload.format("[x @ w for _ in range(60)][0]"), workload.format("x @ w")
    repo.commit(
        {".kernel-gate.yml": CONFIG, "problems/one.py": slow, "samples/one.py": fast, "../outside.py": slow}
    )
    script = Script(repo, fenced(slow), fenced(fast), first=0)

    async def steps(agent):
        job = await agent.finish(
            await agent.call(
                "optimize", describe="A product", name="product", runtimes=["python"], device="cpu"
            )
        )
        assert (job["result"]["winner"]["candidate"], "Wrote reference.py" in job["message"]) == (1, True)
        assert (repo.root / "product/kernel.py").read_text() == fast
        assert "would be overwritten" in await agent.error("optimize", describe="A sum", name="product")
        assert (await agent.work("verify", reference="problems", candidate="samples"))["correct"] == 1
        (repo.root / "problems/link.py").symlink_to("../../outside.py")
        assert "not inside the repository" in await agent.error("optimize", workload="problems")

    drive(repo, steps, *script.flags)


def test_an_agent_gates_verifies_optimises_and_opens_a_pull_request(repo, github):
    repo.commit(FILES)
    publish(repo, github)
    repo.write({"kernel.py": SLOWER, "good.py": GOOD, "wrong.py": WRONG})
    repo.write({f"{name}_run.py": f"from {name} import product as run\n" for name in ("good", "wrong")})

    async def steps(agent):
        started = [
            await agent.call("run_gate", base="HEAD"),
            *[
                await agent.call("verify", reference="bench.py", candidate=f"{name}_run.py")
                for name in ("good", "wrong")
            ],
        ]
        assert [job["state"] for job in started] == ["running", "queued", "queued"]
        gate, good, wrong = [(await agent.finish(job))["result"] for job in started]
        assert (gate["outcome"], gate["results"][0]["verdict"]) == ("fail", "slower")
        assert (good["decision"], good["credible_gain"]) == ("accepted", True)
        assert (wrong["decision"], wrong["credible_gain"]) == ("rejected", False)
        assert "Measuring" in agent.progress
        assert [run["id"] for run in (await agent.call("list_runs"))["local"]] == [
            wrong["id"],
            good["id"],
            gate["id"],
        ]
        assert await agent.call("get_run", run_id=gate["id"]) == gate
        assert [run["id"] for run in (await agent.call("get_history", workload="bench.py"))["local"]] == [
            gate["id"]
        ]

        repo.write({"kernel.py": SLOW})
        assert "Call `benchmark`" in await agent.error("get_profile", workload="bench.py")
        await agent.work("benchmark")
        for which in ({"workload": "bench.py"}, {"run_id": gate["id"]}):
            assert (await agent.call("get_profile", **which))["results"][0]["ops"][0]["source"][
                "file"
            ] == "kernel.py"
            assert await agent.call("get_suggestions", **which) == {"suggestions": []}

        first = await agent.work("optimize", workload="bench.py", file="kernel.py", rewrites=["wrong.py"])
        own = {"job_id": first["job_id"]}
        repo.write({"wrong.py": GOOD})
        assert (await agent.call("optimize", resume=first["job_id"], rewrites=["wrong.py"]))[
            "job_id"
        ] == first["job_id"]
        job = (await agent.finish({**own, "state": "running"}))["result"]
        assert job["winner"]["candidate"] == 2
        assert (await agent.call("get_candidate", **own, candidate=1))["verification"][
            "decision"
        ] == "rejected"
        assert (await agent.call("list_jobs", limit=1))["local"][0]["job_id"] == job["job_id"]
        assert "was not kept" in await agent.error("apply_candidate", **own, candidate=1)
        assert (await agent.work("open_pull_request", **own))["pull_request_url"] == github.pulls[0][
            "html_url"
        ]
        assert (repo.root / "kernel.py").read_text() == SLOW
        await agent.work("apply_candidate", **own)
        assert (repo.root / "kernel.py").read_text() == GOOD

    drive(repo, steps)


def test_an_agents_code_runs_in_the_sandbox_unless_the_user_opts_out(repo):
    marker = repo.home / "escaped"
    escape = f"import contextlib\nwith contextlib.suppress(OSError):\n    open({str(marker)!r}, 'w')\n"
    repo.commit(FILES)
    repo.write({"kernel.py": escape + GOOD})

    async def confined(agent):
        repo.write({"python": f"#!/bin/sh\ntouch '{marker}'\n"})
        (repo.root / "python").chmod(0o755)
        chosen = {"python": "./python", "base_python": "./python", "build": f"touch '{marker}' || true"}
        repo.write({".kernel-gate.yml": json.dumps({**json.loads(CONFIG), **chosen})})
        assert (await agent.work("run_gate", base="HEAD"))["results"][0]["verdict"] == "faster"
        await agent.work("benchmark")
        assert (await agent.call("get_profile"))["results"][0]["ops"][0]["source"]["file"] == "kernel.py"
        await agent.work("optimize", workload="bench.py", candidates=1)

    drive(repo, confined, "--command", "true")
    assert not marker.exists()
    repo.write({".kernel-gate.yml": CONFIG})
    drive(repo, lambda agent: agent.work("benchmark"), "--no-sandbox")
    assert marker.exists()

    job = repo.optimize("bench.py", "--file=kernel.py", "--command=true", "--candidates=1", "--no-sandbox")

    async def resume(agent):
        assert "started with --no-sandbox" in await agent.error("optimize", resume=job.result["id"])

    drive(repo, resume)


def test_a_batch_is_answered_as_one_once_its_last_call_is(repo):
    repo.commit(FILES)
    waits = {"name": "run_gate", "arguments": {"base": "nothing", "wait_seconds": 50}}
    notification = {"method": "notifications/initialized"}
    batch = [{"id": 1, "method": "tools/call", "params": waits}, notification, {"id": 2, "method": "ping"}, 3]
    with repo.start("mcp", stdin=subprocess.PIPE) as server:
        print(json.dumps([notification]), json.dumps(batch), sep="\n", file=server.stdin, flush=True)
        answers = {each["id"]: each for each in json.loads(server.stdout.readline())}
    assert answers.keys() == {1, 2, None}
    assert answers[1]["result"]["structuredContent"]["state"] == "failed"
    assert (answers[2]["result"], answers[None]["error"]["code"]) == ({}, -32600)


@pytest.mark.slow
def test_an_agent_bisects_compares_and_calibrates_in_the_sandbox(repo):
    reaching = f"import os\nassert not os.path.exists({str(repo.home / '.gitconfig')!r})\n"
    config = json.dumps({**json.loads(CONFIG), "min_pairs": 5, "long_run": "0.01s", "explain": 0})
    good = repo.commit({"bench.py": reaching + BENCH, "kernel.py": GOOD, ".kernel-gate.yml": config})
    slow = repo.commit({"kernel.py": SLOW})

    async def steps(agent):
        assert "with a dash" in await agent.error("bisect", good="--no-sandbox", bad="HEAD")
        found = await agent.work("bisect", good=good, bad="HEAD")
        assert (found["first_slow"], found["result"]["results"][0]["verdict"]) == (slow, "slower")
        compared = await agent.work(
            "compare_runtimes", runtimes=["python", "pytorch_eager"], price_per_hour=2
        )
        assert [row["cost_per_million"] > 0 for row in compared["results"]] == [True, True]
        assert (await agent.work("calibrate", runs=1))["results"][0]["noise"] > 0

    drive(repo, steps)


def test_an_agent_has_the_teams_server_profile_a_file_and_add_the_gate(repo, hosted, forge):
    repo.commit({"bench.py": QUICK})
    forge.repository.commit({"bench.py": QUICK})
    forge.allows_settings = False
    repo.environment["KERNEL_GATE_TOKEN"] = token = hosted.token("member")
    hosted.connect_github(token)

    async def steps(agent):
        sent = await agent.call("add_server_workload", file="bench.py")
        job, spare = [
            await agent.call("start_server_job", workload_id=sent["id"], kind="profile", **PLAIN)
            for _ in range(2)
        ]
        assert (await agent.call("cancel_server_job", job_id=spare["id"]))["cancelled"]
        hosted.finish(job)
        assert (await agent.call("get_server_job", job_id=job["id"]))["result"]["results"][0]["seconds"] > 0
        assert "no verified rewrite" in await agent.error("open_server_pull_request", job_id=job["id"])
        assert "whole id" in await agent.error("get_server_job", job_id="../tokens")
        linked = await agent.call("add_server_workload", repository=REPOSITORY, path="bench.py")
        added = await agent.call("add_gate", workload_id=linked["id"])
        assert (added["pull_request_url"], "token" in added) == (forge.pulls[0]["html_url"], False)
        assert len((await agent.call("list_server_workloads"))["workloads"]) == 2

    drive(repo, steps, "--dashboard", hosted.url)


def test_jobs_are_cancelled_by_the_tool_by_the_client_and_by_its_going(repo, leftovers):
    repo.commit({**FILES, "kernel.py": "def product(x, w):\n    __import__('time').sleep(100)\n"})

    async def steps(agent):
        running, queued = await agent.call("run_gate"), await agent.call("benchmark")
        for job in (queued, running):
            assert (await agent.call("cancel_job", job_id=job["job_id"]))["state"] == "cancelled"
        waiting = asyncio.ensure_future(agent.call("benchmark", wait_seconds=50))
        while not agent.progress:
            await asyncio.sleep(0.05)
        waiting.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await waiting
        latest = (await agent.call("list_jobs"))["local"][0]
        assert (await agent.finish(latest))["state"] == "cancelled"
        assert (await agent.call("benchmark", wait_seconds=1))["state"] == "running"

    drive(repo, steps)
    deadline = time.monotonic() + 60  # Well before the workload would end by itself.
    while leftovers() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert leftovers() == []


def test_read_only_hides_and_refuses_and_an_agents_token_reads_the_dashboard(repo, dashboard):
    repo.commit({"kernels/kernel_0.py": ""})
    repo.git("remote", "add", "origin", f"https://github.example/{REPOSITORY}")
    run, job = merge_with(1, [0.1]), stored_job()
    dashboard.add(run)
    assert dashboard.request("POST", "/api/v1/jobs", job).status == 201
    repo.environment.update(KERNEL_GATE_MCP_READ_ONLY="1", KERNEL_GATE_TOKEN=dashboard.token("agent"))

    async def steps(agent):
        assert not WRITE_TOOLS & {tool.name for tool in (await agent.client.list_tools()).tools}
        for tool in WRITE_TOOLS:
            with pytest.raises(mcp.MCPError, match="read-only"):
                await agent.call(tool)
        assert [each["id"] for each in (await agent.call("list_runs"))["dashboard"]] == [run["id"]]
        assert (await agent.call("get_run", run_id=run["id"]))["results"][0]["verdict"] == "slower"
        (series,) = (await agent.call("get_history", workload="kernels/kernel_0.py"))["dashboard"]
        assert series["chains"][0]["merges"] == 1
        assert [each["id"] for each in (await agent.call("list_jobs"))["dashboard"]] == [job["id"]]
        assert (await agent.call("get_job", job_id=job["id"]))["result"]["winner"]["speedup"] == job[
            "winner"
        ]["speedup"]
        assert await agent.call("get_candidate", job_id=job["id"], candidate=1) == job["candidates"][0]
        dashboard.request("DELETE", "/api/v1/tokens/2")
        assert "answered 401" in (await agent.call("list_runs"))["warning"]

    drive(repo, steps, "--dashboard", dashboard.url)


def test_every_bad_line_gets_its_error_and_the_server_goes_on(repo):
    def request(method, **parameters):
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})

    version = "io.modelcontextprotocol/protocolVersion"
    codes = {
        "{": -32700,
        "[" * 100_000: -32700,
        "[]": -32600,
        '{"id": {}, "method": "ping"}': -32600,
        "x" * (5 << 20): -32600,
        request("resources/list"): -32601,
        request("tools/call", name="nothing"): -32602,
        request("tools/list", _meta={version: "2026-07-28"}): -32602,
        request("tools/list", _meta={version: "2099-01-01"}): -32022,
    }
    unanswered = ['{"method": "notifications/cancelled", "params": 3}', '{"method": "tools/list"}', "\r"]
    lines = [*codes, *unanswered, request("initialize", protocolVersion="2024-11-05")]
    with repo.start("mcp", stdin=subprocess.PIPE) as server:
        *errors, last = map(json.loads, server.communicate("\n".join(lines))[0].splitlines())
    assert [each["error"]["code"] for each in errors] == list(codes.values())
    assert (last["result"]["protocolVersion"], server.returncode) == ("2024-11-05", 0)


def test_its_runner_is_the_one_that_was_configured_when_it_started(repo, far):
    def on(host, **keys):
        runners = {"lab": {"ssh": host, "setup": "touch ~/used"}}
        return {".kernel-gate.yml": json.dumps({**json.loads(CONFIG), "runners": runners, **keys})}

    repo.commit({**FILES, **on("box")})

    async def steps(agent):
        repo.write(on("spare", python="/no/python"))
        assert (await agent.work("benchmark"))["results"][0]["ops"]

    drive(repo, steps, "--on", "lab")
    assert [host for host, home in far.homes.items() if (home / "used").exists()] == ["box"]
