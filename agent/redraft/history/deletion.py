"""Deleting runs for good.

DuckDB's DELETE leaves the text in the file. So all that stays is copied into a new file, which
then takes the old one's place.
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from redraft.history import spool
from redraft.history.cache import ReplyCache
from redraft.history.changes import note_change
from redraft.history.connection import alone, read
from redraft.history.database import Database
from redraft.history.errors import storage_failure
from redraft.history.file import FILE_NAME, WRITABLE, literal, open_database
from redraft.history.fold import fold
from redraft.history.migrate import migrate
from redraft.history.snapshot import SCRATCH
from redraft.records import RedraftError
from redraft.settings import home

# A run that is going, or whose eval is, would get more rows after it had gone.
_MATCHES = """
SELECT
    s.run_id, s.eval_id,
    e.run_id IS NULL OR coalesce(v.status = 'unfinished' AND list_contains($leases, s.lease), false)
        AS going
FROM store.run_starts s
LEFT JOIN store.run_ends e USING (run_id)
LEFT JOIN store.eval_states v USING (eval_id)
WHERE s.run_id IN (SELECT unnest(from_json($run_ids, '["VARCHAR"]')))
    OR s.started_at < $before::TIMESTAMP
"""

_EMPTIED_EVALS = """
CREATE TEMP TABLE doomed_evals AS
SELECT DISTINCT eval_id FROM matches WHERE eval_id IS NOT NULL AND NOT going
EXCEPT SELECT eval_id FROM store.run_facts ANTI JOIN doomed_runs USING (run_id)
"""

# A file that an eval read is stored as a list of cases that no saved suite names.
_LISTS_IN_USE = """
SELECT suite_id FROM history.store.suites WHERE NOT deleted
UNION SELECT suite_id FROM history.store.evals ANTI JOIN doomed_evals USING (eval_id)
"""


@dataclass(frozen=True)
class Deletion:
    runs: int
    still_going: int
    """Runs that matched but are kept, because they or their eval haven't finished."""


def preview_deletion(run_ids: Sequence[str] = (), before: datetime | None = None) -> Deletion:
    with read() as db:
        return _match(db, run_ids, before)


def delete_runs(run_ids: Sequence[str] = (), before: datetime | None = None) -> Deletion:
    """Delete the named runs and all that began before a time, with their cached replies.

    An eval that is left with no run goes too. Saved suites and variants stay.
    """
    import duckdb

    folder = home()
    planned = preview_deletion(run_ids, before)
    if not planned.runs:
        return planned
    rewritten = folder / "history.rewritten"
    with alone():
        try:
            _remove(rewritten)
            with open_database(folder) as connection:
                db = Database(connection)
                fold(db, folder)
                deletion = _match(db, run_ids, before)
                _choose_doomed(db)
                _forget_cached_and_damaged(db, folder)
                _copy_survivors(db, rewritten)
                db.execute("CHECKPOINT history")
            rewritten.replace(folder / FILE_NAME)
            spool.sync_folder(folder)
        except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
            _remove(rewritten)
            raise storage_failure(folder, error) from error
    # Snapshots left by a killed process hold the text too.
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    note_change()
    return deletion


def _match(db: Database, run_ids: Sequence[str], before: datetime | None) -> Deletion:
    leases = [file.stem for file in (home() / "leases").glob("*.lease")]
    db.execute(
        f"CREATE OR REPLACE TEMP TABLE matches AS {_MATCHES}",
        {"run_ids": json.dumps(list(run_ids)), "before": before, "leases": leases or [""]},
    )
    if run_ids and (unknown := set(run_ids) - set(db.column("SELECT run_id FROM matches"))):
        raise RedraftError(f"There is no run with the id {min(unknown)}. Nothing was deleted.")
    counts = db.execute("SELECT count(*) FILTER (NOT going), count(*) FILTER (going) FROM matches")
    return Deletion(*counts.fetchall()[0])


def _choose_doomed(db: Database) -> None:
    db.execute("CREATE TEMP TABLE doomed_runs AS SELECT run_id FROM matches WHERE NOT going")
    db.execute(_EMPTIED_EVALS)
    db.execute(
        "INSERT INTO doomed_runs "
        "SELECT run_id FROM store.run_starts JOIN doomed_evals USING (eval_id)"
    )


def _forget_cached_and_damaged(db: Database, folder: Path) -> None:
    keys = db.column(
        "SELECT DISTINCT cache_key FROM store.calls SEMI JOIN doomed_runs USING (run_id) "
        "WHERE cache_key IS NOT NULL"
    )
    with ReplyCache() as cache:
        cache.forget(keys)
    for file in spool.damaged_files(folder):
        mentions = "SELECT count(*) FROM doomed_runs WHERE contains(?, run_id)"
        if db.value(mentions, [file.read_bytes().decode(errors="replace")]):
            file.unlink()


def _copy_survivors(db: Database, path: Path) -> None:
    tables = db.rows(
        "SELECT table_name, list(column_name) AS columns FROM duckdb_columns() "
        "SEMI JOIN duckdb_tables() USING (table_oid) "
        "WHERE database_name = 'history' AND schema_name = 'store' GROUP BY table_name"
    )
    db.execute(f"ATTACH {literal(path)} AS rewritten (TYPE duckdb, {WRITABLE}); USE rewritten")
    migrate(db, path)
    db.execute("DELETE FROM store.migrations")
    for table in tables:
        name = table["table_name"]
        conditions = (_stays(name, column) for column in table["columns"])
        stays = " AND ".join(filter(None, conditions)) or "true"
        # A join may shuffle rows, and look-ups are fast only while they lie in order of time.
        db.execute(
            f"INSERT INTO rewritten.store.{name} "
            f"SELECT * FROM history.store.{name} WHERE {stays} ORDER BY rowid"
        )
    db.execute("USE history; CHECKPOINT rewritten; DETACH rewritten")


def _stays(table: str, column: str) -> str | None:
    if column == "run_id" or column.endswith("_run_id"):
        return f"({column} IN (SELECT run_id FROM doomed_runs)) IS NOT TRUE"
    if column == "eval_id":
        return "(eval_id IN (SELECT eval_id FROM doomed_evals)) IS NOT TRUE"
    if column == "suite_id" and table in ("case_lists", "suite_cases"):
        return f"suite_id IN ({_LISTS_IN_USE})"
    return None


def _remove(database: Path) -> None:
    for file in (database, database.with_name(f"{database.name}.wal")):
        file.unlink(missing_ok=True)
