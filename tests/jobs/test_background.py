import asyncio
import threading

import pytest

from redraft.core.errors import RedraftError
from redraft.jobs.background import (
    AlreadyRunning,
    Job,
    cancel_job,
    find_job,
    is_running,
    run_sync,
    state_of,
)
from redraft.jobs.fan_out import Stopped
from redraft.jobs.state import JobState, read_state
from redraft.store.errors import HistoryError
from support.traces import traces


async def forever():
    await asyncio.Event().wait()


def ending_with(error):
    async def work():
        if error:
            raise error

    return work


def test_a_job_is_claimed_while_it_runs(project):
    go_on = threading.Event()
    job = Job(project, "one", lambda: asyncio.to_thread(go_on.wait)).start()
    assert is_running(project, "one") and state_of(project, "one").status == "running"
    with pytest.raises(AlreadyRunning):
        Job(project, "one", forever).start()
    assert find_job(project, "one") is job
    go_on.set()
    assert job.wait(30)
    assert (is_running(project, "one"), state_of(project, "one")) == (False, None)


@pytest.mark.parametrize(
    ("error", "status", "detail"),
    [
        (None, "finished", ""),
        (Stopped("A bad key."), "stopped", "A bad key."),
        (RedraftError("No cases."), "failed", "No cases."),
        (asyncio.CancelledError(), "cancelled", ""),
    ],
)
def test_every_ending_is_saved_under_the_claim(project, error, status, detail):
    saved = []

    def save(state):
        saved.append((state.status, state.detail, is_running(project, "one")))

    job = Job(project, "one", ending_with(error), JobState(order={"n": 1}), save).start()
    assert job.wait(30)
    assert saved[-1] == (status, detail, True)
    assert job.error == (detail if status == "failed" else None)
    left = read_state(project, "one")
    assert left is None if status == "finished" else (left.status, left.detail) == (status, detail)


def test_work_whose_end_cannot_be_saved_has_failed(project):
    def save(state):
        raise HistoryError("The disk is full.")

    job = Job(project, "one", ending_with(None), save=save)
    with pytest.raises(HistoryError):
        run_sync(job.run_here())
    assert (job.error, is_running(project, "one")) == ("The disk is full.", False)


def test_another_process_sees_the_progress_and_can_cancel(project, monkeypatch):
    async def work():
        job.progress.expect(3, "pair")
        job.progress.advance("Half a character: \ud83d")
        while not (seen := read_state(project, "one").progress).done:
            await asyncio.sleep(0.01)
        assert (seen.tally, seen.causes) == ("1 of 3 pairs · 1 error", job.progress.causes)
        monkeypatch.setattr("redraft.jobs.background._jobs", {})
        cancel_job(project, "one")
        await forever()

    job = Job(project, "one", work)
    with pytest.raises(asyncio.CancelledError):
        run_sync(job.run_here())
    assert (job.state.status, is_running(project, "one")) == ("cancelled", False)


def test_a_key_does_not_reach_a_jobs_file(project, server):
    key = "sk-test-0123456789abcdef"
    state = JobState(order={"criterion": f"Use {key}"})
    assert Job(project, "one", ending_with(Stopped(key)), state).start().wait(30)
    assert read_state(project, "one").status == "stopped"
    assert not traces(project, key)
