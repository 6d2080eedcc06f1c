"""The real dashboard on a loopback port, and results for it."""

import contextlib
import hashlib
import http.client
import json
import re
import signal
import sqlite3
import subprocess
import time
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from . import postgres
from .github import REPOSITORY
from .providers import GITHUB_TOKEN
from .results import result_with
from .waiting import wait_until

UNLIMITED = ("--rate-limit", "100000000")


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def merge_with(number, changes, **fields):
    """The result of the push that made commit `number` on main. Each is a minute after the one before."""
    result = result_with(changes)
    result["base"].update(commit=commit(number - 1))
    result["head"].update(commit=commit(number), dirty=False)
    started_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_600_000_000 + 60 * number))
    return {**result, "repository": REPOSITORY, "started_at": started_at, **fields}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def text(self):
        return self.content.decode()

    @property
    def cookie(self):
        return self.headers.get("Set-Cookie", "").partition(";")[0] or None

    @property
    def json(self):
        return json.loads(self.text)


class Dashboard:
    """`repository` lends it its home and environment. Requests are the first admin's unless they say."""

    def __init__(self, repository, folder="data", database=None):
        self.repository = repository
        self.data = repository.home / folder
        self.file = self.data / "dashboard.sqlite"
        self.database = database
        self.place = ("--data", self.data, *(("--database", database) if database else ()))
        self.process = self.admin = None

    def start(self, *flags, **options):
        with (self.repository.home / "server.log").open("a") as log:
            arguments = ("serve", *self.place, "--listen", "127.0.0.1:0", *flags)
            self.process = self.repository.start(*arguments, stderr=log, **options)
        self.url, port = re.search(r"http://127.0.0.1:(\d+)", self.process.stdout.readline()).group(0, 1)
        self.port = int(port)
        if "no admin yet" in self.process.stdout.readline():
            self.admin = self.token("admin", "--name", "first admin")
        return self

    def stop(self, how=signal.SIGTERM):
        with self.process:
            self.process.send_signal(how)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.stop()

    def command(self, *arguments):
        return self.repository.gate(*arguments, *self.place)

    def ask(self, sql):
        if self.database:
            return postgres.ask(self.database, sql)
        with contextlib.closing(sqlite3.connect(self.file, isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    def dump(self):
        """All that a thief of the database would have."""
        if self.database:
            return subprocess.check_output([postgres.PROGRAMS / "pg_dump", self.database])
        return b"".join(file.read_bytes() for file in self.data.glob("dashboard.*"))

    def token(self, role, *flags):
        return self.command("token", "create", "--role", role, *flags).out.strip()

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def request(self, method, path, body=None, token=..., form=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if token:
            headers["Authorization"] = f"Bearer {self.admin if token is ... else token}"
        if isinstance(body, dict):
            body = json.dumps(body)
        connection = self.connect()
        try:
            connection.request(method, path, body if form is None else urlencode(form), headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def upload(self, result, **options):
        return self.request("POST", "/api/v1/runs", result, **options)

    def add(self, *results):
        for result in results:
            answer = self.upload(result)
            assert answer.status == 201, answer.text

    def get(self, path, token=..., **query):
        answer = self.request("GET", f"/api/v1/{path}?{urlencode(query)}", token=token)
        assert answer.status == 200, answer.text
        return answer.json

    def all(self, path, **query):
        """Every page of a list."""
        page = self.get(path, **query)
        items = page[path.rpartition("/")[2]]
        return items + self.all(path, **{**query, "cursor": page["next"]}) if page["next"] else items

    def sign_in(self, token):
        """Gives the cookie, and the key that its forms carry."""
        answer = self.request("POST", "/sign-in", token=None, form={"token": token})
        cookie = answer.cookie
        page = self.request("GET", "/", token=None, Cookie=cookie).text
        return cookie, re.search(r'name="form_key" value="(\w+)"', page)[1]

    def leave_for(self, provider, **query):
        """Gives the browser's cookie, and the path that the provider sends it back to."""
        leaving = self.request("GET", f"/sign-in/{provider}?{urlencode(query)}", token=None)
        url = urlsplit(leaving.headers["Location"])
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", url.port)) as connection:
            connection.request("GET", f"{url.path}?{url.query}")
            return leaving.cookie, connection.getresponse().headers["Location"].removeprefix(self.url)

    def visit(self, provider, **query):
        cookie, back = self.leave_for(provider, **query)
        return self.request("GET", back, token=None, Cookie=cookie)

    def connect_github(self, token=...):
        assert self.request("PUT", "/api/v1/github", {"token": GITHUB_TOKEN}, token).status == 200

    def send_file(self, name, content, token=...):
        head = f'--part\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
        body = head + (content if isinstance(content, bytes) else content.encode()) + b"\r\n--part--\r\n"
        return self.request(
            "POST", "/api/v1/workloads", body, token, Content_Type="multipart/form-data; boundary=part"
        )

    def add_workload(self, name, content):
        answer = self.send_file(name, content)
        assert answer.status == 201, answer.text
        return answer.json

    def add_job(self, workload, kind="profile", **choices):
        answer = self.request("POST", f"/api/v1/workloads/{workload['id']}/jobs", {"kind": kind, **choices})
        assert answer.status == 201, answer.text
        return answer.json

    def cancel(self, job):
        return self.request("POST", f"/api/v1/jobs/{job['id']}/cancel").json

    def finish(self, job):
        wait_until(lambda: time.sleep(0.1) or self.get(f"jobs/{job['id']}")["state"] in ("done", "failed"))
        return self.get(f"jobs/{job['id']}")
