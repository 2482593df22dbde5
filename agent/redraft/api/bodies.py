"""Turning a request's bytes into a checked body, at a cost that its limits bound."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from redraft.api.errors import ApiError

LONGEST_LIST = 2_000
LONGEST_NAME = 256
DEEPEST = 32
MOST_VALUES = 20_000
_SMALL_BYTES = 4096
_TOO_MANY = (
    f"A body can hold {MOST_VALUES:,} values, and a list such as `messages` {LONGEST_LIST:,}"
)

Body = TypeVar("Body", bound=BaseModel)
Result = TypeVar("Result")
Place = tuple[str | int, ...]

# One thread, so that any number of large bodies leave the loop half of the interpreter.
_working = ThreadPoolExecutor(1, "bodies")


async def aside(size: int, work: Callable[[], Result]) -> Result:
    """Do work on `size` bytes off the loop, unless handing it over would take longer."""
    if size <= _SMALL_BYTES:
        return work()
    return await asyncio.get_running_loop().run_in_executor(_working, work)


def read_json(raw: bytes) -> dict[str, Any]:
    """Limits come before validation, which describes every fault and holds the interpreter."""
    if _fewest_values(raw) > MOST_VALUES:
        raise _refusal("over_limit", (), _TOO_MANY)
    try:
        value = from_json(raw)
    except ValueError as error:
        raise ApiError(400, "invalid_json", f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise _refusal("invalid_request", (), "The body must be a JSON object")
    _count_values(value, (), 0)
    return value


def validate(shape: type[Body], value: dict[str, Any]) -> Body:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise _refusal("invalid_request", first["loc"], problem) from None


def _fewest_values(raw: bytes) -> int:
    """Counted from the punctuation outside strings, since even building so many values is slow."""
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value has at most two strings: its name and itself.
    if (fewest := unescaped.count(b'"') // 4) > MOST_VALUES:
        return fewest
    marks = b"".join(unescaped.split(b'"')[::2])
    return max(marks.count(b","), marks.count(b"[") + marks.count(b"{") - 1)


def _count_values(holder: list[Any] | dict[str, Any], place: Place, counted: int) -> int:
    counted += len(holder)
    if len(holder) > LONGEST_LIST:
        problem = f"It has {len(holder):,} items, and the limit is {LONGEST_LIST:,}"
        raise _refusal("over_limit", place, problem if place else "The body has too many fields")
    if len(place) >= DEEPEST:
        raise _refusal("over_limit", place[:1], f"A body can be nested {DEEPEST} deep at most")
    if counted > MOST_VALUES:
        raise _refusal("over_limit", place[:1], _TOO_MANY)
    for name, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(name, str) and len(name) > LONGEST_NAME:
            problem = f"A field's name can have {LONGEST_NAME} characters at most"
            raise _refusal("over_limit", place, problem)
        if isinstance(value, list | dict):
            counted = _count_values(value, (*place, name), counted)
    return counted


def _refusal(code: str, place: Place, problem: str) -> ApiError:
    param = ".".join(map(str, place)) or None
    return ApiError(400, code, f"{param}: {problem}." if param else f"{problem}.", param)
