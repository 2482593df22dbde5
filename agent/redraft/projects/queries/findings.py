"""Reading the temporary tables that `copies.find_doomed` has filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from redraft.projects.queries.copies import DOOMED, PINNING_EVALS, PINNING_EXPERIMENTS
from redraft.store.database import Database

_MOST_NAMED = 5
_SPARED = "(SELECT * FROM store.run_facts ANTI JOIN doomed_runs USING (run_id))"
_NAMED = "(SELECT * FROM store.run_starts SEMI JOIN (FROM matches WHERE named) USING (run_id))"

_PEOPLES_WORK = {
    "label": "SELECT count(*) FROM labels SEMI JOIN doomed_runs USING (run_id)",
    "A-or-B choice": """SELECT count(*) FROM store.preferences WHERE by_person AND (
        first_run_id IN (SELECT run_id FROM doomed_runs)
        OR second_run_id IN (SELECT run_id FROM doomed_runs)
    )""",
    "comment": "SELECT count(*) FROM comments SEMI JOIN doomed_runs USING (run_id)",
    "thumb": "SELECT count(*) FROM thumbs SEMI JOIN doomed_runs USING (run_id)",
}
_SUITE_LOSSES = """
SELECT name, count(DISTINCT case_id) AS cases, count(DISTINCT version) AS versions,
    NOT EXISTS (
        FROM store.suites o LEFT JOIN changed_lists l USING (suite_id)
        WHERE o.name = s.name AND NOT o.deleted AND l.size IS DISTINCT FROM 0
    ) AS emptied
FROM store.suites s JOIN dropped_cases USING (suite_id) WHERE NOT deleted
GROUP BY name ORDER BY name
"""

# Of a set that has been deleted, all that is known is when it was used.
_TRAININGS = f"""
SELECT
    training ->> 'set_id' AS set_id, training ->> 'model' AS model,
    training ->> '$.endpoint.url' AS url,
    list_sort(list_distinct(
        list_append(training ->> '$.uploads.*', training ->> 'remote_file')
    )) AS files
FROM (SELECT state -> 'training' AS training, created_at FROM store.tuning_jobs)
WHERE created_at >= (SELECT min(started_at) FROM {DOOMED}) AND set_id IS NOT NULL
    AND (list_contains($sets, set_id) OR set_id NOT IN (SELECT set_id FROM store.training_sets))
