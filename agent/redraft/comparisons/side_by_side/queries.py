"""A grid's eval: changing its cases and variants, and reading its cells and winners."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from redraft.core.project import Project
from redraft.core.records import Case, Preference, Variant
from redraft.evals.queries.definition import Pins, load_eval, load_options, state_rows
from redraft.library.queries.suites import SuiteInfo, drop_unused_cases
from redraft.runs.queries.records import require_runs
from redraft.scorers.scoring import scopes
from redraft.store.connection import read, transaction

_PICKS = """by_person AND first_run_id IN (
    SELECT run_id FROM store.run_starts WHERE eval_id = $eval {}
) AND starts_with(preference_id, 'pick-')"""


class Cell(NamedTuple):
    run_id: str
    case_id: str
    variant: str
    stop_reason: str | None
    stop_detail: str | None
    delivered_round: int | None
    answer: str | None
    revisions: int | None
    cost: float | None
    seconds: float | None
    details: dict[str, Any] | None


class Pick(NamedTuple):
    """`rivals` are the runs that it was chosen over."""

    case_id: str
    run_id: str
    rivals: list[str]


def load_definition(project: Project, eval_id: str) -> dict[str, Any] | None:
    with read(project) as db:
        return db.value("SELECT definition FROM store.grids WHERE eval_id = ?", [eval_id])


def save_definition(project: Project, eval_id: str, definition: Mapping[str, Any]) -> None:
    with transaction(project) as db:
        db.insert("grids", [{"eval_id": eval_id, "definition": definition}])


def made_cells(project: Project, eval_id: str) -> set[tuple[str, str]]:
    """The case and variant hash of each answer that it has, or had before a change."""
    with read(project) as db:
        pairs = db.column(
            "SELECT [case_id, variant_hash] FROM store.run_starts "
            "JOIN store.run_ends USING (run_id) WHERE eval_id = ? AND delivered_round IS NOT NULL "
            "AND stop_reason NOT IN ('error', 'cancelled', 'interrupted')",
            [eval_id],
        )
    return set(map(tuple, pairs))


def reshape(
    project: Project,
    eval_id: str,
    suite: SuiteInfo,
    cases: Sequence[Case],
    pins: Mapping[str, Pins],
) -> None:
    """Runs of cells that have gone are set aside, and return if their cell does."""
    at, own = {"eval_id": eval_id}, "FROM store.run_starts WHERE eval_id = $eval"
    cells = [
        f"{case.id} {Variant(**each['variant']).content_hash} {name}"
        for case in cases
        for name, each in pins.items()
    ]
    with transaction(project) as db:
        before = load_eval(project, eval_id)
        for table in ("eval_cases", "eval_variants"):
            db.execute(f"DELETE FROM store.{table} WHERE eval_id = ?", [eval_id])
        db.insert(
            "eval_cases",
            (
                at | {"position": n, "case_id": c.id, "scopes": scopes(c)}
                for n, c in enumerate(cases)
            ),
        )
        db.insert(
            "eval_variants",
            (at | {"position": n, "variant": v, "pins": pins[v]} for n, v in enumerate(pins)),
        )
        point_at(project, eval_id, suite, before.name)
        db.execute(
            f"DELETE FROM store.superseded WHERE run_id IN (SELECT run_id {own})", {"eval": eval_id}
        )
        db.execute(
            f"""INSERT INTO store.superseded SELECT run_id {own} EXCEPT SELECT max(run_id) {own}
            AND list_contains($cells, concat_ws(' ', case_id, variant_hash, variant))
            GROUP BY case_id, variant""",
            {"eval": eval_id, "cells": cells},
        )
        states = state_rows(eval_id, "unfinished", options=load_options(project, eval_id))
        db.insert("eval_states", states["eval_states"])
        drop_unused_cases(project, [before.suite_id or ""])


def point_at(project: Project, eval_id: str, suite: SuiteInfo, name: str) -> None:
    with transaction(project) as db:
        db.execute(
            "UPDATE store.evals SET name = ?, suite_id = ?, cases = ?, suite = ?, "
            "suite_version = ? WHERE eval_id = ?",
            [name, suite.suite_id, suite.size, suite.name, suite.version, eval_id],
        )


def load_cells(project: Project, eval_id: str) -> list[Cell]:
    with read(project) as db:
        return db.select(
            Cell,
            """
            SELECT f.run_id, case_id, variant, stop_reason, stop_detail, delivered_round, answer,
                revisions, cost, seconds, details
            FROM (FROM store.run_facts WHERE eval_id = $eval) f
            LEFT JOIN (FROM store.rounds WHERE run_id >= left($eval, 11)) r
                ON r.run_id = f.run_id AND r.round = f.delivered_round
            """,
            {"eval": eval_id},
        )


def load_picks(project: Project, eval_id: str, who: str) -> list[Pick]:
    with read(project) as db:
        return db.select(
            Pick,
            f"""
            SELECT case_id, run_id, list(rival) AS rivals FROM (
                SELECT if(choice = 'first', first_run_id, second_run_id) AS run_id,
                    if(choice = 'first', second_run_id, first_run_id) AS rival
                FROM store.preferences WHERE chooser = $who AND {_PICKS.format("")}
            ) JOIN store.run_starts USING (run_id) GROUP BY ALL
            """,
            {"eval": eval_id, "who": who},
        )


def replace_pick(
    project: Project, eval_id: str, case_id: str, who: str, choices: Sequence[Preference]
) -> None:
    with transaction(project) as db:
        require_runs(project, (run for c in choices for run in (c.first_run_id, c.second_run_id)))
        db.execute(
            "DELETE FROM store.preferences WHERE chooser = $who AND "
            + _PICKS.format("AND case_id = $case"),
            {"eval": eval_id, "who": who, "case": case_id},
        )
        db.insert("preferences", (each.model_dump() for each in choices))
