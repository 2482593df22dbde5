"""Creating, starting, pausing and stopping an experiment; promoting an arm and rolling back."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from redraft import store
from redraft.core.errors import RedraftError, explain
from redraft.core.people import local_user
from redraft.core.project import Project
from redraft.core.records import Variant, now
from redraft.evals.setup import destinations
from redraft.experiments import queries, summary
from redraft.experiments.definition import (
    Arm,
    Experiment,
    Status,
    checked_name,
    load_experiment,
)
from redraft.experiments.live_report import report_on
from redraft.experiments.metrics import GUARDRAILS, Counting, metric_named, usual_sd
from redraft.experiments.queries import Action
from redraft.experiments.releases import Event, Release, live_names, record
from redraft.experiments.routing import Directory, Kind
from redraft.experiments.switches import switches_of
from redraft.library.queries.judges import resolve_judge
from redraft.library.queries.variants import propose_variant
from redraft.library.variants import resolve_variant
from redraft.runs.prepare import prepare
from redraft.runs.scoring import pin_judges
from redraft.strategies.plan import team_of

_KIND_NAMES = {"experiment": "an experiment", "live": "a live name", "variant": "a variant"}


class NotTheWinner(RedraftError):
    pass


def design_experiment(
    project: Project,
    name: str,
    variants: Sequence[str | Variant],
    *,
    metric: str,
    smallest_lift: float,
    weights: Sequence[int] | None = None,
    lower_is_better: bool | None = None,
    count_as: Counting | None = None,
    sd: float | None = None,
    answering: float = 1.0,
    guardrails: Sequence[str] = GUARDRAILS,
    judge: str | None = None,
    judge_share: float = 0.1,
    judge_cap: float = 5.0,
) -> Experiment:
    """A checked draft that is not yet saved. The first variant is the baseline."""
    chosen = [resolve_variant(project, each) for each in variants]
    if weights is not None and len(weights) != len(chosen):
        raise RedraftError(f"There are {len(chosen)} variants but {len(weights)} weights.")
    known = metric_named(metric, count_as)
    if lower_is_better is None:
        lower_is_better = bool(known.lower_is_better)
    arms = [
        {"name": arm, "variant": each, "weight": weight}
        for arm, each, weight in zip(
            _arm_names(chosen), chosen, weights or [1] * len(chosen), strict=True
        )
    ]
    return _validated(
        name=name,
        arms=arms,
        metric=metric,
        lower_is_better=lower_is_better,
        count_as=count_as,
        smallest_lift=smallest_lift,
        sd=usual_sd(known) if sd is None else sd,
        answering=answering,
        guardrails=guardrails,
        judge=resolve_judge(project, judge) if judge else None,
        judge_share=judge_share,
        judge_cap=judge_cap,
    )


def save_draft(
    project: Project, draft: Experiment, who: str | None = None, *, replace: bool = False
) -> Experiment:
    """Save a new experiment or, with `replace`, change one that has not started."""
    with store.transaction(project):
        directory = Directory.load(project)
        earlier = directory.experiments.get(draft.name)
        if earlier and replace:
            _require_draft(earlier, "changed")
        else:
            _require_free(directory, draft.name)
            record(project, Event(draft.name, "created", who or local_user()))
        _store(project, draft, status="draft")  # First, so that no arm's variant can take its name.
        return _store(project, draft, arms=_with_versions(project, draft.arms), status="draft")


def delete_draft(project: Project, name: str) -> None:
    with store.transaction(project):
        _require_draft(load_experiment(project, name), "deleted")
        queries.remove_experiment(project, name)


def start(project: Project, name: str, who: str | None = None) -> Experiment:
    """Start or resume. The first start fixes each arm's models and lessons, and the judge's."""
    seen = load_experiment(project, name)
    fixed = _pinned(project, seen) if seen.status == "draft" else {}
    with store.transaction(project):
        if load_experiment(project, name) != seen:
            raise RedraftError(f"Someone has just changed '{name}'. Look at it, and try again.")
        return _move(project, name, "running", "started", ("draft", "paused"), who, **fixed)


def launch(
    project: Project, draft: Experiment, who: str | None = None, *, replace: bool = False
) -> Experiment:
    """Save a draft of saved variants and start it, or else do neither."""
    fixed = _pinned(project, draft)
    with store.transaction(project):
        save_draft(project, draft, who, replace=replace)
        return _move(project, draft.name, "running", "started", ("draft",), who, **fixed)


def _pinned(project: Project, draft: Experiment) -> dict[str, Any]:
    """Not for inside a transaction: choosing a model may ask its endpoint."""
    plans = [prepare(project, arm.variant) for arm in draft.arms]
    arms = [
        arm.model_copy(update={"pins": plan.pins()})
        for arm, plan in zip(draft.arms, plans, strict=True)
    ]
    return {"arms": arms, "judge": draft.judge.pin(team=team_of(plans)) if draft.judge else None}


def sent_to(project: Project, experiment: Experiment) -> str:
    """A sentence on the endpoints that get users' text while it runs."""
    plans = [prepare(project, arm.variant, pins=arm.pins) for arm in experiment.arms]
    judges = [experiment.judge] if experiment.judge else []
    return destinations(plans, pin_judges(judges, team_of(plans)))


def pause(project: Project, name: str, who: str | None = None) -> Experiment:
    """Everyone gets the baseline, and nothing new is counted, until it is started again."""
    return _move(project, name, "paused", "paused", ("running",), who)


def stop(project: Project, name: str, who: str | None = None) -> Experiment:
    """End it for good. Late outcomes of its runs still count."""
    return _move(project, name, "stopped", "stopped", ("running", "paused"), who)


