"""Small jobs on a model's text."""

import re
from collections.abc import Callable, Sequence

from redraft.core.records import AS_IT_CAME, Message, ToolRequest
from redraft.core.settings import REDACTED

_TAGS = "think|thinking|thought|reasoning"
_LEADING_THOUGHT = re.compile(rf"\s*<({_TAGS})>.*?(</\1>|\Z)\s*", re.DOTALL | re.IGNORECASE)
# Some chat templates write the opening tag themselves, so only the closing one is in the reply.
_UNOPENED_THOUGHT_END = re.compile(r"^</think>\s*|</think>(?=\n\n|\s*\{)\s*", re.MULTILINE)
_RELAYED_AS_IT_COMES = 10_000


def estimate_tokens(text: str) -> int:
    """About four bytes to a token. It needs no tokeniser, which would need a download."""
    return -(-len(text.encode(errors="replace")) // 4)


def strip_thinking(text: str) -> str:
    """The text without the reasoning that some models put first. Later mentions of tags stay."""
    start = 0
    while thought := _LEADING_THOUGHT.match(text, start):
        start = thought.end()
    if start == 0 and (end := _UNOPENED_THOUGHT_END.search(text)):
        before = text[: end.start()]
        if "<think>" not in before and before.count("```") % 2 == 0:
            start = end.end()
    return text[start:]


def well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which can't be stored or shown."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_keys(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, REDACTED)
    return well_formed(text)


def tool_turn(
    requests: Sequence[ToolRequest], said: str = "", turn: Message | None = None
) -> Message:
    """The message in which a model asks for tools."""
    calls = [
        {"id": r.id, "type": "function", "function": {"name": r.name, "arguments": r.arguments}}
        for r in requests
    ]
    message: Message = {"role": "assistant", "content": said, "tool_calls": calls}
    return message | {AS_IT_CAME: turn} if turn else message


class TextRelay:
    """Passes streamed text on, never showing a key, nor the same text twice after a retry.

    What was shown can't be taken back, so a retry that says something else stays silent; the
    finished call has the true reply.
    """

    def __init__(self, on_text: Callable[[str], None], keys: list[str]) -> None:
        self._on_text = on_text
        self._keys = keys
        self._longest_key = max(map(len, keys), default=0)
        self._held = ""
        self._shown: list[str] = []
        self._to_repeat: str | None = ""
        self._fed = 0

    def restart(self) -> None:
        self._held, self._fed = "", 0
        self._to_repeat = "".join(self._shown)

    def feed(self, delta: str) -> None:
        self._held += delta
        self._fed += len(delta)
        # Listeners go over all the text so far, so a long reply is passed on in growing steps.
        if len(self._held) < (self._fed - _RELAYED_AS_IT_COMES) // 100:
            return
        text = self._release()
        cut = self._safe_length(text)
        self._held = text[cut:]
        self._show(text[:cut])

    def finish(self) -> None:
        self._show(self._release())

    def _release(self) -> str:
        text, self._held = self._held, ""
        for key in self._keys:
            text = text.replace(key, REDACTED)
        return text

    def _safe_length(self, text: str) -> int:
        """Up to an ending that the next delta could turn into a key or a whole character."""
        for start in range(max(len(text) - self._longest_key, 0), len(text)):
            if any(key.startswith(text[start:]) for key in self._keys):
                return start
        return len(text) - 1 if "\ud800" <= text[-1:] <= "\udbff" else len(text)

    def _show(self, text: str) -> None:
        if self._to_repeat is None:
            return
        text = well_formed(text)
        overlap = min(len(text), len(self._to_repeat))
        if text[:overlap] != self._to_repeat[:overlap]:
            self._to_repeat = None
            return
        self._to_repeat = self._to_repeat[overlap:]
        if new := text[overlap:]:
            self._shown.append(new)
            self._on_text(new)
