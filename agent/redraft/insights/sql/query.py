"""Running a user's SQL so that it can't write, read other files, or hold anyone up.

DuckDB's own limits don't hold for every query, so it runs on a snapshot, in a process that is
killed when it takes too much time or memory. Its result waits on disk, to be read in pieces.
"""

import errno
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.core.files import replacing
from redraft.core.project import Project
from redraft.core.records import RedraftError
from redraft.core.settings import REDACTED, secret_forms
from redraft.store.connection import read
from redraft.store.errors import DiskFull, storage_failure
from redraft.store.snapshot import scratch_folder, snapshot

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

DEFAULT_SECONDS = 30.0
DEFAULT_MEMORY_MB = 1024
LONGEST_QUERY = 100_000
MOST_ROWS = 10_000_000
MOST_BYTES = 4_000_000_000

_WORKER = Path(__file__).parents[2] / "tables" / "sandbox" / "worker.py"
_PYTHON_NEEDS = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT")
_ROW_GROUP_BYTES = 16_000_000
_turns = threading.BoundedSemaphore(2)


class QueryError(RedraftError):
    pass


@dataclass(frozen=True)
class QueryResult:
    """A result on disk, which can be read any number of times until `run_query` ends."""

    path: Path
    schema: "pa.Schema"
    truncated: bool

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for batch in self._batches():
            yield from zip(*map(_values, batch.columns), strict=True)

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        # A column at a time, as Python's objects are far larger than the frame's.
        columns = {
            name: pd.Series([value for batch in self._batches() for value in _values(batch[name])])
            for name in self.columns
        }
        return pd.DataFrame(columns, copy=False)

    def write_csv(self, path: Path) -> None:
        from redraft.tables import write_csv

        write_csv(path, self.columns, self.rows())

    def write_parquet(self, path: Path) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        group, size = [], 0
        try:
            with replacing(path) as file, parquet.ParquetWriter(file, self.schema) as writer:
                for batch in self._batches():
                    group.append(batch)
                    if (size := size + batch.nbytes) > _ROW_GROUP_BYTES:
                        writer.write_table(pa.Table.from_batches(group))
                        group, size = [], 0
                if group:
                    writer.write_table(pa.Table.from_batches(group))
        except pa.ArrowException as error:
            raise QueryError(
                f"Parquet can't hold a column ({error}). Cast it to VARCHAR."
            ) from None

    def _batches(self) -> Iterator["pa.RecordBatch"]:
        import pyarrow as pa

        keys = secret_forms()
        with pa.OSFile(str(self.path)) as file:
            for batch in pa.ipc.open_stream(file):
                columns = [_without_keys(column, keys) for column in batch.columns]
                yield pa.record_batch(columns, schema=self.schema)


def sql(
    project: Project,
    query: str,
    *,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> "pd.DataFrame":
    """The result of one SELECT over the documented views. It never holds the history open."""
    with run_query(project, query, seconds=seconds, memory_mb=memory_mb, held=True) as result:
        return result.frame()


@contextmanager
def run_query(
    project: Project,
    query: str,
    *,
    first: tuple[int, int] | None = None,
    held: bool = False,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> Iterator[QueryResult]:
    """One SELECT over the documented views.

    With `first`, a number of rows and of bytes, a longer result is cut and marked. A result that
    is to be `held` whole counts toward the memory limit.
    """
    import pyarrow as pa

    if len(query) > LONGEST_QUERY:
        raise QueryError(f"The query is over {LONGEST_QUERY:,} characters long.")
    rows, size = first or (MOST_ROWS, MOST_BYTES)
    request = {"query": query, "seconds": seconds, "memory": memory_mb, "held": held}
    request |= {"rows": rows, "bytes": size, "cut": bool(first)}
    with scratch_folder(project) as folder:
        path = folder / "result.arrow"
        if not _turns.acquire(timeout=seconds):
            raise QueryError("Other queries are running. Try again in a moment.")
        try:
            with snapshot(project) as database:
                order = json.dumps(request | {"result": str(path)})
                database.with_name("request.json").write_text(order, encoding="utf-8")
                _run_worker(project, database, seconds, memory_mb)
                truncated = database.with_name("cut").exists()
        except OSError as error:
            raise storage_failure(project.folder, error) from error
        finally:
            _turns.release()
        with pa.OSFile(str(path)) as file:
            schema = pa.ipc.open_stream(file).schema
        yield QueryResult(path, schema, truncated)


def view_columns(project: Project) -> dict[str, list[tuple[str, str]]]:
    """Each documented view's columns and their types."""
    with read(project) as db:
        rows = db.rows(
            "SELECT table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = 'history' AND schema_name = 'main' AND NOT internal "
            "ORDER BY table_name, column_index"
        )
    views: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        views.setdefault(row["table_name"], []).append((row["column_name"], row["data_type"]))
    return views


def _run_worker(project: Project, database: Path, seconds: float, memory_mb: int) -> None:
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
    if worker.returncode == errno.ENOSPC:
        raise DiskFull(project.folder)
    if worker.returncode:
        explanation = database.with_name("error.txt")
        if not explanation.exists():
            raise QueryError(f"The query's process ended unexpectedly ({worker.returncode}).")
        message = explanation.read_text(encoding="utf-8")
        raise QueryError(message) if message else too_large


def _without_keys(column: "pa.Array", keys: list[str]) -> "pa.Array":
    """History holds a key that was written down before Redraft knew it for one."""
    from pyarrow import compute, types

    for key in keys if types.is_string(column.type) else []:
        column = compute.replace_substring(column, key, REDACTED)
    return column


def _values(column: "pa.Array") -> list[Any]:
    try:
        return [_plain(value) for value in column.to_pylist()]
    except (OverflowError, ValueError) as error:
        raise QueryError(f"A value can't be shown ({error}). Cast it to VARCHAR.") from None


def _plain(value: Any) -> Any:
    """A sum of integers arrives as a Decimal."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value
