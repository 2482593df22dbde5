"""Running a user's SQL so that it can't write, read other files, or hold anyone up.

DuckDB's own limits don't hold for every query, so it runs on a snapshot, in a process that is
killed when it takes too much time or memory.
"""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.history.connection import read
from redraft.history.snapshot import snapshot
from redraft.records import RedraftError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

DEFAULT_SECONDS = 30.0
DEFAULT_MEMORY_MB = 1024
LONGEST_QUERY = 100_000

_WORKER = Path(__file__).with_name("user_sql_worker.py")
_PYTHON_NEEDS = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT")
_turns = threading.BoundedSemaphore(2)


class QueryError(RedraftError):
    pass


@dataclass(frozen=True)
class QueryResult:
    table: "pa.Table"
    truncated: bool

    def rows(self) -> list[dict[str, Any]]:
        try:
            return [{k: _plain(v) for k, v in row.items()} for row in self.table.to_pylist()]
        except (OverflowError, ValueError) as error:
            raise QueryError(f"A value can't be shown ({error}). Cast it to VARCHAR.") from None

    def csv(self) -> bytes:
        from redraft.tables import write_csv

        return write_csv(self.table.column_names, self.rows())

    def parquet(self) -> bytes:
        import pyarrow as pa
        from pyarrow import parquet

        buffer = pa.BufferOutputStream()
        parquet.write_table(self.table, buffer)
        return buffer.getvalue().to_pybytes()

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=self.table.column_names)


def sql(
    query: str, *, seconds: float = DEFAULT_SECONDS, memory_mb: int = DEFAULT_MEMORY_MB
) -> "pd.DataFrame":
    """The result of one SELECT over the documented views. It never holds the history open."""
    return run_query(query, seconds=seconds, memory_mb=memory_mb).frame()


def run_query(
    query: str,
    *,
    max_rows: int | None = None,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> QueryResult:
    """One SELECT over the documented views. With `max_rows`, a longer result is cut and marked."""
    import pyarrow as pa

    if len(query) > LONGEST_QUERY:
        raise QueryError(f"The query is over {LONGEST_QUERY:,} characters long.")
    if not _turns.acquire(timeout=seconds):
        raise QueryError("Other queries are running. Try again in a moment.")
    try:
        with snapshot() as database:
            request = {"query": query, "rows": max_rows, "seconds": seconds, "memory": memory_mb}
            database.with_name("request.json").write_text(json.dumps(request), encoding="utf-8")
            _run_worker(database, seconds, memory_mb)
            table = pa.ipc.open_stream(database.with_name("result.arrow").read_bytes()).read_all()
    finally:
        _turns.release()
    if max_rows is not None and table.num_rows > max_rows:
        return QueryResult(table.slice(0, max_rows), truncated=True)
    return QueryResult(table, truncated=False)


def view_columns() -> dict[str, list[tuple[str, str]]]:
    """Each documented view's columns and their types."""
    with read() as db:
        rows = db.rows(
            "SELECT table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = 'history' AND schema_name = 'main' AND NOT internal "
            "ORDER BY table_name, column_index"
        )
    views: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        views.setdefault(row["table_name"], []).append((row["column_name"], row["data_type"]))
    return views


def _run_worker(database: Path, seconds: float, memory_mb: int) -> None:
    import psutil

    environment = {name: os.environ[name] for name in _PYTHON_NEEDS if name in os.environ}
    worker = psutil.Popen(
        [sys.executable, "-P", str(_WORKER), str(database)],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    too_large = QueryError(
        f"The query needs more than its {memory_mb:,} MB of memory. Select fewer rows or columns."
    )
    # The query's own time counts from when the worker is ready; this allows for a slow start.
    deadline, ready = time.monotonic() + seconds + 60, False
    try:
        while worker.poll() is None:
            if not ready and (ready := database.with_name("ready").exists()):
                deadline = time.monotonic() + seconds
            if time.monotonic() > deadline:
                raise QueryError(f"The query was stopped at its time limit of {seconds:g} seconds.")
            with suppress(psutil.Error):
                if worker.memory_info().rss > memory_mb * 2**20:
                    raise too_large
            time.sleep(0.01)
    finally:
        with suppress(psutil.Error):
            worker.kill()
        worker.wait()
    if worker.returncode:
        explanation = database.with_name("error.txt")
        if not explanation.exists():
            raise QueryError(f"The query's process ended unexpectedly ({worker.returncode}).")
        message = explanation.read_text(encoding="utf-8")
        raise QueryError(message) if message else too_large


def _plain(value: Any) -> Any:
    """A sum of integers arrives as a Decimal."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value
