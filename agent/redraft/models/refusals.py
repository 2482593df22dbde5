"""What a provider's error means. Its status and code decide, and then only its own words.

A body may echo the prompt or the model's text, in which any words at all can stand.
"""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from redraft.core.settings import redact
from redraft.models.errors import ErrorKind, ModelError

_READ_OF_AN_ERROR = 100_000
_CODES: dict[ErrorKind, tuple[str, ...]] = {
    "bad_reply": ("tool_use_failed", "json_validate_failed", "output_parse_failed"),
    "rate_limit": ("openrouter_in_flight_budget",),
    "quota": (
        *("insufficient_quota", "billing_hard_limit_reached", "billing_not_active"),
        *("billing_error", "budget_exceeded", "spend_limit_reached", "usage_limit_reached"),
        *("openrouter_guardrail_budget", "openrouter_workspace_budget", "openrouter_key_limit"),
    ),
    "bad_key": ("invalid_api_key", "api_key_invalid", "authentication_error"),
    "too_long": ("context_length_exceeded", "string_above_max_length", "exceed_context_size_error"),
    "unknown_model": (
        *("model_not_found", "deploymentnotfound", "model_decommissioned", "invalid_model"),
        "unknown_model",
    ),
    "refused": ("content_filter", "content_policy_violation", "invalid_prompt"),
}
_STATUS_OF_CODE = {"rate_limit_exceeded": 429, "rate_limit_error": 429, "overloaded_error": 503}
_ECHO = re.compile(r"""['"]input['"]:|input_value=|failed_generation['"]:|flagged_input""")
# What stops a whole eval must open the message.
_OPENS = r"(?:[\w. ]{0,40}: ){0,2}(?:your |the )?"
_QUOTA = re.compile(
    rf"{_OPENS}(insufficient (quota|credit|balance|funds)|credit balance|you exceeded your current"
    r" quota|budget (has been |limit )?exceeded|key limit exceeded|you have reached your specified)"
)
_BAD_KEY = re.compile(rf"{_OPENS}(invalid api key|api key not valid|incorrect api key)")
_UNKNOWN_MODEL = re.compile(
    rf"{_OPENS}((unknown|invalid|no such) model|\S+ is not a valid model|no endpoints found for"
    r"|(requested )?models?\b.{0,120}"
    r"(not found|not exist|been deprecated|decommissioned|been retired)"
    r"|.{0,80}not have access to (the )?model)"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size)|(prompt|input) is too long"
    r"|too many tokens|reduce the length|exceeds the maximum number of tokens|max_model_len"
)
_FILTERED = re.compile(r"content management policy|moderation|guardrail|request blocked|flagged")
_PER_DAY = re.compile(r"per[- _]?day|\b[rt]pd\b|daily")


def explain(
    status: int | None, body: Any, headers: Mapping[str, str], *, model: str, url: str
) -> ModelError:
    """The error for a failed response. `status` is None for one reported inside a 200."""
    error = _error_in(body)
    metadata = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
    # OpenRouter's own message is only "Provider returned error".
    upstream = _error_in(metadata["raw"]) if metadata.get("raw") else {}
    listed = error["details"] if isinstance(error.get("details"), list) else []
    details = [each for each in listed if isinstance(each, dict)]
    named = [metadata.get("limit_source"), *(each.get("reason") for each in details)]
    named += [each.get(name) for each in (upstream, error) for name in ("code", "type")]
    codes = [each.lower() for each in named if isinstance(each, str)]
    said = ": ".join(filter(None, (_message_in(error), _message_in(upstream))))
    own_words = _ECHO.split(said)[0]
    status = status or _status_in(error, codes)
    wait = _wait(headers, details)
    limits = json.dumps([each.get("violations") for each in details], default=str)
    daily = status == 429 and _PER_DAY.search(f"{own_words} {limits}".lower())
    kind = _kind(status, codes, own_words.lower(), waits=bool(wait or details))
    if kind == "bad_key" and status == 403 and metadata:
        kind = "refused"  # A guardrail, or moderation, says what it found in this one request.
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
        "rate_limit": f"{url} is limiting the rate of requests (HTTP {status}). Lower the "
        "concurrency or try later.",
        "server": f"{url} had a fault of its own (HTTP {status}).",
        "bad_request": f"{url} rejected the request to {model} (HTTP {status}).",
        "bad_reply": f"{model} wrote a tool call or JSON that {url} could not read.",
    }[kind]
    if daily and kind in ("rate_limit", "quota"):
        kind = "quota"
        advice = (
            f"The day's limit for {model} at {url} is used up. Carry on when it resets, raise the "
            "account's limit, or use another model."
        )
    message = f"{advice} It said: {_shortened(said)}" if said else advice
    code = codes[0] if codes else ""
    detail = _shortened(own_words, 2000)
    return ModelError(message, kind, status=status, code=code, detail=detail, retry_after=wait)


