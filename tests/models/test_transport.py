import gzip
import json

import pytest

from redraft.models import ModelError
from support.scripted_server import Reply


def chunk(text, ending=None):
    choice = {"delta": {"content": text}, "finish_reason": ending}
    return json.dumps({"choices": [choice]}, ensure_ascii=False)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("label", ["text/event-stream", "text/plain; charset=latin-1"])
def test_a_stream_is_read_however_it_is_laid_out_and_labelled(server, caller, label, newline):
    events = [
        f"data:{chunk('Café')}",
        ": still here",
        "event: ping",
        "data: " + chunk("\N{LINE SEPARATOR}au lait", "stop"),
        "data: [DONE]",
        "data: not read",
    ]
    body = "".join(event + 2 * newline for event in events)
    server.script(Reply(body=body.encode(), headers={"Content-Type": label}))
    deltas = []
    assert caller.chat(on_text=deltas.append).reply == "Café\N{LINE SEPARATOR}au lait"
    assert deltas[0] == "Café"


def test_a_compressed_reply_is_read(server, caller):
    body = json.dumps({"choices": [{"message": {"content": "Packed."}}]}).encode()
    server.script(Reply(body=gzip.compress(body), headers={"Content-Encoding": "gzip"}))
    assert caller.chat().reply == "Packed."


@pytest.mark.parametrize(
    "body", [b"\xff not text", "[" * 100_000, "", [1]], ids=["bytes", "deep", "empty", "list"]
)
def test_a_failure_is_named_by_its_status_whatever_its_body(server, caller, body):
    server.script(Reply(status=401, body=body))
    with pytest.raises(ModelError, match="did not accept the API key"):
        caller.chat()
