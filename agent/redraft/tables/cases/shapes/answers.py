"""An expected answer, from a cell that wraps it in an object or lists several right ones."""

import json
from typing import Any

from redraft.tables.cases.shapes.nested import is_texts, structure
from redraft.tables.formats.chats import read_chat
from redraft.tables.formats.json_rows import cell_text, lists_answers
from redraft.tables.grid.header import column_key

_WRAPPERS = ("outputs", "referenceoutputs")
_ANSWER_KEYS = (
    "expected", "expectedanswer", "expectedoutput", "groundtruth", "reference", "referenceanswer",
    "answer", "answers", "output", "response", "completion", "messages", "result", "text",
)  # fmt: skip


def read_answer(column: str, cell: str, *, wrapped: bool, chosen: bool, from_json: bool) -> str:
    """The answer's text, or a JSON list of texts for any of several.

    JSON is the answer itself unless the sheet wraps its questions too (`wrapped`), or the column's
    name says otherwise. Where the user has `chosen` the column, only a sure wrapper is taken off.
    """
    if (value := structure(cell)) is None:
        return cell
    key = column_key(column)
    if isinstance(value, dict):
        if "answer_start" in value and is_texts(value.get("text")):
            return any_of(value["text"])
        if key in _WRAPPERS and len(value) == 1 and not chosen:
            return _inner(*next(iter(value.items())))
        if key in _WRAPPERS or wrapped:
            if message := read_chat([value]):
                return message[0]["content"]
            names = {column_key(name): name for name in value}
            # Among other fields, "text" and "result" are as likely to be parts of a JSON answer.
            sure = len(value) == 1 or not (chosen or key == "expected")
            known = _ANSWER_KEYS if len(value) == 1 else _ANSWER_KEYS[:-2]
            if sure and (name := next((names[each] for each in known if each in names), None)):
                return _inner(name, value[name])
    elif isinstance(value, list) and (lists_answers(column) or key in ("answer", "groundtruth")):
        # In JSON a list is a list, so a text that looks like Python's is the answer as it stands.
        literal = from_json and not cell.lstrip("[ ").startswith(('"', "]"))
        # [1, 2] under "target" may well be one answer, but under "targets" it is two.
        has_text = not value or any(isinstance(each, str) for each in value)
        if _are_scalars(value) and (key.endswith("s") or (has_text and not literal)):
            return any_of(value)
    return cell


def any_of(answers: list[Any]) -> str:
    texts = [cell_text(each, "It") for each in answers]
    texts = list(dict.fromkeys(text for text in texts if text.strip()))
    return json.dumps(texts, ensure_ascii=False) if len(texts) > 1 else "".join(texts)


def _inner(name: str, value: Any) -> str:
    if messages := read_chat(value if isinstance(value, list) else [value]):
        return messages[-1]["content"]
    if isinstance(value, list) and lists_answers(name) and _are_scalars(value):
        return any_of(value)
    return cell_text(value, "It")


def _are_scalars(values: list[Any]) -> bool:
    return not any(isinstance(each, list | dict) for each in values)