def _kind(status: int, codes: list[str], words: str, *, waits: bool) -> ErrorKind:
    for kind, known in _CODES.items():
        if any(code in known for code in codes):
            return kind
    # Gemini words its per-minute limit as a spent quota, but names a time to wait.
    if status == 402 or (_QUOTA.match(words) and not waits and "retry in" not in words):
        return "quota"
    if status == 429:
        # One request that is over the limit for a whole minute will never get through.
        return "too_long" if words.startswith("request too large") else "rate_limit"
    if status == 401 or (status < 500 and _BAD_KEY.match(words)):
        return "bad_key"
    if status == 413 or _TOO_LONG.search(words):
        return "too_long"
    if status >= 500 or status in (408, 409):
        return "server"
    if _UNKNOWN_MODEL.match(words) or (status == 404 and words.startswith("model")):
        return "unknown_model"
    if _FILTERED.search(words):
        return "refused"
    if status == 403:
        return "bad_key"
    return "bad_address" if status in (404, 405) or status < 400 else "bad_request"


def _error_in(body: Any) -> dict[str, Any]:
    """The object with the message. Gemini's compatible address puts it in a list."""
    if isinstance(body, str) and body.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    body = body[0] if isinstance(body, list) and body else body
    if isinstance(body, dict) and isinstance(body.get("error"), dict):
        return body["error"]
    return body if isinstance(body, dict) else {"message": body}


def _status_in(error: dict[str, Any], codes: list[str]) -> int:
    if isinstance(code := error.get("code"), int) and 400 <= code < 600:
        return code
    if status := next(filter(None, map(_STATUS_OF_CODE.get, codes)), None):
        return status
    return 400 if any(re.match("invalid_|unsupported_|image_", each) for each in codes) else 500


def _message_in(body: Any) -> str:
    where = ""
    while isinstance(body, dict | list) and body:
        if isinstance(body, list):
            body = body[0]
        else:
            # The parameter at fault, as OpenAI and pydantic name it.
            where = str(body.get("param") or body.get("loc") or where)
            body = next((body[k] for k in ("error", "message", "detail", "msg") if body.get(k)), "")
    # Redacted before it is cut, or the cut could leave half of a key.
    text = redact(str(body or "")[:_READ_OF_AN_ERROR]).encode(errors="replace").decode()
    if text.lstrip().startswith("<"):
        text = re.sub(r"<[^<>]*>", " ", text[:4000])
    text = " ".join(text.split())
    return text if where in text else f"{text} ({where[:100]})"


def _shortened(text: str, longest: int = 300) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def _wait(headers: Mapping[str, str], details: list[dict[str, Any]]) -> float | None:
    """The seconds that Retry-After asks for, as a number or a date, or else Gemini's retryDelay."""
    asked = [(headers.get("retry-after-ms", ""), 0.001), (headers.get("retry-after", ""), 1.0)]
    asked += [(str(each.get("retryDelay", "")).removesuffix("s"), 1.0) for each in details]
    for value, unit in asked:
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