ORDER BY created_at
"""

# What marks a run's prompt: its question, or else the longest of what its template was given.
_EXCHANGES = """
SELECT md5(r.answer), left(CASE
    WHEN (s.case_definition ->> 'input') <> '' AND regexp_matches(
        concat(s.variant_definition ->> 'prompt', s.variant_definition ->> 'system'), '(?i)input'
    ) THEN s.case_definition ->> 'input'
    ELSE list_reduce(
        list_append(
            json_extract_string(s.case_definition, '$.vars.*'),
            coalesce(store.whole(s.case_definition, s.text_id) ->> 'context', '')
        ),
        lambda longest, text: if(length(text) > length(longest), text, longest)
    )
END, 300)
FROM store.run_starts s SEMI JOIN doomed_runs USING (run_id)
JOIN store.run_ends e USING (run_id)
JOIN store.rounds r ON r.run_id = s.run_id AND r.round = e.delivered_round
"""


class Matched(NamedTuple):
    runs: int
    still_going: int
    users: int


class Some(NamedTuple):
    """How many different names there are, and the first few."""

    total: int
    names: list[str]


class SuiteLoss(NamedTuple):
    name: str
    cases: int
    versions: int
    emptied: bool


class Training(NamedTuple):
    """`files` were uploaded to `url`."""

    set_id: str
    model: str | None
    url: str | None
    files: list[str]


@dataclass(frozen=True)
class Copies:
    """What goes with the runs. `lesson_holders` counts each kind whose prompts had a lesson."""

    later_turns: Some | None
    steered: Some | None
    files: Some | None
    suites: list[SuiteLoss]
    notes: Some | None
    runs_of_cases: int
    shrunk_evals: Some | None
    emptied_evals: Some | None
    evals: int
    lessons: int
    approved_lessons: int
    peoples_work: dict[str, int]
    lesson_holders: dict[str, int]
    calls: int
    users: Some | None


@dataclass(frozen=True)
class Remains:
    """What may hold the same text, and is out of reach or is no copy."""

    trainings: list[Training]
    searched_variants: Some | None
    shared_files: Some | None
    runs_asking_the_same: Some | None
    suites_asking_the_same: Some | None
    users_with_other_runs: Some | None


def matched(db: Database) -> Matched:
    return db.only(
        Matched,
        "SELECT count(*) FILTER (NOT going) AS runs, count(*) FILTER (going) AS still_going, "
        "(SELECT count(*) FROM doomed_users) AS users FROM matches",
    )


def copies(db: Database) -> Copies:
    evals = "SELECT name FROM store.evals"
    shrunk = "SEMI JOIN dropped_cases USING (suite_id) ANTI JOIN doomed_evals USING (eval_id)"
    holders = {
        "run": "SELECT run_id FROM carriers WHERE known",
        "eval": f"{PINNING_EVALS} EXCEPT FROM doomed_evals",
        "experiment": PINNING_EXPERIMENTS,
    }
    return Copies(
        later_turns=_some(db, "SELECT run_id FROM doomed_runs WHERE why = 'follow_up'"),
        steered=_some(db, "SELECT run_id FROM doomed_runs WHERE why = 'steered'"),
        files=_some(db, "SELECT name FROM doomed_files"),
        suites=db.select(SuiteLoss, _SUITE_LOSSES),
        notes=_some(db, "SELECT case_id FROM struck_notes"),
        runs_of_cases=db.value("SELECT count(*) FROM doomed_runs WHERE why = 'case'"),
        shrunk_evals=_some(db, f"{evals} {shrunk}"),
        emptied_evals=_some(db, f"{evals} SEMI JOIN doomed_evals USING (eval_id)"),
        evals=db.value("SELECT count(*) FROM doomed_evals"),
        lessons=db.value("SELECT count(*) FROM store.lessons SEMI JOIN doomed_runs USING (run_id)"),
        approved_lessons=db.value(
            "SELECT count(approved_at) FROM store.lessons SEMI JOIN doomed_runs USING (run_id)"
        ),
        peoples_work={noun: db.value(query) for noun, query in _PEOPLES_WORK.items()},
        lesson_holders={
            noun: found.total for noun, query in holders.items() if (found := _some(db, query))
        },
        calls=db.value("SELECT count(DISTINCT call_id) FROM blanked_calls"),
        users=_some(db, "FROM doomed_users"),
    )


def remains(db: Database, thinned_sets: Sequence[str]) -> Remains:
    asked = f"SELECT question FROM {_NAMED} WHERE question <> ''"
    other_cases = "SELECT suite FROM cases ANTI JOIN doomed_cases USING (case_id)"
    return Remains(
        trainings=db.select(Training, _TRAININGS, {"sets": ["", *thinned_sets]}),
        searched_variants=_some(
            db, "SELECT result FROM tuning_jobs SEMI JOIN searched USING (job_id)"
        ),
        shared_files=_some(
            db,
            "SELECT name FROM store.attachments SEMI JOIN doomed_runs USING (run_id) "
            "ANTI JOIN doomed_files USING (attachment_id)",
        ),
        runs_asking_the_same=_some(db, f"SELECT run_id FROM {_SPARED} WHERE question IN ({asked})"),
        suites_asking_the_same=_some(db, f"{other_cases} WHERE input IN ({asked})"),
        users_with_other_runs=_some(
            db, f"SELECT user_id FROM {_NAMED} ANTI JOIN doomed_users USING (user_id)"
        ),
    )


def doomed_files(db: Database) -> list[str]:
    return db.column("SELECT attachment_id FROM doomed_files")


def running_eval_with_a_copy(db: Database) -> str | None:
    return db.value(
        f"""FROM running_evals INTERSECT (
            SELECT eval_id FROM store.evals SEMI JOIN changed_lists USING (suite_id)
            UNION {PINNING_EVALS} UNION SELECT eval_id FROM {DOOMED}
        )"""
    )


def running_run_with_a_copy(db: Database) -> str | None:
    return db.value("SELECT run_id FROM going SEMI JOIN doomed_runs USING (run_id)")


def tuning_jobs_with_a_copy(db: Database, thinned_sets: Sequence[str]) -> list[str]:
    """Running or not."""
    return db.column(
        """SELECT job_id FROM store.tuning_jobs
        WHERE (state ->> '$.held_out.suite_id') IN (SELECT suite_id FROM changed_lists)
            OR job_id IN (SELECT job_id FROM searched)
            OR (state ->> 'kind') = 'prompt' AND (state ->> '$.held_out.suite') IN (
                SELECT name FROM store.suites SEMI JOIN changed_lists USING (suite_id)
            )
            OR list_contains(?, state ->> '$.training.set_id')
                AND (state ->> '$.training.remote_file') IS NULL
                AND (state ->> '$.training.model') IS NULL
        """,
        [["", *thinned_sets]],
    )


def exchanges(db: Database) -> Iterator[tuple[str, str]]:
    """The md5 of each doomed run's answer, and the start of what marks its prompt."""
    found = db.execute(_EXCHANGES)
    while rows := found.fetchmany(1000):
        yield from ((answer, (prompt or "").strip()) for answer, prompt in rows)


def set_definitions(db: Database) -> dict[str, dict[str, Any]]:
    return db.mapping("SELECT set_id, definition FROM store.training_sets")


def _some(db: Database, query: str) -> Some | None:
    found = db.only(
        Some,
        f"SELECT count(*) AS total, min(name, {_MOST_NAMED}) AS names "
        f"FROM (SELECT DISTINCT name FROM ({query}) t(name) WHERE name IS NOT NULL)",
    )
    return found if found.total else None
