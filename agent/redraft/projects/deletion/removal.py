"""Deleting runs for good, with the copies that were made of their text.

DuckDB's DELETE leaves the text in the file. So all that stays is copied into a new file, which
then takes the old one's place. Until then, a deletion that is cut short can be run again.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.wording import count
from redraft.jobs.state import forget_ended
from redraft.projects.deletion.listing import copies_left, copies_removed, work_in_the_way
from redraft.projects.deletion.training_sets import ThinnedSet, thinned_sets
from redraft.projects.queries.copies import find_doomed
from redraft.projects.queries.findings import doomed_files, matched
from redraft.projects.queries.rewrite import doomed_cache_keys, rewrite
from redraft.runs.selection import Selection
from redraft.store import files, spool
from redraft.store.cache import ReplyCache
from redraft.store.changes import note_change
from redraft.store.connection import alone, read
from redraft.store.database import Database
from redraft.store.errors import is_storage_fault, storage_failure
from redraft.store.file import FILE_NAME, LOG_NAME, open_database
from redraft.store.fold import fold
from redraft.store.journal import Journal
from redraft.store.snapshot import SCRATCH


class InUse(RedraftError):
    pass


@dataclass(frozen=True)
class Deletion:
    runs: int
    still_going: int
    """Runs that matched but are kept, because they or their eval haven't finished."""
    copies: tuple[str, ...] = ()
    """What goes with the runs, a phrase for each."""
    stays: tuple[str, ...] = field(default=(), compare=False)
    """What may hold the same text, and is out of reach or is no copy."""

    @property
    def is_empty(self) -> bool:
        return not self.runs and not self.copies

    @property
    def subject(self) -> str:
        """Such as "1 run and its copies"."""
        if not self.copies:
            return count(self.runs, "run")
        if not self.runs:
            return "the user's records"
        return f"{count(self.runs, 'run')} and {'its' if self.runs == 1 else 'their'} copies"


def preview_deletion(project: Project, *chosen: Selection, keep_cases: bool = False) -> Deletion:
    with read(project) as db:
        return _plan(project, db, chosen, keep_cases)[0]


def delete_runs(
    project: Project, *chosen: Selection, agreed: Deletion | None = None, keep_cases: bool = False
) -> Deletion:
    """Delete the runs of each selection. One that names only users takes their records too.

    `agreed` is the preview that a person confirmed. If more or less would go now, nothing does.
    """
    import duckdb

    folder = project.folder
    if (
        agreed is None
        and (planned := preview_deletion(project, *chosen, keep_cases=keep_cases)).is_empty
    ):
        return planned
    rewritten = folder / "history.rewritten"
    with alone(project):
        try:
            _remove(rewritten)
            drafts = list((folder / "spool").glob("*.draft"))
            with open_database(folder) as connection:
                db = Database(connection)
                fold(db, folder)
                db.checkpoint()  # In place of the journal.
                deletion, sets = _plan(project, db, chosen, keep_cases)
                if agreed and deletion != agreed:
                    raise RedraftError(
                        "History has changed since the list of what goes was made. Nothing was "
                        "deleted. Look at the list again."
                    )
                rewrite(
                    db, folder / FILE_NAME, rewritten, {each.set_id: each.counts() for each in sets}
                )
                with ReplyCache(project) as cache:
                    cache.forget(doomed_cache_keys(db))
                files.remove(project, doomed_files(db) if not deletion.is_empty else ())
            _clear_other_files(folder, sets, drafts)
            rewritten.chmod(0o600)
            rewritten.replace(folder / FILE_NAME)
            spool.sync_folder(folder)
        except (OSError, duckdb.Error) as error:
            if isinstance(error, OSError) or is_storage_fault(error):
                raise storage_failure(folder, error) from error
            raise
        finally:
            with suppress(OSError):
                _remove(rewritten)
        note_change(project)
    return deletion


def _plan(
    project: Project, db: Database, chosen: Sequence[Selection], keep_cases: bool
) -> tuple[Deletion, list[ThinnedSet]]:
    find_doomed(project, db, chosen, keep_cases)
    runs, still_going, users = matched(db)
    if not runs and not users:
        return Deletion(0, still_going), []
    sets = thinned_sets(project, db)
    if work := work_in_the_way(project, db, sets):
        raise InUse(
            f"{work} is at work on a copy of this text. Cancel it or let it finish, and try again. "
            "Nothing was deleted."
        )
    copies, stays = tuple(copies_removed(project, db, sets)), tuple(copies_left(db, sets))
    return Deletion(runs, still_going, copies, stays), sets


def _clear_other_files(folder: Path, sets: list[ThinnedSet], drafts: list[Path]) -> None:
    """A damaged file can't be searched. A draft that has outlasted the copying has no writer."""
    for each in sets:
        each.rewrite()
    for file in [*spool.damaged_files(folder), *drafts]:
        file.unlink(missing_ok=True)
    Journal(folder / LOG_NAME).clear()
    forget_ended(folder)
    # Snapshots, downloads and spilled rows, of killed processes too.
    for name in (SCRATCH, "temp"):
        shutil.rmtree(folder / name, ignore_errors=True)


def _remove(database: Path) -> None:
    for file in (database, database.with_name(f"{database.name}.wal")):
        file.unlink(missing_ok=True)
