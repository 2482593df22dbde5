"""A user's SQL over the documented views. It runs in the sandbox, on a snapshot of the history."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from redraft.core.project import Project
from redraft.store.errors import storage_failure
from redraft.store.snapshot import scratch_folder, snapshot
from redraft.tables.sandbox.process import DEFAULT_MEMORY_MB, DEFAULT_SECONDS, run_select
from redraft.tables.sandbox.result import QueryResult

if TYPE_CHECKING:
    import pandas as pd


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
    """One SELECT, with the options of `run_select`. Its result can be read until the block ends."""
    with scratch_folder(project) as folder:
        try:
            result = run_select(
                query,
                snapshot(project),
                folder,
                first=first,
                held=held,
                seconds=seconds,
                memory_mb=memory_mb,
            )
        except OSError as error:
            raise storage_failure(project.folder, error) from error
        yield result
