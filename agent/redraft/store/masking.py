"""Masking customers' details in rows, before they reach the disk."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from redraft.core.masking import masker
from redraft.core.privacy import load_privacy
from redraft.core.settings import lasting_secret
from redraft.store.encoding import encode_row

# Variants, suites and files are not here: what is stored of them is what a model is later sent.
_COLUMNS = {
    "run_starts": ("question", "case_definition"),
    "run_ends": ("stop_detail", "details"),
    "rounds": ("answer", "note", "details"),
    "critiques": ("summary", "strengths", "resolved", "details"),
    "issues": ("quote", "problem", "fix"),
    "calls": ("messages", "reply", "tool_requests", "sources", "result", "error"),
    "texts": ("escaped",),
    "scores": ("reason", "raw_reply"),
    "comments": ("comment",),
    "label_events": ("comment",),
    "preferences": ("reason",),
    "lessons": ("lesson",),
    "spans": ("span",),
}
# What other rows are matched by.
_KEPT = {"id", "trace_id", "span_id", "parent_id", "user", "conversation", "start", "principle"}

Mask = Callable[[str], str]


def mask_of(folder: Path) -> Mask | None:
    privacy = load_privacy(folder)
    if not privacy.mask:
        return None
    return masker(privacy.phone_regions, lasting_secret("masking salt", secrets.token_hex))


def masked_row(table: str, line: bytes, mask: Mask | None) -> bytes:
    if mask is None or (columns := _COLUMNS.get(table.removeprefix("store."))) is None:
        return line
    row = json.loads(line)
    return encode_row(row | {name: masked(row[name], mask, 0) for name in columns if name in row})


def masked(value: Any, mask: Mask, depth: int = 1, name: str = "") -> Any:
    """Deeper down, a key such as `user` may be the user's own, and so is no reason to keep it."""
    if isinstance(value, dict):
        return {
            key: each
            if key in _KEPT and (depth == 0 or name == "principles")
            else masked(each, mask, depth + 1, key)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [masked(each, mask, depth + 1, name) for each in value]
    if isinstance(value, str) and name == "unmet":
        rule, colon, reason = value.partition(": ")
        return rule + colon + mask(reason)
    return mask(value) if isinstance(value, str) else value
