"""Reading more than fits in memory, without keeping others out of history meanwhile."""

from collections.abc import Iterator

from redraft.core.project import Project
from redraft.store.connection import close, read
from redraft.store.database import Kind, Parameters, check_columns
from redraft.store.errors import storage_failure
from redraft.store.snapshot import scratch_folder

_PAGES_BEFORE_CLOSING = 5


def pages(
    project: Project, kind: type[Kind], query: str, parameters: Parameters = (), size: int = 1000
) -> Iterator[list[Kind]]:
    """A query's rows as they were when it ran. They wait on disk, and times are bare UTC."""
    import pyarrow as pa

    with scratch_folder(project) as folder:
        path = str(folder / "rows.arrow")
        try:
            with read(project) as db:
                found = db.cursor.sql(query, params=parameters).to_arrow_reader(size)
                check_columns(kind, found.schema.names)
                with pa.ipc.new_stream(path, found.schema) as kept:
                    for batch in found:
                        kept.write_batch(batch)
        except OSError as error:
            raise storage_failure(folder.parent, error) from error
        with pa.OSFile(path) as file:
            for number, batch in enumerate(pa.ipc.open_stream(file), 1):
                yield [kind(**row) for row in batch.to_pylist()]
                forget_pages(number)


def forget_pages(read_so_far: int) -> None:
    """DuckDB keeps all that it has read for as long as it is open, so close it now and then."""
    if read_so_far % _PAGES_BEFORE_CLOSING == 0:
        close(patience=0.1)
