"""What a backup may hold, and the check that a history is whole."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from redraft.core import privacy
from redraft.core.project import DEFAULT, FOLDER, Project, can_name_a_project
from redraft.projects.queries.whole import count_runs, read_every_value
from redraft.store import cache, files
from redraft.store.connection import read
from redraft.store.database import Database
from redraft.store.errors import (
    storage_failure,
)
from redraft.store.file import FILE_NAME, LOG_NAME, open_database
from redraft.store.fold import fold
from redraft.store.runs import end_interrupted_runs

MOST_FILES = 100_000
MOST_GROWTH = 100
"""How many times its own size a backup may unpack to, once that is over `FREE_GROWTH_BYTES`."""
FREE_GROWTH_BYTES = 500_000_000

MANIFEST = "backup.json"
# Beside the two databases. A list of what goes in, so that no key can come along by mistake.
SETTINGS = "settings.json"
_SHARED, _OWN = (SETTINGS, "models"), ("tuning", files.FOLDER, privacy.FILE_NAME)
DATABASES = (FILE_NAME, LOG_NAME, cache.FILE_NAME)
BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def kept_files(project: Project) -> Iterator[Path]:
    """The default project's folder also has what all of them share."""
    for name in (*_SHARED, *_OWN) if project.name == DEFAULT else _OWN:
        kept = project.folder / name
        yield from (file for file in (kept, *kept.rglob("*")) if file.is_file())


def project_summary(project: Project) -> tuple[int, int]:
    """How many runs it has, and how many bytes it takes."""
    with read(project) as db:
        paths = [*(project.folder / name for name in DATABASES), *kept_files(project)]
        return count_runs(db), sum(file.stat().st_size for file in paths if file.exists())


def read_through(folder: Path, *, restoring: bool = False) -> int:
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


def problem_with(archive: zipfile.ZipFile, size: int) -> str | None:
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
        if not _belongs(PurePosixPath(name).parts):
            return f"is not a Redraft backup: it holds {name[:200]!r}"
    return None


def _belongs(parts: tuple[str, ...]) -> bool:
    allowed: tuple[str, ...] = (MANIFEST, *DATABASES, *_SHARED, *_OWN)
    if parts[:1] == (FOLDER,):
        if not all(map(can_name_a_project, parts[1:2])):
            return False
        parts, allowed = parts[2:], (*DATABASES, *_OWN)
        if not parts:
            return True
    if not parts or parts[0] not in allowed or ".." in parts:
        return False
    return len(parts) == 1 or parts[0] in ("models", *_OWN)
