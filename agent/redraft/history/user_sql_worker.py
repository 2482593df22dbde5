"""The process in which a user's SQL runs. It is started by path, and imports none of Redraft.

Beside the snapshot it reads request.json, and writes result.arrow or error.txt. An empty error
means that memory ran out.
"""

import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

_ONLY_READING = "Only one SELECT query can be run: history can't be changed from here."


def _connect(database: Path, memory_mb: int) -> duckdb.DuckDBPyConnection:
    config: dict[str, Any] = {
        "threads": 1,
        "memory_limit": f"{memory_mb * 0.7}MiB",
        "temp_directory": "",
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    connection = duckdb.connect(database, read_only=True, config=config)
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


def _answer(database: Path, request: dict[str, Any]) -> None:
    connection = _connect(database, request["memory"])
    database.with_name("ready").touch()
    statements = connection.extract_statements(request["query"])
    if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
        raise ValueError(_ONLY_READING)
    relation = connection.sql(statements[0])
    if request["rows"] is not None:
        relation = relation.limit(request["rows"] + 1)
    reader = relation.to_arrow_reader(2048)
    names = _unique(reader.schema.names)
    schema = pa.schema([field.with_name(n) for field, n in zip(reader.schema, names, strict=True)])
    rows = size = 0
    with pa.ipc.new_stream(str(database.with_name("result.arrow")), schema) as result:
        for batch in reader:
            rows, size = rows + batch.num_rows, size + batch.nbytes
            # Whoever asked must hold the result too, and as Python objects it is far larger.
            if size + rows * len(names) * 32 > request["memory"] * 2**20 / 2:
                raise MemoryError
            result.write_batch(batch.rename_columns(names))


def _explain(error: BaseException) -> str:
    if isinstance(error, MemoryError) or "Out of Memory" in str(error):
        return ""
    if isinstance(error, duckdb.PermissionException):
        return "A query can read only Redraft's own views, not files or addresses."
    return str(error)[:2000]


def main() -> None:
    database = Path(sys.argv[1])
    request = json.loads(database.with_name("request.json").read_text(encoding="utf-8"))
    if os.name == "posix":
        os.nice(5)
        # Should the parent be killed, nothing else would stop the query.
        signal.alarm(int(request["seconds"]) + 90)
    try:
        _answer(database, request)
    except Exception as error:
        database.with_name("error.txt").write_text(_explain(error), "utf-8", "replace")
        sys.exit(1)


if __name__ == "__main__":
    main()
