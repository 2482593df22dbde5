"""Running SQL so that it can't write, read other files, or hold anyone up.

DuckDB's own limits don't hold for every query, so it runs in a process that is killed when it takes
too much time or memory.
"""

import json
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from redraft.tables.sandbox.child import ChildFailed, run_child
from redraft.tables.sandbox.result import QueryError, QueryResult

DEFAULT_SECONDS = 30.0
DEFAULT_MEMORY_MB = 1024
LONGEST_QUERY = 100_000
MOST_ROWS = 10_000_000
MOST_BYTES = 4_000_000_000

_WORKER = Path(__file__).with_name("worker.py")
_turns = threading.BoundedSemaphore(2)


class Mounted(NamedTuple):
    """The `table` of a DuckDB file, which a query knows as `name`."""

    name: str
    file: Path
    table: str


def run_select(
    query: str,
    database: AbstractContextManager[Path | Sequence[Mounted]],
    folder: Path,
    *,
    first: tuple[int, int] | None = None,
    held: bool = False,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
    stop: threading.Event | None = None,
) -> QueryResult:
    """One SELECT, whose result is left in an empty `folder`. A full disk raises OSError.

    `database` gives a DuckDB file that nobody is writing, or tables of several. It may be a large
    copy, so it is entered only when the query's turn comes. With `first`, a number of rows and of
    bytes, a longer result is cut and marked. A result that is to be `held` whole counts toward the
    memory limit. Given `stop`, the query waits for its turn until that is set.
    """
    import pyarrow as pa

    if len(query) > LONGEST_QUERY:
        raise QueryError(f"The query is over {LONGEST_QUERY:,} characters long.")
    rows, size = first or (MOST_ROWS, MOST_BYTES)
    request = {"query": query, "seconds": seconds, "memory": memory_mb, "held": held}
    request |= {"rows": rows, "bytes": size, "cut": bool(first)}
    while not _turns.acquire(timeout=0.1 if stop else seconds):
        if stop is None or stop.is_set():
            raise QueryError("Other queries are running. Try again in a moment.")
    try:
        with database as source:
            request["database" if isinstance(source, Path) else "tables"] = source
            (folder / "request.json").write_text(json.dumps(request, default=str), encoding="utf-8")
            run_child(_WORKER, folder, seconds, memory_mb, stop)
    except ChildFailed as failure:
        reasons = {
            "time": f"The query was stopped at its time limit of {seconds:g} seconds.",
            "memory": f"The query needs more than its {memory_mb:,} MB of memory. Select fewer "
            "rows or columns.",
            "crash": f"The query's process ended unexpectedly ({failure.detail}).",
        }
        raise QueryError(reasons.get(failure.why, failure.detail)) from None
    finally:
        _turns.release()
    path = folder / "result.arrow"
    with pa.OSFile(str(path)) as result:
        return QueryResult(path, pa.ipc.open_stream(result).schema, (folder / "cut").exists())
