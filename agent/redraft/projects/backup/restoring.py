"""Restoring a backup. It adds to the data folder, and takes nothing that is there."""

import filecmp
import json
import shutil
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.settings import (
    Settings,
    SettingsError,
    asset_root,
    changing_settings,
    home,
    load_settings,
)
from redraft.core.wording import count, joined
from redraft.library.queries.variants import starter_variants
from redraft.projects.backup.contents import (
    BAD_ZIP,
    MANIFEST,
    SETTINGS,
    kept_files,
    problem_with,
    read_through,
)
from redraft.projects.queries.whole import SavedSuite, holds_more_than
from redraft.store import cache, journal, spool
from redraft.store.changes import note_change
from redraft.store.connection import alone
from redraft.store.database import Database
from redraft.store.errors import (
    DiskFull,
    HistoryError,
    NewerHistory,
    storage_failure,
)
from redraft.store.file import FILE_NAME, LOG_NAME, open_database
from redraft.store.fold import fold
from redraft.store.migrate import format_version
from redraft.store.snapshot import scratch_folder
from redraft.tables.formats.yaml_text import read_yaml

# A scheduler can run code on this machine, so only its own people may name one.
_NOT_TAKEN = {"endpoints", "scheduler"}


class Restored(NamedTuple):
    """`kept` names the settings that differ here from the backup's, and have stayed."""

    runs: int
    projects: list[str]
    kept: list[str]

    @property
    def sentence(self) -> str:
        where = f" in {count(len(self.projects), 'project')}" * (len(self.projects) > 1)
        kept = f" Your own settings were kept for {joined(self.kept)}." if self.kept else ""
        return f"Restored {count(self.runs, 'run')}{where}.{kept} Keys are not in a backup."


def restore(source: Path | BinaryIO) -> Restored:
    """Each project in the backup must be new here, or empty."""
    default, path = Project.default(), source if isinstance(source, Path) else Path(source.name)
    with scratch_folder(default) as unpacked, scratch_folder(default) as displaced:
        _unpack(default, source, path, unpacked)
        brought = Project.inside(unpacked)
        runs = sum(_runs_in(each, path) for each in brought)
        try:
            theirs = load_settings(unpacked)
        except SettingsError as error:
            raise _refusal(path, "is damaged: its settings can't be read") from error
        here = {each.name.casefold() for each in Project.every()}
        with ExitStack() as locks, ExitStack() as undo:
            try:
                for each in brought:
                    project = Project.named(each.name, make=True)
                    if each.name.casefold() not in here:
                        undo.callback(shutil.rmtree, project.folder, ignore_errors=True)
                    locks.enter_context(alone(project))
                    _require_empty(project.folder)
                for each in brought:
                    _move_in(each, Path(tempfile.mkdtemp(dir=displaced)), undo)
                with changing_settings() as ours:
                    kept = _add_settings(ours, theirs)
            except OSError as error:
                raise storage_failure(default.folder, error) from error
            undo.pop_all()
            for each in brought:
                note_change(Project.named(each.name))
    return Restored(runs, [each.name for each in brought], kept)


def _runs_in(unpacked: Project, path: Path) -> int:
    try:
        if not (unpacked.folder / FILE_NAME).exists():
            raise HistoryError(f"The project {unpacked.name} has no history.")
        return read_through(unpacked.folder, restoring=True)
    except NewerHistory:
        raise NewerHistory(path) from None
    except DiskFull:
        raise DiskFull(home()) from None
    except HistoryError as error:
        raise _refusal(path, "is damaged: the history in it can't be read whole") from error


def _add_settings(ours: Settings, theirs: Settings) -> list[str]:
    """Fill in what is not set here. Returns the names of what is set here, and differs."""
    own = {each.name: each for each in ours.endpoints}
    kept = [f"the endpoint {e.name}" for e in theirs.endpoints if own.get(e.name, e) != e]
    ours.endpoints += [each for each in theirs.endpoints if each.name not in own]
    for tool in theirs.tools.values():
        tool.restored = bool(tool.command) and ours.tools.get(tool.name) != tool
    set_here = ours.model_dump(exclude_defaults=True)
    for name, value in theirs.model_dump(exclude_defaults=True, exclude=_NOT_TAKEN).items():
        mine = set_here.get(name, value)
        if isinstance(value, dict):
            kept += [f"{key} ({name})" for key in value if mine.get(key, value[key]) != value[key]]
            mine = value | mine
        elif mine != value:
            kept.append(name.replace("_", " "))
        setattr(ours, name, mine)
    return kept


