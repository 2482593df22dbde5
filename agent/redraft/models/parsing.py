"""Reading data out of a model's reply: lenient about wrapping, never guessing a value."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from redraft.core.records import CUT_SHORT
from redraft.models.errors import UnreadableReply
from redraft.models.loose_json import read_loosely
from redraft.models.schemas import Json, wire_schema
from redraft.models.text import strip_thinking, well_formed

Shape = TypeVar("Shape", bound=BaseModel)

LONGEST_DATA = 100_000
_OBJECT_START = re.compile(r'\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+(?:"|\\?\Z)'
_STRING_OR_BRACE = re.compile(rf"{_STRING}|[{{}}]", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])", re.DOTALL)
_OUT_OF = re.compile(r"(\d+) ?(?:/|out of) ?(\d+)")
_ENDINGS = {
    "refusal": "the model refused to answer",
    **{ending: f"it was {words}" for ending, words in CUT_SHORT.items()},
}


def parse_reply(text: str, shape: type[Shape], finish_reason: str | None = None) -> Shape:
    """The one object in `text` that fits `shape`. The error's message says why there is none."""
    is_bare = len(text) <= LONGEST_DATA and next(_objects_in(text), None) == text.strip()
    if finish_reason in _ENDINGS and not (finish_reason == "length" and is_bare):
        raise UnreadableReply(_ENDINGS[finish_reason], text)
    body = text if is_bare else strip_thinking(text)
    if not body.strip():
        raise UnreadableReply("it was empty", text)
    if len(body) > LONGEST_DATA:
        raise UnreadableReply(f"it was over {LONGEST_DATA:,} characters long", text)
    schema = wire_schema(shape, bounded=True)
    try:
        return _read_strictly(body, shape, schema, text)
    except UnreadableReply:
        if finish_reason in _ENDINGS:
            raise UnreadableReply(_ENDINGS[finish_reason], text) from None
        if value := read_loosely(body, schema):
            with suppress(ValueError):
                return _validated(_tidied(value, schema), shape)
        raise


def _read_strictly(body: str, shape: type[Shape], schema: Json, text: str) -> Shape:
    found: list[Shape] = []
    for source in _objects_in(body):
        try:
            value = _unwrapped(_load(source), shape)
            if value is not None:
                found.append(_validated(_tidied(value, schema), shape))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the object"
            raise UnreadableReply(f"{where}: {first['msg']}", text) from None
        except (ValueError, RecursionError) as error:
            # A broken verdict beside a sound one: the sound one may be quoted from the answer.
            if source == body.strip() or any(f'"{name}"' in source for name in shape.model_fields):
                raise UnreadableReply(f"its JSON is not usable ({error})", text) from None
    if not found:
        raise UnreadableReply("it held no JSON object with the fields asked for", text)
    if any(other != found[0] for other in found[1:]):
        raise UnreadableReply("it held more than one answer, and they differ", text)
    return found[0]


def _objects_in(text: str) -> Iterator[str]:
    """Outermost objects only, so that part of a cut-off reply is never taken for the whole."""
    position = 0
    while start := _OBJECT_START.search(text, position):
        depth, position = 0, len(text)
        for token in _STRING_OR_BRACE.finditer(text, start.start()):
            depth += {"{": 1, "}": -1}.get(token.group(), 0)
            if depth == 0:
                position = token.end()
                break
        yield text[start.start() : position]


def _load(source: str) -> Json:
    def without_conflicts(pairs: list[tuple[str, Any]]) -> Json:
        merged = dict(pairs)
        for name, value in pairs:
            if merged[name] is not value and merged[name] != value:
                raise ValueError("a field is given two values")
        return merged

    def no_constant(name: str) -> None:
        raise ValueError(f"{name} is not a number")

    source = _STRING_OR_TRAILING_COMMA.sub(lambda match: match.group(1) or "", source)
    return json.loads(
        source, strict=False, object_pairs_hook=without_conflicts, parse_constant=no_constant
    )


def _unwrapped(value: Json, shape: type[BaseModel]) -> Json | None:
    """The object, or its content if it is wrapped as {"critique": {...}}, if it is on topic."""
    names = {field.alias or name for name, field in shape.model_fields.items()}
    inner = next(iter(value.values())) if len(value) == 1 else None
    for candidate in (value, inner):
        if isinstance(candidate, dict) and names & {key.lower() for key in candidate}:
            return candidate
    return None


def _tidied(value: Any, schema: Json) -> Any:
    """Mend letter case and stray nulls. Nothing here changes what the model meant."""
    for option in schema.get("anyOf", []):
        if option.get("type") != "null" and len(schema["anyOf"]) == 2:
            nullable = {"type": "null"} in schema["anyOf"]
            return _tidied(value, option) if nullable else value
    if isinstance(value, bool) and schema.get("type") in ("integer", "number"):
        raise ValueError("true or false stands where a number should")
    if isinstance(value, str) and (marks := _OUT_OF.fullmatch(value.strip())):
        value = marks[1] if marks[2] == str(schema.get("maximum")) else value
    texts = isinstance(value, list) and all(isinstance(each, str) for each in value)
    if texts and schema.get("type") == "string" and "enum" not in schema:
        value = " ".join(value)
    if isinstance(value, str):
        spelt = re.sub(r"[ -]", "_", value.strip().lower())
        matches = [each for each in schema.get("enum", []) if str(each).lower() == spelt]
        return matches[0] if len(matches) == 1 else well_formed(value)
    if isinstance(value, list):
        return [_tidied(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        named = {
            key.lower() if key.lower() in fields and key.lower() not in value else key: item
            for key, item in value.items()
        }
        return {
            key: _tidied(item, fields.get(key, {}))
            for key, item in named.items()
            if item is not None or "anyOf" in fields.get(key, {})
        }
    return value


def _validated(value: Json, shape: type[Shape]) -> Shape:
    """Bounds are there to keep replies short, so what runs over is cut and not refused."""
    while True:
        try:
            return shape.model_validate(value)
        except ValidationError as error:
            if not [fault for fault in error.errors() if _mend(value, fault)]:
                raise


def _mend(value: Any, fault: Any) -> bool:
    """Cut what is too long, and file an unknown choice under "other" if that is on offer."""
    try:
        *path, last = fault["loc"]
        for step in path:
            value = value[step]
        before = value[last]
        if fault["type"] in ("string_too_long", "too_long"):
            value[last] = before[: fault["ctx"]["max_length"]]
        elif fault["type"] == "literal_error" and "'other'" in fault["ctx"]["expected"]:
            value[last] = "other"
    except (LookupError, TypeError, ValueError):
        return False
    return bool(value[last] != before)
