"""A loopback stand-in for GitHub's REST API, with its paging, size limit, permissions and rate limits."""

import base64
import hashlib
import itertools
import json
import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

REPOSITORY = "team/kernels"
WRITE_TOKEN = "ghs_may-write-0123456789"
READ_TOKEN = "ghs_may-only-read-0123456789"
PERSONAL_TOKEN = "ghp_personal-0123456789"
ACTIONS_BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "maintainer", "type": "User"}
LONGEST_COMMENT = 65536
NOT_FOUND = 404, {"message": "Not Found"}, {}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    time: float


class Server:
    """Answers with `script`'s functions in turn, then with `answer`. Each gives (status, body, headers)."""

    def __init__(self):
        self.requests = []
        self.script = []
        self.files = {}
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self._server.handle_error = lambda *_: None  # The client may have given up.
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        return (200, self.files[request.path], {}) if request.path in self.files else (404, {}, {})


def _handler(server):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            target = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(
                self.command, target.path, dict(parse_qsl(target.query)), self.headers, body, time.monotonic()
            )
            server.requests.append(request)
            status, content, headers = (server.script.pop(0) if server.script else server.answer)(request)
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    return Handler


def always(status, body=None, **headers):
    return lambda _: (
        status,
        {} if body is None else body,
        {n.replace("_", "-"): v for n, v in headers.items()},
    )


class Labels(dict):
    """Each pull request's. Setting them records an event for each one that is added or removed."""

    def __init__(self, tick):
        super().__init__()
        self.events = {}
        self._tick = tick

    def __setitem__(self, number, names):
        before = self.get(number, [])
        changes = [("unlabeled", name) for name in before if name not in names]
        changes += [("labeled", name) for name in names if name not in before]
        self.events.setdefault(number, []).extend(
            {"event": event, "label": {"name": name}, "created_at": self._tick()} for event, name in changes
        )
        super().__setitem__(number, list(names))


