"""Opening the DuckDB file, in the current format."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.core.notices import give_notice
from redraft.store import spool
from redraft.store.database import Database
from redraft.store.errors import HistoryBusy, NewerHistory, storage_failure
from redraft.store.journal import Journal
from redraft.store.migrate import applied_migrations, migrate

if TYPE_CHECKING:
    import duckdb

FILE_NAME = "history.duckdb"
LOG_NAME = f"{FILE_NAME}.wal"
OUTSIDER_SECONDS = 5.0
"""How long to wait for a program that opened the file itself, such as a notebook."""

# Small row groups let a look-up skip most of the text. The pinned version keeps the file readable
# by older DuckDB clients.
WRITABLE = "ROW_GROUP_SIZE 2048, STORAGE_VERSION 'v1.4.0'"
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_HELD = ("could not set lock", "already attached", "already open", "used by another process")
_NEWER = ("version number", "newer version")


def literal(text: object) -> str:
    """Text as an SQL literal, for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


def open_database(folder: Path) -> "duckdb.DuckDBPyConnection":
    """Attach the file as `history` and migrate it. The caller holds the history lock."""
    import duckdb

    spool.waiting(folder)
    deadline = time.monotonic() + OUTSIDER_SECONDS
    while True:
        connection = duckdb.connect(config={**OFFLINE, "temp_directory": str(folder / "temp")})
        try:
            _attach(connection, folder)
            return connection
        except BaseException as error:
            connection.close()
            if not isinstance(error, duckdb.Error | OSError):
                raise
            _explain_unless_worth_waiting(error, folder, time.monotonic() < deadline)
        time.sleep(0.1)


def _attach(connection: "duckdb.DuckDBPyConnection", folder: Path) -> None:
    path = folder / FILE_NAME
    db = Database(connection)
    db.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    journal = Journal(folder / LOG_NAME)
    if not path.exists():
        journal.clear()
        _create(db, path)
    elif (folder / LOG_NAME).exists():
        _look_before_replaying(db, folder, journal)
    db.execute(f"ATTACH {literal(path)} AS history ({WRITABLE}); USE history")
    applied_migrations(db, folder)
    journal.replay(db)
    migrate(db, folder)


def _look_before_replaying(db: Database, folder: Path, journal: Journal) -> None:
    """Opening for writing would replay the log into the file, before we knew whose it is."""
    import duckdb

    look = f"ATTACH {literal(folder / FILE_NAME)} AS history (READ_ONLY); USE history"
    try:
        db.execute(look)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if _says(error, _HELD + _NEWER) or not journal.entries():
            raise
        log = spool.set_aside(folder, folder / LOG_NAME)
        try:
            db.execute(look)
        except BaseException:  # The fault is not the log's.
            log.replace(folder / LOG_NAME)
            raise
        give_notice(
            folder,
            f"The history's log was damaged on disk, and was set aside in {log.parent}. "
            "A second copy of its writes is used instead.",
        )
    applied_migrations(db, folder)
    db.execute("USE memory; DETACH history")


def _create(db: Database, path: Path) -> None:
    """Under another name first: a file whose header was cut short can never be opened."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    db.execute(f"ATTACH {literal(draft)} AS draft (TYPE duckdb, {WRITABLE}); DETACH draft")
    draft.replace(path)


def _explain_unless_worth_waiting(error: Exception, folder: Path, time_left: bool) -> None:
    if _says(error, _NEWER):
        raise NewerHistory(folder) from error
    if not _says(error, _HELD):
        raise storage_failure(folder, error) from error
    if not time_left:
        raise HistoryBusy(
            f"Another program, perhaps a notebook, has {folder / FILE_NAME} open. New runs are "
            "still saved, and will show once it closes its connection. In a notebook, "
            "redraft.sql() reads history without holding it."
        ) from error


def _says(error: Exception, signs: tuple[str, ...]) -> bool:
    return any(sign in str(error).lower() for sign in signs)
