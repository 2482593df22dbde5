"""Fine-tuning on any endpoint that speaks OpenAI's fine-tuning API."""

import asyncio
import math
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from redraft.models.endpoints import auth_headers, connection_options, is_azure, is_openai, key_for
from redraft.models.text import well_formed
from redraft.records import RedraftError
from redraft.runs.wording import shorten
from redraft.settings import Endpoint, redact
from redraft.tuning.jobs import Loss, Training, TuningJob
from redraft.tuning.training_sets import Part, TrainingSet

POLL_SECONDS = 10.0
CLOSED = (
    "OpenAI closed self-serve fine-tuning on 15 December 2026, so it refuses new jobs from "
    "ordinary accounts. Nothing is wrong with your data, and no training was started. Suggest a "
    "better prompt, train on this machine, or use another provider."
)
_JOBS = "fine_tuning/jobs"
_SAYS_CLOSED = re.compile(r"self.?serve|wind(ing)?.down|wound down|training_not_available", re.I)
_MOST_LOSSES = 400
_STATUS_WORDS = {"validating_files": "checking the files", "running": "training"}


class ProviderError(RedraftError):
    """`status` is None when no readable answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status in (408, 429) or self.status >= 500


async def submit(job: TuningJob, training_set: TrainingSet) -> None:
    """Upload the set and create the provider's job."""
    training, endpoint = _parts(job)
    method = "dpo" if training_set.format == "preference" else "supervised"
    request: dict[str, Any] = {
        "model": training.base_model,
        "suffix": training.suffix,
        "seed": training.seed,
        "method": {"type": method, method: {"hyperparameters": {"n_epochs": training.epochs}}},
    }
    uploaded: list[str] = []
    parts: dict[str, Part] = {"training_file": "train", "validation_file": "validation"}
    try:
        for field, part in parts.items():
            if content := training_set.content(part):
                job.tell(f"Uploading {part}.jsonl")
                request[field] = await _upload(endpoint, f"{part}.jsonl", content, uploaded)
        # Stored first: if the answer is lost, the job can be found by its file. It is never sent
        # twice, since that could be paid for twice.
        training.remote_file = request["training_file"]
        job.save()
        job.tell("Creating the job")
        training.remote_id = _id_of(await _send(endpoint, "POST", _JOBS, json=request), endpoint)
    except ProviderError as error:
        if training.remote_file and error.may_pass and error.status != 429:
            return
        training.remote_file = None
        for file_id in uploaded:
            with suppress(ProviderError):
                await _send(endpoint, "DELETE", f"files/{quote(file_id, safe='')}")
        raise
    job.save()


async def follow(job: TuningJob) -> None:
    """Wait until the provider's job ends, through any outage. Sets the tuned model, or raises."""
    training, endpoint = _parts(job)
    while True:
        try:
            state = await _send(endpoint, "GET", await _job_path(job))
            await _note_progress(job, state)
        except ProviderError as error:
            if error.status == 404:
                training.remote_status = "failed"
                raise RedraftError(f"{endpoint.url} no longer knows the job.") from None
            if not error.may_pass:
                raise
            job.tell(f"{error} Trying again.", job.fraction)
        if not job.at_provider:
            break
        await asyncio.sleep(POLL_SECONDS)
    if training.remote_status == "cancelled":
        raise asyncio.CancelledError
    model = state.get("fine_tuned_model")
    if training.remote_status == "failed" or not isinstance(model, str) or not model:
        reason = _complaint(state) if state.get("error") else "It gave no reason."
        raise RedraftError(f"The provider's training produced no model. {reason}")
    training.model = f"{model}@{endpoint.name}"


async def cancel(job: TuningJob) -> None:
    """Ask the provider to stop. `follow` then sees how the job ends."""
    await _send(_parts(job)[1], "POST", f"{await _job_path(job.model_copy(deep=True))}/cancel")


def _parts(job: TuningJob) -> tuple[Training, Endpoint]:
    assert job.training and job.training.endpoint
    return job.training, job.training.endpoint


async def _upload(endpoint: Endpoint, name: str, content: bytes, uploaded: list[str]) -> str:
    files = {"file": (name, content, "application/jsonl")}
    state = await _send(endpoint, "POST", "files", data={"purpose": "fine-tune"}, files=files)
    uploaded.append(file_id := _id_of(state, endpoint))
    # Azure takes a file in before a job may use it.
    while state.get("status") in ("pending", "running"):
        await asyncio.sleep(POLL_SECONDS / 5)
        state = await _send(endpoint, "GET", f"files/{quote(file_id, safe='')}")
    if state.get("status") == "error":
        reason = state.get("status_details") or _complaint(state)
        raise ProviderError(f"{endpoint.url} refused {name}: {_clean(reason)}", 400)
    return file_id


