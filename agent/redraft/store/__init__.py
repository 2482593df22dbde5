"""The storage engine. Each feature has its own SQL. docs/architecture.md explains the design."""

from redraft.store.connection import close, read, transaction
from redraft.store.database import Database
from redraft.store.errors import HistoryBusy, HistoryError, NewerHistory
from redraft.store.spool import Rows, merge
from redraft.store.writer import append, save, submit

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
