"""Signing in through providers, invitations, teams and rate limits."""

import re

import pytest

pytestmark = pytest.mark.quick


def invitation(hosted, token=..., **fields):
    return hosted.request("POST", "/api/v1/invitations", fields, token).json["url"].rpartition("/")[2]


def team_of(hosted, cookie):
    return hosted.request("GET", "/api/v1/team", token=None, Cookie=cookie).json.get("name")


@pytest.mark.on_both_databases
def test_people_need_an_invitation_until_sign_up_is_open(hosted, forge, openid):
    assert "cannot sign up" in hosted.visit("oidc").text
    secret = invitation(hosted)
    cookie = hosted.visit("oidc", invitation=secret).cookie
    assert team_of(hosted, cookie) == team_of(hosted, hosted.visit("oidc").cookie) == "default"
    assert hosted.request("GET", "/tokens", token=None, Cookie=cookie).status == 403
    assert "cannot sign up" in hosted.visit("github").text, "The same name elsewhere is another person."
    assert hosted.visit("github", invitation=secret).status == 404
    expired = invitation(hosted)
    hosted.ask("UPDATE invitations SET expiry = 1")
    assert hosted.visit("github", invitation=expired).status == 404

    assert hosted.request("PATCH", "/api/v1/server", {"sign_up": "open"}).status == 204
    forge.person = "newcomer"
    own = hosted.visit("github").cookie
    assert team_of(hosted, own) == team_of(hosted, hosted.visit("github").cookie) == "newcomer"
    assert [team["quota"]["minutes"] for team in hosted.all("teams")] == [None, 600]
    assert {grant.get("scope") for grant in list(forge.tokens.values())[1:]} == {None}, "It asked for rights."

    both = hosted.visit("github", invitation=invitation(hosted, role="read")).cookie
    key = re.search(
        r'name="form_key" value="(\w+)"', hosted.request("GET", "/team", token=None, Cookie=both).text
    )[1]
    assert (
        team_of(
            hosted,
            hosted.request("POST", "/teams/2/enter", token=None, form={"form_key": key}, Cookie=both).cookie,
        )
        == "newcomer"
    )

    place = next(token for token in hosted.all("tokens") if token["is_person"])
    hosted.request("DELETE", f"/api/v1/tokens/{place['id']}")
    assert team_of(hosted, cookie) is None
    assert "cannot sign up" in hosted.visit("oidc").text, "Leaving would bring fresh quotas."


def test_a_forged_or_misdirected_answer_signs_nobody_in(hosted, openid):
    hosted.request("PATCH", "/api/v1/server", {"sign_up": "open"})
    for claim, value in {
        "iss": "https://other.invalid",
        "aud": ["another"],
        "azp": "another",
        "exp": 1,
        "nonce": "old",
        "sub": "",
    }.items():
        openid.wrong_claims = {claim: value}
        answer = hosted.visit("oidc")
        assert (answer.cookie, f"<code>{claim}</code>" in answer.text) == (None, True)
    openid.wrong_claims = {}
    own, back = hosted.leave_for("oidc", next="//other.invalid")
    for cookie in ("", hosted.leave_for("oidc")[0]):
        assert hosted.request("GET", back, token=None, Cookie=cookie).status == 400
    first, replayed = (hosted.request("GET", back, token=None, Cookie=own) for _ in range(2))
    assert (first.headers["Location"], replayed.cookie) == ("/workloads", None)
    assert (
        hosted.request("GET", "/sign-in/oidc?invitation=x", token=None, Sec_Fetch_Site="cross-site").cookie
        is None
    )


def test_requests_and_sign_ins_are_limited_for_each_client(dashboard):
    dashboard.stop()
    dashboard.start("--rate-limit", "40")

    def statuses(*request, **options):
        return [dashboard.request(*request, **options).status for _ in range(80)]

    assert statuses("GET", "/api/v1/runs")[39::40] == [200, 429]
    assert int(dashboard.request("GET", "/api/v1/runs").headers.get("Retry-After", 1)) in (1, 2)
    other = dashboard.token("read")
    long_bodies = statuses("POST", "/api/v1/runs", b" " * 70_000, token=dashboard.token("ci"))
    assert long_bodies[39::40] == [400, 429]
    assert statuses("GET", "/api/v1/runs", token="kg_0")[29::50] == [401, 429]
    assert dashboard.request("GET", "/api/v1/runs", token=other).status == 200
    assert statuses("POST", "/sign-in", token=None, form={"token": "kg_0"}, X_Forwarded_For="192.0.2.1")[
        29::50
    ] == [401, 429]
    from_elsewhere = {"token": None, "form": {"token": other}, "X_Forwarded_For": "192.0.2.1, 192.0.2.2"}
    assert dashboard.request("POST", "/sign-in", **from_elsewhere).status == 303


def test_wrong_settings_get_their_fix(repo):
    repo.environment["KERNEL_GATE_GITHUB_SECRET"] = "anything"
    for flags, cause in [
        (["--github-client-id", "a"], "openssl rand"),
        (["--oidc-client-id", "a"], "KERNEL_GATE_OIDC_SECRET"),
        (["--oidc-issuer", "https://id.invalid"], "go together"),
        (["--github-url", "http://127.0.0.1:1@other.invalid"], "https"),
        (["--database", "mysql://host/name"], "postgresql://"),
        (["--on", "h100"], "no runner 'h100'"),
        (["--no-sandbox"], "--no-sandbox"),
    ]:
        run = repo.gate("serve", "--listen", "127.0.0.1:0", *flags)
        assert (run.status, cause in run.err) == (2, True), run.err
