"""An eval's unit of work: one case, with the variants that share its first draft.

A unit is plain data and is done without any storage, so it can be done in any process.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from redraft.core.records import UNFINISHED, Call, Case, Run, Score
from redraft.jobs.fan_out import Places, Stopped, fan_out
from redraft.models import Gateway
from redraft.models.budget import OverBudget
from redraft.scorers.scoring import Scorer, score_answers
from redraft.strategies.listener import Listener
from redraft.strategies.plan import Plan
from redraft.strategies.running import make_run


@dataclass(frozen=True, slots=True)
class ToMake:
    """`replaces` is an earlier run in the same place, which errored or was cut short."""

    plan: Plan
    case: Case
    repeat: int = 0
    replaces: str | None = None


@dataclass(frozen=True, slots=True)
class ToScore:
    """A run that was made earlier. The scores in `known` are not made again."""

    run: Run
    known: Sequence[Score] = ()


@dataclass(frozen=True, slots=True)
class Unit:
    """Each of `tasks` is one run. It holds no key: that is found where the unit is done."""

    eval_id: str
    tasks: Sequence[ToMake | ToScore]
    scorers: Sequence[Scorer]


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
    """Variants' names, grouped by who is asked what. The user's own agent is always asked anew."""
    groups: dict[object, list[str]] = {}
    for name, plan in plans.items():
        asked = plan.author, plan.variant.system, plan.variant.prompt
        groups.setdefault(name if plan.is_own_agent else asked, []).append(name)
    return list(groups.values())


async def do_unit(
    unit: Unit, gateway: Gateway, listener: UnitListener, places: Places | None = None
) -> None:
    """Make and score the unit's runs side by side, each in one of `places`.

    They share their draft through the gateway's cache, which may be one in memory. A run that fails
    is a record like any other. A fault that every run would meet is raised.
    """
    room = places or Places(len(unit.tasks))

    async def do(task: ToMake | ToScore) -> None:
        await room.take()
        with suppress(OverBudget):  # The scores that it lacks are made on a resume.
            await _do(unit, task, gateway, listener)
        room.free()

    if len(unit.tasks) == 1:
        await do(unit.tasks[0])
    else:
        await fan_out(unit.tasks, do, len(unit.tasks))


async def _do(unit: Unit, task: ToMake | ToScore, gateway: Gateway, listener: UnitListener) -> None:
    if isinstance(task, ToScore):
        run, known = task.run, task.known
    else:
        run, known = await _make(unit.eval_id, task, gateway, listener), ()
    if run.stop_reason == "cancelled":
        return
    scores: list[Score] = []

    def on_call(call: Call) -> None:
        run.calls.append(call)
        listener.scorer_called(run, call)

    if unit.scorers and run.stop_reason not in UNFINISHED and run.answer is not None:
        try:
            await score_answers(
                run, unit.scorers, gateway, on_score=scores.append, on_call=on_call, known=known
            )
        finally:
            listener.scored(run, scores)
    await listener.finished(run, scores)


async def _make(eval_id: str, task: ToMake, gateway: Gateway, listener: UnitListener) -> Run:
    variant = task.plan.variant
    run = Run(source="eval", eval_id=eval_id, case=task.case, variant=variant, repeat=task.repeat)
    await make_run(task.plan, run, gateway, await listener.making(run, task.replaces))
    if run.details.get("fatal"):
        raise Stopped(run.stop_detail)
    return run
