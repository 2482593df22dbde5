"""Which models made stored runs, and where they were called."""

from collections.abc import Sequence

from redraft.core.project import Project
from redraft.models.choice import Team
from redraft.store.connection import read

_AUTHOR_ADDRESSES = """
    SELECT run_id, c.endpoint FROM store.calls c JOIN store.run_starts s USING (run_id)
    WHERE {which} AND c.role = 'author' AND c.endpoint IS NOT NULL AND s.source <> 'import'
        AND (s.variant_definition ->> 'agent_url') IS NULL
"""
_OF_EVALS = "s.eval_id IN (SELECT unnest(?::VARCHAR[]))"
_OF_RUNS = "s.run_id IN (SELECT unnest(?::VARCHAR[]))"


def team_of_evals(project: Project, *eval_ids: str) -> Team:
    return _team(project, _OF_EVALS, eval_ids)


def team_of_runs(project: Project, run_ids: Sequence[str]) -> Team:
    return _team(project, _OF_RUNS, run_ids)


def has_read_all(project: Project, address: str, run_ids: Sequence[str]) -> bool:
    """Whether each of these runs that a model wrote has had a call to this address."""
    with read(project) as db:
        return not db.value(
            f"SELECT count(*) FROM ({_AUTHOR_ADDRESSES.format(which=_OF_RUNS)}) "
            "ANTI JOIN (SELECT run_id FROM store.calls WHERE endpoint = ?) USING (run_id)",
            [list(run_ids), address],
        )


def _team(project: Project, which: str, ids: Sequence[str]) -> Team:
    models = "SELECT DISTINCT {0} FROM store.run_starts s WHERE {1} AND {0} <> ''"
    queries = (
        f"SELECT DISTINCT endpoint FROM ({_AUTHOR_ADDRESSES.format(which=which)})",
        models.format("model", which),
        models.format("critic_model", which),
    )
    with read(project) as db:
        return Team(*(db.column(query, [list(ids)]) for query in queries))
