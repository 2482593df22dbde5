"""JSON as models get it wrong: bare quotes and backslashes in text, single quotes, comments."""

import re

from redraft.models.schemas import Json

_LONGEST = 20_000
_OBJECT_START = re.compile(r"""\{\s*["']?\w+["']?\s*:""")
_FIELD_START = r"""(?:\A\{|["'\]}\d]\s*(?:,\s*(?:(?://|#).*\n)?|\n))\s*"""
_FIELD_END = r"""\s*(?:[,}\n]|//|/\*|\#)"""


def read_loosely(text: str, schema: Json) -> Json | None:
    """The one whole object in the text, mended, if its numbers and choices are beyond doubt.

    Mending guesses, so it is trusted with prose alone. A score or a verdict is read from the text
    itself, where it must stand once, as a field of the outermost object.
    """
    start = _OBJECT_START.search(text)
    if not start or len(text) > _LONGEST or "{" in text[text.rfind("}") :]:
        return None
    source = text[start.start() : text.rfind("}") + 1]
    if not source or _depth(source) or any(_depth(source[:at]) < 1 for at in _closings(source)):
        return None
    decisive = {
        name: _stated(name, source)
        for name, field in schema.get("properties", {}).items()
        if "enum" in field or field.get("type") in ("integer", "number", "boolean")
    }
    if not decisive or None in decisive.values():
        return None

    import json_repair

    try:
        mended = json_repair.loads(source)
    except (ValueError, RecursionError):
        return None
    return mended | decisive if isinstance(mended, dict) else None


def _stated(name: str, source: str) -> str | None:
    key = rf"""["']?{re.escape(name)}["']?\s*:"""
    mentions = re.findall(rf"""(?:["']|[{{,\n]\s*){key}""", source, re.IGNORECASE)
    value = r"""\s*["']?(?P<value>[\w./-]+(?: ?/ ?\d+| out of \d+)?)["']?"""
    field = re.search(_FIELD_START + key + value + _FIELD_END, source, re.IGNORECASE)
    if len(mentions) != 1 or not field or _depth(source[: field.start("value")]) != 1:
        return None
    # "score": 4,5 is four and a half.
    return None if re.match(r",\d", source[field.end("value") :]) else field["value"]


def _depth(text: str) -> int:
    return text.count("{") - text.count("}")


def _closings(source: str) -> list[int]:
    """Just after each closing brace but the last."""
    return [found.end() for found in re.finditer("}", source[:-1])]
