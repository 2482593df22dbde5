"""How a job stands, in a file beside its claim, so that any tab or process can show it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from redraft.core.project import Project
from redraft.jobs.pacing import Limits
from redraft.jobs.progress import Progress
from redraft.store.encoding import without_keys
from redraft.store.errors import storage_failure
from redraft.store.leases import claim_file, is_claimed, is_locked

Status = Literal["running", "finished", "cancelled", "stopped", "failed", "interrupted"]
"""`stopped` is by the spend cap or a model's fault, and `interrupted` by the process's death."""


class JobState(BaseModel):
    """`detail` says why it stopped or failed.

    `order` is what was asked, for work that has no record of its own in history. Its state then
    outlasts it until nothing is left to resume or retry. `charged` is what counts against its cap.
    """

    status: Status = "running"
    detail: str = ""
    progress: Progress = Field(default_factory=Progress)
    order: dict[str, Any] = Field(default_factory=dict)
    limits: Limits = Limits()
    charged: float = 0.0
    dearest_call: float = 0.0

    @property
    def is_clean(self) -> bool:
        return self.status == "finished" and not self.progress.errors


def read_state(project: Project, key: str) -> JobState | None:
    """Of a job that is running in any process, or one with an order that left work undone."""
    state = _read(project, key)
    if is_claimed(project, key):
        return state if state and state.status == "running" else JobState()
    if state and state.status == "running" and (state := _read(project, key)):
        # Read again, as it may have ended in good order just now.
        state.status = "interrupted" if state.status == "running" else state.status
    return state if state and state.order else None


def write_state(project: Project, key: str, state: JobState) -> None:
    """Only the holder of the claim may. It outlasts a crash of the process, and is not synced."""
    file = _file(project, key)
    draft = file.with_suffix(".part")
    try:
        if state.status == "running" or (state.order and not state.is_clean):
            draft.write_bytes(*without_keys([json.dumps(state.model_dump()).encode()]))
            draft.replace(file)
        else:
            file.unlink(missing_ok=True)
    except OSError as error:
        raise storage_failure(project.folder, error) from error


def forget_state(project: Project, key: str) -> None:
    """Give up what an ended job left undone."""
    if not is_claimed(project, key):
        _file(project, key).unlink(missing_ok=True)


def forget_ended(folder: Path) -> None:
    """For a deletion: an endpoint's error can quote the text that it was sent."""
    for pattern in ("*.json", "*.part"):
        for file in (folder / "jobs").glob(pattern):
            if not is_locked(file.with_suffix(".lock")):
                file.unlink(missing_ok=True)


def _read(project: Project, key: str) -> JobState | None:
    with suppress(OSError, ValueError):
        return JobState.model_validate(json.loads(_file(project, key).read_bytes()))
    return None


def _file(project: Project, key: str) -> Path:
    return claim_file(project, key).with_suffix(".json")