def set_judge_cap(
    project: Project, name: str, dollars: float, who: str | None = None
) -> Experiment:
    with store.transaction(project):
        changed = _store(project, load_experiment(project, name), judge_cap=dollars)
        record(
            project, Event(name, "cap changed", who or local_user(), note=f"To ${dollars:,.2f}.")
        )
    return changed


def promote(
    project: Project,
    name: str,
    live_name: str,
    arm: str | None = None,
    who: str | None = None,
    *,
    force: bool = False,
) -> Release:
    """Stop the experiment and serve its winner as `live_name`. Any other arm needs `force`."""
    with store.transaction(project):
        event = promotion(project, name, live_name, arm, who, force=force)
        for serving in live_names(project).get(live_name, [])[-1:]:
            repeated = serving.event and (serving.experiment, serving.arm.name) == (name, event.arm)
            if repeated and not switches_of(project, event):
                return serving
        stop(project, name, who)
        record(project, dataclasses.replace(event, happened_at=now()))
        return live_names(project)[live_name][-1]


def promotion(
    project: Project,
    name: str,
    live_name: str,
    arm: str | None = None,
    who: str | None = None,
    *,
    force: bool = False,
) -> Event:
    """What `promote` would record, or its refusal."""
    experiment = load_experiment(project, name)
    if experiment.status == "draft":
        raise RedraftError(f"'{name}' has not started, so it has nothing to promote.")
    report = report_on(project, experiment)
    evidence, wanted = summary.headline(report), arm or report.winner
    if wanted is None:
        raise NotTheWinner(f"{evidence} To promote an arm all the same, name it and force it.")
    experiment.arm_named(wanted)
    if wanted != report.winner:
        if not force:
            raise NotTheWinner(f"{wanted} has not won, so promoting it must be forced. {evidence}")
        evidence = f"Not a winner. {evidence}"
    check_live_name(project, live_name)
    return Event(name, "promoted", who or local_user(), live_name, wanted, evidence)


def check_live_name(project: Project, live_name: str) -> None:
    _require_free(Directory.load(project), checked_name(live_name), may_be="live")


def roll_back(
    project: Project, live_name: str, who: str | None = None, *, undoing: Release | None = None
) -> Release:
    """Serve what `live_name` served before its last promotion.

    With `undoing`, it is refused unless that is still the last, so two people can't go back twice.
    """
    with store.transaction(project):
        if undoing and [undoing] != live_names(project).get(live_name, [])[-1:]:
            raise RedraftError(
                f"Someone has just changed '{live_name}'. Look at it, and try again."
            )
        record(project, rolling_back(project, live_name, who))
        return live_names(project)[live_name][-1]


def rolling_back(project: Project, live_name: str, who: str | None = None) -> Event:
    """What `roll_back` would record, or its refusal."""
    releases = live_names(project).get(live_name)
    if not releases:
        raise RedraftError(f"Nothing has been promoted as '{live_name}'.")
    if len(releases) < 2:
        raise RedraftError(f"'{live_name}' has no earlier version to go back to.")
    earlier, undone = releases[-2:]
    note, who = f"In place of {undone.arm.name}.", who or local_user()
    return Event(undone.experiment, "rolled back", who, live_name, earlier.arm.name, note)


def _move(
    project: Project,
    name: str,
    to: Status,
    action: Action,
    origins: Sequence[Status],
    who: str | None,
    **fixed: Any,
) -> Experiment:
    with store.transaction(project):
        experiment = load_experiment(project, name)
        if experiment.status == to:
            return experiment
        if experiment.status not in origins:
            state = "a draft" if experiment.status == "draft" else experiment.status
            raise RedraftError(f"'{name}' is {state}, so it can't be {action}.")
        record(project, Event(name, action, who or local_user()))
        return _store(project, experiment, status=to, **fixed)


def _validated(**fields: Any) -> Experiment:
    try:
        return Experiment.model_validate(fields)
    except ValidationError as error:
        raise RedraftError(f"The experiment can't be used. {explain(error)}.") from None


def _store(project: Project, experiment: Experiment, **changes: Any) -> Experiment:
    new = _validated(**dict(experiment) | changes)
    definition = new.model_dump(mode="json", exclude={"name", "status", "created_at"})
    queries.store_experiment(project, new.name, new.created_at, new.status, definition)
    return new


def _arm_names(variants: Sequence[Variant]) -> list[str]:
    names = [variant.name for variant in variants]
    return [
        f"{each.name}@{each.version or f'file-{at}'}" if names.count(each.name) > 1 else each.name
        for at, each in enumerate(variants, 1)
    ]


def _with_versions(project: Project, arms: Sequence[Arm]) -> list[Arm]:
    """A variant from a file is stored as a candidate, so that its runs can name a version."""
    variants = [
        arm.variant if arm.variant.version else propose_variant(project, arm.variant)
        for arm in arms
    ]
    return [
        arm.model_copy(update={"name": name, "variant": variant})
        for arm, name, variant in zip(arms, _arm_names(variants), variants, strict=True)
    ]


def _require_draft(experiment: Experiment, verb: str) -> None:
    if experiment.status != "draft":
        raise RedraftError(
            f"'{experiment.name}' has started, so it can't be {verb}: its users and results "
            "depend on its arms. Create a new experiment."
        )


def _require_free(directory: Directory, name: str, may_be: Kind | None = None) -> None:
    kind = directory.kinds().get(name)
    if kind and kind != may_be:
        raise RedraftError(f"'{name}' is already {_KIND_NAMES[kind]}. Choose another name.")
