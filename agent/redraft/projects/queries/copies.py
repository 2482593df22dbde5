"""Finding runs that are to be deleted, and the copies that were made of their text.

Nothing records a copy when it is made, so they are known by ids and by their text, whichever
version stored them. What is found is left in temporary tables:

    matches         the selected runs; `named` unless they were selected only for their age
    doomed_runs     runs, and `why`: chosen, follow_up, steered, case, or eval (made again since)
    doomed_cases    ids of cases that were made from those runs
    struck_notes    notes on what went wrong in one of them, left on a case that stays
    dropped_cases   the cases that each list loses; `changed_lists` also has those with a note
    doomed_evals    evals that are left with no run or no case
    doomed_users    users who are left with no run
    doomed_files    attachments that no run or case is left with
    struck_lessons  the wording of their lessons; `carriers` are the runs that were given one
    blanked_calls   calls that showed them to a pairwise judge or a prompt search
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case
from redraft.insights.queries.regressions import AVOIDS_FAULT, CASE_PREFIX, case_id_for
from redraft.runs.queries.selection import EVERY_RUN, starts_for, where_clause
from redraft.runs.selection import Selection
from redraft.scorers.judges.pairwise import PAIRWISE
from redraft.store.database import Database, Parameters
from redraft.store.leases import is_claimed
from redraft.tuning.queries.examples import SEARCH_SUFFIX

LISTS_IN_USE = """
SELECT suite_id FROM history.store.suites WHERE NOT deleted
UNION SELECT suite_id FROM history.store.evals ANTI JOIN doomed_evals USING (eval_id)
UNION SELECT state ->> '$.held_out.suite_id' FROM history.store.tuning_jobs
WHERE (state ->> 'eval_id') IS NULL
"""


class UnknownId(RedraftError):
    pass


def _pinning(table: str, key: str, column: str) -> str:
    return (
        f"SELECT {key} FROM store.{table} "
        f"SEMI JOIN struck_lessons ON contains({column}, to_json(lesson)::VARCHAR)"
    )


PINNING_EVALS = _pinning("eval_variants", "eval_id", "pins")
PINNING_EXPERIMENTS = _pinning("experiments", "name", "definition")


def _listed(parameter: str) -> str:
    """A list parameter is sent as JSON, which is far faster."""
    return f"""(SELECT unnest(from_json({parameter}, '["VARCHAR"]')))"""


# A run that is going, or whose eval is, would get more rows after it had gone.
_GOING = f"""
SELECT run_id FROM store.run_starts
WHERE eval_id IN (FROM running_evals)
    OR lease IN {_listed("?")} AND run_id NOT IN (SELECT run_id FROM store.run_ends)
"""

DOOMED = "(SELECT * FROM store.run_starts SEMI JOIN doomed_runs USING (run_id))"
_SPARED = "(SELECT * FROM store.run_starts ANTI JOIN doomed_runs USING (run_id))"

# A client of the API sends the earlier turns again, and doesn't say which runs they were.
_RESENT_TURNS = f"""
WITH talks AS (
    SELECT run_id, user_id, started_at, from_json(
        case_definition -> 'turns', '[{{"role": "VARCHAR", "content": "VARCHAR"}}]'
    ) AS turns
    FROM {_SPARED}
    WHERE follows IS NULL AND eval_id IS NULL
        AND started_at >= (SELECT min(started_at) FROM {DOOMED})
        AND contains(case_definition, '"turns"')
)
SELECT run_id, user_id, started_at, unnest(said, recursive := true) FROM (
    SELECT *, list_transform(turns, lambda turn, place: {{
        'asked': if(turn.role = 'user', hash(trim(turn.content)), NULL),
        'told': hash(trim(turns[place + 1].content))
    }}) AS said FROM talks
)
"""

# A turn came from the runs that fit it best: by question, then by user, then by answer. It is a
# copy if none of those stays, so one person's "Hello" doesn't take everyone's with it.
_COPIED_TURNS = """
WITH sources AS MATERIALIZED (
    SELECT
        run_id, user_id, started_at, hash(trim(question)) AS asked,
        run_id IN (SELECT run_id FROM doomed_runs) AS doomed
    FROM store.run_starts WHERE eval_id IS NULL AND asked IN (SELECT asked FROM resent)
), answers AS (
    SELECT r.run_id, hash(trim(answer)) AS told
    FROM store.rounds r SEMI JOIN sources USING (run_id)
    JOIN store.run_ends e ON e.run_id = r.run_id AND e.delivered_round = r.round
), fits AS MATERIALIZED (
    SELECT
        asked, user_id, told, grouping(user_id, told) AS loose,
        bool_and(doomed) AS doomed, min(started_at) AS since
    FROM sources LEFT JOIN answers USING (run_id)
    GROUP BY ROLLUP (asked, user_id, told)
)
SELECT t.run_id FROM resent t
LEFT JOIN (FROM fits WHERE loose = 0) a
    ON a.asked = t.asked AND a.user_id IS NOT DISTINCT FROM t.user_id AND a.told = t.told
