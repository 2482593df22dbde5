"""Rules that score a share of new runs in the background, without passing a spend cap."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Run, fingerprint, new_id, now, total_cost
from redraft.core.wording import count, joined
from redraft.insights.queries import rules as stored
from redraft.insights.regressions import MOST_AT_ONCE, save_runs_as_cases
from redraft.jobs.fan_out import fan_out
from redraft.library.queries.suites import find_suite
from redraft.models import Gateway, estimate_cost
from redraft.models.budget import Budget, OverBudget
from redraft.runs.queries.records import load_runs
from redraft.runs.scoring import score_ends
from redraft.runs.selection import Selection
from redraft.scorers.failures import call_failed
from redraft.scorers.restoring import restore_scorer
from redraft.scorers.scoring import Scorer
from redraft.stats.wording import format_value

UNPRICED_RUNS = 1_000
"""A cap in dollars can't hold where the judge's price is unknown, so this one does."""
_AT_ONCE = 4
_BATCH = 100
_CATCHES_UP = timedelta(days=2)
_BETWEEN_SAVES = timedelta(hours=1)
_NO_ROOM = "Judging has stopped: one more call could pass the cap. Raise it to go on."
_NO_ROOM_TODAY = "Judging has stopped until midnight UTC: one more call could pass the day's cap."
_NO_PRICE = (
    "Judging has stopped after {} at an unknown price. Give the judge's price in Settings to go on."
)


class Rule(BaseModel):
    """A standing rule's `cap` is for a day, and it takes runs `since` it was made.

    An experiment's is for the whole experiment. `pinned` has each scorer's name, version and
    definition. Failures are saved as cases of any `suite`.
    """

    name: str
    pinned: list[tuple[str, str, dict[str, Any]]]
    share: float = Field(gt=0, le=1)
    cap: float = Field(gt=0, allow_inf_nan=False)
    variants: list[str] = Field(default_factory=list)
    source: str | None = None
    experiment: str | None = None
    since: datetime | None = None
    suite: str | None = None

    @property
    def scorers(self) -> list[Scorer]:
        return [restore_scorer(*each) for each in self.pinned]

    @property
    def wanted(self) -> Selection:
        return Selection(
            variant=self.variants or None,
            source=self.source,
            experiment=self.experiment,
            in_evals=False,
            steered=False,
        )

    @property
    def day(self) -> date | None:
        return None if self.experiment else now().date()


def pins(scorers: Iterable[Scorer]) -> list[tuple[str, str, dict[str, Any]]]:
    return [(each.name, each.version, each.definition) for each in scorers]


def list_rules(project: Project) -> list[Rule]:
    return [Rule(**each) for each in stored.rule_definitions(project)]


def save_rule(
    project: Project,
    wanted: Selection,
    scorers: Sequence[Scorer],
    share: float,
    cap: float,
    suite: str | None = None,
) -> Rule:
    """It takes the place of one with the same runs and scorers, and carries on its day's spend."""
    which = {"variants": wanted.variants, "source": wanted.source}
    name = f"rule {fingerprint([which, sorted(each.name for each in scorers)])}"
    with store.transaction(project):
        since = next((each.since for each in list_rules(project) if each.name == name), now())
        given = {"share": share, "cap": cap, "since": since, "suite": suite and suite.strip()}
        rule = Rule.model_validate({"name": name, "pinned": pins(scorers)} | which | given)
        stored.store_rule(project, name, rule.model_dump(mode="json"))
    return rule


def delete_rule(project: Project, name: str) -> None:
    stored.store_rule(project, name, None)


def rule_status(project: Project, rule: Rule) -> tuple[str, str]:
    """A sentence on what has been scored and spent, and why scoring has stopped if it has."""
    with store.read(project):
        versions = [(each.name, each.version) for each in rule.scorers]
        counts = stored.scored_counts(project, rule.wanted, rule.since, versions)
        charges, notice = (
            stored.charges(project, rule.name, rule.day),
            stored.notice(project, rule.name),
        )
    spent = " of ".join(format_value(each, "dollars") for each in (charges["dollars"], rule.cap))
    spent += " spent" + " today" * bool(rule.day)
    if charges["unpriced"]:
        spent += f", and {charges['unpriced']:,} of {UNPRICED_RUNS:,} runs at an unknown price"
    whose = f" of {joined(rule.variants)}" * bool(rule.variants) + f" from {rule.source}" * bool(
        rule.source
    )
    names = joined([name for name, _ in versions])
    return (
        f"{rule.share * 100:g}% of runs{whose} are judged for {names}: {counts['scored']:,} "
        f"scored, {counts['unscored']:,} unscored; {spent}."
        + f" Failures go to the suite {rule.suite}."
        * bool(rule.suite),
        notice,
    )


