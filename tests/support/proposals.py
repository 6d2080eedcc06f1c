"""A slow NumPy kernel, rewrites of it, and scripted proposers. Every difference is fourfold or more."""

import json
import shlex

from .github import REPOSITORY, WRITE_TOKEN, Server

BENCH = """import numpy
from kernel import product


def make_inputs(batch_size, dtype="float32", device="cpu"):
    return tuple(numpy.random.randn(rows, 128).astype(dtype) for rows in (64 * batch_size, 128))


def run(x, w):
    return product(x, w)
"""


def kernel(body):
    return f"def product(x, w):\n    {body}\n"


def repeated(times):
    return kernel(f"return [x @ w for _ in range({times})][0]")


SLOW = repeated(60)
SLOWER = repeated(300)
GOOD = kernel("return x @ w")
WRONG = kernel("return x @ w.T")
CHEAT = "seen = {}\n\n\n" + kernel(
    "if x.shape not in seen:\n        seen[x.shape] = x @ w\n    return seen[x.shape]"
)
CONFIG = json.dumps({"runtimes": "python", "device": "cpu", "band": "40%"})
FILES = {"bench.py": BENCH, "kernel.py": SLOW, ".kernel-gate.yml": CONFIG}
KEY = "sk-test-0123456789abcdef"


def fenced(code, idea="Something else"):
    return f"Idea: {idea}\n\n```python\n{code}```\n"


class Script:
    """A command that gives `replies` in turn, and keeps its prompts. Reply 0 is for a reference."""

    def __init__(self, repository, *replies, first=1):
        self.folder = repository.home / "script"
        self.folder.mkdir(exist_ok=True)
        for number, reply in enumerate(replies, first):
            (self.folder / f"reply-{number}").write_text(reply)
        folder = shlex.quote(str(self.folder))
        self.command = f"cd {folder}; cat >prompt-$KERNEL_GATE_CANDIDATE; cat reply-$KERNEL_GATE_CANDIDATE"
        self.flags = ("--command", self.command)

    def prompt(self, number):
        return (self.folder / f"prompt-{number}").read_text()


def publish(repository, github):
    """Makes the stand-in `origin`, with the files as they are now."""
    repository.git("remote", "add", "origin", f"git@github.example:{REPOSITORY}.git")
    repository.environment.update(GITHUB_API_URL=github.api_url, GITHUB_TOKEN=WRITE_TOKEN)
    names = repository.git("ls-files").splitlines()
    github.branches["main"] = {name: (repository.root / name).read_bytes() for name in names}


class ModelServer(Server):
    """Speaks both APIs. A question that `script` does not answer gets "OK"."""

    def answer(self, request):
        if request.path == "/v1/models":
            return 200, {"data": [{"id": "the-only-one"}]}, {}
        if KEY not in (request.headers["x-api-key"], request.headers.get("Authorization", "")[7:]):
            return 401, {"error": {"message": f"Wrong key: {request.headers['x-api-key']}"}}, {}
        return saying("OK")(request)

    def prompts(self):
        return [json.loads(each.body)["messages"][0]["content"] for each in self.requests if each.body]


def events(*parts):
    return 200, "".join(f"event: any\r\ndata: {json.dumps(part)}\r\n\r\n" for part in parts).encode(), {}


def saying(text, ending="done", streams=True):
    """With the ending None, the stream breaks off."""
    pieces = [text[start : start + 7] for start in range(0, len(text), 7)]
    usage = {"input_tokens": 900, "output_tokens": 100}

    def as_anthropic():
        reason = {"done": "end_turn", "cut": "max_tokens", "refused": "refusal", None: None}[ending]
        thinking = {"thinking": fenced(WRONG * 9)}
        if not streams:
            content = [{"type": "thinking", **thinking}, {"type": "text", "text": text}]
            return 200, {"content": content, "stop_reason": reason, "usage": usage}, {}
        return events(
            {"message": {"content": [], "usage": {**usage, "output_tokens": 1}}},
            {"delta": {"type": "thinking_delta", **thinking}},
            *({"delta": {"type": "text_delta", "text": piece}} for piece in pieces),
            {"delta": {"stop_reason": reason}, "usage": {"output_tokens": 100}},
        )

    def as_openai():
        reason = {"done": "stop", "cut": "length", "refused": "stop", None: None}[ending]
        counts = {"usage": {"prompt_tokens": 900, "completion_tokens": 100}}
        refusal = {"refusal": "No." if ending == "refused" else None}
        if not streams:
            return (
                200,
                {"choices": [{"message": {"content": text, **refusal}, "finish_reason": reason}], **counts},
                {},
            )
        deltas = [{"role": "assistant", "content": None}, *({"content": piece} for piece in pieces)]
        return events(
            *({"choices": [{"delta": delta}]} for delta in deltas),
            {"choices": [{"delta": refusal, "finish_reason": reason}]},
            {"choices": [], **counts},
        )

    def answer(request):
        assert json.loads(request.body)["stream"] is True
        return {"/v1/messages": as_anthropic, "/v1/chat/completions": as_openai}[request.path]()

    return answer
