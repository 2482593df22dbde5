"""What can go wrong with a model call, in plain words."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from redraft.core.records import RedraftError
from redraft.core.settings import redact

ErrorKind = Literal[
    "bad_key",
    "quota",
    "unknown_model",
    "bad_address",
    "embedded",
    "too_long",
    "refused",
    "bad_request",
    "rate_limit",
    "server",
    "timeout",
    "connection",
    "bad_reply",
    "endless",
]
_FATAL = ("bad_key", "quota", "unknown_model", "bad_address", "embedded")
_READ_OF_AN_ERROR = 100_000

_QUOTA = re.compile(
    r"insufficient[_ ](quota|credit|balance|funds)|exceeded your current quota|credit balance"
    r"|billing[_ ](hard[_ ]limit|not[_ ]active)|budget (has been )?exceeded|(spend|usage)_limit"
)
_BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|api key not valid|incorrect api key")
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|(prompt|input) is too long|string_above_max_length"
    r"|too many tokens|reduce the length|exceeds the maximum number of tokens|max_model_len"
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(unknown|invalid|no such|not a valid) model"
    r"|\bmodel\b.{0,120}(not found|not exist|been deprecated|decommissioned|been retired)"
    r"|not have access to (the )?model|no endpoints found for"
)
_FILTERED = re.compile(r"content_filter|content_policy|content management policy|moderation")


class ModelError(RedraftError):
    """A call that failed. When `fatal`, every other call to that model would fail too."""

    def __init__(
        self,
        message: str,
        kind: ErrorKind = "server",
        *,
        status: int | None = None,
        detail: str = "",
        retry_after: float | None = None,
        sent: bool = True,
    ) -> None:
        super().__init__(redact(message))
        self.kind = kind
        self.status = status
        self.detail = redact(detail)
        self.retry_after = retry_after
        # A proxy that gave up waiting says nothing of the model behind it.
        self.may_be_billed = sent and status in (None, 504, 524)

    @property
    def fatal(self) -> bool:
        return self.kind in _FATAL


class UnreadableReply(RedraftError):
    """A reply that doesn't hold the data that was asked for. `raw` is the model's own text."""

    def __init__(self, message: str, raw: str = "") -> None:
        super().__init__(message)
        self.raw = raw


def endless(url: str, fault: str) -> ModelError:
    """For a reply past a limit. It is never asked for again: a second would cost as much."""
    return ModelError(
        f"The reply from {url} {fault}, so it was dropped. If the model repeats itself, give it a "
        "token limit; otherwise check the address.",
        "endless",
    )


def explain(
    status: int | None, body: Any, headers: Mapping[str, str], *, model: str, url: str
) -> ModelError:
    """The error for a failed response. `status` is None for one reported inside a 200."""
    said = _message_in(body)
    detail = body if isinstance(body, str) else json.dumps(body, default=str)
    detail = detail[:_READ_OF_AN_ERROR]
    if status is None:
        status = _status_in(body)
    kind = _kind(status, detail[:4000].lower())
    advice = {
        "bad_key": f"{url} did not accept the API key. Check the key in Settings, or the "
        "variable that holds it, such as OPENAI_API_KEY.",
        "quota": f"The quota or credit of the account at {url} is spent. Add credit, or use "
        "another endpoint.",
        "unknown_model": f'{url} has no model called "{model}" that this key can use. Choose one '
        "in Settings, or name one with --model.",
        "bad_address": f"No model API was found at {url} (HTTP {status}). Check the address: "
        "most end in /v1.",
        "too_long": f"The prompt is too long for {model}. Shorten the question, context or earlier "
        "turns, or use a model with a larger context window.",
        "refused": f"The content filter at {url} blocked the request.",
        "rate_limit": f"{url} is limiting the rate of requests (HTTP 429). Lower the concurrency "
        "or try later.",
        "server": f"{url} had a fault of its own (HTTP {status}).",
        "bad_request": f"{url} rejected the request to {model} (HTTP {status}).",
    }[kind]
    message = f"{advice} It said: {said}" if said else advice
    return ModelError(message, kind, status=status, detail=detail, retry_after=_wait(headers))


def _kind(status: int, text: str) -> ErrorKind:
    # Gemini words its per-minute limit as a spent quota, but names a time to wait.
    if status == 402 or (_QUOTA.search(text) and not re.search(r"retry ?(in|delay)", text)):
        return "quota"
    if status == 429:
        # One request that is over the limit for a whole minute will never get through.
        return "too_long" if "request too large" in text else "rate_limit"
    if status == 401 or (status < 500 and _BAD_KEY.search(text)):
        return "bad_key"
    if status == 413 or _TOO_LONG.search(text):
        return "too_long"
    if status >= 500 or status in (408, 409):
        return "server"
    if _UNKNOWN_MODEL.search(text):
        return "unknown_model"
    if _FILTERED.search(text):
        return "refused"
    if status == 403:
        return "bad_key"
    return "bad_address" if status in (404, 405) or status < 400 else "bad_request"


def _status_in(body: Any) -> int:
    inner = body.get("error", body) if isinstance(body, dict) else None
    if not isinstance(inner, dict):
        return 500
    code = inner.get("code")
    if isinstance(code, int) and 400 <= code < 600:
        return code
    if code == "rate_limit_exceeded":
        return 429
    return 400 if inner.get("type") == "invalid_request_error" else 500


def _message_in(body: Any) -> str:
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
        else:
            body = next((body[k] for k in ("error", "message", "detail", "msg") if body.get(k)), "")
    # Redacted before it is cut, or the cut could leave half of a key.
    text = redact(str(body or "")[:_READ_OF_AN_ERROR]).encode(errors="replace").decode()
    if text.lstrip().startswith("<"):
        text = re.sub(r"<[^<>]*>", " ", text[:4000])
    text = " ".join(text.split())
    return text if len(text) <= 300 else text[:300] + "…"


def _wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that Retry-After asks for, given as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None
