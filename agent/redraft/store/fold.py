"""Moving spooled rows into DuckDB exactly once.

A file's name is committed with its rows, and the file is deleted afterwards. So a crash between
the two leaves a file that the next fold knows to skip.
"""

import re
from itertools import groupby
from pathlib import Path

from redraft.core.notices import give_notice
from redraft.store import spool
from redraft.store.database import Database
from redraft.store.file import OFFLINE
from redraft.store.migrate import OWN_TABLES, format_version, migrate
from redraft.store.sweep import stored_tables

_BATCH_BYTES = 4_000_000
_RUN_ID = re.compile(rb'run_id":"([^"\\/]+)"')

_Batch = dict[Path, spool.Encoded]


def fold(db: Database, folder: Path) -> None:
    files = spool.waiting(folder)
    if not files:
        return
    folded = set(db.column("SELECT file FROM store.folded"))
    for file in files:
        if file.name in folded:
            file.unlink()
    batch: _Batch = {}
    damaged: set[Path] = set()
    size = 0
    for file in (file for file in files if file.name not in folded):
        batch[file], whole = spool.read(file)
        if not whole:
            damaged.add(file)
        size += sum(len(row) for _, row in batch[file])
        if size > _BATCH_BYTES:
            _fold_batch(db, _without_deleted_runs(db, batch), damaged)
            batch, size = {}, 0
    if batch:
        _fold_batch(db, _without_deleted_runs(db, batch), damaged)


def _without_deleted_runs(db: Database, batch: _Batch) -> _Batch:
    """A judge's call or a person's comment can arrive after its run has been deleted."""
    named = {
        run_id for rows in batch.values() for _, row in rows for run_id in _RUN_ID.findall(row)
    }
    query = (
        "SELECT encode(id) FROM unnest(string_split(?, '/')) t(id) "
        "WHERE md5(id) IN (FROM store.deleted_runs)"
    )
    if not (deleted := set(db.column(query, [b"/".join(named).decode()]))):
        return batch
    return {
        file: [(table, row) for table, row in rows if deleted.isdisjoint(_RUN_ID.findall(row))]
        for file, rows in batch.items()
    }


def _fold_batch(db: Database, batch: _Batch, damaged: set[Path]) -> None:
    """A row that doesn't fit its table must not hold back the rest, which are then sifted out."""
    if not _commit(db, batch):
        if len(batch) > 1:
            for file, rows in batch.items():
                _fold_batch(db, {file: rows}, damaged)
            return
        [(file, rows)] = batch.items()
        damaged.add(file)
        _commit(db, {file: [row for row in rows if _commit(db, {file: [row]}, trial=True)]})
    for file in batch:
        if file in damaged:
            folder = file.parents[1]
            give_notice(
                folder,
                "A file of waiting writes was damaged on disk. All that could be read was saved, "
                f"and the file was set aside in {spool.set_aside(folder, file).parent}.",
            )
        else:
            file.unlink()


class _Undo(Exception):
    pass


def _commit(db: Database, batch: _Batch, *, trial: bool = False) -> bool:
    """Whether the rows fit their tables. They are stored if so, unless this is a trial."""
    import duckdb

    folder = next(iter(batch)).parents[1]
    try:
        with db.atomically():
            for version, files in groupby(batch, lambda file: spool.format_of(file.name)):
                rows = [row for file in files for row in batch[file]]
                _insert(
                    db, _upgraded(folder, rows, version) if version < format_version() else rows
                )
            if trial:
                raise _Undo
            # Once the deletion of earlier files is safe on disk, their names can go.
            spool.sync_folder(folder / "spool")
            db.execute("DELETE FROM store.folded")
            db.execute(
                "INSERT INTO store.folded SELECT unnest(string_split(?, '/'))",
                ["/".join(file.name for file in batch)],
            )
    except _Undo:
        pass
    except (duckdb.DataError, duckdb.IntegrityError, duckdb.ProgrammingError):
        return False
    return True


def _insert(db: Database, rows: spool.Encoded) -> None:
    tables: dict[str, list[bytes]] = {}
    for table, row in rows:
        tables.setdefault(table, []).append(row)
    for table, lines in tables.items():
        db.insert_encoded(table, lines)


def _upgraded(folder: Path, rows: spool.Encoded, version: int) -> spool.Encoded:
    """An older version's rows go through the migrations that they missed, in a history in memory.

    It can't be done once, when the file is migrated: that version may still be running.
    """
    import duckdb

    with duckdb.connect(config={**OFFLINE}) as connection:
        db = Database(connection)
        db.execute("ATTACH ':memory:' AS history; USE history")
        migrate(db, folder, up_to=version)
        _insert(db, rows)
        migrate(db, folder)
        tables = (table for table in stored_tables(db) if table not in OWN_TABLES)
        return spool.encode({table: db.dicts(f"FROM store.{table}") for table in tables})
