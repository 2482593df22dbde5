"""The ways in which storage can fail, in words that a user can act on."""

from pathlib import Path

from redraft.records import RedraftError


class HistoryError(RedraftError):
    """History could not be read or written."""


class HistoryBusy(HistoryError):
    """Another program has the database open. Writes still succeed, through the spool."""


class NewerHistory(HistoryError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The history in {path} was written by a newer version of Redraft, and has been left "
            "untouched. Upgrade Redraft, or set REDRAFT_HOME to another folder."
        )


def storage_failure(folder: Path, cause: BaseException) -> HistoryError:
    text = str(cause).splitlines()[0]
    if any(sign in text.lower() for sign in ("no space", "disk is full", "quota", "too large")):
        return HistoryError(
            f"The disk that holds {folder} is full. What was saved before is safe. "
            "Free some space and try again."
        )
    return HistoryError(f"The history in {folder} can't be used: {text}")
