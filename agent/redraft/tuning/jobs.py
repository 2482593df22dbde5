"""A tuning job: a prompt search or a fine-tune, followed by a comparison on held-out cases."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, PrivateAttr

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant, new_id, now
from redraft.core.settings import Endpoint
from redraft.core.wording import count, format_cost
from redraft.jobs.background import AlreadyRunning, Job, is_running
from redraft.jobs.progress import Progress
from redraft.jobs.state import JobState
from redraft.tables.errors import quoted
from redraft.tuning.queries import jobs as stored

Kind = Literal["prompt", "local", "hosted"]
Ending = Literal["finished", "failed", "cancelled", "unreachable"]
Status = Literal["running", "detached", "interrupted"] | Ending


class Scoring(BaseModel):
    """How answers are scored. `scorer` lets one scorer's values decide, not the pass rate."""

    checks: list[str] = Field(default_factory=list)
    judges: list[str] = Field(default_factory=list)
    judge_model: str | None = None
    scorer: str | None = None


class HeldOut(BaseModel):
    """The cases that decide whether a job helped. `suite` names the suite that they are from."""

    suite: str
    suite_id: str
    size: int
    scoring: Scoring
    max_spend: float | None = None


class Search(BaseModel):
    """`tried` counts proposed prompts, and `unscored` the runs that gave the search no score.

    `seen` marks the texts of the cases that it was free to learn from.
    """

    seed: int
    cases: int
    model: str
    max_calls: int
    max_spend: float | None = None
    calls: int = 0
    spend: float | None = 0.0
    tried: int = 0
    unscored: int = 0
    stopped: str = ""
    seen: list[str] = Field(default_factory=list)

    @property
    def sentence(self) -> str:
        spend = "unknown" if self.spend is None else format_cost(self.spend)
        ignored = f"{count(self.unscored, 'run')} had no score and counted for nothing. "
        return (
            f"The search tried {count(self.tried, 'new prompt')} on {count(self.cases, 'case')} "
            f"(seed {self.seed}), in {count(self.calls, 'model call')}. Spend: {spend}. "
            f"{ignored if self.unscored else ''}{self.stopped}"
        ).strip()


class Loss(BaseModel):
    step: int
    train: float | None = None
    validation: float | None = None


class Training(BaseModel):
    """`model` is the tuned model, once there is one. From `endpoint` on is for a hosted job.

    `remote_file` is set just before the provider is asked to train, and `remote_status` only ever
    holds the provider's word.
    """

    set_id: str
    set_name: str
    examples: int
    base_model: str
    epochs: int
    suffix: str
    seed: int = 0
    learning_rate: float | None = None
    device: str = ""
    losses: list[Loss] = Field(default_factory=list)
    model: str | None = None
    endpoint: Endpoint | None = None
    uploads: dict[str, str] = Field(default_factory=dict)
    cancel_asked: bool = False
    remote_file: str | None = None
    remote_id: str | None = None
    remote_status: str | None = None


class TuningJob(BaseModel):
    """`variant` is where it began. `result` is compared with `baseline` in the eval `eval_id`."""

    project: Project = Field(exclude=True)
    job_id: str = Field(default_factory=new_id)
    kind: Kind
    created_at: datetime = Field(default_factory=now)
    status: Literal["unfinished"] | Ending = "unfinished"
    detail: str = ""
    variant: Variant
    baseline: Variant
    result: Variant | None = None
    held_out: HeldOut
    eval_id: str | None = None
    warnings: list[str] = Field(default_factory=list)
    search: Search | None = None
    training: Training | None = None
    _progress: Progress = PrivateAttr(default_factory=Progress)

    @property
    def progress(self) -> Progress:
        """For the work to keep up to date. Others read it with `progress_of`."""
        return self._progress

    @property
    def key(self) -> str:
        return f"tuning-{self.job_id}"

    @property
    def title(self) -> str:
        if self.training:
            return f"{self.training.base_model} tuned on {self.training.set_name}"
        return f"{self.variant.name} on {self.held_out.suite}"

    @property
    def at_provider(self) -> bool:
        """Whether a provider may be training, whatever has become of this process."""
        training = self.training
        if not training or not training.remote_file:
            return False
        return training.remote_status not in ("succeeded", "failed", "cancelled")

    @property
    def unsettled(self) -> bool:
        """Whether a provider may be training, or an upload to one was cut short."""
        uploading = self.training and self.training.endpoint and not self.training.remote_file
        return self.at_provider or bool(uploading and self.status == "unfinished")

    def save(self) -> None:
        stored.save_job(self.project, self.job_id, self.created_at, self.model_dump(mode="json"))


def load_job(project: Project, job_id: str) -> TuningJob:
    """The job with this id, or the newest for `last`."""
    if state := stored.find_job(project, job_id):
        return TuningJob(project=project, **state)
    raise RedraftError(f"There is no tuning job with the id {quoted(job_id)}.")


def list_jobs(
    project: Project, kinds: Sequence[Kind] = ("prompt", "local", "hosted")
) -> list[TuningJob]:
    return [TuningJob(project=project, **state) for state in stored.list_jobs(project, kinds)]


def current(job: TuningJob) -> tuple[TuningJob, Status]:
    """A job as it is now. It is `detached` if its provider is at work and nothing follows it."""
    running = is_running(job.project, job.key)
    if running or job.status == "unfinished":
        job = load_job(job.project, job.job_id)  # It may have gone on since it was read.
    if running:
        return job, "running"
    if job.status != "unfinished":
        return job, job.status
    return job, "detached" if job.at_provider else "interrupted"


def start(job: TuningJob, work: Callable[[], Awaitable[None]]) -> Job:
    """Do the work in the background, storing the job as it goes and however it ends."""

    if is_running(job.project, job.key):
        raise AlreadyRunning
    job.status, job.detail = "unfinished", ""
    job.save()
    saved = job.model_dump()

    def save(state: JobState) -> None:
        nonlocal saved
        if state.status == "finished":
            job.status = "finished"
        elif state.status == "cancelled":
            job.status = "unfinished" if job.at_provider else "cancelled"
        elif state.status != "running":
            job.status, job.detail = "unreachable" if job.at_provider else "failed", state.detail
        if saved != (latest := job.model_dump()):
            job.save()
            saved = latest

    return Job(job.project, job.key, work, JobState(progress=job.progress), save).start()
