"""Stand-ins for hosted providers, each in its own format and with its own demands.

They are written from the providers' docs, SDKs and bug reports, and none was recorded live. The
model behind them all works out 17 × 23 with a tool, is asked to show the sum, and then passes.
"""

import json
from dataclasses import dataclass, field

from support.scripted_server import Reply, critique, example, judgement

KEY = "sk-stand-in-0123456789"
DRAFT, FINAL = "It is 391.", "17 × 23 is 391."
READ, WRITTEN, THOUGHT = 100, 10, 140


@dataclass
class Said:
    text: str = ""
    tool: str | None = None
    arguments: dict = field(default_factory=dict)


class Refused(Exception):
    """A request that the provider would answer with a 400."""


def demand(holds, message):
    if not holds:
        raise Refused(message)


class Provider:
    """`thinking` is the tokens that each reply spends on it."""

    api, root, model, thinking = "auto", "/v1", "stand-in", 0
    api_version = None
    key_header = "authorization"

    def __init__(self, server):
        self.requests, self.refusals = [], []
        self.url = server.origin + self.root
        server.models = None
        server.routes |= dict.fromkeys(self.paths(), self.answer)

    def answer(self, request):
        self.requests.append(request)
        if request.headers.get(self.key_header, "").removeprefix("Bearer ") != KEY:
            return Reply(status=401, body={"error": {"message": "No key."}})
        try:
            return self.reply(request)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            return Reply(status=400, body={"error": {"message": str(refusal)}})

    def think(self, request, tools, has_result, schema):
        text = request.raw.decode().encode().decode("unicode_escape") + request.raw.decode()
        fields = (schema or {}).get("properties", {})
        if "verdict" in fields or (not schema and "You are the critic" in text):
            return Said(json.dumps(critique("accept" if "23 is 391" in text else "revise")))
        if "score" in fields or (not schema and "You grade one answer" in text):
            return Said(json.dumps(judgement(5)))
        if schema or "this JSON" in text:
            return Said(json.dumps(example(schema) if schema else {"number": 3, "colour": "red"}))
        if tools and not has_result:
            arguments = {"expression": "17*23"} if tools[0] == "calculator" else {"owner": "v"}
            return Said(tool=tools[0], arguments=arguments)
        return Said("Locker 4721" if "4721" in text else FINAL if "A reviewer" in text else DRAFT)


def stream(events, *, named=False):
    lines = [
        (f"event: {each['type']}\n" if named else "")
        + f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n"
        for each in events
    ]
    return Reply(body="".join(lines), headers={"Content-Type": "text/event-stream"})


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []
