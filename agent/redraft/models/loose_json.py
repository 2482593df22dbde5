"""JSON as models get it wrong: bare quotes and backslashes in text, single quotes, comments."""

import re
from itertools import accumulate

from redraft.models.schemas import Json

_LONGEST = 20_000
_MOST_BRACKETS = 500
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
    depths = list(accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", source)))
    if not source or depths[-1] or 0 in depths[:-1]:
        return None
    # Mending tries each round bracket as the start of a tuple.
    if source.count("(") > _MOST_BRACKETS:
        return None
    # The patterns below would try each way to divide a long stretch of blank space.
    close = re.sub(r"\s{2,}", lambda blank: "\n" if "\n" in blank[0] else " ", source)
    decisive = {
        name: _stated(name, close)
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