LEFT JOIN (FROM fits WHERE loose = 1) b
    ON b.asked = t.asked AND b.user_id IS NOT DISTINCT FROM t.user_id
JOIN (FROM fits WHERE loose = 3) c ON c.asked = t.asked
WHERE coalesce(a.doomed, b.doomed, c.doomed) AND t.started_at >= c.since
"""


def _asked(definition: str) -> str:
    return (
        f"hash({definition} ->> 'input', nullif(trim({definition} ->> 'context'), ''), "
        f"{definition} ->> 'turns', {definition} ->> 'vars', {definition} ->> 'attachments')"
    )


_SAVED_CASES = f"""
SELECT DISTINCT case_id, {_asked("definition")} AS asked, definition ->> 'instructions' AS told
FROM store.suite_cases WHERE starts_with(case_id, '{CASE_PREFIX}')
"""

# `claim` ranks the runs that a case may have been made from. Deleting a suite turns its runs from
# saved to dismissed. An eval's run was made from a case, and made one only if it was saved.
_MAKERS = f"""
WITH candidates AS (
    SELECT
        s.run_id, s.case_id, {_asked("store.whole(s.case_definition, s.text_id)")} AS asked,
        coalesce(trim(s.case_definition ->> 'instructions'), '') AS told,
        CASE d.decision WHEN 'saved' THEN 2 WHEN 'dismissed' THEN 1 ELSE 0 END AS claim
    FROM store.run_starts s LEFT JOIN store.inbox_decisions d USING (run_id)
    WHERE d.run_id IS NOT NULL
        OR s.eval_id IS NULL AND s.run_id IN (SELECT run_id FROM doomed_runs)
)
SELECT c.case_id, r.run_id, r.claim
FROM candidates r JOIN saved_cases c USING (asked)
WHERE c.case_id <> r.case_id AND ends_with(coalesce(trim(c.told), ''), r.told)
"""

_DOOMED_CASES = """
SELECT case_id FROM makers LEFT JOIN doomed_runs USING (run_id) GROUP BY case_id
HAVING max(claim) FILTER (why IS NOT NULL) >= coalesce(max(claim) FILTER (why IS NULL), 0)
"""

# Saving an eval's run into the suite that it came from leaves a note on the case.
_STRUCK_NOTES = f"""
SELECT DISTINCT c.case_id, c.definition ->> 'went_wrong' AS note
FROM {DOOMED} r
JOIN store.inbox_decisions d USING (run_id)
JOIN store.suite_cases c ON c.case_id = r.case_id
JOIN store.suites s ON s.suite_id = c.suite_id
WHERE r.eval_id IS NOT NULL AND s.created_at BETWEEN r.started_at AND d.decided_at
    AND note <> coalesce(r.case_definition ->> 'went_wrong', '')
    AND c.case_id NOT IN (FROM doomed_cases)
