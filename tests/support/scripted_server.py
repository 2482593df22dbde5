"""An OpenAI-compatible server on loopback that says what a test tells it to.

    server.script("A draft.", critique("revise", 2), "Better.", critique())   # in order
    server.script(critic=[critique("revise", 2)], judge=[judgement(4)])       # by kind
    server.responder = lambda request: error(500) if "flaky" in request.text else None
    server.routes["/search"] = lambda request: {"results": []}

A reply is a str, a dict (sent as JSON text), a `Reply`, or a function from the `Request` to one.
With nothing scripted, an author gets DEFAULT_ANSWER, a critic accepts, a judge gives 5 and any
other schema gets a value that fits it.
"""

import json
import socket
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from support import openai_wire

DEFAULT_ANSWER = "This is the scripted answer."
DEFAULT_MODEL = "scripted-model"


@dataclass
class Reply:
    text: str = ""
    tool_calls: list = field(default_factory=list)
    """(name, arguments) pairs; arguments are a dict, or text that is sent as it is."""
    finish_reason: str | None = None
    refusal: str | None = None
    usage: tuple | None = (10, 5)
    """Input and output tokens, or None to leave usage out."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes | str | dict | list | None = None
    """Sent as it is, in place of a completion."""
    gate: threading.Event | None = None
    """Nothing is sent until this is set."""
    pause: threading.Event | None = None
    """A stream stops half-way until this is set."""
    cut: bool = False
    """The connection is dropped half-way."""


def critique(verdict="accept", score=None, issues=None, **fields):
    if issues is None:
        issue = {
            "quote": "",
            "category": "completeness",
            "severity": "major",
            "problem": "It gives no example.",
            "fix": "Add an example.",
        }
        issues = [] if verdict == "accept" else [issue]
    return {
        "summary": "Good." if verdict == "accept" else "Needs work.",
        "strengths": ["Clear."],
        "resolved": [],
        "issues": issues,
        "score": score or (5 if verdict == "accept" else 2),
        "verdict": verdict,
        **fields,
    }


def judgement(score=5, reasoning="Scripted reasoning."):
    return {"reasoning": reasoning, "score": score}


def tool_call(name, /, **arguments):
    return Reply(tool_calls=[(name, arguments)])


def error(status, message="Scripted error.", *, code=None, param=None, headers=None):
    """An error in OpenAI's shape. It asks for an instant retry unless `headers` says otherwise."""
    body = {"error": {"message": message, "type": code or "error", "code": code, "param": param}}
    asked = {"Retry-After": "0"} if headers is None else headers
    return Reply(status=status, body=body, headers=asked)


def hang():
    """No reply until the server closes."""
    return Reply(gate=threading.Event())


def garbage():
    return Reply(body="<html>Not JSON</html>", headers={"Content-Type": "text/html"})


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    """Names are in lower case."""
    raw: bytes
    body: dict

    @property
    def model(self):
        return self.body.get("model")

    @property
    def messages(self):
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def text(self):
        """The text of all the messages."""
        return "\n".join(_content(message) for message in self.messages)

    @property
    def last(self):
        """The text of the last message."""
        return _content(self.messages[-1])

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def schema(self):
        chat = self.body.get("response_format", {}).get("json_schema", {})
        return (chat or self.body.get("text", {}).get("format", {})).get("schema")

    @property
    def kind(self):
        """author, critic, judge, or structured for any other schema."""
        if self.schema is None:
            return "author"
        fields = self.schema.get("properties", {})
        return "critic" if "verdict" in fields else "judge" if "score" in fields else "structured"


