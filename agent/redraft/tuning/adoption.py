"""What a job's result would be saved as, were a person to adopt it."""

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.library.queries.variants import current_variant
from redraft.library.variants import override
from redraft.tuning.jobs import TuningJob


def to_adopt(job: TuningJob, name: str | None = None) -> Variant:
    """By default a prompt goes to the variant that it was made for, and a model to NAME-SUFFIX."""
    if job.result is None:
        raise RedraftError("This job has made no prompt or model to adopt.")
    name = name or (job.variant.name if job.search else job.result.name)
    if name != job.variant.name:
        return override(job.result, name=name)
    current = current_variant(job.project, name)
    if current and current.content_hash not in (job.variant.content_hash, job.result.content_hash):
        raise RedraftError(
            f"The saved '{name}' is not the one that this job started from, and adopting this "
            f"would undo its changes. To do so all the same, run: redraft tune adopt "
            f"{job.result.name}@{job.result.version} --as {name}"
        )
    return override(job.result, name=name, description=job.variant.description)