class GitHub(Server):
    """The API lies under /api/v3, as on GitHub Enterprise Server."""

    def __init__(self):
        super().__init__()
        self.api_url = self.url + "/api/v3"
        self.comments = []
        self._seconds = itertools.count(1_700_000_000)
        self.labels = Labels(self.tick)
        self.pushes = {}
        """Of each repository whose activity may be read, newest first."""
        self.pulls = []
        self.issues = []
        self.branches = {}
        """Each one's files. A branch's name stands for its commit too."""

    def tick(self):
        """A later time than any before it."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(next(self._seconds)))

    def record_push(self, repository, branch, commit):
        push = {"ref": f"refs/heads/{branch}", "after": commit, "timestamp": self.tick()}
        self.pushes.setdefault(repository, []).insert(0, push)
        return push["timestamp"]

    def add_comment(self, body, user=PERSON, number=7):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": user, "number": number})
        return self.comments[-1]

    def bodies(self, user=ACTIONS_BOT):
        return [comment["body"] for comment in self.comments if comment["user"] == user]

    def answer(self, request):
        if not request.path.startswith("/api/v3/"):
            return super().answer(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in (WRITE_TOKEN, READ_TOKEN, PERSONAL_TOKEN) or not request.headers["User-Agent"]:
            return 401, {"message": "Bad credentials"}, {}
        if request.path == "/api/v3/user" and token == PERSONAL_TOKEN:
            return 200, PERSON, {}
        if request.path == "/api/v3/user" or (request.method != "GET" and token == READ_TOKEN):
            return 403, {"message": "Resource not accessible by integration"}, {}
        if (found := re.fullmatch(r"/api/v3/repos/(.+)/activity", request.path)) and found[1] in self.pushes:
            return self._page(request, [p for p in self.pushes[found[1]] if p["ref"] == request.query["ref"]])
        path = request.path.removeprefix(f"/api/v3/repos/{REPOSITORY}")
        if found := re.fullmatch(r"/pulls/(\d+)", path):
            return next(((200, p, {}) for p in self.pulls if p.get("number") == int(found[1])), NOT_FOUND)
        if found := re.fullmatch(r"/(git/ref/heads|git/refs|contents)/?(.*)", path):
            return self._git(request, found[1], unquote(found[2]))
        if (request.method, path) == ("POST", "/pulls"):
            return self._open_pull(json.loads(request.body))
        if request.method == "GET":
            return self._page(request, self._listed(path))
        return self._write(request, path, PERSON if token == PERSONAL_TOKEN else ACTIONS_BOT)

    def _git(self, request, kind, name):
        body = json.loads(request.body or "{}")
        if kind == "git/ref/heads":
            return (200, {"object": {"sha": name}}, {}) if name in self.branches else NOT_FOUND
        if kind == "git/refs":
            branch = body["ref"].removeprefix("refs/heads/")
            if branch in self.branches:
                return 422, {"message": "Reference already exists"}, {}
            self.branches[branch] = dict(self.branches[body["sha"]])
            return 201, {}, {}
        files = self.branches.get(body.get("branch", request.query.get("ref", "main")), {})
        if name not in files:
            return NOT_FOUND
        blob = hashlib.sha1(b"blob %d\0%s" % (len(files[name]), files[name])).hexdigest()
        if request.method == "PUT":
            if body["sha"] != blob:
                return 409, {"message": "The file does not match"}, {}
            files[name] = base64.b64decode(body["content"], validate=True)
        return 200, {"sha": blob, "content": base64.encodebytes(files[name]).decode()}, {}

    def _open_pull(self, body):
        if len(body["body"]) > LONGEST_COMMENT or self.branches[body["head"]] == self.branches[body["base"]]:
            return 422, {"message": "Validation Failed"}, {}
        url = f"{self.url}/{REPOSITORY}/pull/{len(self.pulls) + 1}"
        self.pulls.append({**body, "head": {"ref": body["head"]}, "html_url": url})
        return 201, self.pulls[-1], {}

    def _listed(self, path):
        if path == "/issues":
            return self.issues
        if found := re.fullmatch(r"/issues/(\d+)/comments", path):
            return [comment for comment in self.comments if comment["number"] == int(found[1])]
        if found := re.fullmatch(r"/issues/(\d+)/labels", path):
            return [{"name": name} for name in self.labels.get(int(found[1]), [])]
        if found := re.fullmatch(r"/issues/(\d+)/events", path):
            return self.labels.events.get(int(found[1]), [])
        return self.pulls if re.fullmatch(r"(/commits/\w+)?/pulls", path) else None

    def _page(self, request, items):
        if items is None:
            return NOT_FOUND
        size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
        pages = {"prev": page - 1, "next": page + 1 if page * size < len(items) else 0}
        links = [
            f'<{self.url}{request.path}?{urlencode({**request.query, "page": number})}>; rel="{name}"'
            for name, number in pages.items()
            if number
        ]
        return 200, items[(page - 1) * size : page * size], {"Link": ", ".join(links)}

    def _write(self, request, path, user):
        body = json.loads(request.body)["body"]
        if len(body) > LONGEST_COMMENT:
            return 422, {"message": "Validation Failed"}, {}
        if (request.method, path) == ("POST", "/issues"):
            self.issues.append({"number": len(self.issues) + 1, **json.loads(request.body)})
            return 201, self.issues[-1], {}
        if request.method == "PATCH" and (found := re.fullmatch(r"/issues/(\d+)", path)):
            self.issues[int(found[1]) - 1].update(json.loads(request.body))
            return 200, self.issues[int(found[1]) - 1], {}
        if request.method == "POST" and (found := re.fullmatch(r"/issues/(\d+)/comments", path)):
            return 201, self.add_comment(body, user, int(found[1])), {}
        if request.method == "PATCH" and (found := re.fullmatch(r"/issues/comments/(\d+)", path)):
            self.comments[int(found[1]) - 1]["body"] = body
            return 200, self.comments[int(found[1]) - 1], {}
        return NOT_FOUND
