"""The fields of a case that aren't plain text, as cells that a person can read and edit."""

import json
import re

from pydantic import ValidationError

from redraft.core.records import ATTACHMENT_ID, Attachment, Turn
from redraft.tables.errors import TableError
from redraft.tables.formats.json_rows import cell_text, parse_json

_ATTACHMENT = re.compile(rf"(.+) \[({ATTACHMENT_ID})\]")
_SPEAKER = re.compile(r"^(user|assistant):", re.IGNORECASE | re.MULTILINE)


def read_turns(cell: str) -> list[Turn]:
    """Lines that start with `User:` or `Assistant:`, or a JSON list of messages."""
    text = cell.strip()
    if text.startswith("["):
        try:
            turns = [Turn.model_validate(each) for each in parse_json(text, "It")]
            cell_text([turn.content for turn in turns], "It")
        except ValidationError:
            raise TableError(
                'Each turn needs a role, "user" or "assistant", and content.'
            ) from None
        return turns
    before, *parts = _SPEAKER.split(text)
    if before:
        raise TableError(
            'Start each earlier turn on a new line with "User:" or "Assistant:". '
            "If this column holds something else, rename it."
        )
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [
        Turn(role="user" if len(speaker) == len("user") else "assistant", content=content.strip())
        for speaker, content in pairs
    ]


def turns_cell(turns: list[Turn]) -> str:
    """The readable form where it loses nothing, else JSON."""
    text = "\n".join(f"{turn.role.title()}: {turn.content}" for turn in turns)
    if read_turns(text) == turns:
        return text
    return json.dumps([turn.model_dump() for turn in turns], ensure_ascii=False)


def read_checks(cell: str) -> list[str]:
    """One check on each line, or a JSON list."""
    if cell.lstrip().startswith("["):
        return [cell_text(each, "It") for each in parse_json(cell, "It")]
    return [line.strip() for line in cell.splitlines() if line.strip()]


def checks_cell(checks: list[str]) -> str:
    text = "\n".join(checks)
    if not text.lstrip().startswith("[") and read_checks(text) == checks:
        return text
    return json.dumps(checks, ensure_ascii=False)


def read_vars(cell: str) -> dict[str, str]:
    values = parse_json(cell, "It") if cell.strip() else {}
    if not isinstance(values, dict):
        raise TableError('Write variables as a JSON object, such as {"plan": "Basic"}.')
    return {cell_text(name, "It"): cell_text(value, "It") for name, value in values.items()}


def read_tool_results(cell: str) -> dict[str, str]:
    results = parse_json(cell, "It") if cell.lstrip().startswith("{") else None
    if not isinstance(results, dict):
        raise TableError(
            'Write tool results as a JSON object by tool, such as {"refund": "Refunded."}. '
            "If this column holds something else, rename it."
        )
    return {cell_text(name, "It"): cell_text(value, "It") for name, value in results.items()}


def read_attachments(cell: str) -> list[Attachment]:
    """One on each line, as `attachments_cell` writes them."""
    found = [_ATTACHMENT.fullmatch(line.strip()) for line in cell.splitlines() if line.strip()]
    if None in found:
        raise TableError(
            "Redraft doesn't load files named in a cell. Attach the file on Ask, and save that run "
            "as a case. If this column holds something else, rename it."
        )
    return [Attachment(name=each[1], id=each[2]) for each in found if each]


def attachments_cell(attachments: list[Attachment]) -> str:
    return "\n".join(f"{each.name} [{each.id}]" for each in attachments)
