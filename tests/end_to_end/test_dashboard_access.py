"""Tokens, roles, sessions and forms."""

import json
import re

import jsonschema
import pytest

from support.dashboard import merge_with
from support.repository import PROJECT
from support.routes import ANYONE, NO_TOKEN, READERS, ROUTES, Holdings

pytestmark = [pytest.mark.quick, pytest.mark.on_both_databases]

OPENAPI = json.loads((PROJECT / "docs/openapi.json").read_text())


def is_refused(answer):
    return answer.status in (401, 403) or answer.headers.get("Location", "").partition("?")[0] == "/sign-in"


def test_the_matrix_and_the_description_have_every_route():
    source = (PROJECT / "gate/dashboard/routes.cpp").read_text()
    assert sorted(map(" ".join, re.findall(r'\{"([A-Z]+)",\s+"(/[^"]*)"', source))) == sorted(ROUTES)
    described = [
        f"{method.upper()} {path}" for path, methods in OPENAPI["paths"].items() for method in methods
    ]
    assert sorted(described) == sorted(route for route in ROUTES if "/api/" in route or "/health" in route)


def require_as_described(route, answer):
    method, pattern = route.split()
    if pattern in OPENAPI["paths"] and answer.status != 204:
        content = OPENAPI["paths"][pattern][method.lower()]["responses"][str(answer.status)]["content"]
        described = content[answer.headers["Content-Type"]]
        if "schema" in described:
            jsonschema.validate(answer.json, {**OPENAPI, **described["schema"]})


def test_every_route_against_every_role(hosted, forge):
    holdings = Holdings(hosted, forge)
    tokens = {role: hosted.token(role) for role in ("ci", "agent", "read", "member", "admin")}
    for role in ("member", "admin"):
        hosted.connect_github(tokens[role])
    for route, (allowed, _) in ROUTES.items():
        for role, token in {None: None, "wrong": "kg_0", **tokens}.items():
            for answer in holdings.call(route, token, is_fresh=role in allowed):
                if role in allowed:
                    assert answer.status < 400 and is_refused(answer) == (route == "POST /sign-out"), (
                        route,
                        role,
                        answer,
                    )
                    require_as_described(route, answer)
                else:
                    is_unproven = allowed is NO_TOKEN and answer.status in (400, 404)
                    assert is_unproven or is_refused(answer), (route, role, answer)


def test_a_public_repository_shows_its_results_alone(hosted, forge):
    holdings = Holdings(hosted, forge)
    hosted.request("PATCH", "/api/v1/repositories/1", {"public": True})
    stranger = hosted.token(
        "admin", "--team", str(hosted.request("POST", "/api/v1/teams", {"name": "b"}).json["id"])
    )
    for route, (allowed, _) in ROUTES.items():
        is_open = allowed == ANYONE or (
            allowed == READERS and re.search("^GET /$|^GET .*/(runs|series|repositories)", route)
        )
        for answer in holdings.call(route, None):
            assert (answer.status < 400 and not is_refused(answer)) == bool(is_open), route
        if "{id}" in route and not is_open:
            assert {answer.status for answer in holdings.call(route, stranger)} <= {401, 403, 404}, route


@pytest.mark.parametrize("stranger", ["team", "repository"])
def test_every_route_gives_nothing_to_another(hosted, forge, stranger):
    holdings = Holdings(hosted, forge)
    team = hosted.request("POST", "/api/v1/teams", {"name": "another"}).json["id"]
    token = hosted.token(
        "admin", *(("--team", str(team)) if stranger == "team" else ("--repository", "Team/Own"))
    )
    hosted.connect_github(token)
    lists = [
        "runs",
        "jobs",
        "series",
        "runners",
        "repositories",
        "workloads",
        "invitations",
        f"workloads/{holdings.linked['id']}/jobs",
    ]

    def state():
        return (
            [hosted.all(path) for path in lists],
            hosted.all("tokens")[:2],
            hosted.get("team")["quota"],
            forge.pulls[:],
        )

    before = state()
    for route, (allowed, _) in ROUTES.items():
        for answer in holdings.call(route, token) if allowed != ANYONE else ():
            assert "secret" not in answer.text or "/github" in route, route
            assert "{id}" not in route or answer.status in (401, 403, 404), (route, answer)
            assert not re.search("/teams|/server", route) or answer.status in (403, 404), route
    same_name = merge_with(8, [0], repository="SECRET/one")
    assert hosted.upload(same_name, token=token).status == (201 if stranger == "team" else 403)
    assert hosted.upload(holdings.run, token=token).status in (403, 409)
    assert state() == before


