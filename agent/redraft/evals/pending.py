"""The work that an eval has left, read from history a page at a time."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import product
from typing import Literal

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Case, Score
from redraft.evals.queries.definition import Eval, count_states, run_states
from redraft.evals.unit import ToMake, ToScore, Unit, sharing_a_draft
from redraft.library.queries.suites import page_cases
from redraft.runs.queries.records import load_runs
from redraft.scorers.failures import call_failed
from redraft.scorers.scoring import Scorer
from redraft.strategies.plan import Plan

Mode = Literal["missing", "errors", "scores"]
"""All that has no result yet; only what went wrong; or only scores for the answers there are."""

CASES_AT_ONCE = 500
_RUNS_AT_ONCE = 200

_MAKE: dict[Mode, set[str]] = {
    "missing": {"absent", "cut_short", "error"},
    "errors": {"error"},
    "scores": set(),
}
_SCORE: dict[Mode, set[str]] = {
    "missing": {"lacks_scores", "judge_failed"},
    "errors": {"judge_failed", "judge_unreadable"},
    "scores": {"lacks_scores", "judge_failed"},
}


class Pending:
    """Only the holder of the eval's claim may use this, as it takes unended runs to be dead."""

    def __init__(
        self, project: Project, record: Eval, mode: Mode, *, new_scorers: bool = False
    ) -> None:
        self.project = project
        self._record = record
        self._mode = mode
        self._make = set() if record.imported else _MAKE[mode]
        self._score = _SCORE[mode] | ({"lacks_scores"} if new_scorers else set())
        states = count_states(project, record.eval_id)
        self._begun = bool(states)
        states["absent"] = record.planned_runs - sum(states.values())
        self.to_make = sum(states.get(state, 0) for state in self._make)
        self.to_score = sum(states.get(state, 0) for state in self._score)

    async def units(
        self, plans: Mapping[str, Plan], scorers: Sequence[Scorer]
    ) -> AsyncIterator[Unit]:
        """`plans` are by variant name, and are needed only if there are runs to make."""
        eval_id, groups = self._record.eval_id, sharing_a_draft(plans)
        if not self.to_make + self.to_score:
            return
        loop = asyncio.get_running_loop()
        coming = loop.run_in_executor(None, self._read_page, 0)
        for first in range(0, self._record.cases, CASES_AT_ONCE):
            cases, made = await coming
            if first + CASES_AT_ONCE < self._record.cases:
                # Read ahead, so that the calls don't pause between pages.
                coming = loop.run_in_executor(None, self._read_page, first + CASES_AT_ONCE)
            unscored = [run_id for run_id, state in made.values() if state in self._score]
            for start in range(0, len(unscored), _RUNS_AT_ONCE):
                some = unscored[start : start + _RUNS_AT_ONCE]
                for run in await asyncio.to_thread(load_runs, self.project, some):
                    known = [score for score in run.scores if self._stands(score)]
                    yield Unit(eval_id, [ToScore(run, known)], scorers)
            # Variants take turns, so that a stop leaves them with the same cases.
            for case, repeat, variants in product(cases, range(self._record.repeats), groups):
                tasks = []
                for variant in variants:
                    run_id, state = made.get((case.id, variant, repeat), (None, "absent"))
                    if state in self._make:
                        tasks.append(ToMake(plans[variant], case, repeat, replaces=run_id))
                if tasks:
                    yield Unit(eval_id, tasks, scorers)

    def _read_page(
        self, first: int
    ) -> tuple[list[Case], dict[tuple[str, str, int], tuple[str, str]]]:
        record = self._record
        with store.read(self.project):
            rows = (
                run_states(self.project, record.eval_id, first, CASES_AT_ONCE)
                if self._begun
                else []
            )
            cases = (
                page_cases(self.project, record.suite_id or "", first, CASES_AT_ONCE)
                if self.to_make
                else []
            )
        made = {(r["case_id"], r["variant"], r["repeat"]): (r["run_id"], r["state"]) for r in rows}
        return cases, made

    def _stands(self, score: Score) -> bool:
        unreadable = self._mode == "errors" and score.raw_reply is not None
        return not (call_failed(score) or (score.unscored and unreadable))


def is_complete(project: Project, record: Eval) -> bool:
    """Whether every run has ended and been given to every scorer, with whatever result."""
    states = count_states(project, record.eval_id)
    all_made = record.imported or sum(states.values()) >= record.planned_runs
    return all_made and not (states.get("cut_short") or states.get("lacks_scores"))


def count_retryable(project: Project, record: Eval) -> int:
    """The runs that errored, or whose judge did."""
    pending = Pending(project, record, "errors")
    return pending.to_make + pending.to_score
