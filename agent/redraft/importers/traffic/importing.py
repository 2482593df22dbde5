"""Storing a log's runs. One that is already in history is passed over."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from filelock import FileLock, Timeout

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run, Variant, new_id
from redraft.core.wording import count, joined, shorten
from redraft.importers.traffic.logged import Logged, as_run, rows_of
from redraft.importers.traffic.queries import import_rows, known_keys
from redraft.importers.traffic.reading import Skipped, Traffic
from redraft.jobs.progress import Progress
from redraft.render.notebook import TextTable
from redraft.store.leases import claim_file

PREVIEWED_RECORDS = 5000
_SHOWN = 5
_RUNS_AT_ONCE = 4000
_CHARACTERS_AT_ONCE = 4_000_000
_BATCHES_A_CLOSING = 4


@dataclass
class Imported:
    """`imported` and `already` count runs. `having` counts the new ones that have each thing."""

    format: str
    import_id: str | None = None
    imported: int = 0
    already: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    having: Counter[str] = field(default_factory=Counter)
    examples: list[Run] = field(default_factory=list, repr=False)
    is_whole: bool = True

    @property
    def sentence(self) -> str:
        parts = [
            count(self.imported, "new run"),
            f"{self.already:,} already here" if self.already else "",
            f"{len(self.skipped):,} skipped" if self.skipped else "",
        ]
        return f"{joined(list(filter(None, parts)))}, read as {self.format}."

    @property
    def contents(self) -> str:
        having = [f"{runs:,} with {what}" for what, runs in self.having.items() if runs]
        return f"That includes {joined(having)}." if having else ""

    @property
    def table(self) -> TextTable:
        """The first few runs."""
        rows = [
            [
                f"{run.started_at:%Y-%m-%d %H:%M}",
                run.variant.name,
                shorten(run.question, 120),
                shorten(run.answer or run.stop_detail, 120),
                str(len(run.rounds)),
            ]
            for run in self.examples
        ]
        return ["Time (UTC)", "Variant", "Question", "Answer", "Rounds"], rows

    def as_dict(self) -> dict[str, Any]:
        shown = ("import_id", "format", "imported", "already", "notes")
        skipped = [each._asdict() for each in self.skipped]
        return {name: getattr(self, name) for name in shown} | {"skipped": skipped}


def preview(
    project: Project, traffic: Traffic, variant: str | None = None, *, whole: bool = False
) -> Imported:
    """What an import would do. Unless `whole`, it looks only at the start of a large file."""
    found, progress = Imported(traffic.reader.title), Progress()
    for _ in _new_runs(
        project, traffic, variant, found, progress, None if whole else PREVIEWED_RECORDS
    ):
        pass
    return found


def import_traffic(
    project: Project, traffic: Traffic, variant: str | None = None, progress: Progress | None = None
) -> Imported:
    """`variant` names every run's, in place of the log's. If it is stopped, run it again."""
    found = Imported(traffic.reader.title, new_id())
    try:
        with FileLock(claim_file(project, "import"), timeout=0.3):
            runs = _new_runs(project, traffic, variant, found, progress or Progress())
            head = import_rows(found.import_id or "", traffic.log.name)
            for number, rows in enumerate(_batches(traffic, runs), 1):
                store.append(project, store.merge(head, *rows))
                _fold(project, number % _BATCHES_A_CLOSING == 0)
    except Timeout:
        raise RedraftError("Another import is under way. Try again when it has ended.") from None
    found.import_id = found.import_id if found.imported else None
    return found


def _fold(project: Project, then_close: bool) -> None:
    """The spool must not grow faster than it is folded. Closing DuckDB frees its buffers."""
    with store.read(project):
        pass
    if then_close:
        store.close()


def _batches(traffic: Traffic, runs: Iterator[tuple[Run, Logged]]) -> Iterator[list[store.Rows]]:
    while True:
        rows, size = [], 0
        for run, logged in islice(runs, _RUNS_AT_ONCE):
            rows.append(rows_of(run, logged, traffic.marks))
            texts = [
                run.case.input,
                run.case.context,
                run.case.instructions,
                *(r.answer for r in run.rounds),
            ]
            texts += [m.get("content") for call in run.calls for m in call.messages]
            if (size := size + sum(len(each or "") for each in texts)) > _CHARACTERS_AT_ONCE:
                break
        if not rows:
            return
        yield rows


def _new_runs(
    project: Project,
    traffic: Traffic,
    variant: str | None,
    found: Imported,
    progress: Progress,
    most_records: int | None = None,
) -> Iterator[tuple[Run, Logged]]:
    named = cache(lambda name: Variant(name=name, strategy="direct"))
    if variant is not None:
        named(variant := variant.strip())
    known, traffic.skipped = known_keys(project), []

    def on_record(number: int) -> None:
        found.is_whole = number != most_records
        if number % 1000 == 0:
            progress.report(count(number, "record"))

    progress.begin("Reading")
    for logged in traffic.runs(most_records, on_record):
        if not progress.total:
            progress.begin("Importing")
            progress.expect(traffic.total)
        progress.advance()
        if logged.key in known:
            found.already += 1
            continue
        known.add(logged.key)
        run = as_run(
            logged, named(variant or logged.variant or traffic.usual_variant), traffic.marks
        )
        run.import_id = found.import_id
        _count(found, run, logged, traffic)
        yield run, logged
    found.skipped, found.notes = traffic.skipped, traffic.notes
    if not found.imported + found.already:
        line, reason = found.skipped[0] if found.skipped else (1, "It has no spans.")
        name, unit = traffic.log.name, traffic.log.unit
        raise RedraftError(f"No run could be read from {name}. In {unit} {line:,}: {reason}")
    if undated := found.imported - found.having["a time"]:
        found.notes.append(
            f"No time is given for {count(undated, 'run')}, so the import's is used."
        )


def _count(found: Imported, run: Run, logged: Logged, traffic: Traffic) -> None:
    found.imported += 1
    if len(found.examples) < _SHOWN:
        found.examples.append(run)
    thumbs = (traffic.marks.is_thumb(name) for each in logged.rounds for name in each.marks)
    having = {
        "a time": logged.at,
        "a user": run.user_id,
        "revisions": len(run.rounds) > 1,
        "critiques": any(each.critique for each in run.rounds),
        "scores": run.scores,
        "a thumb": logged.thumb or any(thumbs),
        "tool calls": any(call.role == "tool" for call in run.calls),
        "a cost": run.cost is not None,
        "no answer": run.answer is None,
    }
    for what, has in having.items():
        found.having[what] += bool(has)
