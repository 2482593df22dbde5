"""A backup is one zip file of the data folder, without its keys.

All of the history is read through before a backup is made, and again before one is restored.
"""

import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from redraft.core.errors import RedraftError
from redraft.core.files import WriteError, replacing, require_writable
from redraft.core.project import Project
from redraft.core.records import now
from redraft.core.settings import asset_root
from redraft.library.queries.variants import starter_variants
from redraft.projects.queries.backup import (
    SavedSuite,
    count_runs,
    holds_more_than,
    read_every_value,
)
from redraft.store import cache, journal, spool
from redraft.store.changes import note_change
from redraft.store.connection import alone, read
from redraft.store.database import Database
from redraft.store.errors import (
    DamagedHistory,
    DiskFull,
    HistoryError,
    NewerHistory,
    storage_failure,
)
from redraft.store.file import FILE_NAME, LOG_NAME, open_database
from redraft.store.fold import fold
from redraft.store.migrate import format_version
from redraft.store.runs import end_interrupted_runs
from redraft.store.snapshot import scratch_folder
from redraft.tables.formats.yaml_text import read_yaml

MOST_FILES = 100_000
MOST_GROWTH = 100
"""How many times its own size a backup may unpack to, once that is over `FREE_GROWTH_BYTES`."""
FREE_GROWTH_BYTES = 500_000_000

_MANIFEST = "backup.json"
# Beside the two databases. A list of what goes in, so that no key can come along by mistake.
_KEPT = ("settings.json", "models", "tuning")
_DATABASES = (FILE_NAME, LOG_NAME, cache.FILE_NAME)
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def back_up(project: Project, path: Path) -> int:
    """Write a backup while others go on working, and return its size in bytes."""
    if path.exists():
        raise RedraftError(f"{path} already exists. Choose another name for the backup.")
    require_writable(path)
    with _working_folder(project, path) as work:
        _copy_history(project, work)
        if (project.folder / cache.FILE_NAME).exists():
            with cache.ReplyCache(project) as replies:
                replies.copy_to(work / cache.FILE_NAME)
        with replacing(path, private=True) as file:
            _pack(project, work, file)
            _read_back(file, path)
    return path.stat().st_size


def restore(project: Project, source: Path | BinaryIO) -> int:
    """Fill an empty data folder from a backup, and return how many runs it now has."""
    folder, path = project.folder, source if isinstance(source, Path) else Path(source.name)
    with scratch_folder(project) as unpacked, scratch_folder(project) as displaced:
        _unpack(project, source, path, unpacked)
        try:
            runs = _read_through(unpacked, restoring=True)
        except NewerHistory:
            raise NewerHistory(path) from None
        except DiskFull:
            raise DiskFull(folder) from None
        except HistoryError as error:
            raise _refusal(path, "is damaged: the history in it can't be read whole") from error
        with alone(project):
            try:
                _require_empty(folder)
                _move_in(unpacked, folder, displaced)
            except OSError as error:
                raise storage_failure(folder, error) from error
            note_change(project)
    return runs


def folder_summary(project: Project) -> tuple[int, int]:
    """How many runs there are, and how many bytes the data folder holds."""
    with read(project) as db:
        runs = count_runs(db)
        files = [*(project.folder / name for name in _DATABASES), *_kept_files(project.folder)]
        return runs, sum(file.stat().st_size for file in files if file.exists())


def _kept_files(folder: Path) -> Iterator[Path]:
    for kept in (folder / name for name in _KEPT):
        yield from (file for file in (kept, *kept.rglob("*")) if file.is_file())


@contextmanager
def _working_folder(project: Project, backup: Path) -> Iterator[Path]:
    """On the disk with more room, so that a full one can still be backed up to another."""
    here, there = project.folder, backup.absolute().parent
    same_disk = here.stat().st_dev == there.stat().st_dev
    try:
        if same_disk or shutil.disk_usage(here).free >= shutil.disk_usage(there).free:
            with scratch_folder(project) as folder:
                yield folder
        else:
            with tempfile.TemporaryDirectory(prefix=".redraft-", dir=there) as name:
                yield Path(name)
    except OSError as error:
        raise WriteError(backup, error) from error


def _copy_history(project: Project, work: Path) -> None:
    """The waiting writes are folded into the copy, so nothing is written to the history's disk."""
    folder = project.folder
    with alone(project):
        files = [folder / FILE_NAME, folder / LOG_NAME, *spool.waiting(folder)]
        for file in [*files, *journal.Journal(folder / LOG_NAME).entries().values()]:
            if file.exists():
                target = work / file.relative_to(folder)
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, target)
    try:
        _read_through(work)
    except DamagedHistory as error:
        raise HistoryError(f"No backup was made. {DamagedHistory(folder, error.how)}") from error
    except NewerHistory:
        raise NewerHistory(folder) from None
    except DiskFull:
        raise HistoryError(
            f"No backup was made: the disk that holds {work.parent} is full. A backup needs room "
            "for two copies of the history while it is made."
        ) from None


