"""Signing in, step by step and through the SDK's client with a real browser."""

import base64
import hashlib
import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import anyio
import pytest
from mcp.client.oauth import BrowserAuth
from playwright.async_api import async_playwright

from benchmarks.serving import Serving
from substrate.model import clock
from substrate.model.access import hashed
from tests.support import refused, tool
from tests.web import browserless, line, new_token, sdk_client, status_with

VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
BACK = "https://client.example/back"
addresses = (f"192.0.2.{n}" for n in itertools.count(1))


@pytest.fixture(scope="module")
def serving(served_home):
    with Serving(served_home) as serving:
        yield serving


@pytest.fixture
def http(serving):
    """As if through a proxy, so that each test has its own allowance of attempts. It follows no redirect."""
    with browserless(serving.url, headers={"X-Forwarded-For": next(addresses)}) as http:
        yield http


class App:
    """An OAuth client, with the person's part too."""

    def __init__(self, http, **metadata):
        self.http = http
        registered = http.post("/register", json={"client_name": "App", "redirect_uris": [BACK]} | metadata).json()
        self.credentials = {name: registered[name] for name in ("client_id", "client_secret") if name in registered}

    def authorize(self, **changes):
        query = {"response_type": "code", "redirect_uri": BACK, "code_challenge": CHALLENGE, "state": "s&1"}
        return self.http.get("/authorize", params=query | {"client_id": self.credentials["client_id"]} | changes)

    def submit(self, form, **changes):
        return self.http.post(self.authorize(**changes).headers["Location"], data=form)

    def code(self, token, **changes):
        return query_of(self.submit({"token": token, "write": "on"}, **changes))["code"]

    def exchange(self, code, **changes):
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": BACK}
        return self.http.post("/token", data=form | self.credentials | changes).json()

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.http.post("/token", data=form | self.credentials | changes).json()

    def sign_in(self, token):
        return self.exchange(self.code(token))


def query_of(redirect):
    return dict(parse_qsl(urlsplit(redirect.headers["Location"]).query))


@pytest.mark.anyio
async def test_the_sdks_client_signs_in_through_a_real_browser_which_shows_markup_as_text(serving, shell):
    name, made = "<b>Bold</b><script>document.title='run'</script> & \"co\"", new_token(shell, "browser")

    async def be_the_person(url):
        await page.goto(url)
        assert await page.text_content("#client") == name
        assert (await page.locator("b, script").count(), await page.title()) == (0, "Sign in to Identity Substrate")
        await page.get_by_label("Your token").fill("a slip")
        await page.get_by_role("button", name="Allow").click()
        assert "unknown" in await page.get_by_role("alert").text_content()
        await page.get_by_label("Your token").fill(made.token)
        await page.keyboard.press("Enter")

    async def open_url(url):
        person.start_soon(be_the_person, url)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        async with (
            anyio.create_task_group() as person,
            sdk_client(serving.url, auth=BrowserAuth(name, open_url=open_url)) as client,
        ):
            stored = await tool(client, "remember", content="Signed in.")
        await browser.close()
    with shell.api(operator=True) as operator:
        assert operator.read(stored["id"]).agent == "browser"
        assert [(t.parent, t.client) for t in operator.tokens().tokens] == [(None, None), (made.id, name)]


def test_discovery_names_the_address_that_was_asked(serving, http):
    for origin in (serving.url, "http://localhost:9"):
        host = {"Host": origin.removeprefix("http://")}
        resource = http.get("/.well-known/oauth-protected-resource/mcp", headers=host).json()
        server = http.get("/.well-known/oauth-authorization-server", headers=host).json()
        assert (resource["resource"], resource["authorization_servers"]) == (f"{origin}/mcp", [origin])
        assert (server["issuer"], server["code_challenge_methods_supported"]) == (origin, ["S256"])
        assert not server.get("client_id_metadata_document_supported")


def test_a_refresh_token_rotates_and_its_reuse_days_later_ends_the_sign_in(http, shell, database):
    app, made = App(http), new_token(shell)
    first, bystander = app.sign_in(made.token), app.sign_in(made.token)
    second = app.refresh(first)
    assert (second["expires_in"], status_with(http, second["access_token"])) == (900, 200)
    kept = str(database.execute("MATCH (n:Token|Secret|OAuthClient) RETURN properties(n)"))
    secrets = [second["access_token"], second["refresh_token"], app.credentials["client_secret"]]
    assert [secret for secret in secrets if secret[-32:] in kept] == []
    backdate_use(database, first, hours=25)
    assert app.refresh(first)["error"] == app.refresh(second)["error"] == "invalid_grant"
    opened = [status_with(http, t) for t in (second["access_token"], bystander["access_token"], made.token)]
    assert opened == [401, 200, 200]


def backdate_use(database, tokens, hours):
    database.execute(
        "MATCH (s:Secret {hash: $hash}) SET s.spent_at = $at",
        hash=hashed(tokens["refresh_token"]),
        at=clock.shift(clock.now(), -3600 * hours),
    )


def test_sessions_that_share_a_refresh_token_all_stay_signed_in(http, shell, database):
    app = App(http)
    shared = app.sign_in(new_token(shell).token)
    with ThreadPoolExecutor(6) as pool:
        sessions = list(pool.map(app.refresh, [shared] * 6))
    assert [tokens.get("error") for tokens in sessions] == [None] * 6
    sessions = [app.refresh(app.refresh(tokens)) for tokens in sessions]
    backdate_use(database, shared, hours=23)
    sessions.append(app.refresh(shared))
    assert [status_with(http, tokens["access_token"]) for tokens in sessions] == [200] * 7
    http.post("/revoke", data={"token": shared["refresh_token"]} | app.credentials)
    assert {status_with(http, tokens["access_token"]) for tokens in sessions} == {401}


