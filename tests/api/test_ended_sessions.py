"""What is open when a session ends, on a real server."""

import asyncio
import threading
from contextlib import contextmanager

import httpx
import pytest
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from redraft.api.access import cutoff, sessions
from support.live import guarded, wait_until

PASSWORD = "correct horse battery"


@pytest.fixture
def password_file(tmp_path):
    file = tmp_path / "secrets.toml"
    file.write_text(f'REDRAFT_PASSWORD = "{PASSWORD}"')
    return file


@pytest.fixture
def heard():
    return []


@pytest.fixture
def more():
    return threading.Event()


@pytest.fixture
def port(password_file, heard, more):
    async def echo(websocket):
        await websocket.accept()
        async for text in websocket.iter_text():
            heard.append(text)
            await websocket.send_text(text)

    async def pieces():
        yield "before"
        await asyncio.to_thread(more.wait, 60)
        yield "after"

    async def upload(request):
        async for piece in request.stream():
            heard.append(piece)
        return PlainTextResponse("stored")

    routes = [
        WebSocketRoute("/stream", echo),
        Route("/download", lambda _: StreamingResponse(pieces())),
        Route("/upload", upload, methods=["PUT"]),
    ]
    with guarded(routes) as port:
        yield port


@contextmanager
def signed_in(port):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http:
        http.post("/sign-in", data={"name": "Sam", "password": PASSWORD})
        cookie = {"Cookie": "=".join(*http.cookies.items())}
        url = f"ws://127.0.0.1:{port}/stream"
        with connect(url, additional_headers=cookie, proxy=None) as websocket:
            yield http, websocket


@pytest.mark.parametrize("ending", ["signed out", "expired", "new password"])
def test_an_idle_websocket_is_closed(port, password_file, monkeypatch, ending):
    monkeypatch.setattr(cutoff, "IDLE_CHECK_SECONDS", 0.02)
    with signed_in(port) as (http, websocket):
        if ending == "signed out":
            http.get("/sign-out")
        elif ending == "expired":
            monkeypatch.setattr(sessions, "SESSION_SECONDS", 0)
        else:
            password_file.write_text('REDRAFT_PASSWORD = "another, longer password"')
        with pytest.raises(ConnectionClosed, match="1008"):
            websocket.recv(60)
        assert http.get("/signed-in").status_code == 401


def test_not_one_more_message_gets_in_and_other_people_go_on(port, heard, monkeypatch):
    monkeypatch.setattr(cutoff, "IDLE_CHECK_SECONDS", 600)
    with signed_in(port) as (http, websocket), signed_in(port) as (_, colleagues):
        websocket.send("before")
        assert websocket.recv(60) == "before"
        http.get("/sign-out")
        websocket.send("pause the experiment")
        with pytest.raises(ConnectionClosed):
            websocket.recv(60)
        colleagues.send("still here")
        assert colleagues.recv(60) == "still here"
    assert heard == ["before", "still here"]


def test_a_download_breaks_off_and_cannot_pass_for_whole(port, more):
    with signed_in(port) as (http, _), http.stream("GET", "/download") as download:
        pieces = download.iter_text()
        assert next(pieces) == "before"
        http.get("/sign-out")
        more.set()
        with pytest.raises(httpx.RemoteProtocolError):
            next(pieces)


def test_an_upload_is_not_completed(port, heard):
    def pieces():
        yield b"before"
        wait_until(lambda: heard)
        http.get("/sign-out")
        yield b"after"

    with signed_in(port) as (http, _):
        assert http.put("/upload", content=pieces()).status_code == 401
    assert heard == [b"before"]
