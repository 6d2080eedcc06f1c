"""Every route of the server, and something of the first team's for each to name."""

import itertools
import json
import zlib

from .dashboard import merge_with
from .github import REPOSITORY
from .hosted import ENDLESS, PLAIN
from .providers import GITHUB_TOKEN
from .results import stored_job

ADMIN = {"admin"}
MEMBERS = {*ADMIN, "member"}
UPLOADERS = {*MEMBERS, "ci"}
READERS = {*MEMBERS, "agent", "read"}
ANYONE = {None, "wrong", "ci", *READERS}
NO_TOKEN = set()  # These take a signature, a provider's answer or a person.
LINK = {"repository": REPOSITORY, "path": "bench.py"}
# With who may, and a body that works.
ROUTES = {
    "GET /health": (ANYONE, None),
    "GET /api/v1/openapi.json": (ANYONE, None),
    "POST /api/v1/runs": (UPLOADERS, merge_with(9, [0])),
    "GET /api/v1/runs": (READERS, None),
    "GET /api/v1/runs/{id}": (READERS, None),
    "POST /api/v1/jobs": (UPLOADERS, stored_job()),
    "GET /api/v1/jobs": (READERS, None),
    "GET /api/v1/jobs/{id}": (READERS, None),
    "GET /api/v1/repositories": (READERS, None),
    "PATCH /api/v1/repositories/{id}": (ADMIN, {"public": False}),
    "GET /api/v1/series": (READERS, None),
    "GET /api/v1/series/{id}": (READERS, None),
    "GET /api/v1/series/{id}/measurements": (READERS, None),
    "PATCH /api/v1/runners/{id}": (ADMIN, {"price_per_hour": 2}),
    "GET /api/v1/runners": (READERS, None),
    "GET /api/v1/tokens": (ADMIN, None),
    "POST /api/v1/tokens": (ADMIN, {"role": "read"}),
    "DELETE /api/v1/tokens/{id}": (ADMIN, None),
    "GET /assets/{id}": (ANYONE, None),
    "GET /sign-in": (ANYONE, None),
    "POST /sign-in": (ANYONE, {}),
    "POST /sign-out": (READERS, {}),
    "GET /": (READERS, None),
    "GET /repositories/{id}": (READERS, None),
    "POST /repositories/{id}": (ADMIN, {"public": "false"}),
    "GET /runs": (READERS, None),
    "GET /runs/{id}": (READERS, None),
    "GET /series/{id}": (READERS, None),
    "GET /jobs": (READERS, None),
    "GET /jobs/{id}": (READERS, None),
    "GET /runners": (READERS, None),
    "POST /runners/{id}": (ADMIN, {"price_per_hour": "2"}),
    "GET /tokens": (ADMIN, None),
    "POST /tokens": (ADMIN, {"role": "read"}),
    "POST /tokens/{id}/revoke": (ADMIN, {}),
    "POST /api/v1/workloads": (MEMBERS, LINK),
    "GET /api/v1/workloads": (READERS, None),
    "GET /api/v1/workloads/{id}": (READERS, None),
    "DELETE /api/v1/workloads/{id}": (MEMBERS, None),
    "GET /api/v1/workloads/{id}/file": (READERS, None),
    "POST /api/v1/workloads/{id}/update": (MEMBERS, None),
    "POST /api/v1/workloads/{id}/webhook": (NO_TOKEN, {}),
    "POST /api/v1/workloads/{id}/gate": (MEMBERS, None),
    "POST /api/v1/workloads/{id}/jobs": (MEMBERS, {"kind": "profile"}),
    "GET /api/v1/workloads/{id}/jobs": (READERS, None),
    "POST /api/v1/jobs/{id}/cancel": (MEMBERS, None),
    "GET /api/v1/jobs/{id}/winner": (READERS, None),
    "POST /api/v1/jobs/{id}/pull-request": (MEMBERS, None),
    "DELETE /api/v1/github": (MEMBERS, None),
    "PUT /api/v1/github": (MEMBERS, {"token": GITHUB_TOKEN}),
    "GET /api/v1/team": (READERS, None),
    "GET /api/v1/invitations": (ADMIN, None),
    "POST /api/v1/invitations": (ADMIN, {}),
    "DELETE /api/v1/invitations/{id}": (ADMIN, None),
    "GET /api/v1/teams": (ADMIN, None),
    "POST /api/v1/teams": (ADMIN, {"name": "another"}),
    "PATCH /api/v1/teams/{id}": (ADMIN, {"jobs": 50}),
    "PATCH /api/v1/server": (ADMIN, {"sign_up": "open"}),
    "GET /workloads": (READERS, None),
    "POST /workloads": (MEMBERS, LINK),
    "GET /workloads/{id}": (READERS, None),
    "POST /workloads/{id}/update": (MEMBERS, {}),
    "POST /workloads/{id}/delete": (MEMBERS, {}),
    "POST /workloads/{id}/gate": (MEMBERS, {}),
    "POST /workloads/{id}/jobs": (MEMBERS, {"kind": "profile"}),
    "POST /jobs/{id}/cancel": (MEMBERS, {}),
    "POST /jobs/{id}/pull-request": (MEMBERS, {}),
    "GET /github": (MEMBERS, None),
    "POST /github": (MEMBERS, {"token": GITHUB_TOKEN}),
    "GET /sign-in/{id}": (ANYONE, None),
    "GET /signed-in": (NO_TOKEN, None),
    "GET /invitations/{id}": (ANYONE, None),
    "GET /team": (READERS, None),
    "POST /teams/{id}/enter": (NO_TOKEN, {}),
    "POST /invitations": (ADMIN, {}),
    "POST /invitations/{id}/withdraw": (ADMIN, {}),
    "GET /server": (ADMIN, None),
    "POST /server": (ADMIN, {"sign_up": "open"}),
    "POST /teams": (ADMIN, {"name": "another"}),
    "POST /teams/{id}": (ADMIN, {"jobs": "50"}),
    "DELETE /api/v1/jobs/{id}": (ADMIN, None),
    "DELETE /api/v1/runs/{id}": (ADMIN, None),
}


