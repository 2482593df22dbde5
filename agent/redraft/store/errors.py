"""The ways in which storage can fail, in words that a user can act on."""

from pathlib import Path

from redraft.core.failures import NotRecorded

_FULL = ("no space left", "disk is full", "quota exceeded", "file too large", "not enough space")
_DAMAGE = {
    "could not read enough bytes": "its file is cut short",
    "could not read all bytes": "its file is cut short",
    "not a valid duckdb": "its file is not a database",
    "replaying wal": "its log can't be read",
    "corrupt database": "part of it fails its checksum",
    "serialization error": "part of it can't be read",
}


class HistoryError(NotRecorded):
    """History could not be read or written."""


class HistoryBusy(HistoryError):
    """Another program has the database open. Writes still succeed, through the spool."""


class NewerHistory(HistoryError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The history in {path} was written by a newer version of Redraft, and has been left "
            "untouched. Upgrade Redraft, or set REDRAFT_HOME to another folder."
        )


class DamagedHistory(HistoryError):
    def __init__(self, folder: Path, how: str) -> None:
        super().__init__(
            f"The history in {folder} is damaged: {how}. To go on from a backup, stop Redraft, "
            "rename that folder or set REDRAFT_HOME to a new one, and run: "
            "redraft data restore BACKUP.zip"
        )
        self.how = how


class DiskFull(HistoryError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"The disk that holds {folder} is full. What was saved before is safe. "
            "Free some space and try again."
        )


def storage_failure(folder: Path, cause: BaseException) -> HistoryError:
    text = str(cause).lower()
    if any(sign in text for sign in _FULL):
        return DiskFull(folder)
    for sign, how in _DAMAGE.items():
        if sign in text:
            return DamagedHistory(folder, how)
    first_line = str(cause).partition("\n")[0]
    return HistoryError(f"The history in {folder} can't be used: {first_line}")


def is_storage_fault(error: BaseException) -> bool:
    """Whether DuckDB failed for a reason other than the query. A bad checksum has no subclass."""
    import duckdb

    broken = (duckdb.OperationalError, duckdb.FatalException, duckdb.InternalException)
    return isinstance(error, broken) or type(error) is duckdb.Error
