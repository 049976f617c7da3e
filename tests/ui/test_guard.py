"""Who the pages answer, and what `substrate ui` refuses to start with."""

import socket
from urllib.parse import urlsplit

import psutil

from tests.web import browserless


def test_only_the_browser_that_used_the_link_is_answered_and_only_at_our_address(start, ada):
    note, link = ada.remember("Prices are in cents.").id, start()
    port = urlsplit(link).port
    ours = f"http://127.0.0.1:{port}"
    listening = [c.laddr for p in psutil.Process().children() for c in p.net_connections() if c.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    with browserless(ours) as owner, browserless(ours) as other:
        assert [other.get(path).status_code for path in ("/", "/?key=", "/?key=é", "/memories")] == [403] * 4
        opened = owner.get(link)
        folder, cookie = opened.headers["location"], opened.headers["set-cookie"]
        assert "HttpOnly" in cookie and f"Path={folder.rstrip('/')};" in cookie
        assert other.get(link).status_code == other.get(folder).status_code == 403

        shown = owner.get(f"{folder}memories")
        assert "Prices are in cents." in shown.text
        for answer in (shown, other.get(folder)):
            assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]
            assert (answer.headers["x-frame-options"], answer.headers["cache-control"]) == ("DENY", "no-store")
        assert owner.get(folder, headers={"Host": f"shop.example:{port}", "Cookie": cookie}).status_code == 421

        form = {"action": "forget", "id": note, "back": "//shop.example/"}
        for headers in ({}, {"Origin": "null"}, {"Origin": f"http://127.0.0.1:{port + 1}"}):
            assert owner.post(f"{folder}tidy", data=form, headers=headers).status_code == 403
        assert other.post(f"{folder}tidy", data=form, headers={"Origin": ours}).status_code == 403
        assert owner.get(f"{folder}tidy", params=form).status_code == 404
        assert ada.read(note).status == "active"
        assert owner.post(f"{folder}tidy", data=form, headers={"Origin": ours}).headers["location"].startswith(folder)
        assert ada.read(note).status == "archived"


def test_an_agent_and_a_port_in_use_are_refused(shell):
    assert shell.but(SUBSTRATE_AGENT="ada").json("ui", code=1)["error"]["code"] == "OPERATOR_ONLY"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = shell.json("ui", "--port", taken.getsockname()[1], code=1)["error"]
    assert refusal["code"] == "ADDRESS_UNAVAILABLE" and "--port" in refusal["message"]


def test_a_locked_key_is_unlocked_before_the_page_opens(start, shell, ada, operator):
    form = {"action": "pin", "id": ada.remember("Prices are in cents.").id}
    operator.set_passphrase("heron")
    try:
        assert shell.json("ui", code=1)["error"]["code"] == "OPERATOR_LOCKED"
        assert shell.but(SUBSTRATE_PASSPHRASE="egret").json("ui", code=1)["error"]["code"] == "WRONG_PASSPHRASE"
        link = start(shell.but(SUBSTRATE_PASSPHRASE="heron"))
        ours = link.partition("/?")[0]
        with browserless(ours, follow_redirects=True, headers={"Origin": ours}) as http:
            assert "Pinned 1 memory" in http.post(http.get(link).url.join("tidy"), data=form).text
    finally:
        # The home serves the other tests too.
        operator.set_passphrase(None)