async def _job_path(job: TuningJob) -> str:
    training, endpoint = _parts(job)
    if training.remote_id is None:
        listing = await _send(endpoint, "GET", _JOBS, params={"limit": 100})
        own = [e for e in _entries(listing) if e.get("training_file") == training.remote_file]
        if not own:
            training.remote_status = "failed"
            raise RedraftError(f"{endpoint.url} has not confirmed the job, and does not list it.")
        training.remote_id = _id_of(own[0], endpoint)
    return f"{_JOBS}/{quote(training.remote_id, safe='')}"


async def _note_progress(job: TuningJob, state: dict[str, Any]) -> None:
    training, endpoint = _parts(job)
    events: list[dict[str, Any]] = []
    with suppress(ProviderError):  # Not every provider keeps events.
        path = f"{await _job_path(job)}/events"
        events = _entries(await _send(endpoint, "GET", path, params={"limit": 100}))
    training.remote_status = status = _status_of(state)
    losses = {loss.step: loss for loss in training.losses}
    steps = None
    for data in (event["data"] for event in events if isinstance(event.get("data"), dict)):
        train, validation = _number(data.get("train_loss")), _number(data.get("valid_loss"))
        if (step := _number(data.get("step"))) is not None and (train, validation) != (None, None):
            losses[int(step)] = Loss(step=int(step), train=train, validation=validation)
            steps = _number(data.get("total_steps")) or steps
    ordered = [losses[step] for step in sorted(losses)]
    training.losses = ordered[:: -math.ceil(len(ordered) / _MOST_LOSSES) or -1][::-1]
    fraction = min(max(max(losses) / steps, 0), 1) if steps else None
    job.tell(f"At the provider: {_STATUS_WORDS.get(status, status)}", fraction)


async def _send(endpoint: Endpoint, method: str, path: str, **options: Any) -> dict[str, Any]:
    import httpx

    root = endpoint.url
    if is_azure(endpoint):
        root = re.sub(r"/openai(/.*)?$", "", root) + "/openai" + "/v1" * (not endpoint.api_version)
    try:
        async with httpx.AsyncClient(
            headers=auth_headers(endpoint, key_for(endpoint.url)),
            params={"api-version": endpoint.api_version} if endpoint.api_version else None,
            timeout=httpx.Timeout(120, connect=10),
            **connection_options(root),
        ) as client:
            response = await client.request(method, f"{root}/{path}", **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = _clean(str(error) or type(error).__name__)
        raise ProviderError(f"{endpoint.url} could not be reached ({reason}).") from None
    try:
        body = response.json()
    except (ValueError, RecursionError):
        body = response.text
    if not response.is_success:
        starting = method == "POST" and path in ("files", _JOBS)
        raise _refusal(endpoint, response.status_code, body, starting=starting)
    if not isinstance(body, dict):
        raise ProviderError(f"{endpoint.url} did not answer as a fine-tuning API does.")
    return body


def _refusal(endpoint: Endpoint, status: int, body: Any, *, starting: bool) -> ProviderError:
    said = f"It said: {_complaint(body)}"
    shut = is_openai(endpoint) and status in (403, 404, 410)
    if status == 401:
        message = f"{endpoint.url} refused the API key. Check it in Settings. {said}"
    elif starting and (_SAYS_CLOSED.search(str(body)) or shut):
        message = f"{CLOSED} {said}"
    elif starting and status in (404, 405, 410, 501) and "model" not in said.lower():
        message = f"{endpoint.url} does not offer fine-tuning (status {status}). {said}"
        return ProviderError(message, 404)
    else:
        message = f"{endpoint.url} refused the request (status {status}). {said}"
    return ProviderError(message, status)


def _complaint(body: Any) -> str:
    error = body.get("error", body) if isinstance(body, dict) else body
    return _clean((error.get("message") or error) if isinstance(error, dict) else error)


def _clean(text: object) -> str:
    return shorten(redact(well_formed(str(text))), 500)


def _id_of(state: dict[str, Any], endpoint: Endpoint) -> str:
    if isinstance(found := state.get("id"), str) and found:
        return found
    raise ProviderError(f"{endpoint.url} did not answer as a fine-tuning API does: it gave no id.")


def _status_of(state: dict[str, Any]) -> str:
    status = _clean(state.get("status") or "unknown").lower()
    return {"canceled": "cancelled", "completed": "succeeded"}.get(status, status)


def _entries(listing: dict[str, Any]) -> list[dict[str, Any]]:
    data = listing.get("data")
    return [each for each in data if isinstance(each, dict)] if isinstance(data, list) else []


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else None
