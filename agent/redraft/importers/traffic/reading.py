"""Reading a log as runs. Its records wait on disk, since those of one run can be anywhere in it."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from pydantic import ValidationError

from redraft.core.errors import RedraftError, explain
from redraft.importers.traffic import langfuse, langsmith, otlp
from redraft.importers.traffic.logged import Logged, Marks
from redraft.importers.traffic.records import Log, open_log
from redraft.importers.traffic.rows import ROLES, Rows
from redraft.importers.traffic.spans import Traces
from redraft.tables import TableError
from redraft.tables.choices import SheetChoices
from redraft.tables.errors import listed, quoted

FORMATS: dict[str, Any] = {"OpenTelemetry": otlp, "LangSmith": langsmith, "Langfuse": langfuse}
"""Each has `fits(record)` and `spans(record)`."""
HINTS = [each for role, (_, names) in ROLES.items() for each in (role, *names[:3])]
_RECORDS_TRIED = 20


class Skipped(NamedTuple):
    line: int
    reason: str


class Traffic:
    """`skipped` and `marks` fill as `runs` is read."""

    def __init__(
        self, file: str | Path | bytes, reading: SheetChoices, name: str | None = None
    ) -> None:
        if unknown := reading.columns.keys() - ROLES.keys():
            raise RedraftError(
                f"{quoted(min(unknown))} is no role. They are {listed(list(ROLES))}."
            )
        self.log = open_log(file, name, reading, HINTS)
        self.reader = _reader(self.log, reading)
        self.skipped: list[Skipped] = []
        self.marks = Marks()
        self.total = 0

    @property
    def notes(self) -> list[str]:
        return [*(self.log.table.notes if self.log.table else ()), *self.reader.notes]

    @cached_property
    def usual_variant(self) -> str:
        return PurePath(self.log.name).stem[:200] or "imported"

    def runs(
        self, most_records: int | None = None, on_record: Callable[[int], object] = id
    ) -> Iterator[Logged]:
        """The whole file is read before the first is given, so a fault in it comes before any."""
        self.reader.check()
        with closing(sqlite3.connect("")) as waiting:
            waiting.execute("CREATE TABLE items (run INTEGER, line INTEGER, item BLOB)")
            waiting.execute("CREATE INDEX by_run ON items (run)")
            waiting.executemany(
                "INSERT INTO items VALUES (?, ?, ?)", self._items(most_records, on_record)
            )
            items = waiting.execute("SELECT * FROM items ORDER BY run, rowid")
            alike: Counter[str] = Counter()
            for found in (list(own) for _, own in groupby(items, itemgetter(0))):
                try:
                    run = self.reader.logged([pickle.loads(item) for *_, item in found])
                except (RedraftError, ValidationError, RecursionError) as error:
                    self._skip(found[0][1], error)
                    continue
                # With no id, two rows alike are two runs.
                alike[run.key] += not run.is_unique
                run.key += f" {alike[run.key]}" * (alike[run.key] > 1)
                yield run
        self.skipped.sort()

    def _items(
        self, most: int | None, on_record: Callable[[int], object]
    ) -> Iterator[tuple[int, int, bytes]]:
        runs: dict[str | int, int] = {}
        for number, (line, record) in enumerate(islice(self.log.records(), most), 1):
            on_record(number)
            try:
                if isinstance(record, TableError):
                    raise record
                found: list[Any] = list(self.reader.items(record))
            except (RedraftError, ValidationError, RecursionError) as error:
                found = [error]
            for each in found:
                if isinstance(each, Exception):
                    self._skip(line, each)
                    continue
                kin, item = each
                with suppress(TableError):  # It is said when its run is put together.
                    self.marks.note(self.reader.marks(item))
                yield runs.setdefault(kin or line, len(runs)), line, pickle.dumps(item)
        self.total = len(runs)

    def _skip(self, line: int, error: Exception) -> None:
        reason = f"{explain(error)}." if isinstance(error, ValidationError) else str(error)
        place = f"{self.log.name}, {self.log.unit} {line:,}"
        self.skipped.append(Skipped(line, reason.replace(place, "It")))


def _reader(log: Log, reading: SheetChoices) -> Rows | Traces:
    first = [
        each
        for _, each in islice(log.records(), _RECORDS_TRIED)
        if not isinstance(each, TableError)
    ]
    if not first:
        raise TableError(f"{log.name} has no record that can be read.")
    if not reading.columns:
        for title, module in FORMATS.items():
            if any(map(module.fits, first)):
                return Traces(f"{title} traces", module.spans)
    return Rows(log, reading.columns)
