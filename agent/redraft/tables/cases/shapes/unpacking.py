"""A question's cell that holds an object or a conversation, spread into ordinary cells."""

import json
from typing import Any

from redraft.tables.cases.cells import read_vars
from redraft.tables.cases.fields import best_names, field_for
from redraft.tables.cases.shapes.nested import is_texts, structure
from redraft.tables.errors import TableError
from redraft.tables.formats.chats import CHAT_COLUMNS, chat_fields, read_chat
from redraft.tables.formats.json_rows import cell_text, plain_lists
from redraft.tables.grid.header import column_key

# What is inside an input is for the model, so an "answer" or an "id" there is only a variable.
_INPUT_FIELDS = (None, "input", "context", "instructions", "turns")


def is_packed(cell: str) -> bool:
    """Whether a question is data that was probably never meant to be sent as it stands."""
    value = structure(cell)
    items = value if isinstance(value, list) else []
    return isinstance(value, dict) or any(isinstance(each, str | dict) for each in items)


def unpack(cells: dict[str, str], column: str, value: Any, *, chosen: str | None) -> dict[str, str]:
    """The row with its question, if it has one, under `column`, and the rest in other cells.

    `chosen` is the user's question column: `column` itself, which sends JSON of no known shape as
    it is, or a field inside it.
    """
    fields = _fields(value, column, chosen)
    if fields is None:
        if chosen == column:
            return cells
        raise TableError(
            "It holds a list, which is neither a question nor a conversation in plain text. To "
            f"send it as it stands, choose its column (--input-column {column})."
        )
    spread = cells | {column: cell_text(fields.pop("input", None), "It")}
    variables = {}
    for name, each in plain_lists(fields).items():
        text, field = cell_text(each, "It"), field_for(name)
        for_model = field in _INPUT_FIELDS and column_key(name) != "name"
        if not spread.get(name, "").strip() and (for_model or isinstance(value, list)):
            spread[cell_text(name, "It")] = text
        else:
            variables[name] = text
    if variables:
        spread["vars"] = json.dumps(read_vars(cells.get("vars", "")) | variables)
    return spread


def user_turns(value: object) -> list[str]:
    """MT-Bench's conversations are the user's messages alone."""
    if not isinstance(value, list):
        return []
    texts = [e["content"] if isinstance(e, dict) and e.keys() == {"content"} else e for e in value]
    return texts if is_texts(texts) else []


def _fields(value: Any, column: str, chosen: str | None) -> dict[str, Any] | None:
    """`input` is the question."""
    if messages := read_chat(value if isinstance(value, list) else [value]):
        return chat_fields(messages)
    if isinstance(value, list):
        return None
    if chosen and chosen != column:
        return dict(value)
    names = best_names(value, "input") or [n for n in value if n in ("stem", *CHAT_COLUMNS)]
    if len(names) == 1:
        rest = {name: each for name, each in value.items() if name != names[0]}
        question = value[names[0]]
        if not isinstance(question, dict | list):
            return rest | {"input": question}
        inner = _fields(question, names[0], None)
        return None if inner is None else rest | inner
    if chosen:
        return None
    texts = list(value.values())
    return value | {"input": texts[0]} if len(texts) == 1 and is_texts(texts) else dict(value)
