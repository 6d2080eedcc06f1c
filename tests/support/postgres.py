"""A PostgreSQL server of the tests' own, on a loopback port."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
PASSWORD = "the-databases-password"


class Postgres:
    def __init__(self, is_durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.is_durable = is_durable
        self._numbers = itertools.count()
        # It refuses to run as root.
        self._user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def _run(self, program, *arguments):
        subprocess.run(
            [PROGRAMS / program, "-D", self.folder / "data", *arguments],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._user,
        )

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, "nobody")
        self._run(
            "initdb",
            "-U",
            "gate",
            "-A",
            "password",
            f"--pwfile={self.folder}/password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        self.start()
        return self

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if self.is_durable else 'off'}"
        self._run("pg_ctl", "-l", self.folder / "log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "stop")

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://gate:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"gate_{next(self._numbers)}"
        ask(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)


def ask(url, sql):
    """Whole numbers come back as such, and all else as text."""
    command = [
        PROGRAMS / "psql",
        url,
        "--no-psqlrc",
        "--quiet",
        "--no-align",
        "--tuples-only",
        "--command",
        sql,
    ]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [tuple(int(cell) if cell.isdigit() else cell for cell in line.split("|")) for line in lines]
