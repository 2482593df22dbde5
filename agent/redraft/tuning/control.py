"""Stopping a job, taking one up again, and saying how it stands."""

import time
from contextlib import suppress
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.jobs.background import AlreadyRunning, cancel_job, is_running, progress_of, run_sync
from redraft.tuning import jobs
from redraft.tuning.comparison import Outcome, compare
from redraft.tuning.fine_tuning import hosted
from redraft.tuning.fine_tuning import plan as fine_tuning
from redraft.tuning.fine_tuning.provider import ProviderError
from redraft.tuning.jobs import Status, TuningJob

_HAND_OVER_SECONDS = 40


def can_resume(job: TuningJob) -> bool:
    """A provider's job can be followed again, and a comparison finished. Nothing else is kept."""
    made = job.result or (job.training and job.training.model)
    return job.status != "finished" and bool(job.unsettled or made)


def resume(job: TuningJob) -> TuningJob:
    if not can_resume(job):
        raise RedraftError("This job has nothing left to carry on with. Start a new one.")
    jobs.start(job, lambda: fine_tuning.carry_on(job) if job.training else compare(job))
    return job


def follow_detached(project: Project) -> None:
    """Follow again every provider's job that outlived the process which was following it."""
    for stored in jobs.list_jobs(project, ["hosted"]):
        job, status = jobs.current(stored)
        if status == "detached":
            with suppress(AlreadyRunning):
                resume(job)


def cancel(job: TuningJob) -> None:
    """Stop a job in whichever process runs it, and at its provider."""
    job, status = jobs.current(job)
    if job.unsettled:
        _cancel_hosted(job, followed=status == "running")
    elif status == "running":
        cancel_job(job.project, job.key)
    else:
        raise RedraftError("This job is not running.")


def _cancel_hosted(job: TuningJob, *, followed: bool) -> None:
    assert job.training
    if followed and job.training.remote_id:
        with suppress(ProviderError):
            run_sync(hosted.ask_to_cancel(job))
            return
    # Take the job over, so that the wish is stored and is repeated until the provider has heard.
    cancel_job(job.project, job.key)
    deadline = time.monotonic() + _HAND_OVER_SECONDS
    while is_running(job.project, job.key):
        if time.monotonic() > deadline:
            raise RedraftError(f"The job is not cancelled yet. {hosted.MAY_BE_BILLING} Try again.")
        time.sleep(0.05)
    job = jobs.load_job(job.project, job.job_id)
    if job.training and job.unsettled:
        job.training.cancel_asked = True
        resume(job)


def describe(job: TuningJob, status: Status) -> str:
    if status == "running":
        return progress_of(job.project, job.key).sentence
    if status == "detached":
        return f"Nothing is following it here. {hosted.MAY_BE_BILLING}"
    if status == "unreachable":
        assert job.training
        remote_id, file = job.training.remote_id, job.training.remote_file
        known = f"the job {remote_id}" if remote_id else f"a job with the training file {file}"
        asked = "The provider has not confirmed that it is cancelled. " * job.training.cancel_asked
        return (
            f"{asked}{hosted.MAY_BE_BILLING} Carry on, cancel, or look for {known} on the "
            f"provider's own site. {job.detail}"
        )
    if status in ("finished", "failed"):
        return job.detail
    what = "It was cancelled" if status == "cancelled" else "Redraft stopped while this was running"
    if can_resume(job):
        return f"{what}, before the comparison had finished."
    if job.search:
        return f"{what}, so it has no result. A new search reuses the replies already paid for."
    return f"{what}, before there was a model."


def reference(variant: Variant | None) -> str | None:
    """`NAME@VERSION`, if it is a saved variant."""
    return f"{variant.name}@{variant.version}" if variant and variant.version else None


def document(job: TuningJob, status: Status, found: Outcome | None) -> dict[str, Any]:
    """What the commands print with `--json`."""
    shown = {"base_model", "model", "set_id", "epochs", "device", "losses", "remote_id"}
    return {
        "job_id": job.job_id,
        "kind": job.kind,
        "status": status,
        "detail": describe(job, status),
        "variant": reference(job.result),
        "system": job.result.system if job.result else None,
        "held_out": job.held_out.size,
        "eval_id": job.eval_id,
        "comparison": found.findings.as_dict()["comparisons"][0] if found else None,
        "recommended": bool(found and found.recommended),
        "advice": found.advice if found else None,
        "warnings": job.warnings,
        "search": job.search.model_dump(exclude={"seen"}) if job.search else None,
        "training": job.training.model_dump(include=shown) if job.training else None,
    }
