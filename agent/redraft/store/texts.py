"""A long context is stored once, however many calls and runs repeat it."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from redraft.store.database import Database
from redraft.store.spool import Rows

LONG_CHARACTERS = 4_000

Row = dict[str, Any]


def sharing(table: str, rows: Iterable[Row], column: str, texts: Iterable[str | None]) -> Rows:
    """Each row gives up the longest of `texts` that its JSON `column` holds.

    The text comes along every time, so that no batch depends on an earlier one. Its `run_id` is not
    stored, and is there so that it is dropped with the rest if the run has been deleted.
    """
    long = sorted((text for text in texts if text and len(text) >= LONG_CHARACTERS), key=len)
    shared: dict[str, Row] = {}
    rows = list(rows)
    for text in reversed(long):
        escaped = json.dumps(text, ensure_ascii=False)[1:-1]
        text_id = hashlib.sha256(escaped.encode(errors="replace")).hexdigest()[:32]
        for row in (row for row in rows if "text_id" not in row):
            shorter = _swapped(row[column], text, mark := f"{{{text_id}}}")
            if shorter != row[column] and _swapped(shorter, mark, text) == row[column]:
                row |= {column: shorter, "text_id": text_id}
                shared[text_id] = {"text_id": text_id, "escaped": escaped, "run_id": row["run_id"]}
    return {table: rows} | ({"texts": list(shared.values())} if shared else {})


def restore(db: Database, rows: list[Row], column: str) -> list[Row]:
    wanted = list({row["text_id"] for row in rows if "text_id" in row})
    if wanted:
        query = f"FROM store.texts WHERE text_id IN ({', '.join('?' * len(wanted))})"
        texts = {key: json.loads(f'"{text}"') for key, text in db.mapping(query, wanted).items()}
        for row in (row for row in rows if row.get("text_id") in texts):
            row[column] = _swapped(row[column], f"{{{row['text_id']}}}", texts[row["text_id"]])
    return rows


def _swapped(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {name: _swapped(each, old, new) for name, each in value.items()}
    if isinstance(value, list):
        return [_swapped(each, old, new) for each in value]
    return value.replace(old, new) if isinstance(value, str) else value
