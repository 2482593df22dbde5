"""An eval whose critics review the first drafts that another eval stored."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.core.project import Project
from redraft.core.records import Case
from redraft.runs.queries.selection import one_of
from redraft.store.connection import read
from redraft.store.paging import pages
from redraft.store.spool import Rows

_DRAFTED = """
SELECT run_id, case_id, repeat FROM store.run_facts
WHERE eval_id = $eval_id AND variant = $variant AND delivered_round IS NOT NULL AND answer_words > 0
"""
_WHOLE = f"""
SELECT min(run_id) AS run_id FROM ({_DRAFTED} AND repeat < $repeats)
GROUP BY case_id HAVING count(*) = $repeats
"""


class DraftSource(NamedTuple):
    eval_id: str
    variant: str


class _Drafted(NamedTuple):
    run_id: str
    case_id: str
    repeat: int


class _Case(NamedTuple):
    case_definition: str


def source_rows(eval_id: str, source: DraftSource) -> Rows:
    row = {"eval_id": eval_id, "source_eval": source.eval_id, "source_variant": source.variant}
    return {"eval_drafts": [row]}


def draft_source(project: Project, eval_id: str) -> DraftSource | None:
    with read(project) as db:
        return db.first(
            DraftSource,
            "SELECT source_eval AS eval_id, source_variant AS variant FROM store.eval_drafts e "
            "WHERE e.eval_id = ?",
            [eval_id],
        )


def runs_with_drafts(
    project: Project, source: DraftSource, case_ids: Sequence[str]
) -> dict[tuple[str, int], str]:
    """Run ids, by case and repeat."""
    among, ids = one_of("case_id", case_ids)
    with read(project) as db:
        rows = db.select(_Drafted, f"{_DRAFTED} AND {among}", source._asdict() | ids)
    return {(row.case_id, row.repeat): row.run_id for row in rows}


def drafted_cases(project: Project, source: DraftSource, repeats: int) -> Iterator[Case]:
    """The cases that have a draft for each of the first `repeats`, in the eval's order."""
    query = f"""
        SELECT case_definition::VARCHAR AS case_definition
        FROM store.run_starts JOIN ({_WHOLE}) USING (run_id)
        JOIN store.eval_cases USING (eval_id, case_id) ORDER BY position
    """
    for page in pages(project, _Case, query, source._asdict() | {"repeats": repeats}, 500):
        yield from (Case.model_validate_json(row.case_definition) for row in page)


def count_drafted(project: Project, source: DraftSource, repeats: int) -> int:
    """How many cases `drafted_cases` gives."""
    with read(project) as db:
        return db.value(f"SELECT count(*) FROM ({_WHOLE})", source._asdict() | {"repeats": repeats})
