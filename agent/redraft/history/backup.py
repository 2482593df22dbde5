"""A backup is one zip file of the data folder, without its keys."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from redraft.history import cache
from redraft.history.changes import note_change
from redraft.history.connection import alone, read, transaction
from redraft.history.errors import NewerHistory, storage_failure
from redraft.history.file import FILE_NAME
from redraft.history.migrate import format_version
from redraft.history.runs import end_interrupted_runs
from redraft.history.snapshot import scratch_folder, snapshot
from redraft.history.variants import starter_variants
from redraft.records import RedraftError, now
from redraft.settings import home

_MANIFEST = "backup.json"
# Beside the two databases. A list of what goes in, so that no key can come along by mistake.
_KEPT = ("settings.json", "models", "tuning")
_ALLOWED = (_MANIFEST, FILE_NAME, f"{FILE_NAME}.wal", cache.FILE_NAME, *_KEPT)


def back_up(path: Path) -> int:
    """Write a backup while others go on working, and return its size in bytes."""
    if path.exists():
        raise RedraftError(f"{path} already exists. Choose another name for the backup.")
    draft = path.with_name(f"{path.name}.draft")
    manifest = {"format": format_version(), "made_at": now().isoformat()}
    try:
        draft.touch(mode=0o600)
        with (
            snapshot() as database,
            cache.ReplyCache() as replies,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            replies.copy_to(database.with_name(cache.FILE_NAME))
            archive.writestr(_MANIFEST, json.dumps(manifest))
            for file in database.parent.iterdir():
                archive.write(file, file.name)
            for file in _kept_files():
                archive.write(file, file.relative_to(home()))
        draft.replace(path)
    except OSError as error:
        raise RedraftError(f"Can't write the backup {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()
    return path.stat().st_size


def restore(path: Path) -> int:
    """Fill an empty data folder from a backup, and return how many runs it now has."""
    folder = home()
    with scratch_folder() as unpacked:
        _unpack(path, unpacked)
        _require_empty()
        with alone():
            for name in (f"{FILE_NAME}.wal", FILE_NAME):
                (folder / name).unlink(missing_ok=True)
            for end in ("", "-wal", "-shm"):
                (folder / f"{cache.FILE_NAME}{end}").unlink(missing_ok=True)
            # The database goes last, so that a restore that is cut short can be run again.
            files = [file for file in unpacked.rglob("*") if file.is_file()]
            for file in sorted(files, key=lambda each: each == unpacked / FILE_NAME):
                target = folder / file.relative_to(unpacked)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    with transaction() as db:
        end_interrupted_runs(db, None)
        note_change()
        return db.value("SELECT count(*) FROM store.run_facts")


def folder_summary() -> tuple[int, int]:
    """How many runs there are, and how many bytes the data folder holds."""
    with read() as db:
        runs = db.value("SELECT count(*) FROM store.run_facts")
        files = [*home().glob(f"{FILE_NAME}*"), *home().glob(cache.FILE_NAME), *_kept_files()]
        return runs, sum(file.stat().st_size for file in files if file.exists())


def _kept_files() -> Iterator[Path]:
    for kept in (home() / name for name in _KEPT):
        yield from (file for file in (kept, *kept.rglob("*")) if file.is_file())


def _require_empty() -> None:
    """A folder that holds only the starters, because the app was opened once, counts as empty."""
    with read() as db:
        used = db.value(
            "SELECT (SELECT count(*) FROM store.run_starts) + (SELECT count(*) FROM store.suites) "
            "+ (SELECT count(*) FROM store.judges) + (SELECT count(*) FROM store.experiments) "
            "+ (SELECT count(*) FROM variants WHERE version > 1 OR NOT list_contains(?, name))",
            [list(starter_variants())],
        )
    if used:
        raise RedraftError(
            f"{home()} already holds work, which a restore would overwrite. "
            "Set REDRAFT_HOME to an empty folder, and restore there."
        )


def _unpack(path: Path, target: Path) -> None:
    not_a_backup = f"{path} is not a Redraft backup, or is damaged"
    try:
        with zipfile.ZipFile(path) as archive:
            with archive.open(_MANIFEST) as manifest:
                if json.loads(manifest.read(10_000))["format"] > format_version():
                    raise NewerHistory(path)
            members = [each for each in archive.infolist() if each.filename != _MANIFEST]
            archive.getinfo(FILE_NAME)
            for member in members:
                parts = PurePosixPath(member.filename).parts
                if not parts or parts[0] not in _ALLOWED or ".." in parts:
                    raise RedraftError(f"{not_a_backup}: it holds {member.filename!r}.")
            if sum(member.file_size for member in members) > shutil.disk_usage(target).free:
                raise RedraftError(f"{home()} has too little free space to unpack {path}.")
            archive.extractall(target, members)
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError) as error:
        raise RedraftError(f"{not_a_backup}. Nothing was restored.") from error
    except OSError as error:
        if error.filename == str(path):
            raise RedraftError(f"Can't read {path}: {error.strerror}.") from error
        raise storage_failure(home(), error) from error
