"""The spool: batches of rows, safe on disk, that wait to be folded into DuckDB.

A file is named `TIME-RANDOM.vFORMAT.rows`. Each line is a checksum, a table and a row as JSON.
"""

import os
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from redraft.store.encoding import encode_row, without_keys
from redraft.store.errors import NewerHistory, storage_failure
from redraft.store.masking import mask_of, masked_row
from redraft.store.migrate import format_version

Rows = Mapping[str, Sequence[Mapping[str, Any]]]
"""Rows to add, by table."""

Encoded = list[tuple[str, bytes]]

_ABANDONED_AFTER_SECONDS = 3600


def merge(*batches: Rows) -> Rows:
    """Several batches as one, so that they are stored together or not at all."""
    merged: dict[str, list[Mapping[str, Any]]] = {}
    for batch in batches:
        for table, rows in batch.items():
            merged.setdefault(table, []).extend(rows)
    return merged


def encode(rows: Rows) -> Encoded:
    return [(table, encode_row(row)) for table, batch in rows.items() for row in batch]


def write(folder: Path, rows: Encoded) -> int:
    """Store a batch whole or not at all, and return its size. It survives a power cut."""
    mask = mask_of(folder)
    bodies = without_keys([row for _, row in rows])
    bodies = [masked_row(table, body, mask) for (table, _), body in zip(rows, bodies, strict=True)]
    lines = (table.encode() + b" " + body for (table, _), body in zip(rows, bodies, strict=True))
    content = b"".join(b"%08x %b\n" % (zlib.crc32(line), line) for line in lines)
    name = f"{time.time_ns():020d}-{os.urandom(4).hex()}.v{format_version()}.rows"
    try:
        store(folder / "spool" / name, content)
        sync_folder(folder / "spool")
    except OSError as error:
        raise storage_failure(folder, error) from error
    return len(content)


def store(path: Path, content: bytes) -> None:
    """Make a file one level down in the data folder, whole or not at all."""
    draft = path.with_suffix(".draft")
    try:
        with _create(draft) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise


def _create(draft: Path) -> BinaryIO:
    try:
        return draft.open("wb")
    except FileNotFoundError:
        draft.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.parent.mkdir(exist_ok=True)
        sync_folder(draft.parents[1])
        return draft.open("wb")


def waiting(folder: Path) -> list[Path]:
    """The files to fold, oldest first."""
    spool = folder / "spool"
    try:
        names = sorted(name for name in os.listdir(spool) if name.endswith(".rows"))  # noqa: PTH208
    except FileNotFoundError:
        return []
    if max(map(format_of, names), default=0) > format_version():
        raise NewerHistory(folder)
    return [spool / name for name in names]


def format_of(name: str) -> int:
    version = name.removesuffix(".rows").rpartition(".v")[2]
    return int(version) if version.isdecimal() else format_version()


def read(file: Path) -> tuple[Encoded, bool]:
    """A file's sound rows, and whether that is all of them."""
    *lines, tail = file.read_bytes().split(b"\n")
    rows: Encoded = []
    for line in [*lines, tail] if tail else lines:
        checksum, _, rest = line.partition(b" ")
        if rest and checksum == b"%08x" % zlib.crc32(rest):
            table, _, row = rest.partition(b" ")
            rows.append((table.decode(), row))
    return rows, bool(rows) and len(rows) == len(lines) + bool(tail)


def set_aside(folder: Path, file: Path) -> Path:
    """Keep a damaged file where it is in nothing's way, until runs are next deleted."""
    damaged = folder / "spool" / "damaged"
    damaged.mkdir(parents=True, exist_ok=True)
    return file.replace(damaged / file.name)


def damaged_files(folder: Path) -> list[Path]:
    return sorted((folder / "spool" / "damaged").glob("*"))


def clear_abandoned_drafts(folder: Path) -> None:
    """Remove what a killed writer left half-written, and so never acknowledged."""
    for draft in (folder / "spool").glob("*.draft"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
