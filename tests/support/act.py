"""Runs workflows with the real action under nektos/act, with local stand-ins for GitHub's own actions."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass

import yaml

from .github import WRITE_TOKEN
from .repository import BINARY, PROJECT

VERSION = re.search(r'^version = "(.*)"', (PROJECT / "pyproject.toml").read_text(), re.MULTILINE)[1]
ACTION = f"kernel-gate/kernel-gate/action@v{VERSION}"

# By path: inputs, which arrive as I_NAME, and a script. STORE outlives a run.
_STAND_INS = {
    "checkout@v7": (
        ["ref"],
        'cp -rT "$CHECKOUT" .\n'
        '[ -z "$I_REF" ] || { git fetch -q --depth=1 origin "$I_REF"; git checkout -q "$I_REF"; }',
    ),
    "cache@v5/restore": (
        ["path", "key"],
        'cp -rT "$STORE/$I_KEY" "$I_PATH" || exit 0; echo hit=true >>"$GITHUB_OUTPUT"',
    ),
    "cache@v5/save": (["path", "key"], 'cp -rT "$I_PATH" "$STORE/$I_KEY"'),
    "setup-python@v7": ([], "true"),
    "upload-artifact@v7": (["name", "path"], 'mkdir -p "$STORE/$I_NAME"; cp "$I_PATH" "$STORE/$I_NAME"'),
    "download-artifact@v8": (
        ["name", "path", "pattern"],
        'mkdir -p "$I_PATH"; cp -r "$STORE"/$I_NAME$I_PATTERN "$I_PATH"',
    ),
}


def copy_sources(target):
    """The project as a clone would have it, with what is not committed yet."""
    listed = subprocess.check_output(
        ["git", "ls-files", "-coz", "--exclude-standard"], cwd=PROJECT, text=True
    )
    for name in listed.split("\0"):
        if (PROJECT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, target / name)
    return target


def workflow_with(action=ACTION, matrix=None, **inputs):
    """One job: a checkout, the action, and a step that prints its outputs."""
    job = {
        "runs-on": "ubuntu-latest",
        "steps": [
            {"uses": "actions/checkout@v7"},
            {"uses": action, "id": "gate", "with": {name.replace("_", "-"): v for name, v in inputs.items()}},
            {
                "if": "always()",
                "env": {"OUTPUTS": "${{ toJSON(steps.gate.outputs) }}"},
                "run": 'echo "$OUTPUTS" >"$STORE/outputs.json"; '
                'cp -r "$RUNNER_TEMP"/kernel-gate.* "$STORE" || true',
            },
        ],
    }
    if matrix:
        job["strategy"] = {"matrix": matrix, "fail-fast": False}
    return yaml.safe_dump({"name": "kernel-gate", "on": "pull_request", "jobs": {"kernel-gate": job}})


@dataclass
class WorkflowRun:
    status: int
    log: str


class Act:
    def __init__(self, home):
        self.folder = home / "act"
        self.store = self.folder / "store"
        self.store.mkdir(parents=True)
        self.programs = self.folder / "bin"
        self.programs.mkdir()
        (self.programs / "kernel-gate").symlink_to(BINARY)
        self.flags = []
        self.source = copy_sources(self.folder / "source")
        self.repositories = {f"kernel-gate/kernel-gate@{ref}": self.source for ref in (f"v{VERSION}", "main")}
        for path, (inputs, script) in _STAND_INS.items():
            self._add_stand_in(path, inputs, script)

    def _add_stand_in(self, path, inputs, script):
        variables = {f"I_{name.upper()}": f"${{{{ inputs.{name} }}}}" for name in inputs}
        action = {
            "inputs": {name: {"default": ""} for name in inputs},
            "outputs": {"cache-hit": {"value": "${{ steps.only.outputs.hit }}"}},
            "runs": {
                "using": "composite",
                "steps": [{"id": "only", "shell": "bash", "env": variables, "run": script}],
            },
        }
        (self.folder / path).mkdir(parents=True)
        (self.folder / path / "action.yml").write_text(yaml.safe_dump(action))
        name = path.split("/")[0]
        self.repositories[f"actions/{name}"] = self.folder / name

    @property
    def outputs(self):
        return json.loads((self.store / "outputs.json").read_text())

    def run(self, job, workflow, token=WRITE_TOKEN, **variables):
        (job.folder / "workflow.yml").write_text(workflow)
        command = ["act", job.name, "--eventpath", job.event_file, "--workflows", job.folder / "workflow.yml"]
        command += ["--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"]
        command += ["--no-skip-checkout", "--use-new-action-cache", "--secret", f"GITHUB_TOKEN={token}"]
        command += self.flags
        for runner in ("ubuntu-latest", "gpu"):
            command += ["--platform", f"{runner}=-self-hosted"]
        for name, folder in self.repositories.items():
            command += ["--local-repository", f"{name}={folder}"]
        variables.update(SHA_REF=job.commit, STORE=self.store, CHECKOUT=job.checkout.root)
        for name, value in {**job.variables, **variables}.items():
            command += ["--env", f"{name}={value}"]
        environment = {**job.checkout.environment, "ACT_DISABLE_VERSION_CHECK": "1"}
        environment["PATH"] = f"{self.programs}:{environment['PATH']}"
        done = subprocess.run(
            command,
            cwd=job.checkout.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
        )
        print(done.stdout)
        return WorkflowRun(done.returncode, done.stdout)