def _refusal(path: Path, problem: str) -> RedraftError:
    return RedraftError(f"{path} {problem}. Nothing was restored.")


def _unpack(project: Project, source: Path | BinaryIO, path: Path, target: Path) -> None:
    try:
        size = source.stat().st_size if isinstance(source, Path) else source.seek(0, 2)
        with zipfile.ZipFile(source) as archive:
            described = archive.getinfo(MANIFEST)
            problem = problem_with(archive, size)
            # A newer backup may well hold files that this version doesn't know.
            if not problem or "it holds" in problem:
                with archive.open(described) as manifest:
                    if json.loads(manifest.read(10_000))["format"] > format_version():
                        raise NewerHistory(path)
            if problem:
                raise _refusal(path, problem)
            archive.getinfo(FILE_NAME)
            members = [each for each in archive.infolist() if each.filename != MANIFEST]
            if sum(member.file_size for member in members) > shutil.disk_usage(target).free:
                raise RedraftError(f"{project.folder} has too little free space to unpack {path}.")
            archive.extractall(target, members)
    except (*BAD_ZIP, KeyError, ValueError, TypeError) as error:
        raise _refusal(path, "is not a Redraft backup, or is damaged") from error
    except OSError as error:
        if error.filename == str(path):
            raise RedraftError(f"Can't read {path}: {error.strerror}.") from error
        if isinstance(full := storage_failure(project.folder, error), DiskFull):
            raise full from error
        raise _refusal(path, f"can't be unpacked ({error.strerror})") from error


def _require_empty(folder: Path) -> None:
    """A folder that holds only the starters, because the app was opened, counts as empty."""
    import duckdb

    if not (folder / FILE_NAME).exists() and not spool.waiting(folder):
        return
    try:
        with open_database(folder) as connection:
            db = Database(connection)
            fold(db, folder)
            used = _holds_work(db)
    except duckdb.Error as error:
        raise storage_failure(folder, error) from error
    if used:
        raise RedraftError(
            f"{folder} already holds work, which a restore would overwrite. "
            "Set REDRAFT_HOME to an empty folder, and restore there."
        )


def _holds_work(db: Database) -> bool:
    index = read_yaml((asset_root() / "data" / "suites" / "starters.yaml").read_bytes(), "starters")
    suites = {SavedSuite(name, 1, entry["description"]) for name, entry in index.items()}
    return holds_more_than(db, suites, starter_variants())


def _move_in(unpacked: Project, displaced: Path, undo: ExitStack) -> None:
    """The database goes last, so that a killed restore can be run again."""
    source, folder = unpacked.folder, Project.named(unpacked.name).folder
    others = [
        file.relative_to(source) for file in kept_files(unpacked) if file != source / SETTINGS
    ]
    for each in others:
        if (folder / each).is_file() and not filecmp.cmp(folder / each, source / each, False):
            raise RedraftError(
                f"{folder / each} differs from the backup's file of that name. Move it away, and "
                "try again. Nothing was restored."
            )
    names = [name for name in others if not (folder / name).exists()]
    names += [Path(name) for name in (cache.FILE_NAME, FILE_NAME) if (source / name).exists()]
    journal.Journal(folder / LOG_NAME).clear()
    for name in (LOG_NAME, *cache.FILES, FILE_NAME):
        if (folder / name).is_file():
            shutil.move(folder / name, displaced / name)
            undo.callback(shutil.move, displaced / name, folder / name)
    for each in names:
        for parent in reversed(each.parents):
            (folder / parent).mkdir(mode=0o700, exist_ok=True)
        (source / each).chmod(0o600)
        undo.callback((folder / each).unlink, missing_ok=True)
        shutil.move(source / each, folder / each)  # `models` may link to another disk.
    spool.sync_folder(folder)
