import gzip
import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, islice, repeat

import pytest

from redraft.core.settings import Endpoint, load_settings, save_settings
from redraft.models import ModelError, choose, listing, replies
from redraft.models.text import TextRelay
from redraft.models.web import body

STREAM = {"Content-Type": "text/event-stream"}
PACKED = {"Content-Encoding": "gzip"}


def event(**delta):
    return f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()


def drip(piece):
    while True:
        time.sleep(0.005)
        yield piece


class Tap(BaseHTTPRequestHandler):
    """Sends `server.pieces` for as long as anyone reads them."""

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked += 1
        self.send_response(self.server.status)
        for name, value in self.server.labels.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in self.server.pieces:
                self.wfile.write(piece)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def tap(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Tap) as server:
        server.asked, server.status, server.labels = 0, 200, {}
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def dropped(tap, caller, **options):
    with pytest.raises(ModelError) as caught:
        caller.chat(choose("author", "m"), **options)
    assert tap.asked == 1
    return caught.value


@pytest.mark.parametrize("on_text", [None, len], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("status", "labels", "piece", "says"),
    [
        (200, {"Content-Type": "application/json"}, b"x" * 2**16, "past 8 MB"),
        (200, PACKED, gzip.compress(b"x" * 10**7), "8 MB"),
        (200, STREAM, b"data: " * 2**14, "8 MB"),
        (200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(gzip.compress(b"")), "than once"),
        (503, {}, b"x" * 2**16, "HTTP 503"),
    ],
    ids=["plain", "packed", "one line", "packed twice", "error"],
)
def test_an_endless_reply_is_dropped_and_not_asked_for_again(
    tap, caller, on_text, status, labels, piece, says
):
    tap.status, tap.labels, tap.pieces = status, labels, repeat(piece)
    error = dropped(tap, caller, on_text=on_text)
    assert error.kind == "endless"
    assert says in str(error)


@pytest.mark.parametrize(
    ("piece", "says"),
    [
        (event(content="again " * 999), "1,000,000 characters"),
        (event(refusal="no " * 999), "1,000,000 characters"),
        (event(tool_calls=[{"index": 0, "function": {"arguments": "[" * 999}}]), "characters"),
        (event(tool_calls=[{"index": n} for n in range(201)]), "200 tool calls"),
        (event(reasoning="hmm " * 999), "past 2 MB"),
        (b": still here\n" * 999, "past 2 MB"),
    ],
    ids=["text", "refusal", "arguments", "tools", "reasoning", "comments"],
)
def test_a_stream_of_sound_events_is_dropped_too(tap, caller, monkeypatch, piece, says):
    monkeypatch.setattr(body, "LARGEST_STREAM_MB", 2)
    tap.labels, tap.pieces = STREAM, repeat(piece)
    assert says in str(dropped(tap, caller, on_text=len))


@pytest.mark.parametrize(
    ("piece", "on_text"),
    [(b" ", None), (b"x", len), (event(content="a"), len)],
    ids=["whole", "line", "events"],
)
def test_a_drip_is_dropped(tap, caller, monkeypatch, piece, on_text):
    monkeypatch.setattr("redraft.models.backends.attempt.TIME_OUTS_A_CALL", 1.5)
    save_settings(load_settings().model_copy(update={"timeout_seconds": 0.8}))
    tap.labels, tap.pieces = STREAM, drip(piece)
    assert "still coming" in str(dropped(tap, caller, on_text=on_text))


def test_keep_alive_comments_break_the_silence(tap, caller):
    save_settings(load_settings().model_copy(update={"timeout_seconds": 0.5, "max_retries": 0}))
    ending = b'data: {"choices": [{"finish_reason": "stop"}]}\n\n'
    tap.labels = STREAM
    tap.pieces = chain(islice(drip(b": working\n\n"), 150), [event(content="Done."), ending])
    assert caller.chat(choose("author", "m"), on_text=len).reply == "Done."


@pytest.mark.parametrize(
    ("labels", "says"), [({"Content-Type": "application/json"}, "8 MB"), (STREAM, "2 MB")]
)
def test_the_limits_hold_under_langchain_too(tap, caller, monkeypatch, labels, says):
    monkeypatch.setenv("REDRAFT_MODEL_API", "responses")
    monkeypatch.setattr(body, "LARGEST_STREAM_MB", 2)
    tap.labels, tap.pieces = labels, repeat(b": still here\n" * 999)
    assert says in str(dropped(tap, caller, on_text=len))


def test_a_bad_key_stays_fatal_behind_an_endless_body(tap, caller):
    tap.status, tap.pieces = 401, repeat(b"x" * 2**16)
    assert dropped(tap, caller).kind == "bad_key"


def test_the_longest_reply_is_read_whole_under_the_wrong_label(tap, caller):
    ending = b'data: {"choices": [{"finish_reason": "stop"}]}\n\n'
    padded = event(content="word " * 200, reasoning="x" * 9000)
    tap.labels = {"Content-Type": "text/plain"}
    tap.pieces = chain([b"\n"], repeat(padded, replies.LONGEST_REPLY // 1000), [ending])
    shown = []
    call = caller.chat(choose("author", "m"), on_text=shown.append)
    assert call.reply == "".join(shown) == "word " * 200_000


@pytest.mark.parametrize(
    ("labels", "pieces", "says"),
    [
        ({}, lambda: repeat(b"[" * 2**16), "8 MB"),
        (PACKED, lambda: repeat(gzip.compress(b" " * 10**7)), "8 MB"),
        ({}, lambda: drip(b" "), "still coming"),
    ],
    ids=["plain", "packed", "drip"],
)
def test_an_endless_list_of_models_is_dropped(tap, monkeypatch, labels, pieces, says):
    if says == "still coming":
        monkeypatch.setattr(listing, "_READ_SECONDS", 0.5)
    tap.labels, tap.pieces = labels, pieces()
    with pytest.raises(ModelError, match=says):
        listing.list_models(Endpoint(name="tap", url=tap.url))


def test_a_long_stream_is_relayed_in_few_steps_and_shows_no_key():
    shown = []
    relay = TextRelay(shown.append, ["sk-secret"])
    for piece in [*["word "] * 100_000, "sk-", "secret", "."]:
        relay.feed(piece)
    relay.finish()
    assert "".join(shown) == "word " * 100_000 + "[redacted]."
    assert len(shown) < 3000
