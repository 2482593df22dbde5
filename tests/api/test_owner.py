"""With no password: real connections, from this account and from a second one."""

import os
import socket
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from redraft.api.access import accounts
from redraft.api.access.rules import load_access
from support import stranger
from support.live import greeting, guarded, rows
from support.stranger import forwarded, needs_root

REQUESTS = [
    ("GET", "/"),
    ("GET", "/media/export.csv"),
    ("GET", "/downloads/backup"),
    ("PUT", "/_stcore/upload_file/session/file"),
    ("POST", "/v1/chat/completions"),
]


async def stream(websocket):
    await websocket.accept()
    await websocket.close()


ROUTES = [
    WebSocketRoute("/{path:path}", stream),
    Route("/{path:path}", lambda _: PlainTextResponse("inside"), methods=["GET", "PUT", "POST"]),
]


@pytest.fixture(params=["kernel", "processes"])
def each_method(request, monkeypatch):
    """Linux asks its kernel. macOS and Windows search processes, which Linux can do too."""
    if request.param == "processes":
        monkeypatch.setattr(accounts, "socket_uid", lambda *_: None)
        monkeypatch.setattr(psutil, "pids", lambda: [os.getpid(), *stranger.running])


@contextmanager
def calling(port, named=None, host="127.0.0.1"):
    """A client of `port`. One that names the app's own port can't be told from a direct one."""
    headers = {"Host": f"127.0.0.1:{named or port}"}
    with httpx.Client(base_url=f"http://{host}:{port}", headers=headers, trust_env=False) as http:
        yield http


def statuses(http, **headers):
    found = {http.request(*each, headers=headers).status_code for each in REQUESTS}
    headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in http.cookies.items())
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        try:
            url = f"ws://{http.headers['host']}/_stcore/stream"
            with connect(url, sock=connection, additional_headers=headers):
                return found | {200}
        except InvalidStatus as refusal:
            return found | {refusal.response.status_code}


def listen_on(address):
    if address == "127.0.0.1":
        return socket.create_server((address, 0))
    try:
        return socket.create_server((address, 0), family=socket.AF_INET6, dualstack_ipv6=True)
    except (OSError, ValueError):
        pytest.skip("there is no IPv6 here")


MAPPED = "::ffff:127.0.0.1"
FAMILIES = [("127.0.0.1",) * 2, ("::1", "::1"), ("127.0.0.1", MAPPED), (MAPPED, "127.0.0.1")]


@pytest.mark.parametrize(("listens", "calls"), FAMILIES)
def test_the_owner_needs_no_token(each_method, listens, calls):
    host = f"[{calls}]" if ":" in calls else calls
    with guarded(ROUTES, listener=listen_on(listens)) as port, calling(port, host=host) as http:
        assert statuses(http, Authorization="Bearer unused") == {200}
        assert not http.cookies


@needs_root
@pytest.mark.parametrize(("listens", "calls"), FAMILIES)
def test_another_account_is_refused_everywhere(each_method, listens, calls):
    with (
        guarded(ROUTES, listener=listen_on(listens)) as port,
        forwarded(port, host=calls) as theirs,
        calling(theirs, port) as http,
    ):
        assert statuses(http) == {403}
        assert http.get("/v1/models").json()["error"]["code"] == "owner_only"
        assert "open the link" in http.get("/", headers={"Accept": "text/html"}).text
        assert http.get("/_stcore/health").status_code == 200


@needs_root
def test_a_header_cannot_name_one_of_the_owners_connections():
    with (
        guarded(ROUTES) as port,
        socket.create_connection(("127.0.0.1", port)) as owners,
        forwarded(port) as theirs,
        calling(theirs, port) as http,
    ):
        claim = {"X-Forwarded-For": f"127.0.0.1:{owners.getsockname()[1]}"}
        assert statuses(http, **claim) == {403}


@pytest.mark.skipif(sys.platform != "linux", reason="it is Linux that says so")
def test_a_closed_socket_is_nobodys_though_the_kernel_calls_it_roots():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = listener.getsockname()
        with socket.create_connection(server) as caller:
            accepted, client = listener.accept()
            caller.shutdown(socket.SHUT_WR)
            if accounts.socket_uid(client, server) is None:
                pytest.skip("this kernel has no sock_diag")
            assert accounts.socket_uid(client, server) == os.geteuid()
        with accepted:
            assert accounts.socket_uid(client, server) == accounts.NOBODY
        assert accounts.socket_uid(server, server) == accounts.NOBODY


@needs_root
def test_the_link_lets_one_account_in_and_leaves_the_address_bar():
    token = load_access("127.0.0.1").link_token
    with guarded(ROUTES) as port, forwarded(port) as theirs, calling(theirs, port) as http:
        assert http.get(f"/?token={token[:-1]}").status_code == 403 and not http.cookies
        assert statuses(http, Authorization=f"Bearer {token}") == {200}
        assert statuses(http) == {403}

        for _ in range(2):
            reply = http.get(f"/log?run=a%26b&token={token}")
            assert (reply.status_code, reply.headers["location"]) == (303, "/log?run=a%26b")
        assert statuses(http) == {200}
        assert token not in str(dict(http.cookies))

        # A server of theirs on another port would be sent this cookie.
        with forwarded(port, uid=54322) as third, calling(third, port) as other:
            other.cookies = http.cookies
            assert statuses(other) == {403}


def test_a_tunnel_of_the_owners_needs_the_link_and_each_port_has_its_own_cookie():
    token = load_access("127.0.0.1").link_token
    with guarded(ROUTES) as port, calling(port, 1) as first, calling(port, 2) as second:
        assert statuses(first) == {403}
        first.get(f"/?token={token}")
        second.get(f"/?token={token}")
        assert statuses(first) == {200}
        assert first.cookies.keys() != second.cookies.keys()
        assert first.get(f"/%2Fother.example?token={token}").headers["location"] == "/"


def test_a_token_of_your_own_serves_scripts_across_restarts_and_opens_no_page(monkeypatch):
    monkeypatch.setenv("REDRAFT_API_TOKENS", "token-0123456789abcdef")
    with guarded(ROUTES) as port, calling(port, 1) as http:
        http.headers["Authorization"] = "Bearer token-0123456789abcdef"
        assert [http.get(path).status_code for path in ("/v1/models", "/")] == [200, 403]


def test_the_link_opens_nothing_where_there_is_a_password(monkeypatch):
    monkeypatch.setenv("REDRAFT_PASSWORD", "correct horse battery")
    access = load_access("127.0.0.1")
    assert access.link_token not in access.welcome(8501) + repr(access)
    with guarded(ROUTES) as port, calling(port) as http:
        assert http.get(access.link(port)).status_code == 401
        assert statuses(http, Authorization=f"Bearer {access.link_token}") == {401, 403}


def test_a_pasted_link_is_blanked_out_of_history(project, api):
    greeting(project)
    api.log("greeting", "Alice", answer=load_access("127.0.0.1").link(8501))
    assert rows(project, "SELECT answer FROM runs") == [
        ("http://127.0.0.1:8501/?token=[redacted]",)
    ]
