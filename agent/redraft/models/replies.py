"""One reply, as either back end fills it in, whole or a piece at a time."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redraft.core.records import Message, ToolRequest

LONGEST_REPLY = 1_000_000
MOST_TOOL_CALLS = 200
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
# Gemini's own names, and "content_filter: RECITATION" at its compatible address.
_FILTERED = ("content_filter", "safety", "recitation", "prohibited_content", "blocklist", "spii")


class TooMuch(Exception):
    """More than any model has to say. The message ends a sentence that starts "The reply"."""


class Usage(NamedTuple):
    """Tokens. `input` includes those that were read from, or written to, the provider's cache."""

    input: int | None = None
    output: int | None = None
    cache_read: int = 0
    cache_written: int = 0


def usage_from(read: Any, written: Any, total: Any, cache_read: Any, cache_written: Any) -> Usage:
    read, written, total = map(_count, (read, written, total))
    if read is not None and total is not None:
        # Gemini and Grok leave thinking out of the completion's count, and bill for it.
        written = max(written or 0, total - read)
    # No prompt is free: a server that says 0 and 0 hasn't counted.
    if not (read or written):
        return Usage()
    return Usage(read, written, _count(cache_read) or 0, _count(cache_written) or 0)


@dataclass
class Reply:
    """`turn` is the assistant's message as it came. `billed` is what the endpoint says it cost."""

    pieces: list[str] = field(default_factory=list)
    refusal: list[str] = field(default_factory=list)
    tool_requests: list[ToolRequest] = field(default_factory=list)
    turn: Message | None = None
    ending: str | None = None
    usage: Usage = field(default_factory=Usage)
    billed: float | None = None
    served_by: str | None = None
    seconds: float = 0.0
    _characters: int = 0

    @property
    def text(self) -> str:
        return "".join(self.pieces) or "".join(self.refusal)

    @property
    def finish_reason(self) -> str:
        """stop, tool_calls, length, content_filter, refusal or empty."""
        ending = (self.ending or "").lower()
        if any(self.refusal) or ending == "refusal":
            return "refusal"
        if ending in _CUT_OFF:
            return "length"
        if ending.startswith(_FILTERED):
            return "content_filter"
        if self.tool_requests:
            return "tool_calls"
        return "stop" if self.text.strip() else "empty"

    @property
    def broke(self) -> bool:
        """The model's own output made the provider give up. Another try may do better."""
        ending = (self.ending or "").lower()
        return ending in ("error", "insufficient_system_resource") or "malformed" in ending

    def keep(self, pieces: list[str], text: str | None) -> str:
        if text:
            self._characters += len(text + "")
            if self._characters > LONGEST_REPLY:
                raise TooMuch(f"went past {LONGEST_REPLY:,} characters")
            pieces.append(text)
        return text or ""


def check_tool_count(count: int) -> None:
    if count > MOST_TOOL_CALLS:
        raise TooMuch(f"asked for over {MOST_TOOL_CALLS} tool calls at once")


def _count(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**31 else None
