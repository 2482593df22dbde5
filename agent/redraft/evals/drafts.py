"""Variants that differ only in their critic review one draft, which is written and judged once."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from redraft.core.records import CRITIC_FIELDS, Run, Score, fingerprint
from redraft.scorers.scoring import Scorer
from redraft.strategies.plan import Plan
from redraft.strategies.start import Start

_AFTER_THE_DRAFT = {
    *CRITIC_FIELDS, "critic_model", "critic_tools", "max_revisions", "requirements", "strategy",
    "options", "name", "version", "description",
}  # fmt: skip


@dataclass(frozen=True)
class Draft:
    """A run's first draft, with the scores that it has."""

    run_id: str
    start: Start
    scores: Sequence[Score] = ()

    @classmethod
    def of(cls, run: Run, eval_id: str) -> Self:
        start, first = Start.at_draft(run), run.answers[0].round
        if run.eval_id != eval_id:
            # Every critic is given it alike, so it is no replay that could favour one of them.
            calls = [call.model_copy(update={"cache_key": None}) for call in start.calls]
            start = replace(start, calls=calls)
        scores = [
            each.model_copy(update={"round": 0}) for each in run.scores if each.round == first
        ]
        return cls(run.details.get("draft_from", run.run_id), start, scores)


def draft_groups(plans: Mapping[str, Plan]) -> list[list[str]]:
    """Names of variants that revise and would be asked the same for a draft.

    Two that are alike in every way are kept apart: whoever runs those wants to see the noise.
    """
    groups: dict[object, list[str]] = {}
    twins: Counter[object] = Counter()
    for name, plan in plans.items():
        if plan.strategy.revises:
            fields = fingerprint(plan.variant.model_dump(exclude=_AFTER_THE_DRAFT))
            code = id(plan.function), tuple(map(id, plan.extra_tools))
            asked = fields, plan.author, plan.lessons, code
            twins[alike := (asked, plan.variant.content_hash)] += 1
            groups.setdefault((asked, twins[alike]), []).append(name)
    return [names for names in groups.values() if len(names) > 1]


class SharedDraft:
    """The first run to come writes it, and the rest wait. If it fails, the next one writes."""

    def __init__(self, draft: Draft | None = None) -> None:
        self.draft = draft
        self.scores = list(draft.scores) if draft else []
        self.scoring = asyncio.Lock()
        self._writer: object = None
        self._settled = asyncio.Event()

    async def wait(self, task: object) -> Draft | None:
        """None makes `task` the writer, which must `release` it however it ends."""
        while self.draft is None and self._writer is not None:
            await self._settled.wait()
        if self.draft is None:
            self._writer, self._settled = task, asyncio.Event()
        return self.draft

    def offer(self, run: Run, seconds: float) -> None:
        if self.draft is None and run.answers:
            self.draft = Draft(run.run_id, Start.at_draft(run, seconds))
            self._settled.set()

    def scores_by(self, scorers: Sequence[Scorer]) -> list[Score]:
        have = {
            (each.scorer, each.scorer_version): each for each in self.scores if not each.unscored
        }
        return [have[key] for each in scorers if (key := (each.name, each.version)) in have]

    def release(self, task: object) -> None:
        if self._writer is task:
            self._writer = None
            self._settled.set()
