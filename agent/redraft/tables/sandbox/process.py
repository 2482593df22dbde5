"""Running SQL so that it can't write, read other files, or hold anyone up.

DuckDB's own limits don't hold for every query, so it runs in a process that is killed when it takes
too much time or memory.
"""

import errno
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from redraft.tables.sandbox.result import QueryError, QueryResult

DEFAULT_SECONDS = 30.0
DEFAULT_MEMORY_MB = 1024
LONGEST_QUERY = 100_000
MOST_ROWS = 10_000_000
MOST_BYTES = 4_000_000_000

_WORKER = Path(__file__).with_name("worker.py")
_PYTHON_NEEDS = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT")
_turns = threading.BoundedSemaphore(2)


def run_select(
    query: str,
    database: AbstractContextManager[Path],
    folder: Path,
    *,
    first: tuple[int, int] | None = None,
    held: bool = False,
    seconds: float = DEFAULT_SECONDS,
    memory_mb: int = DEFAULT_MEMORY_MB,
) -> QueryResult:
    """One SELECT, whose result is left in an empty `folder`. A full disk raises OSError.

    `database` gives a DuckDB file that nobody is writing. It may be a large copy, so it is entered
    only when the query's turn comes. With `first`, a number of rows and of bytes, a longer result
    is cut and marked. A result that is to be `held` whole counts toward the memory limit.
    """
    import pyarrow as pa

    if len(query) > LONGEST_QUERY:
        raise QueryError(f"The query is over {LONGEST_QUERY:,} characters long.")
    rows, size = first or (MOST_ROWS, MOST_BYTES)
    request = {"query": query, "seconds": seconds, "memory": memory_mb, "held": held}
    request |= {"rows": rows, "bytes": size, "cut": bool(first)}
    if not _turns.acquire(timeout=seconds):
        raise QueryError("Other queries are running. Try again in a moment.")
    try:
        with database as file:
            order = json.dumps(request | {"database": str(file)})
            (folder / "request.json").write_text(order, encoding="utf-8")
            _run_worker(folder, seconds, memory_mb)
    finally:
        _turns.release()
    path = folder / "result.arrow"
    with pa.OSFile(str(path)) as result:
        return QueryResult(path, pa.ipc.open_stream(result).schema, (folder / "cut").exists())


def _run_worker(folder: Path, seconds: float, memory_mb: int) -> None:
    import psutil

    environment = {name: os.environ[name] for name in _PYTHON_NEEDS if name in os.environ}
    worker = psutil.Popen(
        [sys.executable, "-P", str(_WORKER), str(folder)],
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
            if not ready and (ready := (folder / "ready").exists()):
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
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if worker.returncode:
        explanation = folder / "error.txt"
        if not explanation.exists():
            raise QueryError(f"The query's process ended unexpectedly ({worker.returncode}).")
        message = explanation.read_text(encoding="utf-8")
        raise QueryError(message) if message else too_large
