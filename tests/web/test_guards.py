"""Each safe default, on a server that the test starts."""

import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import pytest

from bench.serving import connect, reply_on, wait_for
from bench.web_server import WebServer
from spamnb import SpamFilter
from spamnb.cli.commands.web import command
from spamnb.web.guard import MAX_REQUESTS

MESSAGE = b"Subject: A test\n\nHello\n"
READS = ["/", "/overview", "/message/1", "/api/history", "/metrics", "/openapi.json", "/nothing"]
CHANGES = ["/mark", "/rule", "/undo", "/thresholds", "/api/learn", "/api/forget"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("guarded")
    with SpamFilter(path) as spam_filter:
        spam_filter.learn("Subject: Lunch\n\nAt noon?", "ham")
    return path


@pytest.fixture(scope="module")
def server(folder):
    with WebServer(folder, "--allow-host", "mail.example.org", token="") as started:
        yield started


@pytest.fixture(scope="module")
def strict(folder):
    with WebServer(folder, "--max-size", "100KB", "--timeout", 1) as started:
        yield started


@pytest.fixture
def cookie(server):
    reply = server.get(f"/?token={server.token}", Authorization=None)
    assert (reply.status, reply.headers["Location"]) == (303, "/")
    cookie, *attributes = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=strict"} <= {*attributes}
    return cookie


def begun(server, *lines):
    """A connection on which the head of a request has been sent."""
    client = connect(server.address)
    head = ["POST /api/classify HTTP/1.1", "Host: localhost", "Content-Type: message/rfc822"]
    head += [f"Authorization: Bearer {server.token}", *lines, "", ""]
    client.sendall("\r\n".join(head).encode())
    return client


def status_on(client):
    return int(client.recv(1000).split()[1])


def test_it_listens_on_loopback_unless_given_an_address_and_a_long_token(spamnb, monkeypatch):
    assert command.make_context("web", []).params["listen"].startswith("127.0.0.1:")
    for token in ("", "short"):
        monkeypatch.setenv("SPAMNB_TOKEN", token)
        assert "other hosts" in spamnb("web", "--listen", "0.0.0.0:0", status=3).stderr


def test_a_token_is_made_and_printed_unless_one_is_given(server, strict):
    assert len(server.token) >= 32
    assert strict.token not in strict.greeting
    server.get(f"/?token={server.token}")
    assert server.token not in server.log()


@pytest.mark.parametrize("authorization", [None, "Bearer", "Bearer wrong", "Bearer é", "Basic {}"])
def test_all_but_health_needs_the_token(server, authorization):
    headers = {"Authorization": authorization and authorization.format(server.token)}
    replies = [server.get(path, **headers) for path in [*READS, "/?token=wrong", "/?token="]]
    for path in [*CHANGES, "/api/classify", "/api/explain", "/sign-in"]:
        replies.append(server.post(path, MESSAGE, **headers))
    assert {(each.status, each.headers["WWW-Authenticate"]) for each in replies} == {
        (401, "Bearer")
    }
    assert server.get("/health", **headers).json == {"status": "ok"}


def test_the_cookie_opens_the_pages_and_not_the_api(server, cookie):
    assert server.token not in cookie
    assert server.get("/", Authorization=None, Cookie=cookie).status == 200
    assert server.get("/", Authorization=None, Cookie=cookie + "0").status == 401
    assert server.get("/api/history", Authorization=None, Cookie=cookie).status == 401


def test_only_known_names_are_answered_to(server):
    for host in ("localhost:1", "[::1]:1", "[::1]", "127.0.0.1", "Mail.Example.org"):
        assert server.get("/api/history", Host=host).status == 200
    for host in ("example.org", "localhost.example.org:1", "localhost:1@example.org"):
        for path in ("/api/history", "/health", f"/?token={server.token}"):
            assert server.get(path, Host=host).status == 400


def test_get_changes_nothing(server):
    for path in CHANGES:
        assert server.get(f"{path}?label=spam&number=1").status == 405


def test_another_origin_changes_nothing(server, cookie, folder):
    def block(sender, **headers):
        form = f"action=block&sender={sender}"
        return server.ask("POST", "/rule", form, Authorization=None, Cookie=cookie, **headers)

    for origin in ("https://example.org", "null", "http://127.0.0.1:1", None):
        assert block("a.example", Origin=origin).status == 403
    assert block("a.example", Origin=server.url, Sec_Fetch_Site="same-site").status == 403
    reply = server.post("/api/learn?label=spam", MESSAGE, Origin="https://example.org")
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert block("b.example", Origin=server.url).status == 303
    with SpamFilter(folder) as spam_filter:
        assert [rule.pattern for rule in spam_filter.rules.list()] == ["b.example"]
        assert spam_filter.status().spam == 0


@pytest.mark.parametrize("back", ["//example.org", "https://example.org", "/\\example.org"])
def test_a_form_leads_back_only_to_this_server(server, back):
    reply = server.ask("POST", "/rule", f"action=block&sender=b.example&back={back}")
    assert reply.headers["Location"].startswith("/?done=")


def test_every_answer_has_a_strict_policy(server):
    for reply in [*map(server.get, READS), server.get("/", Authorization=None)]:
        policy = reply.headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= {*policy.split("; ")}
        assert "unsafe" not in policy
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-store"


def test_a_large_request_is_refused_before_its_end(server, strict):
    with begun(server, "Content-Length: 64000001") as client:
        assert status_on(client) == 413
    with begun(strict, "Transfer-Encoding: chunked") as client:
        client.sendall(b"20000\r\n" + b"a" * 0x20000 + b"\r\n")
        assert status_on(client) == 413
    assert "limit" in strict.post("/api/classify", b"a" * 2_000_000).json["error"]
    for path in ("/sign-in", "/health"):
        assert server.ask("POST", path, "a" * 20_000, Authorization=None).status == 413


def test_endless_headers_are_cut_off(server):
    with connect(server.address) as client:
        client.settimeout(10)
        with suppress(ConnectionError):
            client.sendall(b"GET /health HTTP/1.1\r\nPadding: " + b"a" * 1_000_000)
            assert client.recv(1) == b""


def test_a_slow_client_is_dropped_and_holds_up_no_other(strict):
    started = time.monotonic()
    silent, halfway = connect(strict.address), connect(strict.address)
    halfway.sendall(b"GET /health HT")
    stalled = begun(strict, "Content-Length: 10")
    assert strict.get("/health").status == 200
    assert b" 408 " in reply_on(stalled)
    assert reply_on(silent) == reply_on(halfway) == b""
    assert time.monotonic() - started < 10


def test_too_many_requests_at_once_are_refused(server):
    with ExitStack() as clients:
        for _ in range(MAX_REQUESTS):
            clients.enter_context(begun(server, "Content-Length: 10"))
        wait_for(lambda: server.post("/api/explain", MESSAGE).status == 503, 10)
        assert server.get("/").status == 200
    wait_for(lambda: server.post("/api/explain", MESSAGE).status == 200, 10)


def test_too_many_large_requests_at_once_are_refused(strict):
    with ExitStack() as opened:
        clients = [opened.enter_context(begun(strict, "Content-Length: 100000")) for _ in range(5)]
        for client in clients:
            client.sendall(b"a" * 99_000)
        assert 503 in [*map(status_on, clients)]


def test_a_model_that_is_busy_gets_an_error_in_time(strict, folder):
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        reply = strict.post("/api/learn?label=ham", MESSAGE)
    assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert "--timeout" in reply.json["error"]


def test_it_stops_cleanly(folder):
    with WebServer(folder) as server:
        assert server.post("/api/classify", MESSAGE).status == 200
        server.process.terminate()
        assert (server.process.wait(20), server.log()) == (0, "")


def test_a_port_in_use_and_a_missing_extra_are_explained(spamnb):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        error = spamnb("web", "--listen", taken.getsockname()[1], status=3).stderr
    assert "in use; see --listen" in error
    program = "import sys; sys.modules['uvicorn'] = None; from spamnb.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "web"], capture_output=True, text=True)
    assert (done.returncode, "pip install 'spamnb[web]'" in done.stderr) == (3, True)