class Holdings:
    """Their names say "secret" wherever the first team chose them."""

    def __init__(self, hosted, forge):
        self.hosted = hosted
        self._addresses = itertools.count()
        forge.repository.commit({"bench.py": ENDLESS, "secret.py": ENDLESS})
        hosted.admin = hosted.token("admin", "--name", "secret")  # The first is there to be revoked.
        hosted.connect_github()
        self.run = merge_with(1, [0], repository="secret/one")
        self.run["machine"]["cpu"] = "secret chip"
        hosted.add(self.run, *(merge_with(number, [0.01], repository="secret/one") for number in range(2, 7)))
        self.uploaded_job = stored_job(
            repository="secret/one", file="secret", id="5ec2e700-0000-4000-8000-000000000000"
        )
        assert hosted.request("POST", "/api/v1/jobs", self.uploaded_job).status == 201
        self.linked = hosted.request("POST", "/api/v1/workloads", {**LINK, "path": "secret.py"}).json
        self.upload = hosted.add_workload("secret.py", ENDLESS)
        self.invitation = self._invite()
        hosted.add_job(self.upload, **PLAIN)  # It keeps later jobs from running.
        self.job = hosted.add_job(self.linked, "optimize")
        self._give_a_winner(json.dumps(stored_job(file="secret.py")).encode())

    def _invite(self):
        return self.hosted.request("POST", "/api/v1/invitations", {"name": "secret"}).json

    def _give_a_winner(self, result):
        blob = "'\\x{}'" if self.hosted.database else "x'{}'"
        values = ", ".join(blob.format(data.hex()) for data in (zlib.compress(result), b"secret = 1"))
        self.hosted.ask("UPDATE hosted_jobs SET state = 'done' WHERE id = 2")
        self.hosted.ask(f"INSERT INTO hosted_results VALUES (2, {len(result)}, {values})")

    def ids_for(self, route, is_fresh):
        """What is deleted must be fresh each time."""
        kind = route.partition("/{id}")[0].rpartition("/")[2]
        if kind == "workloads" and is_fresh and "delete" in route.lower():
            return [self.hosted.add_workload("spare.onnx", "x")["id"]]
        if route == "GET /invitations/{id}":
            return [self.invitation["url"].rpartition("/")[2]]
        if kind == "invitations" and "{id}" in route:
            return [(self._invite() if is_fresh else self.invitation)["id"]]
        return {
            "runs": [self.run["id"]],
            "jobs": [self.job["id"], *([self.uploaded_job["id"]] if route.endswith("}") else [])],
            "workloads": [(self.upload if route.endswith("file") else self.linked)["id"]],
            "assets": ["chart.js"],
            "sign-in": ["github"],
        }.get(kind if "{id}" in route else None, [1])

    def call(self, route, token, is_fresh=False):
        """An answer for each kind of thing that the route can name. Each comes from a new address."""
        method, pattern = route.split()
        body = {"token": self.hosted.admin} if route == "POST /sign-in" else ROUTES[route][1]
        content = {"body": body} if "/api/" in route else {"form": body}
        return [
            self.hosted.request(
                method,
                pattern.replace("{id}", str(id_)),
                token=token,
                **content,
                X_Forwarded_For=str(next(self._addresses)),
            )
            for id_ in self.ids_for(route, is_fresh)
        ]
