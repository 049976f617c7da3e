"""`substrate serve`, with bearer tokens."""

import datetime
import json
import ssl

import anyio
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.serving import Serving
from mcp_server.web.options import Quota, RateLimit, RateLimitedError, WebOptions
from substrate.operations import OPERATIONS
from tests.support import refused, tool
from tests.web import LISTING, bearer, browserless, free_port, line, new_token, sdk_client, status_with, stranger

HOOKS = {"session_started", "prompted", "tool_used", "turn_ended", "before_compaction", "session_ended"}
HOOKS |= {"trigger_observed", "delivered", "report", "cure_for", "command_failed", "command_worked"}
HOOKS |= {"next_task", "checks_to_try", "debrief", "call_failed", "queue_past", "debrief_status"}
HOOKS |= {"book_hints", "hints_chosen"}
OF_CHECKOUTS = {"compiled_triggers", "citations", "cited_files", "untraced", "store_traces"}


@pytest.fixture(scope="module")
def serving(served_home):
    with Serving(served_home, "--quota-mb", 0.05, "--allow-origin", "https://app.example") as serving:
        yield serving


@pytest.fixture
def http(serving):
    with browserless(serving.url) as http:
        yield http


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_old_and_new_clients_share_the_tokens_identity_with_the_command_line(serving, shell, mode):
    async with sdk_client(serving.url, mode=mode, headers=bearer(new_token(shell, "nightly").token)) as client:
        assert client.protocol_version.startswith("2025" if mode == "legacy" else "2026")
        assert [t.name for t in (await client.list_tools()).tools] == [
            n for n, o in OPERATIONS.items() if o.face == "tool"
        ]
        stored = await tool(client, "remember", content="Größe 大小")
        assert "大小" in (await client.read_resource("substrate://briefing")).contents[0].text
        assert "大小" in (await client.get_prompt("open")).messages[0].content.text
    with shell.api() as local:
        assert (local.read(stored["id"]).agent, local.verify().ok) == ("nightly", True)


def test_a_token_works_at_once_fails_at_once_and_is_stored_only_as_a_hash(http, shell, database):
    made = shell.json("token", "create", "ci")
    assert status_with(http, made["token"]) == 200
    (listed,) = shell.json("token", "list")["tokens"]
    assert (listed["id"], listed["name"], listed["read_only"]) == (made["id"], "ci", False)
    kept = database.execute("MATCH (n:Token|Secret) RETURN properties(n)")
    assert made["id"] in str(kept)
    assert made["token"].rpartition("_")[2] not in str([kept, listed])
    with stranger(shell).api(operator=True) as other, refused("NOT_FOUND"):
        other.revoke_token(made["id"])
    shell.json("token", "revoke", made["id"])
    assert status_with(http, made["token"]) == 401


def test_tokens_expire_and_need_the_operators_key(world, operator, ada):
    operator.create_token("short", days=1)
    kept = operator.create_token("long")
    world.wait(25)
    assert [token.id for token in operator.tokens().tokens] == [kept.id]
    with refused("OPERATOR_ONLY"):
        ada.create_token("mine")
    operator.set_passphrase("open sesame")
    with refused("OPERATOR_LOCKED"):
        world.operator().create_token("mine")


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer sub_t0_00", "Bearer é".encode(), "Basic YTpi"])
def test_without_a_token_a_caller_is_told_where_to_sign_in(http, header):
    for path in ("/mcp", "/call"):
        answer = http.post(path, json=LISTING, headers={"Authorization": header} if header else {})
        assert (answer.status_code, "resource_metadata=" in answer.headers["WWW-Authenticate"]) == (401, True)


def test_a_token_reaches_only_tools_and_hooks_and_cannot_say_who_it_is(serving, shell):
    with line(serving, new_token(shell, "operator").token) as remote:
        for name in [*OPERATIONS, "grants", "status", "ready"]:
            if name not in OPERATIONS or OPERATIONS[name].face != "tool":
                with refused("UNKNOWN_TOOL"):
                    remote.tool(name)
                with refused("INVALID_ARGUMENT" if name in {*HOOKS, *OF_CHECKOUTS, "lane"} else "NOT_REMOTE"):
                    remote.call(name, {"no such argument": 1})
        for claim in ({"identity": "default"}, {"operator": True}, {"agent": "ada"}):
            with refused("INVALID_ARGUMENT"):
                remote.call("recall", {}, caller=claim)
        note = remote.tool("read", id=remote.tool("remember", content="Mine.")["id"])
        assert (note["origin"], note["agent"]) == ("agent", "agent:operator")


