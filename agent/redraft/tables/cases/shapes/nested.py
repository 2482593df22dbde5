"""Lists and objects inside a cell, written as JSON or as pandas writes them."""

import ast
import json
import re
import warnings
from typing import Any

from redraft.tables.errors import TableError
from redraft.tables.formats.json_rows import cell_text, parse_json

# Python's parser takes a hundred times its text in memory.
_LONGEST_LITERAL = 200_000
_OPENING = re.compile(r"\s*[\[{]")
_STRING = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_STRINGS = re.compile(rf"\[\s*+(?:(?:{_STRING.pattern})\s*+,?\s*+)++\]")


def structure(cell: str) -> Any:
    """The list or dict that a cell holds, or None for ordinary text."""
    if not _OPENING.match(cell):
        return None
    text = cell.strip()
    try:
        return _parsed(text)
    except TableError:
        if len(text) > _LONGEST_LITERAL or ("'" not in text and '"' not in text):
            return None
    if _STRINGS.fullmatch(text):  # NumPy writes no commas, and Python would join its items.
        text = f"[{','.join(_STRING.findall(text))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
        return _parsed(json.dumps(value))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError, TableError):
        return None


def _parsed(text: str) -> Any:
    value = parse_json(text, "It")
    if "\\ud" in text.lower():
        cell_text(value, "It")  # Raises for half of a character, which no case can hold.
    return value


def is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
