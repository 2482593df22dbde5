"""Stopping a job, taking one up again, and saying how it stands."""

from contextlib import suppress
from typing import Any

from redraft.records import RedraftError, Variant
from redraft.runs import jobs as background
from redraft.tuning import fine_tuning, hosted, jobs
from redraft.tuning.comparison import Outcome, compare
from redraft.tuning.jobs import Status, TuningJob


def can_resume(job: TuningJob) -> bool:
    """A provider's job can be followed again, and a comparison finished. Nothing else is kept."""
    made = job.result or (job.training and job.training.model)
    return job.status != "finished" and bool(job.at_provider or made)


def resume(job: TuningJob) -> TuningJob:
    if not can_resume(job):
        raise RedraftError("This job has nothing left to carry on with. Start a new one.")
    jobs.start(job, lambda: fine_tuning.carry_on(job) if job.training else compare(job))
    return job


def follow_detached() -> None:
    """Follow again every provider's job that outlived the process which was following it."""
    for stored in jobs.list_jobs(["hosted"]):
        job, status = jobs.current(stored)
        if status == "detached":
            with suppress(background.AlreadyRunning):
                resume(job)


def cancel(job: TuningJob) -> None:
    """Stop a job in whichever process runs it, and at its provider."""
    job, status = jobs.current(job)
    if job.at_provider:
        background.run_sync(hosted.cancel(job))
        if status != "running":
            resume(job)  # Following it records how it ended.
    elif status == "running":
        background.cancel(job.key)
    else:
        raise RedraftError("This job is not running.")


def describe(job: TuningJob, status: Status) -> str:
    if status == "running":
        return job.progress
    if status == "detached":
        return "It is with the provider, and nothing is following it here."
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
