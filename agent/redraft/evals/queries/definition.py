"""What an eval is made of, and what it still has to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal, NamedTuple, TypedDict

from redraft.core.errors import RedraftError, check_length
from redraft.core.git import Commit
from redraft.core.project import Project
from redraft.core.records import Case, Run, Variant, fingerprint, new_id, now
from redraft.evals.queries.drafts import Drafted, draft_rows
from redraft.library.queries.judges import judge_version_rows
from redraft.scorers.restoring import restore_scorer
from redraft.scorers.scoring import JUDGE_FAILED, Scorer, scopes
from redraft.store.connection import read, transaction
from redraft.store.runs import run_rows
from redraft.store.spool import Rows, merge
from redraft.store.writer import append
from redraft.strategies.plan import PlanPins

Status = Literal["unfinished", "finished", "cancelled", "stopped"]

LONGEST_EVAL_NAME = 500
_ROWS_AT_ONCE = 1000


class UnknownEval(RedraftError):
    pass


@dataclass(frozen=True)
class Eval:
    """A row of the `evals` view."""

    eval_id: str
    name: str
    suite_id: str | None
    suite: str | None
    suite_version: int | None
    cases: int
    repeats: int
    variants: list[str]
    scorers: list[str]
    status: Status
    status_detail: str
    imported: bool
    created_at: datetime
    git_commit: str | None
    git_dirty: bool | None
    baselines: list[str]

    @property
    def commit_label(self) -> str:
        dirty = " with uncommitted changes" * bool(self.git_dirty)
        return f"commit {self.git_commit[:7]}{dirty}" if self.git_commit else ""

    @property
    def planned_runs(self) -> int:
        return self.cases * self.repeats * len(self.variants)


class Pins(TypedDict):
    """What a variant started with. `function` and `tools` are code, which must be given again."""

    variant: dict[str, Any]
    plan: PlanPins
    function: bool
    tools: list[str]
    fell_back: bool


class RunState(TypedDict):
    run_id: str
    case_id: str
    variant: str
    repeat: int
    state: str


class _PinnedScorer(NamedTuple):
    scorer: str
    scorer_version: str
    definition: dict[str, Any]


def save_eval(
    project: Project,
    name: str,
    cases: Iterable[Case],
    variants: Mapping[str, Pins],
    scorers: Sequence[Scorer],
    *,
    suite_id: str,
    suite: str,
    suite_version: int | None,
    repeats: int,
    options: Mapping[str, Any],
    drafts: Sequence[Drafted] = (),
    commit: Commit | None = None,
    baselines: Sequence[str] = (),
) -> str:
    """Record an eval that is about to run. `variants` holds each one's pins, by name."""
    check_length("The eval's name", len(name), LONGEST_EVAL_NAME)
    eval_id = new_id()
    head: dict[str, Any] = {
        "name": name,
        "suite_id": suite_id,
        "suite": suite,
        "suite_version": suite_version,
        "git_commit": commit and commit.sha,
        "git_dirty": commit and commit.dirty,
        "baselines": list(baselines),
    }
    head |= {"cases": _save_cases(project, eval_id, cases), "repeats": repeats, "imported": False}
    append(
        project,
        merge(
            _head_rows(eval_id, head, variants),
            scorer_rows(eval_id, scorers),
            state_rows(eval_id, "unfinished", options=options),
            draft_rows(eval_id, drafts),
        ),
    )
    return eval_id


def save_imported_eval(
    project: Project, name: str, runs: Iterable[Run], *, suite: str | None = None
) -> str:
    """Record finished runs that were made elsewhere, with any scores, as one eval."""
    check_length("The eval's name", len(name), LONGEST_EVAL_NAME)
    eval_id = new_id()
    cases: dict[str, Case] = {}
    variants: dict[str, Mapping[str, Any]] = {}
    scorers: dict[str, dict[str, Any]] = {}
    repeats = 1
    remaining = iter(runs)
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        for run in some:
            run.eval_id, run.source = eval_id, "import"
            cases.setdefault(run.case.id, run.case)
            variants.setdefault(run.variant.name, {})
            repeats = max(repeats, run.repeat + 1)
            for score in run.scores:
                row = scorers.setdefault(score.scorer, {"position": len(scorers), "decides": False})
                row["scorer_version"] = score.scorer_version
                row["decides"] |= score.passed is not None
        append(project, merge(*map(run_rows, some)))
    if not cases:
        raise RedraftError("There are no results to import.")
    _save_cases(project, eval_id, cases.values())
    head = {"name": name, "suite": suite, "repeats": repeats, "cases": len(cases), "imported": True}
    shared = {"eval_id": eval_id, "kind": "imported", "scope": "all"}
    append(
        project,
        merge(
            _head_rows(eval_id, head, variants),
            {"eval_scorers": [shared | row | {"scorer": each} for each, row in scorers.items()]},
            state_rows(eval_id, "finished"),
        ),
    )
    return eval_id


