"""Going through all of a history in memory that doesn't grow with it.

DuckDB keeps each block that it has read or written until the file is detached. A memory limit would
make it let go, but would also fail on rows that are large.
"""

from collections.abc import Iterator
from pathlib import Path

from redraft.store.database import Database
from redraft.store.file import WRITABLE, literal

_ROWS = 2048
_MOST_HELD_BYTES = 24_000_000


def stored_tables(db: Database) -> dict[str, list[str]]:
    """Each table of the history, with its columns."""
    return db.mapping(
        "SELECT table_name, list(column_name ORDER BY column_index) AS columns "
        "FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid) "
        "WHERE database_name = 'history' AND schema_name = 'store' GROUP BY ALL ORDER BY ALL"
    )


class Sweep:
    """Reads `history`, on a connection that no one else uses. Writes go to the file `copy`."""

    def __init__(self, db: Database, history: Path, copy: Path | None = None) -> None:
        self._db = db
        # Read-only, since a checkpoint may renumber the rows.
        self._attach = [f"ATTACH {literal(history)} AS history (TYPE duckdb, READ_ONLY)"]
        self._names = ["history"]
        db.execute("CHECKPOINT history; USE memory; DETACH history; SET threads = 1")
        if copy:
            self._attach.append(f"ATTACH {literal(copy)} AS fresh (TYPE duckdb, {WRITABLE})")
            self._names.append("fresh")
        self._open()

    def slices(self, table: str) -> Iterator[str]:
        """Conditions that together select all of a table, in order."""
        last = self._db.value(f"SELECT coalesce(max(rowid), -1) FROM history.store.{table}")
        for first in range(0, last + 1, _ROWS):
            yield f"rowid BETWEEN {first} AND {first + _ROWS - 1}"
            self.let_go()

    def let_go(self) -> None:
        held = "SELECT sum(memory_usage_bytes) FROM duckdb_memory()"
        if self._db.value(held) > self._held_when_opened + _MOST_HELD_BYTES:
            self.close()
            self._open()

    def close(self) -> None:
        self._db.execute("USE memory")
        if "fresh" in self._names:
            self._db.execute("CHECKPOINT fresh")
        self._db.execute("; ".join(f"DETACH {name}" for name in self._names))

    def _open(self) -> None:
        self._db.execute("; ".join([*self._attach, f"USE {self._names[-1]}"]))
        held = self._db.value("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")
        self._held_when_opened = held
