"""Numbered migrations. Each is applied once, in one transaction with the record of it."""

from functools import cache
from pathlib import Path

from redraft.store.database import Database
from redraft.store.errors import NewerHistory

OWN_TABLES = {"migrations", "folded", "commits"}
"""What the engine keeps about itself."""

_BOOKKEEPING = """
CREATE SCHEMA store;
CREATE TABLE store.migrations (number INTEGER NOT NULL, applied_at TIMESTAMP NOT NULL);
CREATE TABLE store.folded (file VARCHAR NOT NULL);
"""


@cache
def migrations() -> dict[int, Path]:
    files = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
    return {int(file.name.partition("_")[0]): file for file in files}


def format_version() -> int:
    return max(migrations())


def applied_migrations(db: Database, path: Path) -> set[int]:
    """The numbers applied so far. Raises NewerHistory if this version doesn't know one."""
    if not db.value(
        "SELECT count(*) FROM duckdb_tables() "
        "WHERE database_name = current_database() AND table_name = 'migrations'"
    ):
        return set()
    applied = set(db.column("SELECT number FROM store.migrations"))
    if applied - migrations().keys():
        raise NewerHistory(path)
    return applied


def migrate(db: Database, path: Path, up_to: int | None = None) -> None:
    applied, last = applied_migrations(db, path), up_to or format_version()
    missing = {at: file for at, file in migrations().items() if at <= last and at not in applied}
    if not missing:
        return
    with db.atomically():
        if not applied:
            db.execute(_BOOKKEEPING)
        for number, file in missing.items():
            db.execute(file.read_text(encoding="utf-8"))
            db.execute(f"INSERT INTO store.migrations VALUES ({number}, now())")
    if applied:
        # The log may hold an older version's writes, of which the journal has no copy.
        db.checkpoint()