"""

_RUNS_OF_CASES = f"""
SELECT run_id FROM store.run_starts SEMI JOIN doomed_cases USING (case_id)
UNION SELECT run_id FROM store.run_starts JOIN struck_notes USING (case_id)
WHERE (case_definition ->> 'expected_behaviour') = '{AVOIDS_FAULT}' || note
"""

# Trying another critic on stored runs copies their questions and first drafts into an eval.
_RUNS_ON_DRAFTS = f"""
SELECT run_id FROM store.run_starts SEMI JOIN (
    FROM store.eval_drafts WHERE drafted_in IN (SELECT run_id FROM {DOOMED} WHERE eval_id IS NULL)
) USING (eval_id, case_id)
"""

_MADE_CASES = """
SELECT run_id FROM store.inbox_decisions WHERE decision = 'saved'
UNION SELECT drafted_in FROM store.eval_drafts
"""

# A file that an eval read is a list that no suite names, so a case has no other way to go from it.
_DROPPED_CASES = f"""
WITH left_behind AS (
    SELECT e.suite_id, r.case_id, count(DISTINCT eval_id) AS evals
    FROM {DOOMED} r JOIN store.evals e USING (eval_id) ANTI JOIN doomed_evals USING (eval_id)
    ANTI JOIN (
        SELECT eval_id, case_id FROM store.run_facts ANTI JOIN doomed_runs USING (run_id)
    ) USING (eval_id, case_id)
    WHERE e.suite_id NOT IN (SELECT suite_id FROM store.suites WHERE NOT deleted)
    GROUP BY ALL
)
SELECT suite_id, case_id FROM left_behind JOIN (
    SELECT suite_id, count(*) AS evals FROM store.evals ANTI JOIN doomed_evals USING (eval_id)
    GROUP BY suite_id
) USING (suite_id, evals)
UNION SELECT suite_id, case_id FROM store.suite_cases SEMI JOIN doomed_cases USING (case_id)
"""

_CHANGED_LISTS = """
WITH changes AS (
    SELECT suite_id, 1 AS dropped FROM dropped_cases
    UNION ALL SELECT suite_id, 0 FROM store.suite_cases JOIN struck_notes USING (case_id)
    WHERE (definition ->> 'went_wrong') = note
)
SELECT suite_id, (any_value(summary) ->> 'size')::INTEGER - sum(dropped) AS size
FROM changes JOIN store.case_lists USING (suite_id) GROUP BY suite_id
"""

_EMPTIED_EVALS = f"""
SELECT DISTINCT eval_id FROM {DOOMED} WHERE eval_id IS NOT NULL
EXCEPT SELECT eval_id FROM store.run_facts ANTI JOIN doomed_runs USING (run_id)
"""

# A user whose runs are only old may be in an experiment that logs none.
_DOOMED_USERS = f"""
WITH active AS (
    SELECT user_id FROM store.assignments WHERE assigned_at >= $before::TIMESTAMP
    UNION SELECT user_id FROM store.outcomes WHERE run_id IS NULL AND given_at >= $before::TIMESTAMP
    EXCEPT SELECT user_id FROM matches WHERE named
), known AS (
    SELECT user_id FROM store.assignments UNION SELECT user_id FROM store.outcomes
    UNION SELECT span ->> 'user' FROM store.spans
)
SELECT user_id FROM {DOOMED} WHERE user_id IS NOT NULL
EXCEPT FROM active
UNION SELECT user_id FROM known WHERE user_id IN {_listed("$users")}
EXCEPT SELECT user_id FROM {_SPARED}
"""

_DOOMED_FILES = f"""
WITH in_cases AS (
    SELECT suite_id, case_id, unnest(definition ->> '$.attachments[*].id') AS attachment_id,
        unnest(definition ->> '$.attachments[*].name') AS name
    FROM store.suite_cases SEMI JOIN (
        FROM store.case_lists WHERE json_array_length(summary, '$.attachments') > 0
    ) USING (suite_id)
), kept AS (
    SELECT attachment_id FROM store.attachments ANTI JOIN doomed_runs USING (run_id)
    UNION SELECT attachment_id FROM in_cases ANTI JOIN dropped_cases USING (suite_id, case_id)
    SEMI JOIN ({LISTS_IN_USE}) USING (suite_id)
)
SELECT attachment_id, name FROM store.attachments ANTI JOIN kept USING (attachment_id)
UNION SELECT attachment_id, name FROM in_cases ANTI JOIN kept USING (attachment_id)
"""

# A lesson that was edited or deleted since has its first wording in the run itself.
_STRUCK_LESSONS = f"""
SELECT lesson FROM store.lessons SEMI JOIN doomed_runs USING (run_id)
UNION SELECT details ->> 'lesson' AS lesson FROM store.critiques
SEMI JOIN (FROM {DOOMED} WHERE strategy = 'reflexion') USING (run_id) WHERE lesson <> ''
EXCEPT SELECT lesson FROM store.lessons ANTI JOIN doomed_runs USING (run_id)
"""

# A run that was interrupted has no record of what it was given.
_CARRIERS = f"""
SELECT run_id, e.stop_reason <> 'interrupted' AS known
FROM {_SPARED} s JOIN store.run_ends e USING (run_id)
WHERE s.strategy = 'reflexion' AND EXISTS (FROM struck_lessons) AND (NOT known OR list_has_any(
    from_json(e.details -> 'lessons_carried', '["VARCHAR"]'),
    (SELECT list(lesson) FROM struck_lessons)
))
"""

_PAIRWISE_CALLS = f"""
WITH rivals AS (
    SELECT run_id FROM {_SPARED}
    WHERE case_hash IN (SELECT case_hash FROM {DOOMED} WHERE eval_id IS NOT NULL)
    UNION SELECT first_run_id FROM store.preferences
    WHERE NOT by_person AND second_run_id IN (SELECT run_id FROM doomed_runs)
)
SELECT call_id FROM store.calls SEMI JOIN rivals USING (run_id) ANTI JOIN doomed_runs USING (run_id)
WHERE scorer = '{PAIRWISE}'
"""

# A search shows its rewriting model some trials, and the critic's complaints about earlier runs.
_SEARCHED = f"""
SELECT j.job_id, r.run_id, r.variant <> j.variant AS trial
FROM (SELECT * FROM tuning_jobs WHERE kind = 'prompt') j
JOIN {DOOMED} r ON replace(r.variant, '{SEARCH_SUFFIX}', '') = j.variant
WHERE if(trial, r.started_at >= j.created_at,
    r.started_at < j.created_at AND r.run_id IN (SELECT run_id FROM store.issues))
