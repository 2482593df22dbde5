"""A second copy of each transaction, kept until the database file itself has it.

DuckDB reads a log that was cut short as far as it can, and says nothing of the rest. So commits
are numbered, and on opening, any that the database lacks are made again from here.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from redraft.core.notices import give_notice
from redraft.core.records import now
from redraft.core.wording import count
from redraft.store import spool
from redraft.store.database import Database, Statement
from redraft.store.errors import NewerHistory, storage_failure
from redraft.store.migrate import format_version, migrate

FOLDER = "journal"
_TIME = "$time"


class Journal:
    """`log` is DuckDB's own, which is there only while it holds what the file doesn't."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._folder = log.parent

    @contextmanager
    def keeping(self, db: Database, statements: list[Statement]) -> Iterator[None]:
        """Wraps a commit. The copy comes first, so that no crash leaves a gap in the numbers."""
        number = db.cursor.execute("SELECT number + 1 FROM store.commits").fetchall()[0][0]
        db.cursor.execute(f"UPDATE store.commits SET number = {number}")
        body = json.dumps([format_version(), statements], default=_encode_time).encode()
        entry = self._folder / FOLDER / f"{number}.commit"
        try:
            spool.store(entry, b"%08x%b" % (zlib.crc32(body), body))
        except OSError as error:
            raise storage_failure(self._folder, error) from error
        try:
            yield
        except BaseException:
            with suppress(OSError):
                entry.unlink()
            raise
        self.trim()

    def entries(self) -> dict[int, Path]:
        files = (self._folder / FOLDER).glob("*.commit")
        return {int(file.stem): file for file in files if file.stem.isdecimal()}

    def replay(self, db: Database) -> None:
        """Make the commits that the database lacks, and give notice of any that can't be made."""
        if not (entries := self.entries()):
            return
        done, last = _last_commit(db), max(entries)
        due = sorted(number for number in entries if number > done)
        made = sum(self._redo(db, number, entries[number]) for number in due)
        if (lost := last - done - made) > 0:
            give_notice(
                self._folder,
                f"On {now():%Y-%m-%d} the history's log was found damaged, and "
                f"{count(lost, 'batch', 'batches')} of the work saved last could not be recovered. "
                "Some recent runs, labels or edits are gone. Check the disk.",
            )
            migrate(db, self._folder)
            db.execute(f"UPDATE store.commits SET number = {last}")
            db.checkpoint()
        self.trim()

    def trim(self) -> None:
        """Call only when the database has every commit."""
        if not self._log.exists():
            with suppress(OSError):
                self.clear()

    def clear(self) -> None:
        for file in (self._folder / FOLDER).glob("*"):
            file.unlink()

    def _redo(self, db: Database, number: int, entry: Path) -> bool:
        import duckdb

        content = entry.read_bytes()
        if content[:8] != b"%08x" % zlib.crc32(content[8:]) or not content[8:]:
            return False
        version, statements = json.loads(content[8:], object_hook=_decode_time)
        if version > format_version():
            raise NewerHistory(self._folder)
        migrate(db, self._folder, up_to=version)
        try:
            with db.atomically():
                for sql, parameters in statements:
                    db.execute(sql, parameters)
                db.execute(f"UPDATE store.commits SET number = {number}")
        except (duckdb.DataError, duckdb.IntegrityError, duckdb.ProgrammingError):
            return False
        return True


def _last_commit(db: Database) -> int:
    counted = db.value("SELECT count(*) FROM duckdb_tables() WHERE table_name = 'commits'")
    return db.value("SELECT number FROM store.commits") if counted else 0


def _encode_time(value: datetime) -> dict[str, str]:
    return {_TIME: value.isoformat()}


def _decode_time(value: dict[str, Any]) -> Any:
    return datetime.fromisoformat(value[_TIME]) if value.keys() == {_TIME} else value