def test_a_read_only_token_reads_and_writes_nothing(serving, http, shell, database):
    token = new_token(shell, read_only=True).token
    listed = http.post("/mcp", json=LISTING, headers=bearer(token)).json()["result"]["tools"]
    assert [t["name"] for t in listed] == [n for n, o in OPERATIONS.items() if o.face == "tool" and o.access == "read"]
    with line(serving, token) as remote:
        assert remote.tool("recall", query="anything")["results"] == []
        assert "briefing" in remote.call("session_started", {"sent_at": 0, "source": "startup", "size": 5000})["text"]
        for name, arguments in {"remember": {"content": "No."}, "inbox": {}, "prompted": {"sent_at": 0}}.items():
            with refused("READ_ONLY"):
                remote.call(name, arguments)
    labels = database.execute("MATCH (n {identity: $i}) RETURN labels(n)", i=shell.variables["SUBSTRATE_IDENTITY"])
    assert labels == [["Token"]]


def test_a_session_is_a_tokens_activity_until_it_falls_idle(serving, shell, database):
    def session(token, text):
        with line(serving, token.token) as remote:
            return remote.tool("read", id=remote.tool("remember", content=text)["id"])["session"]

    one, other = new_token(shell), new_token(shell)
    first = session(one, "First.")
    assert session(one, "Second.") == first != session(other, "Third.")
    database.execute("MATCH (t:Token {id: $id}) SET t.used_at = '2020-01-01T00:00:00.000000Z'", id=one.id)
    assert session(one, "Fourth.") != first


def test_a_key_stores_a_call_once_and_is_its_tokens_own(serving, shell):
    with line(serving, new_token(shell).token) as one, line(serving, new_token(shell).token) as other:
        first = one.call("remember", {"content": "Once."}, key="k")["id"]
        one.call("remember", {"content": "In between."})
        assert one.call("remember", {"content": "Once."}, key="k")["id"] == first
        assert other.call("remember", {"content": "Another's."}, key="k")["id"] != first


def test_a_full_identity_cannot_write_but_can_read_and_its_neighbour_is_untouched(serving, shell):
    with shell.api() as local:
        note = local.checkpoint("Big.", snippets=[f"{n} " + "word " * 2000 for n in range(4)]).id
    with line(serving, new_token(shell).token) as full, line(serving, new_token(stranger(shell)).token) as other:
        with refused("QUOTA_EXCEEDED", "0.05 MB"):
            full.tool("remember", content="more " * 2500)
        assert [result["id"] for result in full.tool("recall")["results"]] == [note]
        assert other.tool("remember", content="more " * 2500)["id"]


def test_writes_that_were_refused_use_up_no_quota():
    async def measure(identity):
        return 0

    quota = Quota(0.01, measure)
    for _ in range(10):
        anyio.run(quota.charge, "ada", 6000)
    with refused("QUOTA_EXCEEDED"):
        anyio.run(quota.charge, "ada", 10_000)


@given(st.integers(1, 20), st.lists(st.floats(0, 5), max_size=80))
def test_a_rate_limit_never_lets_more_through_and_its_wait_is_enough(per_minute, pauses):
    now = 0.0
    limit = RateLimit(per_minute, "calls", lambda: now)
    for passed, pause in enumerate(pauses, 1):
        now += pause
        try:
            limit.take("ada")
        except RateLimitedError as error:
            now += error.seconds + 1e-6
            limit.take("ada")
        assert passed <= per_minute * (1 + now / 60) + 1e-6


def test_bad_requests_are_refused_and_the_service_goes_on(http, shell):
    token = new_token(shell).token
    headers = bearer(token) | {"Content-Type": "application/json"}
    broken = [b'{"operation": "recall", "arguments": %s}' % text for text in (b"1", rb'{"\ud83d": 1}')]
    for path in ("/mcp", "/call"):
        assert http.post(path, content=b" " * (5 << 20), headers=headers).status_code == 413
        for body in (b"", b"{", b"[]", b"\xff", b"[" * 100_000, *broken):
            assert http.post(path, content=body, headers=headers).status_code == 400, (path, body[:40])
    assert http.post("/register", content=iter([b" " * 9000] * 3)).status_code == 413
    assert (http.get("/elsewhere").status_code, status_with(http, token)) == (404, 200)


