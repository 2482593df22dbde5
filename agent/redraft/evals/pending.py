"""The work that an eval has left, read from history a page at a time."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import product
from typing import Literal

from redraft import store
from redraft.core.project import Project
from redraft.core.records import Case, Score
from redraft.evals.drafts import Draft, draft_groups
from redraft.evals.queries.definition import Eval, count_states, run_states
from redraft.evals.queries.drafts import given_drafts, has_given_drafts
from redraft.evals.unit import ToMake, ToScore, Unit, sharing_a_draft
from redraft.jobs.fan_out import Stopped
from redraft.library.queries.suites import page_cases
from redraft.runs.queries.records import load_runs
from redraft.scorers.failures import call_failed
from redraft.scorers.scoring import Scorer
from redraft.strategies.plan import Plan
from redraft.tables.errors import quoted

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
        source = await asyncio.to_thread(has_given_drafts, self.project, eval_id)
        sharing = [list(plans)] if source else draft_groups(plans)
        groups = sharing if source else groups
        group_of = {name: number for number, names in enumerate(sharing) for name in names}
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
            given = {}
            if source and cases:
                ids = [case.id for case in cases]
                given = await asyncio.to_thread(given_drafts, self.project, eval_id, ids)
            # Variants take turns, so that a stop leaves them with the same cases.
            for case, repeat, variants in product(cases, range(self._record.repeats), groups):
                tasks, earlier = [], defaultdict(list)
                for variant in variants:
                    run_id, state = made.get((case.id, variant, repeat), (None, "absent"))
                    group = group_of.get(variant)
                    if state in self._make:
                        tasks.append(ToMake(plans[variant], case, repeat, run_id, group))
                    if run_id and group is not None:
                        earlier[group].append(run_id)
                if not tasks:
                    continue
                if run_id := given.get((case.id, repeat)):
                    earlier[0].append(run_id)
                drafts = await asyncio.to_thread(self._drafts, earlier) if earlier else {}
                if source and not drafts:
                    raise Stopped(
                        f"The draft for the case {quoted(case.id)} has been deleted with its run. "
                        "Try the critic again, on the runs that are left."
                    )
                yield Unit(eval_id, tasks, scorers, drafts)

    def _drafts(self, runs: Mapping[int, list[str]]) -> dict[int, Draft]:
        """For each group, the draft that any of these runs has: a judged one, if there is one."""
        drafts = {}
        for group, run_ids in runs.items():
            if drafted := [run for run in load_runs(self.project, run_ids) if run.answers]:
                best = max(drafted, key=lambda run: bool(run.scores))
                drafts[group] = Draft.of(best, self._record.eval_id)
        return drafts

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
