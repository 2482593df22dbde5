"""Opening the DuckDB file, in the current format."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from redraft.history import spool
from redraft.history.database import Database
from redraft.history.errors import HistoryBusy, NewerHistory, storage_failure
from redraft.history.migrate import applied_migrations, migrate

if TYPE_CHECKING:
    import duckdb

FILE_NAME = "history.duckdb"
OUTSIDER_SECONDS = 5.0
"""How long to wait for a program that opened the file itself, such as a notebook."""

# Small row groups let a look-up skip most of the text. The pinned version keeps the file readable
# by older DuckDB clients.
WRITABLE = "ROW_GROUP_SIZE 2048, STORAGE_VERSION 'v1.4.0'"
OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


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
            if not isinstance(error, duckdb.Error):
                raise
            _explain_unless_worth_waiting(error, folder, time.monotonic() < deadline)
        time.sleep(0.1)


def _attach(connection: "duckdb.DuckDBPyConnection", folder: Path) -> None:
    path = folder / FILE_NAME
    db = Database(connection)
    db.execute("SET GLOBAL TimeZone = 'UTC'")
    if path.with_name(f"{FILE_NAME}.wal").exists() and path.exists():
        # Opening for writing would replay the log into the file, before we knew whose it is.
        db.execute(f"ATTACH {literal(path)} AS history (READ_ONLY); USE history")
        applied_migrations(db, folder)
        db.execute("USE memory; DETACH history")
    if not path.exists():
        _create(db, path)
    db.execute(f"ATTACH {literal(path)} AS history ({WRITABLE}); USE history")
    migrate(db, folder)


def _create(db: Database, path: Path) -> None:
    """Under another name first: a file whose header was cut short can never be opened."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    db.execute(f"ATTACH {literal(draft)} AS draft (TYPE duckdb, {WRITABLE}); DETACH draft")
    draft.replace(path)


def _explain_unless_worth_waiting(error: Exception, folder: Path, time_left: bool) -> None:
    text = str(error).lower()
    if "version number" in text or "newer version" in text:
        raise NewerHistory(folder) from error
    held = ("could not set lock", "already attached", "already open", "used by another process")
    if not any(sign in text for sign in held):
        raise storage_failure(folder, error) from error
    if not time_left:
        raise HistoryBusy(
            f"Another program, perhaps a notebook, has {folder / FILE_NAME} open. New runs are "
            "still saved, and will show once it closes its connection. In a notebook, "
            "redraft.sql() reads history without holding it."
        ) from error
