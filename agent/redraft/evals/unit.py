"""An eval's unit of work: one case, with the variants that share its first draft.

A unit is plain data and is done without any storage, so it can be done in any process.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from redraft.core.records import UNFINISHED, Call, Case, Run, Score
from redraft.evals.drafts import Draft, SharedDraft
from redraft.jobs.fan_out import Places, Stopped, fan_out
from redraft.models import Gateway
from redraft.models.budget import OverBudget
from redraft.scorers.scoring import Scorer, score_answers
from redraft.strategies.listener import Listener
from redraft.strategies.plan import Plan
from redraft.strategies.running import make_run


@dataclass(frozen=True, slots=True)
class ToMake:
    """`replaces` is an earlier run in the same place, which errored or was cut short.

    The tasks of a unit that have the same `draft_group` review one draft.
    """

    plan: Plan
    case: Case
    repeat: int = 0
    replaces: str | None = None
    draft_group: int | None = None


@dataclass(frozen=True, slots=True)
class ToScore:
    """A run that was made earlier. The scores in `known` are not made again."""

    run: Run
    known: Sequence[Score] = ()


@dataclass(frozen=True, slots=True)
class Unit:
    """Each of `tasks` is one run. It holds no key: that is found where the unit is done.

    `drafts` are by group, for those whose draft was written earlier.
    """

    eval_id: str
    tasks: Sequence[ToMake | ToScore]
    scorers: Sequence[Scorer]
    drafts: Mapping[int, Draft] = field(default_factory=dict)


class UnitListener:
    """Hears every record of a unit. Storage subclasses this."""

    async def making(self, run: Run, replaces: str | None) -> Listener:
        """Before a run begins. Returns what hears its calls, its rounds and its end."""
        return Listener()

    def scorer_called(self, run: Run, call: Call) -> None: ...

    def scored(self, run: Run, scores: list[Score]) -> None:
        """Once a run, with what was paid for even if a cancel or the cap cut scoring short."""

    async def finished(self, run: Run, scores: list[Score]) -> None:
        """The run has ended and been given to every scorer. It may be an error."""


def sharing_a_draft(plans: Mapping[str, Plan]) -> list[list[str]]:
    """Variants' names, grouped by who is asked what."""
    groups: dict[object, list[str]] = {}
    for name, plan in plans.items():
        asked = plan.author, id(plan.function), plan.variant.system, plan.variant.prompt
        groups.setdefault(asked, []).append(name)
    return list(groups.values())


async def do_unit(
    unit: Unit, gateway: Gateway, listener: UnitListener, places: Places | None = None
) -> None:
    """Make and score the unit's runs side by side, each in one of `places`.

    Those in no draft group share calls through the gateway's cache, if it has one. A run that
    fails is a record like any other. A fault that every run would meet is raised.
    """
    room = places or Places(len(unit.tasks))
    groups = {task.draft_group for task in unit.tasks if isinstance(task, ToMake)}
    shared = {group: SharedDraft(unit.drafts.get(group)) for group in groups if group is not None}

    async def do(task: ToMake | ToScore) -> None:
        group = task.draft_group if isinstance(task, ToMake) else None
        draft = None if group is None else shared[group]
        try:
            if draft:
                await draft.wait(task)
            await room.take()
            with suppress(OverBudget):  # The scores that it lacks are made on a resume.
                await _do(unit, task, gateway, listener, draft)
            room.free()
        finally:
            if draft:
                draft.release(task)

    if len(unit.tasks) == 1:
        await do(unit.tasks[0])
    else:
        await fan_out(unit.tasks, do, len(unit.tasks))


async def _do(
    unit: Unit,
    task: ToMake | ToScore,
    gateway: Gateway,
    listener: UnitListener,
    shared: SharedDraft | None,
) -> None:
    if isinstance(task, ToScore):
        run, known = task.run, task.known
    else:
        run, known = await _make(unit.eval_id, task, gateway, listener, shared), ()
    if run.stop_reason == "cancelled":
        return
    scores: list[Score] = []

    def on_call(call: Call) -> None:
        run.calls.append(call)
        listener.scorer_called(run, call)

    score = partial(score_answers, run, gateway=gateway, on_score=scores.append, on_call=on_call)
    if unit.scorers and run.stop_reason not in UNFINISHED and run.answer is not None:
        try:
            if shared:
                # A judge that wavered would have one draft pass for a critic and fail for another.
                judges = [each for each in unit.scorers if each.kind == "judge"]
                async with shared.scoring:
                    scores += shared.scores_by(judges)
                    await score(judges, rounds=[0], known=list(scores))
                    shared.scores += scores
            await score(unit.scorers, known=[*known, *scores])
        finally:
            listener.scored(run, scores)
    await listener.finished(run, scores)


async def _make(
    eval_id: str, task: ToMake, gateway: Gateway, listener: UnitListener, shared: SharedDraft | None
) -> Run:
    variant = task.plan.variant
    run = Run(source="eval", eval_id=eval_id, case=task.case, variant=variant, repeat=task.repeat)
    if draft := shared.draft if shared else None:
        run.details["draft_from"] = draft.run_id
    heard = await listener.making(run, task.replaces)
    start, offer = draft.start if draft else None, shared.offer if shared else None
    await make_run(task.plan, run, gateway, heard, start, offer)
    if run.details.get("fatal"):
        raise Stopped(run.stop_detail)
    return run
