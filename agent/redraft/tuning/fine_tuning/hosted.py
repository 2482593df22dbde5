"""A fine-tune at a provider, which goes on training and billing whatever happens here."""

import asyncio
import math
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from redraft.core.errors import RedraftError
from redraft.core.settings import Endpoint
from redraft.models.endpoints import is_azure
from redraft.tuning.fine_tuning.provider import (
    FILES,
    JOBS,
    ProviderError,
    State,
    clean,
    complaint,
    entries,
    find,
    id_of,
    path_to,
    send,
)
from redraft.tuning.fine_tuning.training_sets import Part, TrainingSet, load_set
from redraft.tuning.jobs import Loss, Training, TuningJob

T = TypeVar("T")

POLL_SECONDS = 10.0
TRIES_TO_FOLLOW = 180
TRIES_TO_START = 5
MAY_BE_BILLING = "It may still be training and billing at the provider."
_TIDYING_SECONDS = 20
_MOST_LOSSES = 400
_FIELDS: dict[Part, str] = {"train": "training_file", "validation": "validation_file"}
_STATUS_WORDS = {"validating_files": "checking the files", "running": "training"}
_SAME_STATUS = {"canceled": "cancelled", "completed": "succeeded", "error": "failed"}


async def submit(job: TuningJob) -> None:
    """Upload the set and ask for the training. If the answer is lost, `follow` finds the job."""
    training, _ = _parts(job)
    try:
        if training.cancel_asked:
            raise asyncio.CancelledError
        training_set = load_set(job.project, training.set_id)
        for part in _FIELDS:
            if content := training_set.content(part):
                await _patiently(job, partial(_upload, job, part, content))
        await _patiently(job, partial(_create, job, training_set))
    finally:
        if not job.at_provider:
            await _take_back_files(job)


async def follow(job: TuningJob) -> None:
    """Wait until the provider says that the job has ended. Sets the tuned model, or raises."""
    training, _ = _parts(job)
    state = await _patiently(job, partial(_poll, job))
    while job.at_provider:
        await asyncio.sleep(POLL_SECONDS)
        state = await _patiently(job, partial(_poll, job))
    job.save()
    await _take_back_files(job)
    if training.remote_status == "cancelled":
        raise asyncio.CancelledError
    if training.remote_status == "failed":
        reason = complaint(state) if state.get("error") else "It gave no reason."
        raise RedraftError(f"The provider's training produced no model. {reason}")
    if training.cancel_asked:  # Too late for the training, but not for the comparison.
        training.cancel_asked = False
        raise asyncio.CancelledError


async def ask_to_cancel(job: TuningJob) -> State:
    """`follow` then sees how the job ends."""
    training, endpoint = _parts(job)
    assert training.remote_id
    state = await send(endpoint, "POST", f"{path_to(JOBS, training.remote_id)}/cancel")
    id_of(state, endpoint)  # A page that a proxy sent is no confirmation.
    return state


def _parts(job: TuningJob) -> tuple[Training, Endpoint]:
    assert job.training and job.training.endpoint
    return job.training, job.training.endpoint


async def _patiently(job: TuningJob, step: Callable[[], Awaitable[T]]) -> T:
    """Once there may be a job, even a 404 or a 401 is tried again: neither says that it ended."""
    faults = 0
    while True:
        try:
            return await step()
        except ProviderError as error:
            faults += 1
            most = TRIES_TO_FOLLOW if job.at_provider else TRIES_TO_START if error.may_pass else 1
            if faults >= most:
                raise
            doubt = f" {MAY_BE_BILLING}" if job.at_provider else ""
            job.progress.report(f"Trying again.{doubt} {error}", job.progress.fraction)
        await asyncio.sleep(POLL_SECONDS)


async def _upload(job: TuningJob, part: Part, content: bytes) -> None:
    training, endpoint = _parts(job)
    name, state = _file_name(job, part), None
    job.progress.begin(f"Uploading {part}.jsonl")
    if part in training.uploads:
        state = await send(endpoint, "GET", path_to(FILES, training.uploads[part]))
    else:  # An earlier try may have arrived, and only its answer have been lost.
        with suppress(ProviderError):
            state = await find(endpoint, FILES, "filename", name)
    if state is None:
        files = {"file": (name, content, "application/jsonl")}
        state = await send(endpoint, "POST", FILES, data={"purpose": "fine-tune"}, files=files)
    training.uploads[part] = file_id = id_of(state, endpoint)
    job.save()
    # Azure takes a file in before a job may use it.
    while state.get("status") in ("pending", "running"):
        await asyncio.sleep(POLL_SECONDS / 5)
        state = await send(endpoint, "GET", path_to(FILES, file_id))
    if state.get("status") == "error":
        reason = state.get("status_details") or complaint(state)
        raise ProviderError(f"{endpoint.url} refused {part}.jsonl: {clean(reason)}", 400)