def test_host_and_origin_are_checked(serving, http, shell):
    token = new_token(shell).token
    hosts = {"other.example": 421, "localhost.other.example": 421, "x@localhost": 421, "localhost:9": 200}
    assert {host: status_with(http, token, Host=host) for host in hosts} == hosts
    origins = {"https://other.example": 403, "null": 403, serving.url: 200, "https://app.example": 200}
    assert {origin: status_with(http, token, Origin=origin) for origin in origins} == origins
    preflight = http.options("/mcp", headers={"Origin": "https://app.example", "Access-Control-Request-Method": "POST"})
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example"


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("INSECURE_ADDRESS", {"host": "0.0.0.0"}),
        ("INSECURE_ADDRESS", {"host": "0.0.0.0", "public_url": "http://localhost"}),
        ("INSECURE_ADDRESS", {"public_url": "http://memory.example"}),
        ("INVALID_ARGUMENT", {"public_url": "https://memory.example/under/a/path"}),
        ("INVALID_ARGUMENT", {"public_url": "memory.example"}),
        ("INVALID_ARGUMENT", {"tls_cert": "alone.pem"}),
        ("INVALID_ARGUMENT", {"rate": float("nan")}),
        ("INVALID_ARGUMENT", {"port": 70_000}),
    ],
)
def test_an_unsafe_or_senseless_set_up_is_refused(code, options):
    with refused(code):
        WebOptions(**options)


def test_a_port_that_is_taken_is_named(serving, served_home):
    with refused("ADDRESS_UNAVAILABLE", str(serving.port)):
        Serving(served_home, port=serving.port)


def test_the_log_and_the_metrics_say_what_happened_and_nothing_of_what_was_said(serving, http, shell):
    made = new_token(shell)
    with line(serving, made.token) as remote:
        remote.tool("remember", content="The hidden words.")
        with refused("NOT_REMOTE"):
            remote.call("hidden", {})
    http.get(f"/hidden?code={made.token}")
    assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    metrics, log = http.get("/metrics").text, (serving.home.path / "access.log").read_text()
    mine = [entry for entry in map(json.loads, log.splitlines()) if entry.get("token") == made.id]
    assert [(e["operation"], e["outcome"]) for e in mine] == [("remember", "ok"), ("other", "NOT_REMOTE")]
    assert 'substrate_calls_total{operation="remember",outcome="ok"}' in metrics
    assert "substrate_ready 1.0" in metrics
    assert [word for word in ("hidden", made.token[-64:]) if word in log + metrics] == []
    assert made.identity not in metrics


def certificate(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "site.pem").write_bytes(signed.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return folder / "site.pem"


def test_a_public_service_speaks_tls_under_its_own_name_limits_each_token_and_hides_its_metrics(shell, tmp_path):
    pem, port = certificate(tmp_path), free_port()
    options = ["--public-url", "https://Memory.example:443/mcp", "--tls-cert", pem, "--tls-key", pem, "--rate", 3]
    url, busy, calm = f"https://localhost:{port}", new_token(shell).token, new_token(shell).token
    with (
        Serving(shell.home, *options, port=port, SUBSTRATE_METRICS_TOKEN="scraper"),
        browserless(url, verify=ssl.create_default_context(cafile=pem), headers={"Host": "memory.example"}) as http,
    ):
        described = http.get("/.well-known/oauth-protected-resource/mcp").json()
        assert described["resource"] == "https://memory.example/mcp"
        answers = [http.post("/mcp", json=LISTING, headers=bearer(busy)) for _ in range(8)]
        assert [answer.status_code for answer in answers[:3]] == [200] * 3
        assert (answers[-1].status_code, 0 < int(answers[-1].headers["Retry-After"]) <= 20) == (429, True)
        assert [http.get("/metrics", headers=bearer(t)).status_code for t in (calm, "scraper")] == [401, 200]
        far = shell.but(SUBSTRATE_REMOTE=url, SUBSTRATE_TOKEN=calm)
        assert "not trusted" in far.json("list", code=1)["error"]["message"]
        assert far.but(SSL_CERT_FILE=str(pem)).json("list")["results"] == []
