"""Writing a history afresh without what `copies` found. The new file never holds that text."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from redraft.core.records import Case
from redraft.insights.queries.regressions import AVOIDS_FAULT
from redraft.library.queries.suites import PAGE, encoded_cases
from redraft.projects.queries.copies import LISTS_IN_USE, PINNING_EVALS, PINNING_EXPERIMENTS
from redraft.scorers.scoring import scopes
from redraft.store.database import Database
from redraft.store.encoding import encode_row
from redraft.store.migrate import migrate
from redraft.store.sweep import Sweep, stored_tables

DELETED = "[deleted]"

SetCounts = Mapping[str, Mapping[str, int] | None]
"""The new counts of each training set that loses examples, or None if it loses all."""

_RUNS = "(SELECT run_id FROM doomed_runs)"
_KEPT_LISTS = "(FROM lists_in_use EXCEPT SELECT suite_id FROM changed_lists)"
_BLANKED = "call_id IN (FROM blanked_calls)"
_CARRIER = "run_id IN (SELECT run_id FROM carriers)"

# Rows that go, beyond those that name a doomed run, eval or user.
_GOES = {
    "case_lists": f"suite_id NOT IN {_KEPT_LISTS}",
    "suite_cases": f"suite_id NOT IN {_KEPT_LISTS}",
    "eval_cases": "(eval_id, case_id) IN (SELECT (eval_id, case_id) FROM dropped_eval_cases)",
    "eval_variants": "eval_id IN (FROM pinning_evals)",
    "experiments": "name IN (FROM pinning_experiments)",
    "spans": f"source_key IN (SELECT source_key FROM history.store.traces WHERE run_id IN {_RUNS}) "
    "OR source_key IN (SELECT source_key FROM history.store.spans "
    "WHERE (span ->> 'user') IN (FROM doomed_users))",
    "imports": "import_id NOT IN (SELECT import_id FROM history.store.run_starts "
    f"WHERE import_id IS NOT NULL AND run_id NOT IN {_RUNS})",
    # A theme's name may be words of its runs.
    "themes": "coalesce(merged_into, theme_id) IN (SELECT theme_id FROM history.store.theme_items "
    f"WHERE theme_id IS NOT NULL GROUP BY 1 HAVING bool_and(run_id IN {_RUNS}))",
    "texts": "text_id NOT IN (FROM kept_texts)",
    "api_receipts": f"(result ->> 'run_id') IN {_RUNS}",
    # Another run of the question may reach the inbox again, now that it has no case.
    "inbox_decisions": "decision = 'saved' AND run_id IN "
    "(SELECT run_id FROM makers SEMI JOIN doomed_cases USING (case_id))",
}


def _struck(column: str, frame: str) -> str:
    """JSON without the doomed lessons. `frame` is what surrounds one, which stands for `{}`."""
    return (
        f"list_reduce(getvariable('lessons'), lambda text, lesson: replace(text, "
        f"format('{frame}', lesson), format('{frame}', '{DELETED}')), {column}::VARCHAR)::JSON"
    )


_CHANGES = {
    "calls": {
        "messages": f"CASE WHEN {_BLANKED} THEN '[]'::JSON "
        f"WHEN {_CARRIER} THEN {_struck('messages', '- {}')} ELSE messages END",
        "reply": f"if({_BLANKED}, '{DELETED}', reply)",
        "text_id": f"if({_BLANKED}, NULL, text_id)",
    },
    "run_ends": {"details": f"""if({_CARRIER}, {_struck("details", '"{}"')}, details)"""},
    "run_starts": {
        "case_definition": "CASE WHEN list_contains(getvariable('notes'), "
        "[case_id, case_definition ->> 'went_wrong']) "
        """THEN json_merge_patch(case_definition, '{"went_wrong": null}') """
        "ELSE case_definition END"
    },
}

_PREPARE = f"""
CREATE TEMP TABLE cache_keys AS SELECT DISTINCT cache_key FROM store.calls
    WHERE cache_key IS NOT NULL AND (run_id IN {_RUNS} OR {_BLANKED} OR {_CARRIER});
CREATE TEMP TABLE kept_texts AS
    SELECT text_id FROM store.run_starts WHERE text_id IS NOT NULL AND run_id NOT IN {_RUNS}
    UNION SELECT text_id FROM store.calls
    WHERE text_id IS NOT NULL AND run_id NOT IN {_RUNS} AND NOT {_BLANKED};
CREATE TEMP TABLE lists_in_use AS FROM ({LISTS_IN_USE}) WHERE suite_id IS NOT NULL;
CREATE TEMP TABLE pinning_evals AS {PINNING_EVALS} EXCEPT FROM doomed_evals;
CREATE TEMP TABLE pinning_experiments AS {PINNING_EXPERIMENTS};
CREATE TEMP TABLE dropped_eval_cases AS
    SELECT eval_id, case_id FROM store.evals JOIN dropped_cases USING (suite_id);
