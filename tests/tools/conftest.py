import asyncio
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from redraft.core.records import ToolRequest
from redraft.tools import ToolEnvironment, call_tool, make_tools

SERVICES = ("SERPER", "BRAVE", "TAVILY", "WIKIPEDIA", "WIKIDATA")


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Site(ThreadingHTTPServer):
    """A loopback server that gives its queued replies in order, and then repeats the last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.replies = []
        self.requests = []

    def reply(self, body, status=200, **headers):
        kind = "text/html" if isinstance(body, str | bytes) else "application/json"
        headers = {"content-type": kind} | {k.replace("_", "-"): v for k, v in headers.items()}
        self.replies.append((status, headers, body))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        seen = Seen(self.command, url.path, dict(parse_qsl(url.query)), self.headers, sent)
        self.server.requests.append(seen)
        replies = self.server.replies
        status, headers, body = replies.pop(0) if len(replies) > 1 else replies[0]
        body = body(seen) if callable(body) else body
        body = body if isinstance(body, str | bytes) else json.dumps(body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (headers | {"content-length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(home, monkeypatch):
    """Every service points here, so that no test can reach a live one."""
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in SERVICES:
            monkeypatch.setenv(f"REDRAFT_{name}_URL", server.url)
        for name in ("http_proxy", "https_proxy", "all_proxy", "ddgs_proxy"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.upper(), raising=False)
        yield server
        server.shutdown()


@pytest.fixture
def use():
    """Call a built-in tool as a model would, when the user has given the address in question."""

    def call(tool, /, ask_utility=None, extra=(), **arguments):
        environment = ToolEnvironment(ask_utility, lambda: [str(arguments.get("url"))])
        tools = make_tools([] if extra else [tool], environment, extra)
        request = ToolRequest(id="1", name=tool, arguments=json.dumps(arguments))
        return asyncio.run(call_tool(tools, request))

    return call
