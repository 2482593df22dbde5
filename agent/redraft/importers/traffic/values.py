"""Texts, numbers, times and thumbs as logs write them. A bad one raises TableError."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from redraft.core.records import Thumb
from redraft.stats.paired import LARGEST_VALUE
from redraft.tables import TableError
from redraft.tables.errors import quoted
from redraft.tables.grid.numbers import parse_number

_LOCAL_DATE = re.compile(
    r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b[ ,]*(?:(\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?)?", re.I
)
_NAMED_MONTH = re.compile(r"(\d\d? [a-z]{3,9}|[a-z]{3,9} \d\d?),? \d{4}\b.{0,20}", re.I)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_NO_NUMBER = ("nan", "n/a", "na", "#n/a", "null", "none", "-")
_UP = ("up", "thumbsup", "👍", "1", "1.0", "+1", "true", "yes", "good", "positive", "like", "liked")
_DOWN = (
    "down", "thumbsdown", "👎", "0", "0.0", "-1", "-1.0", "false", "no", "bad", "negative",
    "dislike", "disliked",
)  # fmt: skip
_THUMBS: dict[str, Thumb] = {**dict.fromkeys(_UP, "up"), **dict.fromkeys(_DOWN, "down")}


def unpacked(value: Any) -> Any:
    """An export holds JSON as text, sometimes twice over."""
    while isinstance(value, str) and value[:1] in ("{", "[", '"'):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            break
    return value


def as_mapping(value: Any) -> Mapping[str, Any]:
    return found if isinstance(found := unpacked(value), dict) else {}


def as_list(value: Any) -> list[Any]:
    return found if isinstance(found := unpacked(value), list) else []


def first_of(record: Mapping[str, Any], *names: str) -> Any:
    return next((each for name in names if (each := record.get(name)) not in (None, "")), None)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict | list | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_name(value: Any) -> str | None:
    if value is None:
        return None
    return as_text(value).strip()[:200].encode(errors="replace").decode() or None


def as_number(value: Any) -> float | None:
    if value is None or str(value).strip().lower() in _NO_NUMBER:
        return None
    if not isinstance(value, int | float | Decimal):
        value = parse_number(as_text(value))
    if value is not None and not (abs(value) < LARGEST_VALUE and math.isfinite(value)):
        raise TableError(f"{quoted(str(value))} is not a usable number.")
    return None if value is None else float(value)


def as_amount(value: Any) -> float | None:
    """A cost, a time or a count of tokens."""
    if (number := as_number(value)) is not None and not 0 <= number <= 1e12:
        raise TableError(f"{number:g} can't be a cost, a time or a number of tokens.")
    return number


def as_count(value: Any) -> int | None:
    return None if (number := as_amount(value)) is None else round(number)


def thumb_of(value: Any) -> Thumb | None:
    return _THUMBS.get(re.sub(r"[\s_]|(?<=s)-", "", as_text(value).lower()))


def as_thumb(value: Any) -> Thumb | None:
    if value is None:
        return None
    if (thumb := thumb_of(value)) is None and as_text(value).strip().lower() not in ("", "none"):
        raise TableError(f"{quoted(as_text(value))} is not a thumb: up or down.")
    return thumb


def as_time(value: Any, day_first: bool | None = None) -> datetime | None:
    """UTC unless it says otherwise. A number counts seconds, or thousandths of them, from 1970."""
    if not (text := as_text(value).strip()):
        return None
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{9,19}(\.\d*)?", text):
            seconds = float(text)
            while seconds > 1e11:
                seconds /= 1000
            return datetime.fromtimestamp(seconds, UTC)
        if re.fullmatch(r"[45]\d{4}(\.\d+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text) * 86_400))
        if _NAMED_MONTH.fullmatch(text):
            import pandas as pd

            return pd.to_datetime(text, utc=True).to_pydatetime()
        local = _LOCAL_DATE.fullmatch(text)
        if local and day_first is not None:
            return _local_time(local, day_first)
        moment = datetime.fromisoformat(text.removesuffix(" UTC").replace("/", "-"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    raise TableError(f"{quoted(text)} is not a time such as 2026-01-31 14:05.")


def day_comes_first(times: Iterable[Any]) -> bool | None:
    """For dates such as 3/4/2026, which only others in their column can settle."""
    example = None
    dates = (_LOCAL_DATE.fullmatch(text) for each in times if (text := as_text(each).strip()))
    first = list(islice(dates, 100))
    for found in filter(None, chain(first, dates) if any(first) else ()):
        if found[2] == "." or max(int(found[1]), int(found[3])) > 12:
            return int(found[3]) <= 12
        example = example or found[0]
    if example:
        raise TableError(
            f"In times such as {quoted(example)}, the day or the month could come first. Write "
            "them as 2026-01-31 14:05, or leave them out (--time-column none)."
        )
    return None


def _local_time(found: re.Match[str], day_first: bool) -> datetime:
    first, second, year, hour, minute, seconds = (int(found[at] or 0) for at in (1, 3, 4, 5, 6, 7))
    if half := found[8]:
        hour = hour % 12 + 12 * (half.upper() == "PM")
    day, month = (first, second) if day_first else (second, first)
    return datetime(year + 2000 * (year < 100), month, day, hour, minute, seconds, tzinfo=UTC)
