"""Records of a JSON or JSONL file, read one at a time so that a large file is never held."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, TextIO

from redraft.tables.errors import (
    MAX_NESTING,
    MAX_ROW_CHARACTERS,
    MAX_ROWS,
    TableError,
    too_deep,
    too_long,
    too_many,
)
from redraft.tables.formats.chats import chat_fields, read_chat
from redraft.tables.formats.source import Source
from redraft.tables.grid.header import column_key

VERBATIM = "verbatim input"
"""The name for a column of questions that are sent as they stand, even where they are JSON."""

_LIST_KEYS = {"cases", "tests", "data", "rows", "records", "items", "examples", "questions"}
_ANSWER_LIST = re.compile(r"(ideal|target|reference)s?|groundtruths|(?!incorrect|wrong)\w*answers")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Comment lines and a chat's code fence count as space between values.
_ASIDES = ("//", "#", "```")
_SPACE = re.compile(r"(?:\s++|(?://|#|```)[^\n]*+\n|```\Z)*+")
_CHUNK = 1 << 16


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise ValueError("a key is given twice in one object")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)


def parse_json(text: str, place: str) -> Any:
    """One JSON value, within the limit on nesting."""
    _check_nesting(text, place)
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        raise _invalid(place, error) from None


def cell_text(value: object, place: str) -> str:
    """A JSON value as the text of a cell."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if not text.isascii() and _SURROGATE.search(text):
        raise TableError(f"{place} holds half of a Unicode character, such as a cut-off emoji.")
    return text


def json_layout(source: Source, encoding: str) -> str | None:
    """Whether a file is `json`, `jsonl` or neither, judged by its content before its name."""
    with source.text(encoding) as stream:
        text = stream.read(MAX_ROW_CHARACTERS + 2)
    text = text[_after_space(text, 0) :]
    named = source.suffix in (".json", ".jsonl", ".ndjson")
    if not re.match(r'\{\s*["}]|\[\s*(\{|"|\[|\]\s*\Z)', text) and not named:
        return None
    first, _, rest = text.replace("\r", "\n").partition("\n")
    if first.startswith("{") and first.rstrip().endswith("}") and rest.strip():
        return "jsonl"
    return "json"


