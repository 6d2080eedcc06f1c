"""Loopback stand-ins for GitHub as the hosted server uses it, and for an OpenID Connect provider."""

import base64
import hashlib
import hmac
import http.client
import json
import re
import secrets
import subprocess
import time
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

from .github import NOT_FOUND, REPOSITORY, Server

CLIENT_ID, CLIENT_SECRET = "the-server", "the-client's secret"
SECRET_KEY = "0123456789abcdef" * 4
GITHUB_TOKEN = "may-do-all-0123456789"


def for_urls(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class Provider(Server):
    """It signs `person` in without asking, and holds the client to its secret, PKCE and one use of a code."""

    def __init__(self):
        super().__init__()
        self.person = "first"
        self._grants = {}

    def authorise(self, request):
        assert (request.query["client_id"], request.query["code_challenge_method"]) == (CLIENT_ID, "S256")
        code = secrets.token_hex()
        self._grants[code] = {**request.query, "person": self.person}
        query = urlencode({"code": code, "state": request.query["state"]})
        return 302, b"", {"Location": f"{request.query['redirect_uri']}?{query}"}

    def redeem(self, form, client):
        grant = self._grants.pop(form.get("code"), {})
        challenge = for_urls(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        given = (client, challenge, form.get("redirect_uri"))
        return (
            grant
            if given == ((CLIENT_ID, CLIENT_SECRET), grant.get("code_challenge"), grant.get("redirect_uri"))
            else None
        )


class OpenId(Provider):
    def __init__(self):
        super().__init__()
        self.wrong_claims = {}
        self.flags = ("--oidc-issuer", self.url, "--oidc-client-id", CLIENT_ID)

    def answer(self, request):
        if request.path == "/.well-known/openid-configuration":
            return (
                200,
                {
                    "issuer": self.url,
                    "authorization_endpoint": f"{self.url}/authorize",
                    "token_endpoint": f"{self.url}/token",
                },
                {},
            )
        if request.path == "/authorize":
            return self.authorise(request)
        client = base64.b64decode(request.headers["Authorization"].removeprefix("Basic ")).decode()
        grant = self.redeem(dict(parse_qsl(request.body.decode())), tuple(map(unquote, client.split(":"))))
        if not grant or request.headers["Content-Type"] != "application/x-www-form-urlencoded":
            return 400, {"error": "invalid_grant"}, {}
        claims = {"iss": self.url, "aud": CLIENT_ID, "exp": time.time() + 60, "nonce": grant["nonce"]}
        claims |= {"sub": grant["person"], "email": f"{grant['person']}@example.invalid", **self.wrong_claims}
        return (
            200,
            {"access_token": "unused", "id_token": f"e30.{for_urls(json.dumps(claims).encode())}.e30"},
            {},
        )


class Forge(Provider):
    """GitHub, with one private repository, which is a real one that `git fetch` can reach."""

    def __init__(self, repository):
        super().__init__()
        self.repository = repository
        self.flags = ("--github-url", self.url, "--github-client-id", CLIENT_ID)
        self.tokens = {GITHUB_TOKEN: {"person": "owner", "scope": "repo workflow"}}
        self.pulls, self.hooks, self.secrets = [], {}, {}
        self.allows_settings = True
        self._boxes = pytest.importorskip("nacl.public")
        self._key = self._boxes.PrivateKey.generate()

    def git(self, *arguments, data=None, **variables):
        """None if it fails."""
        environment = {**self.repository.environment, **variables}
        done = subprocess.run(
            ["git", *arguments], cwd=self.repository.root, env=environment, input=data, capture_output=True
        )
        return done.stdout if done.returncode == 0 else None

    def _hash(self, *arguments, **options):
        return (self.git(*arguments, **options) or b"").decode().strip()

    def files_of(self, pull):
        names = self._hash("diff", "--name-only", f"{pull['base']}...{pull['head']['ref']}").splitlines()
        return {name: self.git("show", f"{pull['head']['ref']}:{name}").decode() for name in names}

    def push(self, files, secret=None):
        """Commits to main, and gives the commit and each webhook's status."""
        commit = self.repository.commit(files)
        body = json.dumps({"ref": "refs/heads/main", "after": commit}).encode()
        statuses = []
        for hook in self.hooks.values():
            url = urlsplit(hook["config"]["url"])
            signature = hmac.new((secret or hook["config"]["secret"]).encode(), body, "sha256").hexdigest()
            connection = http.client.HTTPConnection("127.0.0.1", url.port)
            connection.request(
                "POST",
                url.path,
                body,
                {"X-GitHub-Event": "push", "X-Hub-Signature-256": f"sha256={signature}"},
            )
            statuses.append(connection.getresponse().status)
            connection.close()
        return commit, statuses

    def answer(self, request):
        if request.path == "/login/oauth/authorize":
            return self.authorise(request)
        if request.path == "/login/oauth/access_token":
            form, token = dict(parse_qsl(request.body.decode())), secrets.token_hex()
            self.tokens[token] = self.redeem(form, (form["client_id"], form["client_secret"]))
            return (
                200,
                {"access_token": token} if self.tokens[token] else {"error": "bad_verification_code"},
                {},
            )
        kind, _, token = request.headers.get("Authorization", "").partition(" ")
        grant = self.tokens.get(
            base64.b64decode(token).decode().partition(":")[2] if kind == "Basic" else token
        )
        if not grant:
            return 401, {"message": "Bad credentials"}, {}
        if request.path == "/api/v3/user":
            return (
                200,
                {"login": grant["person"], "id": int.from_bytes(grant["person"].encode()[:6], "big")},
                {},
            )
        if grant.get("scope") != "repo workflow":
            return NOT_FOUND
        if request.path == "/api/v3/user/repos":
            return 200, [{"full_name": REPOSITORY}], {}
        if request.path.startswith(f"/{REPOSITORY}.git/"):
            return self._serve_git(request)
        found = re.fullmatch(f"/api/v3/repos/{REPOSITORY}(/.*|)", request.path)
        return self._api(request, unquote(found[1]), json.loads(request.body or "{}")) if found else NOT_FOUND

    def _serve_git(self, request):
        output = self.git(
            "http-backend",
            data=request.body,
            GIT_PROJECT_ROOT=str(self.repository.root),
            GIT_HTTP_EXPORT_ALL="1",
            PATH_INFO=request.path.removeprefix(f"/{REPOSITORY}").replace(".git", "/.git"),
            REQUEST_METHOD=request.method,
            QUERY_STRING=urlencode(request.query),
            CONTENT_TYPE=request.headers.get("Content-Type", ""),
            GIT_PROTOCOL=request.headers.get("Git-Protocol", ""),
        )
        head, _, body = output.partition(b"\r\n\r\n")
        return 200, body, dict(line.split(": ") for line in head.decode().splitlines())

    def _api(self, request, path, body):
        if path.startswith(("/hooks", "/actions")):
            return self._settings(request.method, path, body) if self.allows_settings else NOT_FOUND
        if path.startswith("/contents/"):
            return self._contents(request, path.removeprefix("/contents/"), body)
        if path.startswith("/git/"):
            return self._refs(path.removeprefix("/git/"), body)
        if (request.method, path) == ("POST", "/pulls"):
            url = f"{self.url}/{REPOSITORY}/pull/{len(self.pulls) + 1}"
            self.pulls.append({**body, "head": {"ref": body["head"]}, "html_url": url})
            return 201, self.pulls[-1], {}
        return 200, {"": {"default_branch": "main"}, "/pulls": self.pulls}[path], {}

    def _refs(self, path, body):
        if path == "refs":
            return (
                (201, {}, {})
                if self.git("update-ref", body["ref"], body["sha"], "") is not None
                else (422, {}, {})
            )
        if path.startswith("trees/"):
            names = (
                self.git("ls-tree", "-rz", "--name-only", path.removeprefix("trees/")).decode().split("\0")
            )
            return 200, {"tree": [{"path": name, "type": "blob"} for name in names[:-1]]}, {}
        commit = self._hash("rev-parse", "--verify", path.replace("ref/", "refs/", 1))
        return (200, {"object": {"sha": commit}}, {}) if commit else NOT_FOUND

    def _contents(self, request, name, body):
        ref = body.get("branch") or request.query["ref"]
        blob = self._hash("rev-parse", "--verify", f"{ref}:{name}")
        if request.method == "GET":
            content = self.git("cat-file", "blob", blob)
            return (
                (
                    200,
                    {"sha": blob, "size": len(content), "content": base64.encodebytes(content).decode()},
                    {},
                )
                if blob
                else NOT_FOUND
            )
        if body.get("sha", "") != blob:
            return 409, {"message": "The file does not match"}, {}
        index = {"GIT_INDEX_FILE": str(self.repository.home / "forge-index")}
        blob = self._hash(
            "hash-object", "-w", "--stdin", data=base64.b64decode(body["content"], validate=True)
        )
        self.git("read-tree", ref, **index)
        self.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", **index)
        commit = self._hash(
            "commit-tree", "-p", ref, "-m", body["message"], self._hash("write-tree", **index)
        )
        self.git("update-ref", f"refs/heads/{ref}", commit)
        return 200, {}, {}

    def _settings(self, method, path, body):
        name = path.rpartition("/")[2]
        if name == "public-key":
            return 200, {"key_id": "1", "key": base64.b64encode(bytes(self._key.public_key)).decode()}, {}
        if method == "PUT":
            self.secrets[name] = (
                self._boxes.SealedBox(self._key).decrypt(base64.b64decode(body["encrypted_value"])).decode()
            )
            return 201, {}, {}
        if method in ("POST", "PATCH"):
            name = name if method == "PATCH" else str(len(self.requests))
            self.hooks[name] = body
            return 201, {"id": int(name)}, {}
        if method == "DELETE":
            del self.hooks[name]
            return 204, b"", {}
        return (200, {}, {}) if name in self.hooks or name in self.secrets else NOT_FOUND
