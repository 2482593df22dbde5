"""Making a backup."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from redraft.core.errors import RedraftError
from redraft.core.files import WriteError, replacing, require_writable
from redraft.core.project import Project
from redraft.core.records import now
from redraft.core.settings import home
from redraft.projects.backup.contents import (
    BAD_ZIP,
    MANIFEST,
    kept_files,
    problem_with,
    read_through,
)
from redraft.store import cache, journal, spool
from redraft.store.connection import alone
from redraft.store.errors import (
    DamagedHistory,
    DiskFull,
    HistoryError,
    NewerHistory,
)
from redraft.store.file import FILE_NAME, LOG_NAME
from redraft.store.migrate import format_version
from redraft.store.snapshot import scratch_folder


def back_up(path: Path) -> int:
    """Write a backup while others go on working, and return its size in bytes."""
    if path.exists():
        raise RedraftError(f"{path} already exists. Choose another name for the backup.")
    require_writable(path)
    with _working_folder(Project.default(), path) as work, replacing(path, private=True) as file:
        with zipfile.ZipFile(
            file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            manifest = {"format": format_version(), "made_at": now().isoformat()}
            archive.writestr(MANIFEST, json.dumps(manifest))
            for project in Project.every():
                with tempfile.TemporaryDirectory(dir=work) as copy:
                    _pack(project, Path(copy), archive)
            for member in archive.infolist():
                member.external_attr = 0o100600 << 16
        _read_back(file, path)
    return path.stat().st_size


def _pack(project: Project, work: Path, archive: zipfile.ZipFile) -> None:
    _copy_history(project, work)
    place = project.folder.relative_to(home())
    archive.write(work / FILE_NAME, place / FILE_NAME)
    if (project.folder / cache.FILE_NAME).exists():
        with cache.ReplyCache(project) as replies:
            replies.copy_to(work / cache.FILE_NAME)
    if (work / cache.FILE_NAME).exists():
        archive.write(work / cache.FILE_NAME, place / cache.FILE_NAME)
    for kept in kept_files(project):
        with suppress(FileNotFoundError):  # A job has just finished with it.
            archive.write(kept, kept.relative_to(home()))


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
        read_through(work)
    except DamagedHistory as error:
        raise HistoryError(f"No backup was made. {DamagedHistory(folder, error.how)}") from error
    except NewerHistory:
        raise NewerHistory(folder) from None
    except DiskFull:
        raise HistoryError(
            f"No backup was made: the disk that holds {work.parent} is full. A backup needs room "
            "for two copies of the history while it is made."
        ) from None


def _read_back(file: BinaryIO, path: Path) -> None:
    file.flush()
    with suppress(*BAD_ZIP), zipfile.ZipFile(file) as archive:
        if problem := problem_with(archive, file.seek(0, 2)):
            raise RedraftError(f"No backup was made: {path} {problem}.")
        if archive.testzip() is None:
            return
    raise RedraftError(f"No backup was made: {path} didn't read back as written. Check that disk.")
