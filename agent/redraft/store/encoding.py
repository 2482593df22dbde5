"""Rows as lines of JSON. All that enters history passes through here, and loses any key."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from typing import Any

from redraft.core.settings import redactor, secret_forms


def naive_utc(value: Any) -> Any:
    """Times are stored in UTC with no zone. Other values pass unchanged."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return value


def _encode_other(value: object) -> object:
    if isinstance(value, date):
        return naive_utc(value).isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} can't be stored")


_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_encode_other
).encode


def encode_row(row: Mapping[str, Any]) -> bytes:
    """Half a surrogate pair, which a model can emit, becomes a question mark."""
    return _encode(row).encode("utf-8", "replace")


def without_keys(lines: list[bytes]) -> list[bytes]:
    """Blank out known keys, such as one that was pasted into a question."""
    forms = [form.encode("utf-8", "replace") for form in secret_forms()]
    return [
        encode_row(_blank_out(json.loads(line), redactor()))
        if any(form in line for form in forms)
        else line
        for line in lines
    ]


def _blank_out(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _blank_out(each, redact) for name, each in value.items()}
    if isinstance(value, list):
        return [_blank_out(each, redact) for each in value]
    return redact(value) if isinstance(value, str) else value