async def apply_rules(project: Project, rules: Sequence[Rule]) -> bool:
    """Score a batch for each. True if any has more ready."""
    more = False
    # Two apps on one data folder would otherwise judge the same runs, and each spend the cap.
    with suppress(Timeout), FileLock(project.folder / "judging.lock", blocking=False):
        for rule in rules:
            more |= await _score_batch(project, rule)
            if rule.suite:
                await asyncio.to_thread(_save_failures, project, rule, rule.suite)
    return more


def _save_failures(project: Project, rule: Rule, name: str) -> None:
    """Each save is a version of the suite, so they are spaced out, and the suite has a limit."""
    suite = find_suite(project, name)
    if suite and suite.created_at and now() - suite.created_at < _BETWEEN_SAVES:
        return
    room = max(MOST_AT_ONCE - (suite.size if suite else 0), 0)
    if run_ids := stored.unsaved_failures(project, rule.wanted, rule.since, rule.scorers, room):
        save_runs_as_cases(project, run_ids, name)


def _waiting(
    project: Project, rule: Rule, day: date | None
) -> tuple[list[Run], stored.Charges, str]:
    # Past its cap each day, a rule would otherwise fall ever further behind.
    since = rule.since and max(rule.since, now() - _CATCHES_UP)
    with store.read(project):
        run_ids = stored.runs_to_score(
            project, rule.wanted, since, rule.scorers, rule.share, _BATCH
        )
        runs = load_runs(project, run_ids)
        return runs, stored.charges(project, rule.name, day), stored.notice(project, rule.name)


async def _score_batch(project: Project, rule: Rule) -> bool:
    day, scorers = rule.day, rule.scorers
    runs, charges, old_notice = await asyncio.to_thread(_waiting, project, rule, day)
    if not runs:
        return False
    notice = ""

    def record(charge: str, dollars: float | None, _settled: bool = True) -> Future[None]:
        return store.submit(project, stored.charge_rows(charge, rule.name, day, dollars))

    budget = Budget(rule.cap, charges["dollars"], record)
    try:
        models = [each.choice for each in scorers if each.choice]
    except RedraftError as error:  # Its endpoint has gone, which must not stop the other rules.
        models, notice = [], str(error)
    for model in models:
        budget.expect(model.name, charges["dearest"])
    priced = all(estimate_cost(each, 1, 1) is not None for each in models)

    async def one(run: Run) -> None:
        nonlocal notice
        if not priced and charges["unpriced"] >= UNPRICED_RUNS:
            notice = notice or _NO_PRICE.format(count(charges["unpriced"], "run"))
        # Nothing is raised, as a call that is cancelled counts against the cap at its greatest.
        if notice:
            return
        earlier_calls = len(run.calls)
        try:
            await _score_one(project, scorers, run, gateway)
        except OverBudget:
            notice = _NO_ROOM_TODAY if day else _NO_ROOM
        except RedraftError as error:
            notice = str(error)
        if not priced and total_cost(run.calls[earlier_calls:]) is None:
            charges["unpriced"] += 1
            await asyncio.wrap_future(record(new_id(), None))

    async with Gateway(budget=budget) as gateway:
        await fan_out(runs, one, _AT_ONCE if priced else 1)
    if notice != old_notice:
        await store.save(project, stored.notice_rows(rule.name, notice))
    return not notice and len(runs) == _BATCH


async def _score_one(
    project: Project, scorers: Sequence[Scorer], run: Run, gateway: Gateway
) -> None:
    for score in await score_ends(project, run, scorers, gateway):
        # Going on through an outage would only mark every waiting run as unscored.
        if call_failed(score):
            raise RedraftError(f"{score.reason} Judging will be tried again shortly.")