def _content(message):
    content = message.get("content") or message.get("output") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def example(schema, root=None):
    """A small value that fits a JSON schema."""
    root = root or schema
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root)
    if "anyOf" in schema:
        return example(schema["anyOf"][0], root)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type")
    if kind == "object":
        return {name: example(part, root) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [example(schema["items"], root)] * schema.get("minItems", 1)
    if kind in ("integer", "number"):
        return schema.get("maximum", schema.get("minimum", 1))
    return {"boolean": True, "null": None}.get(kind, "Scripted."[: schema.get("maxLength")])


def default_reply(request):
    if request.schema is None:
        return DEFAULT_ANSWER
    value = example(request.schema)
    usual = {"critic": critique(), "judge": judgement()}.get(request.kind, {})
    return value | {name: usual[name] for name in value if name in usual}


class ScriptedServer:
    def __init__(self):
        self.requests = []
        """Model calls only, in order of arrival."""
        self.other_requests = []
        self.responder = None
        """Asked when nothing is queued. It may return None for the default reply."""
        self.routes = {}
        """Path -> function from a Request to a Reply, or to a body to send as it is."""
        self.models = [DEFAULT_MODEL]
        """Names or whole entries for /models, or None to have no such route."""
        self.in_flight = 0
        self.peak_in_flight = 0
        self.closing = threading.Event()
        self._queues = defaultdict(deque)
        self._changed = threading.Condition()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *replies, **by_kind):
        """Queue replies for any request, or for a kind: author, critic, judge or structured."""
        with self._changed:
            self._queues["any"].extend(replies)
            for kind, queued in by_kind.items():
                self._queues[kind].extend(queued)

    def of_kind(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def wait_for_requests(self, count, timeout=120):
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.requests) >= count, timeout)
        assert arrived, f"only {len(self.requests)} of {count} requests arrived"

    def wait_at(self, gate):
        while gate is not None and not gate.wait(0.05):
            if self.closing.is_set():
                raise ConnectionAbortedError

    def reply_to_call(self, request):
        with self._changed:
            self.requests.append(request)
            self.in_flight += 1
            self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
            queue = self._queues[request.kind] or self._queues["any"]
            reply = queue.popleft() if queue else self.responder
            self._changed.notify_all()
        try:
            reply = reply(request) if callable(reply) else reply
            reply = default_reply(request) if reply is None else reply
            if not isinstance(reply, Reply):
                reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
            self.wait_at(reply.gate)
            return reply
        finally:
            with self._changed:
                self.in_flight -= 1

    def reply_to_other(self, request):
        self.other_requests.append(request)
        if request.path in self.routes:
            reply = self.routes[request.path](request)
            reply = reply if isinstance(reply, Reply) else Reply(body=reply)
            self.wait_at(reply.gate)
            return reply
        if request.path.endswith("/models") and self.models is not None:
            entries = [{"id": each} if isinstance(each, str) else each for each in self.models]
            return Reply(body={"object": "list", "data": entries})
        return error(404, "Not found.")


class _Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self):
        scripted, request = self.server.scripted, self.read_request()
        is_call = request.path.endswith(("/chat/completions", "/responses"))
        if is_call and request.path not in scripted.routes:
            reply = scripted.reply_to_call(request)
        else:
            reply, is_call = scripted.reply_to_other(request), False
        if reply.body is not None or reply.status != 200 or not is_call:
            self.send_whole(reply, reply.text if reply.body is None else reply.body)
        elif request.body.get("stream"):
            self.send_stream(reply, openai_wire.events(request, reply))
        else:
            self.send_whole(reply, openai_wire.completion(request, reply))

    do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = answer

    def read_request(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = {}
        with suppress(ValueError):
            body = json.loads(raw)
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        return Request(self.command, url.path, dict(parse_qsl(url.query)), headers, raw, body)

    def start(self, reply, headers):
        self.send_response(reply.status)
        for name, value in {k.title(): v for k, v in (headers | reply.headers).items()}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_whole(self, reply, body):
        is_json = isinstance(body, dict | list)
        data = json.dumps(body) if is_json else body
        data = data.encode() if isinstance(data, str) else data
        kind = "application/json" if is_json else "text/plain; charset=utf-8"
        self.start(reply, {"Content-Type": kind, "Content-Length": len(data)})
        if self.command != "HEAD":
            self.wfile.write(data[: len(data) // 2] if reply.cut else data)
        if reply.cut:
            self.drop()

    def send_stream(self, reply, events):
        self.start(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events:
            if event is openai_wire.HALF_WAY:
                self.server.scripted.wait_at(reply.pause)
                if reply.cut:
                    self.drop()
                    return
                continue
            line = f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
        self.wfile.write(b"0\r\n\r\n")

    def drop(self):
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)