def _read_through(folder: Path, *, restoring: bool = False) -> int:
    """Bring a private copy up to date, read every value in it, and return how many runs it has."""
    import duckdb

    try:
        with open_database(folder) as connection:
            db = Database(connection)
            fold(db, folder)
            if restoring:
                end_interrupted_runs(db, None)
            read_every_value(db, folder / FILE_NAME)
            return count_runs(db)
    except (duckdb.Error, ValueError) as error:
        raise storage_failure(folder, error) from error


def _pack(project: Project, work: Path, file: BinaryIO) -> None:
    manifest = {"format": format_version(), "made_at": now().isoformat()}
    with zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.write(work / FILE_NAME, FILE_NAME)
        if (work / cache.FILE_NAME).exists():
            archive.write(work / cache.FILE_NAME, cache.FILE_NAME)
        for kept in _kept_files(project.folder):
            with suppress(FileNotFoundError):  # A job has just finished with it.
                archive.write(kept, kept.relative_to(project.folder))
        for member in archive.infolist():
            member.external_attr = 0o100600 << 16


def _read_back(file: BinaryIO, path: Path) -> None:
    file.flush()
    with suppress(*_BAD_ZIP), zipfile.ZipFile(file) as archive:
        if problem := _problem(archive, file.seek(0, 2)):
            raise RedraftError(f"No backup was made: {path} {problem}.")
        if archive.testzip() is None:
            return
    raise RedraftError(f"No backup was made: {path} didn't read back as written. Check that disk.")


def _problem(archive: zipfile.ZipFile, size: int) -> str | None:
    """Why a zip can't be restored, as far as its list of files tells."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if len(members) > MOST_FILES:
        return f"holds more than the limit of {MOST_FILES:,} files"
    if unpacked > max(FREE_GROWTH_BYTES, MOST_GROWTH * size):
        return (
            f"would unpack to {unpacked / 1e6:,.0f} MB, past the limit of {MOST_GROWTH} times "
            "its own size"
        )
    for member in members:
        name = member.filename
        if member.flag_bits & 1:
            return "is encrypted. Unpack it, and zip its files again with no password"
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return (
                "is compressed by another method than Deflate, such as Deflate64. Unpack it, and "
                "zip its files again with Deflate"
            )
        parts = PurePosixPath(name).parts
        inside = parts and parts[0] in ("models", "tuning") and ".." not in parts
        if not inside and name not in (_MANIFEST, *_DATABASES, *_KEPT):
            return f"is not a Redraft backup: it holds {name[:200]!r}"
    return None


def _refusal(path: Path, problem: str) -> RedraftError:
    return RedraftError(f"{path} {problem}. Nothing was restored.")


def _unpack(project: Project, source: Path | BinaryIO, path: Path, target: Path) -> None:
    try:
        size = source.stat().st_size if isinstance(source, Path) else source.seek(0, 2)
        with zipfile.ZipFile(source) as archive:
            described = archive.getinfo(_MANIFEST)
            problem = _problem(archive, size)
            # A newer backup may well hold files that this version doesn't know.
            if not problem or "it holds" in problem:
                with archive.open(described) as manifest:
                    if json.loads(manifest.read(10_000))["format"] > format_version():
                        raise NewerHistory(path)
            if problem:
                raise _refusal(path, problem)
            archive.getinfo(FILE_NAME)
            members = [each for each in archive.infolist() if each.filename != _MANIFEST]
            if sum(member.file_size for member in members) > shutil.disk_usage(target).free:
                raise RedraftError(f"{project.folder} has too little free space to unpack {path}.")
            archive.extractall(target, members)
    except (*_BAD_ZIP, KeyError, ValueError, TypeError) as error:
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


def _move_in(unpacked: Path, folder: Path, displaced: Path) -> None:
    """All of the files, or none. The database goes last, so a killed restore can be run again."""
    brought = [*_kept_files(unpacked), unpacked / cache.FILE_NAME, unpacked / FILE_NAME]
    names = [file.relative_to(unpacked) for file in brought if file.exists()]
    in_the_way = [*map(Path, (LOG_NAME, *cache.FILES)), *names]
    journal.Journal(folder / LOG_NAME).clear()
    with ExitStack() as undo:
        for number, name in enumerate(in_the_way):
            if (folder / name).is_file():
                shutil.move(folder / name, displaced / str(number))
                undo.callback(shutil.move, displaced / str(number), folder / name)
        for name in names:
            for parent in reversed(name.parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            (unpacked / name).chmod(0o600)
            undo.callback((folder / name).unlink, missing_ok=True)
            shutil.move(unpacked / name, folder / name)  # `models` may link to another disk.
        spool.sync_folder(folder)
        undo.pop_all()
