"""What people did with the issues that critics raised."""

from typing import NamedTuple

from redraft.core.project import Project
from redraft.runs.queries.selection import starts_for, where_clause
from redraft.runs.selection import Selection
from redraft.store.connection import read


class Rulings(NamedTuple):
    """Of one kind of issue, from one critic. The lists have an item for each person's ruling."""

    variant: str
    version: int | None
    criterion: str | None
    category: str
    dismissed: list[bool]
    run_ids: list[str]


def rulings_by_kind(project: Project, wanted: Selection) -> list[Rulings]:
    """Versions of a variant that have the same critic count together, under the latest."""
    where, parameters = where_clause(wanted)
    query = f"""
        WITH ruled AS (
            SELECT
                l.*, variant, variant_version, hash(
                    variant, critic_model, wording,
                    coalesce(variant_definition ->> 'criteria', '[]'),
                    coalesce(variant_definition ->> 'critic_prompt', '')
                ) AS critic
            FROM issue_labels l JOIN store.run_starts USING (run_id)
            WHERE run_id IN (SELECT run_id FROM {starts_for(wanted)} WHERE {where})
        ), named AS (
            SELECT *, max(variant_version) OVER (PARTITION BY critic) AS version FROM ruled
        )
        SELECT
            variant, version, criterion, min(category) AS category,
            list(ruling = 'dismissed') AS dismissed, list(run_id) AS run_ids
        FROM named GROUP BY critic, variant, version, criterion, coalesce(criterion, category)
        ORDER BY variant, version DESC, count(*) DESC, criterion, category
    """
    with read(project) as db:
        return db.select(Rulings, query, parameters)