def json_records(
    source: Source, encoding: str, layout: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each record with its line (JSONL) or its place in the list (JSON)."""
    unit = "line" if layout == "jsonl" else "item"
    for number, value in json_values(source, encoding, layout):
        place = f"{source.name}, {unit} {number:,}"
        if isinstance(value, TableError):
            raise value
        if isinstance(value, str):
            value = {"input": value}
        if not isinstance(value, dict):
            raise TableError(f'{place} is not an object, such as {{"input": "..."}}.')
        yield number, record_cells(value, place)


def json_values(source: Source, encoding: str, layout: str) -> Iterator[tuple[int, Any]]:
    """A line that is not JSON gives its error in place of a value."""
    with source.text(encoding) as stream:
        if layout == "jsonl":
            yield from _lines(stream, source.name)
        else:
            yield from enumerate(_Document(stream, source.name).records(), 1)


def record_cells(record: dict[str, Any], place: str) -> dict[str, str]:
    fields = plain_lists(_flatten(record)).items()
    return {cell_text(key, place): cell_text(cell, place) for key, cell in fields}


def lists_answers(name: str) -> bool:
    """Whether a list under this name holds several right answers, rather than being the answer."""
    return bool(_ANSWER_LIST.fullmatch(column_key(name)))


def plain_lists(record: dict[str, Any]) -> dict[str, Any]:
    """This must come before lists become text: "[1, 2]" may be one answer, but [1, 2] is two."""
    plain = dict(record)
    for name, items in record.items():
        if not isinstance(items, list) or any(isinstance(each, list | dict) for each in items):
            continue
        if lists_answers(name):
            plain[name] = [cell_text(each, "It") for each in items]
        elif column_key(name) == "context":
            plain[name] = "\n\n".join(cell_text(each, "It") for each in items)
    return plain


def _lines(stream: TextIO, name: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if number > MAX_ROWS:
            raise too_many(name, MAX_ROWS)
        if len(line) > MAX_ROW_CHARACTERS:
            raise too_long(f"{name}, line {number:,}")
        if (text := line.strip().lstrip("\ufeff")) and not text.startswith(_ASIDES):
            try:
                yield number, parse_json(text, f"{name}, line {number:,}")
            except TableError as error:
                yield number, error


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Turn the nested shapes of other tools into columns: promptfoo's tests, and chat messages."""
    if isinstance(record.get("vars"), dict) and not record.keys() & {"input", VERBATIM}:
        rest = {key: value for key, value in record.items() if key != "vars"}
        if not rest.keys() & record["vars"].keys():
            record = rest | record["vars"]
    key = "input" if "input" in record else "messages"
    if not (messages := read_chat(record.get(key))):
        return record
    return chat_fields(messages) | {name: value for name, value in record.items() if name != key}


def _after_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _check_nesting(text: str, place: str) -> None:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        mark = text[token.start()]
        depth += (mark in "[{") - (mark in "]}")
        if depth > MAX_NESTING:
            raise too_deep(place)


def _invalid(place: str, error: ValueError) -> TableError:
    reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else error
    return TableError(f"{place} is not valid JSON: {str(reason).split(';')[0]}.")


class _Document:
    """A JSON list, an object that holds one, or objects one after another."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._at, self._lines_before = "", 0, 0

    def records(self) -> Iterator[Any]:
        if self._peek() == "[":
            yield from self._list()
        else:
            yield from self._object()
            while self._peek() == "{":
                yield self._value()
        if self._peek():
            raise _invalid(self._place(), ValueError("there is more text after its end"))

    def _list(self) -> Iterator[Any]:
        self._take("[")
        while self._peek() != "]":
            yield self._value()
            if self._peek() != "]":
                self._take(",")
        self._take("]")

    def _object(self) -> Iterator[Any]:
        self._take("{")
        record: dict[str, Any] = {}
        streamed, size = None, 0
        while self._peek() != "}":
            key = str(self._value())
            self._take(":")
            if key.lower() in _LIST_KEYS and self._peek() == "[" and "input" not in record:
                if streamed:
                    raise TableError(f'{self._name} has two lists, "{streamed}" and "{key}".')
                streamed = key
                yield from self._list()
            else:
                record[key] = self._value()
                size += len(key) + len(repr(record[key]))
                if size > MAX_ROW_CHARACTERS:
                    raise too_long(self._place())
            if self._peek() != "}":
                self._take(",")
        self._take("}")
        if streamed and (shared := record.keys() & {"defaultTest", "scenarios"}):
            raise TableError(
                f'{self._name} is a promptfoo config whose "{min(shared)}" changes its tests. '
                "Move that into the tests themselves."
            )
        if not streamed:
            only = next(iter(record.values())) if len(record) == 1 else None
            is_one_case = "turns" in record or read_chat(only)
            yield from only if isinstance(only, list) and not is_one_case else [record]

    def _value(self) -> Any:
        self._peek()
        for attempt in count():
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise too_deep(self._place()) from None
            except ValueError as error:
                # The value may only be cut off by the end of what has been read so far.
                at = getattr(error, "pos", self._at)
                cut_off = at > len(self._text) - 10 or "Unterminated" in str(error)
                if cut_off and len(self._text) - self._at > MAX_ROW_CHARACTERS:
                    raise too_long(self._place()) from None
                if not cut_off or not self._read(_CHUNK << attempt):
                    raise _invalid(self._place(at), error) from None
            else:
                if end < len(self._text) - 3 or not self._read(_CHUNK):
                    break
        if end - self._at > MAX_ROW_CHARACTERS:
            raise too_long(self._place())
        try:
            _check_nesting(self._text[self._at : end], self._name)
        except TableError:
            raise too_deep(self._place()) from None
        self._at = end
        return value

    def _read(self, size: int) -> bool:
        if more := self._stream.read(min(size, MAX_ROW_CHARACTERS // 2)):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _peek(self) -> str:
        while True:
            self._at = _after_space(self._text, self._at)
            if self._at < len(self._text) or not self._read(_CHUNK):
                return self._text[self._at : self._at + 1]

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise _invalid(self._place(), ValueError(f"Expecting '{mark}'"))
        self._at += 1

    def _place(self, at: int | None = None) -> str:
        line = self._lines_before + self._text.count("\n", 0, self._at if at is None else at) + 1
        return f"{self._name}, line {line:,}"