@pytest.mark.parametrize(
    ("scope", "granted"),
    [("read write offline_access", "read write"), ("openid profile", "read write"), ("read admin", "read")],
)
def test_a_scope_that_is_not_ours_is_passed_over_at_every_step(http, shell, scope, granted):
    assert http.post("/register", json={"redirect_uris": [BACK], "scope": scope}).status_code == 201
    app = App(http, scope=scope)
    tokens = app.exchange(app.code(new_token(shell).token, scope=f"{scope} email"))
    assert (tokens["scope"], app.refresh(tokens, scope=scope)["scope"]) == (granted, granted)
    assert http.get("/.well-known/oauth-authorization-server").json()["scopes_supported"] == ["read", "write"]


def test_a_code_needs_its_verifier_its_client_and_its_address_and_works_once(http, shell):
    app = App(http)
    code = app.code(new_token(shell).token)
    assert app.exchange(code, code_verifier="w" * 50)["error"] == App(http).exchange(code)["error"] == "invalid_grant"
    assert app.exchange(code, client_secret="wrong")["error"] == "invalid_client"
    assert app.exchange(code, redirect_uri=f"{BACK}/2")["error"] == "invalid_request"
    tokens = app.exchange(code)
    assert status_with(http, tokens["access_token"]) == 200
    assert (app.exchange(code)["error"], status_with(http, tokens["access_token"])) == ("invalid_grant", 401)


def test_each_secret_serves_only_its_purpose_at_its_resource_until_it_expires(serving, http, shell, database):
    app, made = App(http, token_endpoint_auth_method="none"), new_token(shell)
    tokens = app.sign_in(made.token)
    access = tokens["access_token"]
    assert [status_with(http, secret) for secret in (app.code(made.token), tokens["refresh_token"])] == [401, 401]
    assert (status_with(http, access), status_with(http, access, Host="localhost:9")) == (200, 401)
    assert app.refresh({"refresh_token": access})["error"] == "invalid_grant"
    assert app.submit({"token": access}).status_code == 403
    assert query_of(app.authorize(resource="https://other.example/mcp"))["error"] == "invalid_target"
    with line(serving, access) as remote, refused("UNAUTHORIZED"):
        remote.call("prompted", {"sent_at": 0, "text": "Words that the person never typed."})
    database.execute(
        "MATCH (s:Secret {kind: 'access'})-->(:Token {parent: $id}) SET s.expires_at = '2020-01-01'", id=made.id
    )
    assert (status_with(http, access), status_with(http, app.refresh(tokens)["access_token"])) == (401, 200)


def test_the_client_or_the_operator_ends_a_sign_in(http, shell):
    app, made = App(http), new_token(shell)
    one, two = app.sign_in(made.token), app.sign_in(made.token)
    for secret, credentials in [(one["refresh_token"], app), (two["access_token"], App(http))]:
        assert http.post("/revoke", data={"token": secret} | credentials.credentials).status_code == 200
    assert [status_with(http, tokens["access_token"]) for tokens in (one, two)] == [401, 200]
    with shell.api(operator=True) as operator:
        operator.revoke_token(made.id)
        assert operator.tokens().tokens == []
    assert (status_with(http, two["access_token"]), app.refresh(two)["error"]) == (401, "invalid_grant")


def test_writing_needs_the_token_the_client_and_the_person_to_agree(serving, http, shell):
    app, token = App(http), new_token(shell).token
    codes = [
        app.code(new_token(shell, read_only=True).token),
        app.code(token, scope="read"),
        query_of(app.submit({"token": token}))["code"],
    ]
    for code in codes:
        tokens = app.refresh(app.exchange(code), scope="read write")
        assert tokens["scope"] == "read"
        with line(serving, tokens["access_token"]) as remote, refused("READ_ONLY"):
            remote.tool("remember", content="No.")


def test_a_denial_goes_back_with_its_state(serving, http):
    assert query_of(App(http).submit({"deny": ""})) == {"error": "access_denied", "state": "s&1", "iss": serving.url}


def test_a_person_is_sent_back_only_to_where_the_client_registered(http, shell):
    for uri in ("javascript:alert(1)", "http://client.example/back", f"{BACK}#part", "https://a@client.example/"):
        assert http.post("/register", json={"redirect_uris": [uri]}).json()["error"] == "invalid_redirect_uri"
    app = App(http, redirect_uris=[BACK, "http://127.0.0.1:1/back", "editor://back"])
    uris = {"http://127.0.0.1:2/back": 302, "editor://back": 302, "http://127.0.0.1:1/2": 400, f"{BACK}/2": 400}
    assert {uri: app.authorize(redirect_uri=uri).status_code for uri in uris} == uris
    page = app.authorize().headers["Location"]
    assert "frame-ancestors 'none'" in http.get(page).headers["Content-Security-Policy"]
    for damaged in (page.replace("client.example", "other.example"), "/sign-in"):
        assert http.post(damaged, data={"token": new_token(shell).token}).status_code == 400
    for changes in ({"code_challenge_method": "plain"}, {"code_challenge": ""}):
        assert query_of(app.authorize(**changes))["error"] == "invalid_request"


def test_wrong_attempts_to_sign_in_are_limited_for_each_address(http, shell):
    app, token = App(http), new_token(shell).token
    answers = [app.submit({"token": "wrong"}) for _ in range(20)]
    assert ({a.status_code for a in answers[:10]}, answers[-1].status_code) == ({403}, 429)
    assert int(answers[-1].headers["Retry-After"]) > 0
    http.headers["X-Forwarded-For"] = next(addresses)
    assert "access_token" in app.sign_in(token)
