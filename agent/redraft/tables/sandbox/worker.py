"""The process in which a user's SQL runs. It is started by path, and imports none of Redraft.

It reads request.json and writes result.arrow, in the way that `child.py` describes.
"""

import errno
import json
import os
import signal
import sys
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

_ONLY_READING = "Only one SELECT query can be run: nothing can be changed from here."
_PIECE_BYTES = 1_000_000


def _connect(request: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "threads": 1,
        "memory_limit": f"{request['memory'] * 0.7}MiB",
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    database = request.get("database")
    connection = duckdb.connect(database or ":memory:", read_only=bool(database), config=config)
    aliases: dict[str, str] = {}
    for name, file, table in request.get("tables", []):
        if file not in aliases:
            aliases[file] = f'"file {len(aliases)}"'
            path = file.replace("'", "''")
            connection.execute(f"ATTACH '{path}' AS {aliases[file]} (READ_ONLY)")
        connection.execute(f'CREATE VIEW "{name}" AS FROM {aliases[file]}."{table}"')
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


def _unique(names: list[str]) -> list[str]:
    """Rows become dicts, in which a repeated name would hide a column."""
    unique: list[str] = []
    for name in names:
        candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(names) + 2))
        unique.append(next(each for each in candidates if each not in unique))
    return unique


def _is_query(statement: duckdb.Statement) -> bool:
    """A PIVOT is several statements to DuckDB, as it first makes a type of its column's values."""
    if statement.type != duckdb.StatementType.MULTI:
        return statement.type == duckdb.StatementType.SELECT
    tokens = duckdb.tokenize(statement.query)
    first = next(at for at, kind in tokens if kind != duckdb.token_type.comment)
    text = statement.query.encode()[first:].upper()
    return text.startswith((b"PIVOT", b"SELECT", b"FROM", b"WITH", b"("))


def _answer(folder: Path, request: dict[str, Any]) -> None:
    connection = _connect(request)
    (folder / "ready").touch()
    statements = connection.extract_statements(request["query"])
    if len(statements) != 1 or not _is_query(statements[0]):
        raise ValueError(_ONLY_READING)
    relation = connection.sql(statements[0])
    if request["cut"]:
        relation = relation.limit(request["rows"] + 1)
    reader = relation.to_arrow_reader(2048)
    names = _unique(reader.schema.names)
    schema = _with_durations(pa.RecordBatch.from_pylist([], reader.schema), names).schema
    rows = size = 0
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with pa.ipc.new_stream(str(folder / "result.arrow"), schema, options=options) as result:
        for piece in _pieces(reader):
            wanted = piece[: request["rows"] - rows if size < request["bytes"] else 0]
            rows, size = rows + len(wanted), size + wanted.nbytes
            # As Python objects it is far larger.
            if request["held"] and size + rows * len(names) * 32 > request["memory"] * 2**20 / 2:
                raise MemoryError
            result.write_batch(_with_durations(wanted, names))
            if len(wanted) < len(piece):
                if not request["cut"]:
                    raise ValueError(
                        f"A result may have {request['rows']:,} rows and "
                        f"{request['bytes'] / 1e9:g} GB, and this has more. Select fewer rows or "
                        "columns."
                    )
                (folder / "cut").touch()
                return


def _with_durations(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    """Arrow's interval is three numbers that nothing else reads. A month is DuckDB's 30 days."""

    def length(each: pa.MonthDayNano) -> timedelta:
        return timedelta(30 * each.months + each.days, microseconds=each.nanoseconds // 1000)

    columns = [
        pa.array([each and length(each) for each in column.to_pylist()], pa.duration("us"))
        if pa.types.is_interval(column.type)
        else column
        for column in batch.columns
    ]
    return pa.record_batch(columns, names=names)


def _pieces(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Whoever reads the result holds one piece at a time, so long rows go a few to a piece."""
    for batch in reader:
        step = max(len(batch) * _PIECE_BYTES // max(batch.nbytes, 1), 1)
        yield from (batch[start : start + step] for start in range(0, len(batch), step))


def _explain(error: BaseException) -> str:
    if isinstance(error, MemoryError) or "Out of Memory" in str(error):
        return ""
    if isinstance(error, duckdb.PermissionException):
        return "A query can read only the tables that it is given, not files or addresses."
    return str(error)[:2000]


def main() -> None:
    folder = Path(sys.argv[1])
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    if os.name == "posix":
        os.nice(5)
        # Should the parent be killed, nothing else would stop the query.
        signal.alarm(int(request["seconds"]) + 90)
    try:
        _answer(folder, request)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            sys.exit(errno.ENOSPC)
        (folder / "error.txt").write_text(_explain(error), "utf-8", "replace")
        sys.exit(1)


if __name__ == "__main__":
    main()
