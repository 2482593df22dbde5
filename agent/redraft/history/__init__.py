"""What Redraft stores, and all of its SQL. docs/architecture.md explains the design."""

from redraft.history.connection import close, read, transaction
from redraft.history.database import Database
from redraft.history.errors import HistoryBusy, HistoryError, NewerHistory
from redraft.history.spool import Rows, merge
from redraft.history.writer import append, save, submit

__all__ = [
    "Database",
    "HistoryBusy",
    "HistoryError",
    "NewerHistory",
    "Rows",
    "append",
    "close",
    "merge",
    "read",
    "save",
    "submit",
    "transaction",
]