"""

_REWRITING_CALLS = """
WITH shown AS (
    SELECT problem AS text FROM store.issues SEMI JOIN searched USING (run_id) WHERE round = 0
    UNION SELECT answer FROM store.rounds SEMI JOIN (FROM searched WHERE trial) USING (run_id)
), openings AS (
    SELECT DISTINCT (to_json(left(trim(text), 100))::VARCHAR)[2:-2] AS opening FROM shown
)
SELECT call_id FROM (FROM store.calls WHERE run_id IS NULL AND role = 'utility')
SEMI JOIN (FROM openings WHERE opening <> '') ON contains(messages, opening)
"""


def find_doomed(
    project: Project, db: Database, chosen: Sequence[Selection], keep_cases: bool = False
) -> None:
    """Fill the temporary tables. An id that history doesn't know is an error.

    With `keep_cases`, a case stays, and so does its run, by which its user can still be erased.
    """
    _refuse_unknown_ids(db, chosen)
    _match(project, db, chosen)
    _table(db, "doomed_runs", "SELECT run_id, 'chosen' AS why FROM matches WHERE NOT going")
    _table(db, "saved_cases", _SAVED_CASES)
    # Each copy can have copies of its own.
    found = -1
    while found < (found := db.value("SELECT count(*) FROM doomed_runs")):
        _follow_conversations(db)
        if keep_cases:
            for table in ("matches", "doomed_runs"):
                db.execute(f"DELETE FROM {table} WHERE run_id IN ({_MADE_CASES})")
        _follow_cases(db, keep_cases)
    _table(db, "doomed_evals", _EMPTIED_EVALS)
    _table(db, "dropped_cases", _DROPPED_CASES)
    _table(db, "changed_lists", _CHANGED_LISTS)
    db.execute(
        "INSERT INTO doomed_evals SELECT eval_id FROM store.evals "
        "SEMI JOIN (FROM changed_lists WHERE size = 0) USING (suite_id) EXCEPT FROM doomed_evals"
    )
    _doom(db, "eval", "SELECT run_id FROM store.run_starts SEMI JOIN doomed_evals USING (eval_id)")
    before = min((each.before for each in chosen if each.before), default=None)
    users = [
        user for each in chosen if each == Selection(users=each.users) for user in each.users or ()
    ]
    _table(db, "doomed_users", _DOOMED_USERS, {"before": before, "users": json.dumps(users)})
    _table(db, "doomed_files", _DOOMED_FILES)
    _table(db, "struck_lessons", _STRUCK_LESSONS)
    _table(db, "carriers", _CARRIERS)
    _table(db, "blanked_calls", _PAIRWISE_CALLS)
    _table(db, "searched", _SEARCHED)
    if db.value("SELECT 1 FROM searched LIMIT 1"):
        db.execute(f"INSERT INTO blanked_calls {_REWRITING_CALLS}")


def _table(db: Database, name: str, query: str, parameters: Parameters = ()) -> None:
    db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {query}", parameters)


def _doom(db: Database, why: str, query: str) -> int:
    return db.value(
        f"INSERT INTO doomed_runs SELECT DISTINCT run_id, '{why}' "
        f"FROM ({query}) ANTI JOIN doomed_runs USING (run_id)"
    )


def _refuse_unknown_ids(db: Database, chosen: Sequence[Selection]) -> None:
    runs = [run_id for each in chosen for run_id in each.run_ids or ()]
    users = [user for each in chosen for user in each.users or ()]
    for noun, ids, tables in (
        ("run", runs, ["run_starts"]),
        ("import", [each.import_id for each in chosen if each.import_id], ["run_starts"]),
        ("user", users, ["run_starts", "assignments", "outcomes"]),
    ):
        known = "".join(f" EXCEPT SELECT {noun}_id FROM store.{table}" for table in tables)
        known += " EXCEPT SELECT span ->> 'user' FROM store.spans" * (noun == "user")
        if ids and (unknown := db.column(f"FROM {_listed('?')}{known}", [json.dumps(ids)])):
            raise UnknownId(f"There is no {noun} with the id {min(unknown)}. Nothing was deleted.")


def _match(project: Project, db: Database, chosen: Sequence[Selection]) -> None:
    evals = db.column("SELECT eval_id FROM store.eval_states WHERE status = 'unfinished'")
    running = [eval_id for eval_id in evals if is_claimed(project, f"eval-{eval_id}")]
    _table(db, "running_evals", f"FROM {_listed('?')} t(eval_id)", [json.dumps(running)])
    leases = [file.stem for file in (project.folder / "leases").glob("*.lease")]
    _table(db, "going", _GOING, [json.dumps(leases)])
    db.execute("CREATE OR REPLACE TEMP TABLE selected (run_id TEXT, user_id TEXT, named BOOLEAN)")
    for each in chosen:
        # A run that an eval has made again is hidden, but its text is still there.
        wanted = replace(each, superseded=True)
        where, parameters = where_clause(wanted)
        if where == EVERY_RUN:
            raise RedraftError("Say which runs to delete. Nothing was deleted.")
        db.execute(
            f"INSERT INTO selected SELECT run_id, user_id, {each.before is None} "
            f"FROM {starts_for(wanted)} WHERE {where}",
            parameters,
        )
    _table(
        db,
        "matches",
        "SELECT *, run_id IN (FROM going) AS going "
        "FROM (SELECT run_id, user_id, bool_or(named) AS named FROM selected GROUP BY ALL)",
    )


def _follow_conversations(db: Database) -> None:
    _table(db, "resent", f"""
        FROM ({_RESENT_TURNS}) WHERE asked IN (SELECT hash(trim(question)) FROM {DOOMED})
    """)  # fmt: skip
    if db.value("SELECT 1 FROM resent LIMIT 1"):
        _doom(db, "follow_up", _COPIED_TURNS)
    made_from = "SELECT run_id FROM store.run_starts WHERE {} IN (SELECT run_id FROM doomed_runs)"
    while _doom(db, "follow_up", made_from.format("follows")):
        pass
    _doom(db, "steered", made_from.format("steered_from"))


def _follow_cases(db: Database, keep: bool) -> None:
    _table(db, "makers", _MAKERS)
    # A case that was edited since still has the id that it was given.
    saved = db.mapping(
        f"SELECT run_id, store.whole(s.case_definition, s.text_id) FROM {DOOMED} s "
        "SEMI JOIN store.inbox_decisions USING (run_id) "
        "ANTI JOIN makers USING (run_id) WHERE EXISTS (FROM saved_cases)"
    )
    for run_id, definition in saved.items():
        case = Case(**definition)
        if (case_id := case_id_for(case)) != case.id:
            db.execute("INSERT INTO makers VALUES (?, ?, 1)", [case_id, run_id])
    _table(db, "doomed_cases", f"FROM ({_DOOMED_CASES}) WHERE NOT {keep}")
    _table(db, "struck_notes", _STRUCK_NOTES)
    _doom(db, "case", _RUNS_OF_CASES)
    _doom(db, "case", _RUNS_ON_DRAFTS)
