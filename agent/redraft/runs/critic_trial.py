"""A variant's critic on one stored answer, before the variant is saved."""

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Message, Round, Run, Variant
from redraft.models import Gateway
from redraft.runs.prepare import prepare
from redraft.store.runs import spend_rows
from redraft.strategies.listener import Listener
from redraft.strategies.running import make_run
from redraft.strategies.start import Start, as_first, tool_turns_until
from redraft.strategies.state import State
from redraft.strategies.step import Services, Step


def critic_messages(project: Project, variant: Variant, run: Run) -> list[Message]:
    """What it would be sent about the run's first draft. No model is asked."""
    plan, start = prepare(project, variant), _start(run)
    assert plan.strategy.critic_request
    state: State = {"case": run.case, "tool_turns": {"author": start.tool_turns}}
    step = Step(state, Services(plan, Gateway(), Listener()))
    return plan.strategy.critic_request(step, start.rounds[0])


async def try_critic(project: Project, variant: Variant, run: Run) -> Round:
    """The first draft with its new critique. Only the calls are stored, as they are spend."""
    plan = prepare(project, variant.model_copy(update={"max_revisions": 0}))
    trial = Run(case=run.case, variant=plan.variant)
    try:
        async with Gateway() as gateway:
            await make_run(plan, trial, gateway, Listener(), _start(run))
    finally:
        store.append(project, spend_rows(trial.calls))
    if not (trial.rounds and trial.rounds[0].critique):
        raise RedraftError(trial.stop_detail or "The critic gave no critique.")
    return trial.rounds[0]


def _start(run: Run) -> Start:
    draft = run.answers[0]
    return Start([as_first(draft)], tool_turns=tool_turns_until(run, draft.round))
