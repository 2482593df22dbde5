"""The work that an eval has left, read from history a page at a time."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Case, Run, Score
from redraft.evals.queries.definition import Eval, count_states, run_states
from redraft.evals.queries.results import spending
from redraft.jobs.pacing import Progress
from redraft.library.queries.suites import page_cases
from redraft.runs.queries.records import load_runs
from redraft.scorers.scoring import JUDGE_FAILED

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


@dataclass(frozen=True, slots=True)
class ToMake:
    variant: str
    case: Case
    repeat: int
    replaces: str | None


@dataclass(frozen=True, slots=True)
class ToScore:
    run: Run
    known: list[Score]


Work = ToMake | ToScore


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

    async def __aiter__(self) -> AsyncIterator[Work]:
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
                    yield ToScore(run, [score for score in run.scores if self._stands(score)])
            # Variants take turns, so that a stop leaves them with the same cases.
            for case, repeat, variant in product(
                cases, range(self._record.repeats), self._record.variants
            ):
                run_id, state = made.get((case.id, variant, repeat), (None, "absent"))
                if state in self._make:
                    yield ToMake(variant, case, repeat, replaces=run_id)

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
        return not (score.unscored and (unreadable or score.reason.startswith(JUDGE_FAILED)))


def is_complete(project: Project, record: Eval) -> bool:
    """Whether every run has ended and been given to every scorer, with whatever result."""
    states = count_states(project, record.eval_id)
    all_made = record.imported or sum(states.values()) >= record.planned_runs
    return all_made and not (states.get("cut_short") or states.get("lacks_scores"))


def stored_progress(project: Project, record: Eval) -> Progress:
    """How far an eval has got, for one that another process is running."""
    with store.read(project):
        states, spent = count_states(project, record.eval_id), spending(project, record.eval_id)
    return Progress(
        total=record.planned_runs,
        done=sum(n for state, n in states.items() if state not in ("cut_short", "lacks_scores")),
        errors=states.get("error", 0),
        spend=spent["known_spend"],
        unpriced=bool(spent["unpriced"]),
        started=None,
    )


def count_retryable(project: Project, record: Eval) -> int:
    """The runs that errored, or whose judge did."""
    pending = Pending(project, record, "errors")
    return pending.to_make + pending.to_score
