"""An eval whose critics review the first drafts of stored runs."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from redraft.core.project import Project
from redraft.core.records import Case
from redraft.runs.queries.records import load_runs
from redraft.runs.queries.selection import one_of, where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read
from redraft.store.spool import Rows

_LOADED_AT_ONCE = 500


class Drafted(NamedTuple):
    case_id: str
    repeat: int
    run_id: str


def draft_rows(eval_id: str, drafts: Iterable[Drafted]) -> Rows:
    return {
        "eval_drafts": [
            {"eval_id": eval_id, "case_id": case_id, "repeat": repeat, "drafted_in": run_id}
            for case_id, repeat, run_id in drafts
        ]
    }


def find_drafts(project: Project, wanted: Selection, repeats: int) -> list[Drafted]:
    """Of the variant that made most of the runs: the latest for each repeat of each whole case."""
    where, parameters = where_clause(wanted)
    query = f"""
        WITH drafted AS (
            SELECT run_id, case_id, repeat, [variant, variant_hash] AS maker FROM store.run_facts
            WHERE {where} AND delivered_round IS NOT NULL AND answer_words > 0
                AND steered_from IS NULL AND repeat < $repeats
        )
        SELECT case_id, repeat, max(run_id) AS run_id FROM drafted
        WHERE maker = (SELECT maker FROM drafted GROUP BY 1 ORDER BY count(*) DESC, maker LIMIT 1)
        GROUP BY case_id, repeat QUALIFY count(*) OVER (PARTITION BY case_id) = $repeats
        ORDER BY repeat, 3
    """
    with read(project) as db:
        return db.select(Drafted, query, parameters | {"repeats": repeats})


def drafted_cases(project: Project, drafts: Sequence[Drafted]) -> Iterator[Case]:
    run_ids = [each.run_id for each in drafts if each.repeat == 0]
    for start in range(0, len(run_ids), _LOADED_AT_ONCE):
        some = load_runs(project, run_ids[start : start + _LOADED_AT_ONCE], with_calls=False)
        yield from (run.case for run in some)


def has_given_drafts(project: Project, eval_id: str) -> bool:
    with read(project) as db:
        return bool(
            db.value("SELECT 1 FROM store.eval_drafts WHERE eval_id = ? LIMIT 1", [eval_id])
        )


def given_drafts(
    project: Project, eval_id: str, case_ids: Sequence[str]
) -> dict[tuple[str, int], str]:
    """Run ids, by case and repeat."""
    among, ids = one_of("case_id", case_ids)
    query = f"""SELECT case_id, repeat, drafted_in AS run_id FROM store.eval_drafts
        WHERE eval_id = $eval AND {among}"""
    with read(project) as db:
        rows = db.select(Drafted, query, ids | {"eval": eval_id})
    return {(row.case_id, row.repeat): row.run_id for row in rows}
