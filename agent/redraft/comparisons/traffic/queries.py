"""Who has scored some runs, and which of them."""

from typing import NamedTuple

from redraft.comparisons.queries import EvalScorer
from redraft.core.project import Project
from redraft.runs.queries.endings import ANSWERED
from redraft.runs.queries.outcomes import POOR
from redraft.runs.queries.selection import where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read


class Makers(NamedTuple):
    """`variant` and `version` are set if all the runs share them."""

    variant: str | None
    version: int | None
    revises: bool
    critic_models: list[str]


class Coverage(NamedTuple):
    scored: bool
    runs: int
    unhappy: int


def _runs(wanted: Selection) -> tuple[str, dict[str, object]]:
    where, parameters = where_clause(wanted)
    return (
        f"(FROM store.run_facts WHERE {where} AND {ANSWERED} AND steered_from IS NULL)",
        parameters,
    )


def scorers_of(project: Project, wanted: Selection) -> list[EvalScorer]:
    """Each version by itself. Those with a pass mark come first, and then the most used."""
    runs, parameters = _runs(wanted)
    query = f"""
        SELECT scorer AS name, scorer_version AS version, 'all' AS scope,
            count(passed) > 0 AS decides,
            CASE
                WHEN (scorer, scorer_version) IN (SELECT (name, version) FROM store.judge_versions)
                THEN 'judge' WHEN bool_or(value NOT IN (0, 1)) THEN 'number' ELSE 'check'
            END AS kind
        FROM store.scores SEMI JOIN {runs} USING (run_id)
        GROUP BY scorer, scorer_version HAVING count(value) > 0
        ORDER BY decides DESC, count(DISTINCT run_id) DESC, max(scored_at) DESC
    """
    with read(project) as db:
        return db.select(EvalScorer, query, parameters)


def makers_of(project: Project, wanted: Selection) -> Makers:
    runs, parameters = _runs(wanted)
    query = f"""
        SELECT if(count(DISTINCT (variant, variant_version)) = 1, min(variant), NULL) AS variant,
            if(count(DISTINCT (variant, variant_version)) = 1, min(variant_version), NULL)
                AS version,
            coalesce(bool_or(revisions > 0 OR critic_model IS NOT NULL), false) AS revises,
            coalesce(list(DISTINCT critic_model) FILTER (critic_model IS NOT NULL), [])
                AS critic_models
        FROM {runs}
    """
    with read(project) as db:
        return db.only(Makers, query, parameters)


def coverage(project: Project, wanted: Selection, scorer: EvalScorer) -> list[Coverage]:
    """The runs that the scorer has not seen, if any, and then those that it has."""
    runs, parameters = _runs(wanted)
    query = f"""
        SELECT run_id IN (
                SELECT run_id FROM store.scores WHERE scorer = $by AND scorer_version = $by_version
            ) AS scored,
            count(*) AS runs,
            count(*) FILTER (run_id IN (
                SELECT run_id FROM store.thumbs WHERE thumb = 'down'
                UNION SELECT run_id FROM store.outcomes WHERE run_id IS NOT NULL AND ({POOR})
            )) AS unhappy
        FROM {runs} GROUP BY scored ORDER BY scored
    """
    with read(project) as db:
        return db.select(
            Coverage, query, parameters | {"by": scorer.name, "by_version": scorer.version}
        )
