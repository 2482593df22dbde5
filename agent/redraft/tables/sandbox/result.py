"""A query's result. It waits on disk, to be read in pieces."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from redraft.core.errors import RedraftError
from redraft.core.files import replacing
from redraft.core.settings import REDACTED, secret_forms
from redraft.tables.write import write_csv, write_xlsx

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_ROW_GROUP_BYTES = 16_000_000


class QueryError(RedraftError):
    pass


@dataclass(frozen=True)
class QueryResult:
    """A result on disk, which can be read any number of times while its folder lasts."""

    path: Path
    schema: "pa.Schema"
    truncated: bool

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    def rows(self) -> Iterator[tuple[Any, ...]]:
        from pyarrow import types

        for batch in self._batches():
            columns = [
                map(readable, _values(each)) if types.is_duration(each.type) else _values(each)
                for each in batch.columns
            ]
            yield from zip(*columns, strict=True)

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        # A column at a time, as Python's objects are far larger than the frame's.
        columns = {
            name: pd.Series([value for batch in self._batches() for value in _values(batch[name])])
            for name in self.columns
        }
        return pd.DataFrame(columns, copy=False)

    def write_csv(self, path: Path) -> None:
        write_csv(path, self.columns, self.rows())

    def write_xlsx(self, path: Path) -> None:
        write_xlsx(path, {"Result": (self.columns, self.rows())})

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


def readable(value: Any) -> Any:
    """A duration as hours, minutes and seconds, which a spreadsheet reads as one too."""
    if not isinstance(value, timedelta):
        return value
    hours, rest = divmod(abs(value), timedelta(hours=1))
    return f"{'-' * (value < timedelta(0))}{hours}:{str(rest).partition(':')[2]}"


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