SET VARIABLE lessons = (
    SELECT list((to_json(lesson)::VARCHAR)[2:-2] ORDER BY length(lesson) DESC) FROM struck_lessons
);
SET VARIABLE notes = (SELECT list([case_id, note]) FROM struck_notes);
"""


class _KeptCase(NamedTuple):
    definition: dict[str, Any]
    noted: bool | None


def rewrite(db: Database, old: Path, new: Path, sets: SetCounts) -> None:
    """Both files are detached when this returns."""
    db.execute(_PREPARE)
    sweep = Sweep(db, old, new)
    migrate(db, new)
    for table, columns in stored_tables(db).items():
        db.execute(f"DELETE FROM store.{table}")
        for rows in sweep.slices(table):
            db.execute(_copy(table, columns, rows))
    _put_back_pins(db)
    for suite_id in db.column("SELECT suite_id FROM changed_lists INTERSECT FROM lists_in_use"):
        _put_back_list(db, sweep, suite_id)
    _recount_sets(db, sets)
    db.execute("INSERT INTO store.deleted_runs SELECT md5(run_id) FROM doomed_runs")
    sweep.close()


def doomed_cache_keys(db: Database) -> Iterator[str]:
    """After `rewrite`: the cached replies that hold what it left out."""
    keys = db.execute("FROM cache_keys")
    while some := keys.fetchmany(1000):
        yield from (key for (key,) in some)


def _copy(table: str, columns: list[str], rows: str) -> str:
    goes = [f"{name} IN {_RUNS}" for name in columns if f"_{name}".endswith("_run_id")]
    goes += ["eval_id IN (FROM doomed_evals)"] * ("eval_id" in columns)
    goes += ["user_id IN (FROM doomed_users)"] * ("user_id" in columns)
    goes.append(_GOES.get(table, "false"))
    values = ", ".join(_CHANGES.get(table, {}).get(name, f'"{name}"') for name in columns)
    names = ", ".join(f'"{name}"' for name in columns)
    # On one thread the rows keep their order of time, by which look-ups are fast.
    return (
        f"INSERT INTO store.{table} ({names}) SELECT {values} FROM history.store.{table} "
        f"WHERE {rows} AND ({' OR '.join(f'({each})' for each in goes)}) IS NOT TRUE"
    )


def _put_back_pins(db: Database) -> None:
    struck = set(db.column("FROM struck_lessons"))

    def unpinned(value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {key: unpinned(each, key) for key, each in value.items()}
        if name == "lessons" and isinstance(value, list):
            return [lesson for lesson in value if lesson not in struck]
        return [unpinned(each) for each in value] if isinstance(value, list) else value

    for table in ("eval_variants", "experiments"):
        db.insert(
            table, map(unpinned, db.dicts(f"FROM history.store.{table} WHERE {_GOES[table]}"))
        )


def _put_back_list(db: Database, sweep: Sweep, old_id: str) -> None:
    """A list's id is the hash of its cases, so all that point at it are given the new one."""
    evals = "(SELECT eval_id FROM store.evals WHERE suite_id = $old)"
    mended: list[Case] = []
    with encoded_cases(_cases_left(db, sweep, old_id, mended)) as (info, summary, batches):
        known = db.value("SELECT 1 FROM store.case_lists WHERE suite_id = ?", [info.suite_id])
        if info.size and not known:
            for rows in batches:
                db.insert("suite_cases", rows)
                sweep.let_go()
            db.insert("case_lists", [summary])
    old = {"old": old_id}
    with db.atomically():
        for case in mended:
            db.execute(
                f"UPDATE store.eval_cases SET scopes = $scopes WHERE eval_id IN {evals} "
                "AND case_id = $id",
                old | {"scopes": list(scopes(case)), "id": case.id},
            )
        db.execute(
            f"""UPDATE store.eval_cases c SET position = n.position FROM (
                SELECT eval_id, case_id,
                    row_number() OVER (PARTITION BY eval_id ORDER BY position) - 1 AS position
                FROM store.eval_cases WHERE eval_id IN {evals}
            ) n WHERE n.eval_id = c.eval_id AND n.case_id = c.case_id""",
            old,
        )
        new = old | {"id": info.suite_id, "size": info.size}
        db.execute(
            "UPDATE store.evals SET suite_id = $id, cases = $size WHERE suite_id = $old", new
        )
        db.execute(
            "UPDATE store.suites SET suite_id = $id, deleted = deleted OR $size = 0 "
            "WHERE suite_id = $old",
            new,
        )
        db.execute(
            "UPDATE store.tuning_jobs SET state = json_merge_patch(state, "
            "{'held_out': {'suite_id': $id, 'size': $size}}::JSON) "
            "WHERE (state ->> '$.held_out.suite_id') = $old",
            new,
        )


def _cases_left(db: Database, sweep: Sweep, suite_id: str, mended: list[Case]) -> Iterator[Case]:
    """Those that lose their expected behaviour along with a note are also added to `mended`."""
    size = db.value(
        "SELECT (summary ->> 'size')::INTEGER FROM history.store.case_lists WHERE suite_id = ?",
        [suite_id],
    )
    for first in range(0, size, PAGE):
        rows = db.select(
            _KeptCase,
            """SELECT definition, list_contains(
                getvariable('notes'), [case_id, definition ->> 'went_wrong']
            ) AS noted
            FROM history.store.suite_cases ANTI JOIN dropped_cases USING (suite_id, case_id)
            WHERE suite_id = ? AND position >= ? AND position < ? ORDER BY position""",
            [suite_id, first, first + PAGE],
        )
        for row in rows:
            case = Case(**row.definition)
            if row.noted:
                if case.expected_behaviour == f"{AVOIDS_FAULT}{case.went_wrong}":
                    case.expected_behaviour = None
                    mended.append(case)
                case.went_wrong = None
            yield case
        sweep.let_go()


def _recount_sets(db: Database, sets: SetCounts) -> None:
    for set_id, counts in sets.items():
        if counts is None:
            db.execute("DELETE FROM store.training_sets WHERE set_id = ?", [set_id])
        else:
            db.execute(
                "UPDATE store.training_sets SET definition = json_merge_patch(definition, ?) "
                "WHERE set_id = ?",
                [encode_row(counts).decode(), set_id],
            )
