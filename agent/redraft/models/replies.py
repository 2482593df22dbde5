"""One reply, read from either API's JSON, whole or a piece at a time."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from redraft.core.records import ToolRequest, new_id
from redraft.models.schemas import Json

_INCOMPLETE = {"max_output_tokens": "length", "content_filter": "content_filter"}
LONGEST_REPLY = 1_000_000
MOST_TOOL_CALLS = 200


class TooMuch(Exception):
    """More than any model has to say. The message ends a sentence that starts "The reply"."""


@dataclass
class Reply:
    pieces: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    tool_calls: list[Json] = field(default_factory=list)
    ending: str | None = None
    usage: Json = field(default_factory=dict)
    served_by: str | None = None
    seconds: float = 0.0
    _characters: int = 0

    @property
    def text(self) -> str:
        return "".join(self.pieces) or "".join(self.refusal)

    @property
    def finish_reason(self) -> str:
        """stop, tool_calls, length, content_filter, refusal or empty."""
        if any(self.refusal):
            return "refusal"
        if self.ending in ("length", "max_tokens", "model_length"):
            return "length"
        if self.ending in ("content_filter", "refusal"):
            return self.ending
        if self.tool_calls:
            return "tool_calls"
        return "stop" if self.text.strip() else "empty"

    @property
    def tool_requests(self) -> list[ToolRequest]:
        return [
            ToolRequest(
                id=call["id"] or f"call_{new_id()}",
                name=call["name"],
                arguments="".join(call["arguments"]) or "{}",
            )
            for call in self.tool_calls
        ]

    @property
    def tokens(self) -> tuple[int | None, int | None]:
        read = _count(self.usage.get("prompt_tokens", self.usage.get("input_tokens")))
        written = _count(self.usage.get("completion_tokens", self.usage.get("output_tokens")))
        # No prompt is free: a server that says 0 and 0 hasn't counted.
        return (read, written) if read or written else (None, None)

    @property
    def cached_tokens(self) -> int:
        details = self.usage.get("prompt_tokens_details") or self.usage.get("input_tokens_details")
        return (_count(details.get("cached_tokens")) or 0) if isinstance(details, dict) else 0

    @property
    def billed(self) -> float | None:
        """What OpenRouter says that the call cost."""
        cost = self.usage.get("cost")
        known = isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0
        return cost if known and not self.usage.get("is_byok") else None

    def add_text(self, text: str) -> str:
        self._keep(self.pieces, text)
        return text

    def read_chat(self, body: Json, part: str) -> str:
        """Take in a completion (`part` is message) or a chunk (delta); give back its new text."""
        self._read_envelope(body)
        if part == "delta" and not body.get("choices"):
            return ""
        choice = body["choices"][0]
        self.ending = choice.get("finish_reason") or self.ending
        message = (choice.get(part) or {}) if self.ending or part == "delta" else choice[part]
        self._keep(self.refusal, message.get("refusal"))
        for call in message.get("tool_calls") or []:
            self._read_tool_call(call, continues=part == "delta")
        return self.add_text(_text_of(message.get("content")))

    def read_response(self, body: Json) -> None:
        """Take in a finished reply of the Responses API."""
        self._read_envelope(body)
        self._characters -= sum(map(len, self.pieces))
        self.pieces = []
        for item in body["output"]:
            if item["type"] == "message":
                self.add_text(_text_of(item["content"]))
                for part in item["content"]:
                    self._keep(self.refusal, part.get("refusal"))
            elif item["type"] == "function_call":
                self._read_tool_call({"id": item["call_id"], "function": item}, continues=False)
        reason = str((body.get("incomplete_details") or {}).get("reason"))
        self.ending = _INCOMPLETE.get(
            reason, "length" if body.get("status") == "incomplete" else "stop"
        )

    def _keep(self, pieces: list[str], text: str | None) -> None:
        if text:
            self._characters += len(text + "")
            if self._characters > LONGEST_REPLY:
                raise TooMuch(f"went past {LONGEST_REPLY:,} characters")
            pieces.append(text)

    def _read_envelope(self, body: Json) -> None:
        if isinstance(body.get("usage"), dict):
            self.usage = body["usage"]
        if isinstance(body.get("model"), str):
            self.served_by = body["model"] or self.served_by

    def _read_tool_call(self, piece: Json, *, continues: bool) -> None:
        # Some servers give every streamed call the same index, and only the id differs.
        index, given_id = piece.get("index"), str(piece.get("id") or "")
        earlier = [
            call
            for call in self.tool_calls
            if continues and call["index"] == index and given_id in ("", call["id"])
        ]
        if not earlier:
            earlier = [{"index": index, "id": given_id, "name": "", "arguments": []}]
            self.tool_calls += earlier
            if len(self.tool_calls) > MOST_TOOL_CALLS:
                raise TooMuch(f"asked for over {MOST_TOOL_CALLS} tool calls at once")
        call, function = earlier[-1], piece.get("function") or {}
        call["name"] = call["name"] or str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        self._keep(call["arguments"], written)


def _text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))


def _count(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else None
