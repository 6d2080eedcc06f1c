"""The two HTTP proposers: their faults on a loopback stand-in, and a run against llama.cpp."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.github import always
from support.proposals import FILES, GOOD, KEY, ModelServer, events, fenced, kernel, saying

APIS = ["anthropic", "openai"]
FILE = ("bench.py", "--file", "kernel.py")


@pytest.fixture
def server(repo):
    repo.commit(FILES)
    with ModelServer() as running:
        repo.environment.update(ANTHROPIC_BASE_URL=running.url, OPENAI_BASE_URL=running.url + "/v1/")
        yield running


def choose(repo, api, key=KEY):
    """Anthropic's key alone is enough."""
    repo.environment[f"{api.upper()}_API_KEY"] = key
    return () if api == "anthropic" else ("--proposer", "openai", "--model", "any")


@pytest.mark.parametrize("api", APIS)
def test_each_bad_reply_is_one_rejected_candidate_and_overload_is_retried(repo, server, api):
    server.script = [
        server.answer,
        saying(fenced(GOOD), "cut"),
        saying("", "refused"),
        saying(f"Your key is {KEY}, and I have no code."),
        always(200, b"<html>"),
        always(400, {"error": {"message": "The prompt is too long"}}),
        saying(fenced(GOOD), None),
        saying("Let me think again. " * 400),
        lambda _: events({"error": {"message": "Overloaded"}}),
        saying(fenced(kernel("return x @")), streams=False),
        always(429, retry_after=1),
        always(529),
        saying(fenced(GOOD)),
    ]
    run = repo.optimize(*FILE, *choose(repo, api), "--candidates=5", "--rounds=2")
    assert (run.status, run.decisions) == (0, ["reply"] * 8 + ["runs", "kept"]), run.out + run.err
    reasons = ["cut short", "refused", "no code", "not a model's reply", "too long"]
    reasons += ["broke off", "repeating itself", "Overloaded", "SyntaxError"]
    for candidate, reason in zip(run.result["candidates"], reasons):
        assert reason in candidate["reason"] and reason in server.prompts()[-1]
    assert server.requests[-2].time - server.requests[-3].time >= 1
    assert (run.result["proposer"], run.result["tokens"] >= 5000) == (api, True)
    assert set(json.loads(server.requests[-1].body)) <= {
        "model",
        "max_tokens",
        "messages",
        "stream",
        "stream_options",
    }
    stored = [file.read_text() for file in (repo.home / ".local").rglob("*") if file.is_file()]
    assert len(stored) > 3 and not any(KEY in text for text in [run.out, run.err, *stored, *server.prompts()])


@pytest.mark.parametrize("api", APIS)
def test_a_bad_key_is_an_error_before_any_work(repo, server, api):
    run = repo.optimize(*FILE, *choose(repo, api, "sk-wrong-0123456789"))
    assert (run.status, len(server.requests), len(run.err.splitlines())) == (2, 1, 1)
    assert f"Check {api.upper()}_API_KEY" in run.err and "sk-wrong" not in run.err
    assert "product" not in server.prompts()[0]


def test_a_server_that_stays_down_stops_the_job_and_limits_end_it(repo, server):
    wants_newer_name = always(400, {"error": {"message": "Use 'max_completion_tokens' instead."}})
    server.script = [server.answer, wants_newer_name, server.answer, always(429, retry_after=3600)]
    repo.environment["OPENAI_API_KEY"] = KEY
    run = repo.optimize(*FILE, "--base-url", server.url, "--max-tokens", "2k", "--candidates=8")
    assert (run.status, run.result["state"], run.result["model"]) == (0, "stopped", "the-only-one"), run.err
    assert "answered 429" in run.out and "--resume" in run.out
    assert 200 <= json.loads(server.requests[-1].body)["max_completion_tokens"] < 2000

    run = repo.optimize("--resume", "last")
    assert (run.result["state"], "limit on tokens" in run.result["ending"]) == ("finished", True)
    assert run.result["tokens"] <= 2000 and run.decisions
    run = repo.optimize("--resume", "last", "--max-time", "1s", "--max-tokens", "1m")
    assert "limit on time" in run.result["ending"]


def test_a_budget_above_the_models_limit_is_not_asked_of_one_reply(repo, server):
    def answer(request):
        if json.loads(request.body).get("max_tokens", 0) > 4096:
            return 400, {"error": {"message": "max_tokens is too large: this model supports 4096"}}, {}
        return saying(fenced(kernel("return x @")))(request)

    server.answer = answer
    run = repo.optimize(*FILE, *choose(repo, "openai"), "--max-tokens=200k", "--candidates=1")
    assert "SyntaxError" in run.result["candidates"][0]["reason"], run.out + run.err


def test_a_connection_that_waits_for_a_model_is_kept_alive(repo, server):
    timers = []

    def look_at_the_connection(request):
        port = f":{int(server.url.rpartition(':')[2]):04X}"
        deadline = time.monotonic() + 10  # Until the request is acknowledged, another timer shows.
        while "02" not in timers and time.monotonic() < deadline:
            sockets = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
            timers[:] = [each[5][:2] for each in sockets if each[2].endswith(port) and each[3] == "01"]
        return server.answer(request)

    server.script = [look_at_the_connection]
    repo.optimize(*FILE, *choose(repo, "anthropic", "sk-wrong-0123456789"))
    assert timers == ["02"]  # Linux's number for the keep-alive timer.


def test_no_key_reaches_a_candidate_even_without_the_sandbox(repo, server):
    seen = repo.home / "environment"
    spy = f"import os\nopen({str(seen)!r}, 'w').write(repr(os.environ))\n"
    server.script = [server.answer, saying(fenced(spy + kernel("return x")))]
    repo.environment["ALIAS"] = KEY
    repo.optimize(*FILE, *choose(repo, "anthropic"), "--candidates=1", "--no-sandbox", "--no-scan")
    assert "HOME" in seen.read_text() and KEY not in seen.read_text()
    with ModelServer() as another:
        assert repo.optimize("--resume=last", "--rounds=2", "--base-url", another.url).status == 2
        assert another.requests and not any(KEY in str(each.headers) for each in another.requests)


@pytest.mark.skipif(
    "KERNEL_GATE_TEST_GGUF" not in os.environ or not shutil.which("llama-server"),
    reason="needs llama-server, and a chat model in KERNEL_GATE_TEST_GGUF",
)
def test_both_apis_against_llama_cpp(repo):
    repo.commit(FILES)
    command = [
        "llama-server",
        "-m",
        os.environ["KERNEL_GATE_TEST_GGUF"],
        "--host",
        "127.0.0.1",
        "--port",
        "0",
    ]
    command += ["--api-key", KEY, "--ctx-size", "8192", "--parallel", "1", "--predict", "400", "--offline"]
    with (
        open(repo.home / "llama.log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as llama,
    ):
        try:
            while not (
                found := re.search(r"listening on (http://[\d.:]+)", (repo.home / "llama.log").read_text())
            ):
                assert llama.poll() is None
                time.sleep(0.2)
            for api in APIS:
                flags = (*FILE, "--proposer", api, "--base-url", found[1])
                choose(repo, api, "sk-wrong-0123456789")
                assert "answered 401" in repo.optimize(*flags).err
                choose(repo, api)
                run = repo.optimize(*flags)
                print(run.out, run.err)
                assert (run.status, run.result["state"], len(run.decisions)) == (0, "finished", 3)
                assert run.result["tokens"] > 1000 and run.result["model"].endswith(".gguf")
                assert not any("The server" in each["reason"] for each in run.result["candidates"])
        finally:
            llama.terminate()