def state_rows(
    eval_id: str, status: Status, detail: str = "", *, options: Mapping[str, Any] | None = None
) -> Rows:
    row = {"eval_id": eval_id, "status": status, "detail": detail, "options": dict(options or {})}
    return {"eval_states": [row | {"changed_at": now()}]}


def scorer_rows(eval_id: str, scorers: Sequence[Scorer], earlier: Sequence[str] = ()) -> Rows:
    """A scorer takes the place of another version of itself."""
    rows = []
    order = list(dict.fromkeys([*earlier, *(scorer.name for scorer in scorers)]))
    for scorer in scorers:
        rows.append(
            {
                "eval_id": eval_id,
                "position": order.index(scorer.name),
                "scorer": scorer.name,
                "scorer_version": scorer.version,
                "kind": scorer.kind,
                "scope": scorer.scope,
                "definition": scorer.definition,
                "decides": True,
            }
        )
    return merge({"eval_scorers": rows}, judge_version_rows(scorers))


def list_evals(project: Project, limit: int | None = None, offset: int = 0) -> list[Eval]:
    """Newest first."""
    with read(project) as db:
        query = "SELECT * FROM evals ORDER BY created_at DESC LIMIT ? OFFSET ?"
        return db.select(Eval, query, [limit, offset])


def count_evals(project: Project) -> int:
    with read(project) as db:
        return db.value("SELECT count(*) FROM store.evals")


def load_eval(project: Project, eval_id: str) -> Eval:
    """An eval by its id, or the newest for `last`."""
    with read(project) as db:
        found = db.first(
            Eval,
            "SELECT * FROM evals WHERE eval_id = $id OR $id = 'last' "
            "ORDER BY created_at DESC LIMIT 1",
            {"id": eval_id},
        )
    if found is None and eval_id == "last":
        raise UnknownEval("No eval has been run yet.")
    if found is None:
        raise UnknownEval(f"There is no eval with the id {eval_id}.")
    return found


def imported_without_answers(project: Project, eval_id: str) -> list[str]:
    """The variants of which only scores were imported."""
    with read(project) as db:
        return db.column(
            "SELECT variant FROM store.run_facts WHERE eval_id = ? AND source = 'import' "
            "GROUP BY variant HAVING max(answer_words) = 0 ORDER BY variant",
            [eval_id],
        )


def load_options(project: Project, eval_id: str) -> dict[str, Any]:
    with read(project) as db:
        return db.value("SELECT options FROM store.eval_states WHERE eval_id = ?", [eval_id]) or {}


def load_pins(project: Project, eval_id: str) -> dict[str, Pins]:
    """By each variant's name in the eval. An imported eval has none."""
    with read(project) as db:
        return db.mapping(
            "SELECT variant, pins FROM store.eval_variants "
            "WHERE eval_id = ? AND json_exists(pins, '$.plan') ORDER BY position",
            [eval_id],
        )


def cache_scope(project: Project, eval_id: str) -> str:
    """Equal for evals of the same variants, which alone may reuse each other's replies.

    Otherwise a variant's old answers would be held against another's new ones. An own agent is
    always asked afresh, and so are its rivals. A grid's variants change, so it has its own scope.
    """
    with read(project) as db:
        if db.value("SELECT 1 FROM store.grids WHERE eval_id = ?", [eval_id]):
            return eval_id
    line_up = []
    for pins in load_pins(project, eval_id).values():
        variant = Variant(**pins["variant"])
        if pins["function"] or variant.agent_url:
            return eval_id
        line_up.append(fingerprint([variant.content_hash, pins["plan"]]))
    return fingerprint(sorted(line_up)) if line_up else eval_id


def load_scorers(project: Project, eval_id: str) -> list[Scorer]:
    """The eval's scorers as it pinned them, but with today's rules for checks.

    Those of imported scores can't be run.
    """
    with read(project) as db:
        rows = db.select(
            _PinnedScorer,
            "SELECT scorer, scorer_version, definition FROM store.eval_scorers "
            "WHERE eval_id = ? AND kind <> 'imported' ORDER BY position",
            [eval_id],
        )
    return [restore_scorer(*row) for row in rows]