def _file_name(job: TuningJob, part: Part) -> str:
    return f"redraft-{job.job_id}-{part}.jsonl"


async def _create(job: TuningJob, training_set: TrainingSet) -> None:
    """Raises only if no job was made. A request that may have arrived is never sent again."""
    training, endpoint = _parts(job)
    method = "dpo" if training_set.format == "preference" else "supervised"
    request: dict[str, Any] = {
        "model": training.base_model,
        "suffix": training.suffix,
        "seed": training.seed,
        "method": {"type": method, method: {"hyperparameters": {"n_epochs": training.epochs}}},
    }
    request |= {
        _FIELDS[part]: training.uploads[part] for part in _FIELDS if part in training.uploads
    }
    if is_azure(endpoint):
        # Standard keeps the examples in the resource's own region.
        request["trainingType"] = os.environ.get("AZURE_OPENAI_TRAINING_TYPE") or "Standard"
    job.progress.begin("Creating the job")
    # Stored first, so that the job can be found by its file if the answer or this process is lost.
    training.remote_file = training.uploads["train"]
    job.save()
    try:
        training.remote_id = id_of(await send(endpoint, "POST", JOBS, json=request), endpoint)
    except ProviderError as error:
        if not error.in_doubt:
            training.remote_file = None
            raise
    finally:
        job.save()


async def _poll(job: TuningJob) -> State:
    training, endpoint = _parts(job)
    state = await _read_state(job)
    if not isinstance(said := state.get("status"), str) or not said:
        raise ProviderError(f"{endpoint.url} gave no status for the job.")
    status = _SAME_STATUS.get(said.lower(), clean(said).lower())
    fraction = await _note_losses(job)
    if status == "succeeded":
        if not isinstance(model := state.get("fine_tuned_model"), str) or not model:
            raise ProviderError(f"{endpoint.url} says that the job succeeded, but names no model.")
        training.model = f"{model}@{endpoint.name}"
    training.remote_status = status
    if training.cancel_asked and job.at_provider and not status.startswith("cancel"):
        await ask_to_cancel(job)
        status = "cancelling"
    job.progress.begin(f"At the provider: {_STATUS_WORDS.get(status, status)}")
    job.progress.report("" if fraction is None else f"{fraction:.0%} of the steps", fraction)
    return state


async def _read_state(job: TuningJob) -> State:
    training, endpoint = _parts(job)
    if training.remote_id is None:
        if (state := await find(endpoint, JOBS, "training_file", training.remote_file)) is None:
            raise ProviderError(f"{endpoint.url} has not confirmed the job, and does not list it.")
        training.remote_id = id_of(state, endpoint)
        job.save()
    try:
        return await send(endpoint, "GET", path_to(JOBS, training.remote_id))
    except ProviderError:
        if training.cancel_asked:  # Stopping the bill must not wait for this route to mend.
            with suppress(ProviderError):
                return await ask_to_cancel(job)
        raise


async def _note_losses(job: TuningJob) -> float | None:
    """Returns the share of the steps that are done, where the provider tells."""
    training, endpoint = _parts(job)
    assert training.remote_id
    events: list[State] = []
    with suppress(ProviderError):  # Not every provider keeps events.
        path = f"{path_to(JOBS, training.remote_id)}/events"
        events = entries(await send(endpoint, "GET", path, params={"limit": 100}))
    losses = {loss.step: loss for loss in training.losses}
    steps = None
    for data in (event["data"] for event in events if isinstance(event.get("data"), dict)):
        train, validation = _number(data.get("train_loss")), _number(data.get("valid_loss"))
        if (step := _number(data.get("step"))) is not None and (train, validation) != (None, None):
            losses[int(step)] = Loss(step=int(step), train=train, validation=validation)
            steps = _number(data.get("total_steps")) or steps
    ordered = [losses[step] for step in sorted(losses)]
    training.losses = ordered[:: -math.ceil(len(ordered) / _MOST_LOSSES) or -1][::-1]
    return min(max(max(losses) / steps, 0), 1) if steps else None


async def _take_back_files(job: TuningJob) -> None:
    """The provider has no more use for the training set."""
    training, endpoint = _parts(job)
    with suppress(TimeoutError):
        async with asyncio.timeout(_TIDYING_SECONDS):
            for part in _FIELDS:
                with suppress(ProviderError):
                    file_id = training.uploads.get(part)
                    if not file_id and not training.remote_file:  # Its upload was cut short.
                        found = await find(endpoint, FILES, "filename", _file_name(job, part))
                        file_id = id_of(found, endpoint) if found else None
                    if file_id:
                        await send(endpoint, "DELETE", path_to(FILES, file_id))
                        training.uploads.pop(part, None)


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else None
