"""Assigning users, logging runs made elsewhere, and recording outcomes."""

import asyncio
from typing import Any

from redraft import store
from redraft.api import schemas
from redraft.api.bodies import aside
from redraft.api.errors import ApiError
from redraft.api.receipts import Key
from redraft.api.repeats import REPEATED
from redraft.api.service import Service
from redraft.core.details import RunDetails
from redraft.core.records import Call, Case, Critique, Run, Variant, fingerprint
from redraft.experiments.definition import Arm
from redraft.experiments.routing import Directory, Route
from redraft.importers.traffic.logged import chain_of
from redraft.runs.queries.feedback import feedback_rows
from redraft.runs.queries.outcomes import outcome_rows
from redraft.store.runs import run_rows


def served(route: Route) -> dict[str, Any]:
    return {
        "experiment": route.experiment.name if route.experiment else None,
        "arm": route.arm.name,
        "variant": route.arm.variant.name,
        "version": route.arm.variant.version,
    }


def live_run(route: Route, case: Case, user: str | None) -> Run:
    experiment = route.experiment.name if route.experiment else None
    details: RunDetails = {"arm": route.arm.name} if experiment else {}
    variant = route.arm.variant
    return Run(
        source="live",
        case=case,
        variant=variant,
        experiment=experiment,
        user_id=user,
        details=details,
    )


async def assign(
    service: Service, body: schemas.AssignRequest, _: Key | None
) -> schemas.Assignment:
    route = (await service.directory()).route(body.model, body.user)
    await service.enrol(route, body.user)
    definition = route.arm.variant.model_dump(mode="json")
    return schemas.Assignment(**served(route), definition=definition)


async def log_run(service: Service, body: schemas.LoggedRun, key: Key | None) -> schemas.RunReceipt:
    directory = await service.directory()
    async with service.receipts.turn(key) as earlier:
        if earlier:
            return schemas.RunReceipt(**earlier)
        route = _route_as_served(directory, body)
        size = (
            body.size
            + len(body.answer or body.error or "")
            + sum(len(r.answer) for r in body.rounds)
        )
        run = await aside(size, lambda: _logged(route, body))
        receipt = schemas.RunReceipt(**served(route), run_id=run.run_id)
        await service.enrol(route, body.user)
        receipt_rows = service.receipts.rows(key, receipt.model_dump())
        # The rows are timed as they are made, and must not come before the assignment.
        stored = await aside(
            size, lambda: store.submit(service.project, store.merge(run_rows(run), receipt_rows))
        )
        await asyncio.wrap_future(stored)
        service.remember(run)
        return receipt


def _route_as_served(directory: Directory, body: schemas.LoggedRun) -> Route:
    if body.model is None:
        return _outside(directory, body.agent or "")
    route = directory.route(body.model, body.user)
    if body.arm in (None, route.arm.name):
        return route
    arms = {arm.name: arm for arm in directory.earlier_arms(body.model)}
    if route.experiment is None and body.arm in arms:
        # There was a pause, a promotion or a roll-back while this run was being made.
        return Route(arms[body.arm])
    raise ApiError(
        409,
        "wrong_arm",
        f"This user gets '{route.arm.name}', not '{body.arm}', so the run was not stored. Check "
        "how you assign users. To keep the run all the same, log it with its variant as `model`.",
        "arm",
    )


def _outside(directory: Directory, agent: str) -> Route:
    if directory.kinds().get(agent) in ("experiment", "live"):
        problem = f"'{agent}' is served by Redraft. Give it as `model`, so that the run counts."
        raise ApiError(400, "invalid_request", problem, "agent")
    return Route(Arm(name=agent, variant=Variant(name=agent, strategy="direct")))


def _logged(route: Route, body: schemas.LoggedRun) -> Run:
    run = live_run(route, body.as_case(), body.user)
    run.started_at, run.conversation = body.time or run.started_at, body.conversation
    run.model = body.answered_by or run.variant.model
    run.seconds = body.seconds
    run.details["made_elsewhere"] = True
    run.calls = [
        Call(
            round=0,
            role="author",
            model=run.model or "unknown",
            messages=[message.model_dump() for message in body.messages],
            reply=body.answer or "",
            error=body.error,
            input_tokens=body.input_tokens,
            output_tokens=body.output_tokens,
            cost=body.cost,
            seconds=body.seconds or 0.0,
            started_at=run.started_at,
        )
    ]
    answers = [
        (each.answer, Critique(**each.critique.model_dump()) if each.critique else None)
        for each in body.rounds
    ]
    if body.answer is not None and all(text != body.answer for text, _ in answers):
        answers.append((body.answer, None))
    run.rounds = chain_of(answers)
    if body.error:
        run.stop_reason, run.stop_detail = "error", body.error
    else:
        delivered = [each.round for each in run.rounds if body.answer in (None, each.answer)]
        run.stop_reason, run.delivered_round = "done", delivered[-1]
    return run


async def record_outcome(
    service: Service, body: schemas.OutcomeRequest, key: Key | None
) -> schemas.OutcomeReceipt:
    directory = await service.directory()
    async with service.receipts.turn(key) as earlier:
        if earlier:
            return schemas.OutcomeReceipt(**earlier)
        experiment, user, note = await _counts_in(service, directory, body)
        values = body.values()
        # A run has one value of each metric, so a second corrects the first. A user may have many.
        about: object = body.run_id or [body.experiment, experiment, user, key and key.key_hash]
        counts_in = None if note else experiment
        if not body.run_id and not key:
            about, repeated = service.repeats.identify([about, values])
            note = note or (REPEATED if repeated else None)
        receipt = schemas.OutcomeReceipt(recorded=values, experiment=counts_in, note=note)
        rows = [
            outcome_rows(
                fingerprint([about, metric]),
                metric,
                value,
                run_id=body.run_id,
                experiment=experiment,
                user=user,
            )
            for metric, value in values.items()
        ]
        if body.run_id and body.thumbs:
            rows.append(
                feedback_rows(body.run_id, body.thumbs, body.comment or "", role="customer")
            )
        await store.save(
            service.project, store.merge(*rows, service.receipts.rows(key, receipt.model_dump()))
        )
        return receipt


async def _counts_in(
    service: Service, directory: Directory, body: schemas.OutcomeRequest
) -> tuple[str | None, str | None, str | None]:
    """The experiment and user to store an outcome under, and any reason why it won't count."""
    if body.run_id:
        if owner := await service.owner(body.run_id):
            return *owner, None
        raise ApiError(404, "run_not_found", f"No run has the id '{body.run_id}'.", "run_id")
    name, user = str(body.experiment), str(body.user)
    if name not in directory.experiments:
        message = f"There is no experiment called '{name}'."
        raise ApiError(404, "experiment_not_found", message, "experiment")
    if directory.experiments[name].status != "running":
        # Everyone now gets one variant, so this may say nothing about the user's arm.
        return None, user, "The experiment is not running. A late outcome counts if it names a run."
    if not await service.is_assigned(name, user):
        return name, user, "This user has not been assigned to an arm."
    return name, user, None