def settle_functions(project: Project, eval_id: str) -> None:
    """What a function returns shows if it is a check or a `number`, which needn't pass or fail.

    Until it has scored it counts as a check, so that no run passes for want of its verdict.
    """
    with transaction(project) as db:
        db.execute(
            """
            UPDATE store.eval_scorers e
            SET kind = if(s.binary, 'check', 'number'), decides = s.decides
            FROM (
                SELECT
                    scorer, scorer_version, count(passed) > 0 AS decides,
                    bool_and(value IS NOT DISTINCT FROM CAST(passed AS DOUBLE)) AS "binary"
                FROM store.scores JOIN store.run_starts USING (run_id)
                WHERE eval_id = $eval AND value IS NOT NULL GROUP BY scorer, scorer_version
            ) s
            WHERE e.eval_id = $eval AND (e.definition ->> 'function') IS NOT NULL
                AND e.scorer = s.scorer AND e.scorer_version = s.scorer_version
            """,
            {"eval": eval_id},
        )


def drop_scorer(project: Project, eval_id: str, scorer: str) -> None:
    """Stop counting a scorer in an eval's results. Its scores stay in history."""
    with transaction(project) as db:
        query = "DELETE FROM store.eval_scorers WHERE eval_id = ? AND scorer = ?"
        db.execute(query, [eval_id, scorer])


# `state` is what a run still needs: nothing, scores, another try at failed scores, or redoing.
_RUN_STATES = """
WITH made AS (
    SELECT f.run_id, f.case_id, f.variant, f.repeat, f.stop_reason, f.delivered_round, c.scopes
    FROM store.run_facts f
    JOIN store.eval_cases c ON c.eval_id = f.eval_id AND c.case_id = f.case_id
    WHERE f.eval_id = $eval AND c.position >= $first AND c.position < $first + $count
), gaps AS (
    SELECT
        m.run_id, bool_or(s.run_id IS NULL) AS missing,
        bool_or(s.value IS NULL AND starts_with(s.reason, $failed)) AS failed,
        bool_or(s.value IS NULL AND s.raw_reply IS NOT NULL) AS unreadable
    FROM made m
    JOIN store.rounds r ON r.run_id = m.run_id AND r.kind <> 'thought'
    JOIN store.eval_scorers e
        ON e.eval_id = $eval AND e.kind <> 'imported' AND list_contains(m.scopes, e.scope)
    LEFT JOIN store.scores s
        ON s.run_id = r.run_id AND s.round = r.round
        AND s.scorer = e.scorer AND s.scorer_version = e.scorer_version
    GROUP BY m.run_id
)
SELECT m.run_id, m.case_id, m.variant, m.repeat, CASE
    WHEN coalesce(m.stop_reason, 'interrupted') IN ('cancelled', 'interrupted') THEN 'cut_short'
    WHEN m.stop_reason = 'error' OR m.delivered_round IS NULL THEN 'error'
    WHEN g.failed THEN 'judge_failed'
    WHEN g.missing THEN 'lacks_scores'
    WHEN g.unreadable THEN 'judge_unreadable'
    ELSE 'complete'
END AS state
FROM made m LEFT JOIN gaps g USING (run_id)
"""


def run_states(project: Project, eval_id: str, first: int, count: int) -> list[RunState]:
    """The runs made so far for `count` cases from position `first`, each with its `state`."""
    with read(project) as db:
        where = {"eval": eval_id, "first": first, "count": count, "failed": JUDGE_FAILED}
        return db.select(RunState, _RUN_STATES, where)


def count_states(project: Project, eval_id: str) -> dict[str, int]:
    with read(project) as db:
        where = {"eval": eval_id, "first": 0, "count": 2**30, "failed": JUDGE_FAILED}
        return db.mapping(f"SELECT state, count(*) FROM ({_RUN_STATES}) GROUP BY state", where)


def _save_cases(project: Project, eval_id: str, cases: Iterable[Case]) -> int:
    saved = 0
    rows = (
        {
            "eval_id": eval_id,
            "position": position,
            "case_id": case.id,
            "scopes": scopes(case),
        }
        for position, case in enumerate(cases)
    )
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        append(project, {"eval_cases": some})
        saved += len(some)
    return saved


def _head_rows(
    eval_id: str, head: dict[str, Any], variants: Mapping[str, Mapping[str, Any]]
) -> Rows:
    return {
        "evals": [head | {"eval_id": eval_id, "created_at": now()}],
        "eval_variants": [
            {"eval_id": eval_id, "position": position, "variant": name, "pins": dict(pins)}
            for position, (name, pins) in enumerate(variants.items())
        ],
    }
