"""A scratch git repository, and the real binary run inside it."""

import json
import os
import subprocess
import sys
import sysconfig
import textwrap
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BINARY = PROJECT / "build" / "kernel-gate"

_PASSED_ON = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "TRITON_CACHE_DIR")


@dataclass
class Run:
    status: int
    out: str
    err: str
    result: dict = None

    @property
    def rows(self):
        assert self.result, self.err
        return self.result["results"]

    @property
    def row(self):
        (row,) = self.rows
        return row

    @property
    def headline(self):
        return self.out.splitlines()[-1] if self.result else self.err

    @property
    def decisions(self):
        """Of a job: for each candidate, the check that rejected it, or else its decision."""
        assert self.result, self.err
        return [each["check"] or each["decision"] for each in self.result["candidates"]]

    def by(self, field):
        return {row[field]: row for row in self.rows}

    def verdicts(self, field="workload"):
        return {row[field]: row["verdict"] for row in self.rows}


class Repository:
    """Lives in `home`, with its own temporary folder and cache, and none of the caller's settings or keys."""

    def __init__(self, home, name="repository"):
        self.home = Path(home)
        self.root = self.home / name
        self.temporary = self.home / "tmp"
        self.flags_of_run = []
        self.wrapper = ()  # A command that starts the gate.
        self.spares_rows = False  # Most tests and benchmarks time unchanged code on purpose.
        self.root.mkdir()
        self.temporary.mkdir(exist_ok=True)
        self.environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self.environment.update(
            HOME=str(self.home),
            TMPDIR=str(self.temporary),
            PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            GIT_CONFIG_NOSYSTEM="1",
            PIP_NO_INDEX="1",
        )
        (self.home / ".gitconfig").write_text(
            '[user]\nname = test\nemail = test@example.invalid\n[protocol "file"]\nallow = always\n'
        )
        self.git("init", "--quiet", "--initial-branch=main")

    def call(self, *command, cwd="."):
        done = subprocess.run(
            command, cwd=self.root / cwd, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def git(self, *arguments):
        return self.call("git", *arguments)

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

    def make_environment(self, folder):
        """A virtual environment that sees this one's packages. Returns its own site-packages."""
        self.call(sys.executable, "-m", "venv", "--without-pip", folder)
        (site,) = Path(folder).glob("lib/python*/site-packages")
        (site / "parent.pth").write_text(sysconfig.get_path("purelib"))
        return site

    def start(self, *arguments, cwd=".", **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen(
            [*self.wrapper, BINARY, *arguments], cwd=self.root / cwd, env=self.environment, **options
        )

    def gate(self, *arguments, cwd="."):
        with self.start(*arguments, cwd=cwd) as process:
            try:
                out, err = process.communicate(timeout=590)
            finally:
                process.kill()
        return Run(process.returncode, out, err)

    def run(self, *arguments, cwd="."):
        sparing = () if self.spares_rows else ("--time-all",)
        return self._read_back("result.json", "run", *self.flags_of_run, *sparing, *arguments, cwd=cwd)

    def profile(self, *arguments):
        return self._read_back("profile.json", "profile", *arguments)

    def verify(self, *arguments, reference="reference.py", candidate="candidate.py", cwd="."):
        files = ("--reference", reference, "--candidate", candidate)
        return self._read_back("result.json", "verify", *files, *arguments, cwd=cwd)

    def optimize(self, *arguments, cwd="."):
        return self._read_back("job.json", "optimize", *arguments, cwd=cwd)

    def bisect(self, *arguments):
        return self._read_back("bisection.json", "bisect", *arguments)

    def _read_back(self, name, *arguments, cwd="."):
        saved = self.home / name
        saved.unlink(missing_ok=True)
        run = self.gate(arguments[0], "--json", saved, *arguments[1:], cwd=cwd)
        if saved.exists():
            run.result = json.loads(saved.read_text())
        return run
