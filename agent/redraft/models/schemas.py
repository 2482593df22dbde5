"""A pydantic model as the JSON schema that an endpoint will take."""

import functools
import json
from typing import Any

from pydantic import BaseModel

from redraft.core.records import Message

Json = dict[str, Any]

# A small model left unbounded repeats itself until the context is full.
DEFAULT_MAX_LENGTH, DEFAULT_MAX_ITEMS = 300, 3
_GRAMMAR_MAX_LENGTH = 1500
"""llama.cpp refuses a grammar that repeats anything 2,000 times."""
_NOT_SENT = ("title", "default", "examples", "discriminator", "uniqueItems")


@functools.lru_cache(maxsize=256)
def wire_schema(model: type[BaseModel], *, bounded: bool) -> Json:
    """The schema for OpenAI's strict mode or, when `bounded`, for llama.cpp's grammar."""
    source = model.model_json_schema()
    definitions = source.pop("$defs", {})
    recursive: Json = {}

    def convert(node: Json, within: tuple[str, ...]) -> Json:
        if "$ref" in node:
            name = node["$ref"].rsplit("/", 1)[1]
            if name not in within:
                beside = {key: value for key, value in node.items() if key != "$ref"}
                return convert(definitions[name] | beside, (*within, name))
            if name not in recursive:
                recursive[name] = {}
                recursive[name] = convert(definitions[name], (name,))
            return {"$ref": node["$ref"]}
        node = {key: value for key, value in node.items() if key not in _NOT_SENT}
        if options := node.pop("oneOf", node.get("anyOf")):
            node["anyOf"] = [convert(option, within) for option in options]
        if isinstance(node.get("items"), dict):
            node["items"] = convert(node["items"], within)
        if "properties" in node:
            node["properties"] = {k: convert(v, within) for k, v in node["properties"].items()}
            node |= {"required": list(node["properties"]), "additionalProperties": False}
        return _with_bounds(node) if bounded else _with_length_in_words(node)

    schema = convert(source, ())
    return schema | {"$defs": recursive} if recursive else schema


def with_shape(messages: list[Message], schema: Json) -> list[Message]:
    """The messages with the schema spelt out, for an endpoint that can't enforce it."""
    shape = (
        "Reply with one JSON object and nothing else. It must fit this JSON schema:\n"
        + json.dumps(schema, separators=(",", ":"), ensure_ascii=False)
    )
    last = messages[-1] if messages else {}
    if last.get("role") == "user" and isinstance(last.get("content"), str):
        return [*messages[:-1], last | {"content": f"{last['content']}\n\n{shape}"}]
    return [*messages, {"role": "user", "content": shape}]


def _with_bounds(node: Json) -> Json:
    if node.get("type") == "array":
        node.setdefault("maxItems", max(DEFAULT_MAX_ITEMS, node.get("minItems", 0)))
    if node.get("type") == "string" and not node.keys() & {"enum", "const", "pattern", "format"}:
        longest = node.get("maxLength") or max(DEFAULT_MAX_LENGTH, node.get("minLength", 0))
        node["maxLength"] = min(longest, _GRAMMAR_MAX_LENGTH)
    if node.get("type") == "integer" and not node.keys() & {"enum", "const"}:
        if "exclusiveMinimum" not in node:
            node.setdefault("minimum", -(10**9))
        if "exclusiveMaximum" not in node:
            node.setdefault("maximum", 10**9)
    return node


def _with_length_in_words(node: Json) -> Json:
    """Strict mode doesn't take string lengths on every model, and would cut mid-word if it did."""
    node.pop("minLength", None)
    if longest := node.pop("maxLength", None):
        node["description"] = f"{node.get('description', '')} At most {longest} characters.".strip()
    return node
