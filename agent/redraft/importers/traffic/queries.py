"""Imports, and the spans that wait to become runs."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from redraft.core.project import Project
from redraft.core.records import now
from redraft.importers.traffic.spans import Span, trace_key
from redraft.runs.queries.selection import one_of
from redraft.store.connection import read, transaction
from redraft.store.spool import Rows

_OWN_ROWS = ("run_starts", "run_ends", "rounds")
_OF_THE_ANSWER = ("scores", "label_events", "rejudgements", "theme_items")


class Import(NamedTuple):
    import_id: str
    name: str
    imported_at: datetime
    runs: int


class Waiting(NamedTuple):
    """A trace with spans that its run, if it has one, lacks."""

    source_key: str
    run_id: str | None
    is_settled: bool


class _Staged(NamedTuple):
    source_key: str
    span: dict[str, Any]


def import_rows(import_id: str, name: str) -> Rows:
    return {"imports": [{"import_id": import_id, "name": name, "imported_at": now()}]}


def list_imports(project: Project) -> list[Import]:
    """Those that still have runs, newest first."""
    with read(project) as db:
        return db.select(Import, "FROM imports ORDER BY imported_at DESC")


def known_keys(project: Project) -> set[str]:
    with read(project) as db:
        query = "SELECT source_key FROM store.run_starts WHERE source_key IS NOT NULL"
        return set(db.frame(query)["source_key"])


def span_rows(spans: Iterable[Span]) -> Rows:
    return {
        "spans": [
            {
                "source_key": trace_key(each.trace_id),
                "span_id": each.span_id,
                "is_root": not each.parent_id,
                "received_at": now(),
                "span": each.model_dump(mode="json", exclude_defaults=True),
            }
            for each in spans
        ]
    }


def waiting_traces(
    project: Project, root_before: datetime, any_before: datetime, most: int
) -> list[Waiting]:
    """The settled first. A run that was imported, or whose spans have gone, is never made again."""
    with read(project) as db:
        return db.select(
            Waiting,
            """
            SELECT source_key, t.run_id,
                max(received_at) < if(bool_or(is_root), $root_before, $any_before) AS is_settled
            FROM store.spans LEFT JOIN store.traces t USING (source_key)
            WHERE t.run_id IS NOT NULL OR source_key NOT IN (
                SELECT source_key FROM store.run_starts WHERE source_key IS NOT NULL
            )
            GROUP BY source_key, t.run_id, t.spans HAVING count(*) > coalesce(t.spans, 0)
            ORDER BY is_settled DESC, min(received_at) LIMIT $most
            """,
            {"root_before": root_before, "any_before": any_before, "most": most},
        )


def staged_spans(project: Project, keys: Sequence[str]) -> dict[str, list[Span]]:
    found: dict[str, list[Span]] = {}
    among, named = one_of("source_key", keys)
    query = f"SELECT source_key, span FROM store.spans WHERE {among}"
    with read(project) as db:
        for key, span in db.select(_Staged, query, named):
            found.setdefault(key, []).append(Span(**span))
    return found


def store_traces(
    project: Project, rows: Rows, remade: Sequence[str], changed: Sequence[str]
) -> None:
    """In place of the runs in `remade`. What was said of an answer that has `changed` goes."""
    with transaction(project) as db:
        for ids, tables in ((remade, _OWN_ROWS), (changed, _OF_THE_ANSWER)):
            among, named = one_of("run_id", ids)
            for table in tables if ids else ():
                db.execute(f"DELETE FROM store.{table} WHERE {among}", named)
        if remade:
            among, named = one_of("run_id", remade)
            db.execute(f"DELETE FROM store.calls WHERE scorer IS NULL AND {among}", named)
        for table, some in rows.items():
            db.insert(table, some)


def forget_spans(project: Project, before: datetime) -> None:
    """Of the traces that have had no new one since."""
    old = "(SELECT source_key FROM store.spans GROUP BY 1 HAVING max(received_at) < ?)"
    with transaction(project) as db:
        if db.value(f"SELECT count(*) FROM {old}", [before]):
            for table in ("traces", "spans"):
                db.execute(f"DELETE FROM store.{table} WHERE source_key IN {old}", [before])