def test_a_token_for_one_repository_stays_within_it(dashboard):
    dashboard.add(merge_with(1, [0], repository="secret/one"))
    admin, ci = (dashboard.token(role, "--repository", "Team/Own") for role in ("admin", "ci"))
    assert dashboard.upload(merge_with(1, [0], repository=None), token=ci).status == 201
    assert dashboard.upload(merge_with(2, [0], repository="team/OWN"), token=ci).status == 201
    assert dashboard.upload(merge_with(2, [0], repository="secret/one"), token=ci).status == 403
    assert dashboard.request("PATCH", "/api/v1/repositories/2", {"public": True}, admin).status == 200
    assert dashboard.request("POST", "/api/v1/tokens", {"role": "ci", "repository": "x"}, admin).status == 403
    assert dashboard.request("POST", "/api/v1/tokens", {"role": "ci"}, admin).json["repository"] == "Team/Own"
    assert [(one["name"], one["runs"]) for one in dashboard.all("repositories")] == [
        ("secret/one", 1),
        ("Team/Own", 2),
    ]


def test_a_token_is_stored_hashed_and_revoking_it_ends_its_session(dashboard):
    token = dashboard.token("read", "--name", "a laptop")
    cookie, _ = dashboard.sign_in(token)
    stored = dashboard.dump()
    assert b"a laptop" in stored
    assert [secret[-40:].encode() in stored for secret in (token, cookie, dashboard.admin)] == [False] * 3
    assert dashboard.database or dashboard.file.stat().st_mode & 0o077 == 0
    assert dashboard.request("GET", "/api/v1/runs", token=None, Cookie=cookie).status == 200

    assert re.search(r"^2 +a laptop +read +all", dashboard.command("token", "list").out, re.MULTILINE)
    assert [dashboard.command("token", "revoke", number).status for number in ("2", "9")] == [0, 2]
    assert dashboard.request("GET", "/api/v1/runs", token=token).status == 401
    assert dashboard.request("GET", "/api/v1/runs", token=None, Cookie=cookie).status == 401


def test_another_site_cannot_act_through_the_cookie(dashboard):
    cookie, key = dashboard.sign_in(dashboard.admin)
    other_key = dashboard.sign_in(dashboard.admin)[1]

    def create(path="/tokens", form_key=key, **headers):
        form = {"role": "admin", "form_key": form_key}
        return dashboard.request("POST", path, token=None, form=form, Cookie=cookie, **headers).status

    assert [create(form_key=""), create(form_key=other_key), create("/api/v1/tokens")] == [403, 403, 401]
    assert [create(Origin="http://other.invalid"), create(Sec_Fetch_Site="same-site")] == [403, 403]
    assert len(dashboard.all("tokens")) == 1
    assert create(Origin=dashboard.url) == 201
    dashboard.request("POST", "/sign-out", token=None, form={"form_key": key}, Cookie=cookie)
    assert create() == 303


def test_signing_in_gives_a_safe_cookie_and_stays_on_this_server(dashboard):
    def sign_in(token=dashboard.admin, to="/", **headers):
        return dashboard.request(
            "POST", "/sign-in", token=None, form={"token": f" {token}\n", "next": to}, **headers
        )

    assert sign_in().headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Lax")
    assert sign_in(X_Forwarded_Proto="https").headers["Set-Cookie"].endswith("; Secure")
    assert sign_in(to="/runs?branch=a").headers["Location"] == "/runs?branch=a"
    for away in ("//other.invalid", "/\\other.invalid", "http://other.invalid", "/\r\nX: y"):
        assert sign_in(to=away).headers["Location"] == "/"
    refused = [sign_in("kg_0"), sign_in(dashboard.token("ci")), sign_in(Sec_Fetch_Site="cross-site")]
    assert [(one.status, one.headers["Set-Cookie"]) for one in refused] == [
        (401, None),
        (403, None),
        (403, None),
    ]


def test_a_new_server_prints_no_token_and_says_how_to_make_one(repo):
    data = repo.home / "data"
    with repo.start("serve", "--data", data, "--listen", "127.0.0.1:0") as server:
        server.stdout.readline()
        advice = server.stdout.readline()
        server.terminate()
        assert server.stdout.read() + server.stderr.read() == ""
    assert advice.endswith(f"kernel-gate token create --role admin --data {data}\n")
    assert "admin" not in repo.gate("token", "list", "--data", data).out
