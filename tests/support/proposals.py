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


def saying(text, ending="done"):
    def answer(request):
        if request.path == "/v1/messages":
            content = [{"type": "thinking", "thinking": fenced(WRONG * 9)}, {"type": "text", "text": text}]
            reason = {"done": "end_turn", "cut": "max_tokens", "refused": "refusal"}[ending]
            usage = {"input_tokens": 900, "output_tokens": 100}
            return 200, {"content": content, "stop_reason": reason, "usage": usage}, {}
        assert request.path == "/v1/chat/completions"
        message = {"content": None, "refusal": "No."} if ending == "refused" else {"content": text}
        choice = {"message": message, "finish_reason": "length" if ending == "cut" else "stop"}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 900, "completion_tokens": 100}}, {}

    return answer
