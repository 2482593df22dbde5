import asyncio
import threading

import pytest

import redraft
from redraft.core.records import Case, RedraftError, Run, Variant
from redraft.jobs import background as jobs
from redraft.runs.live import find_run, start_run
from redraft.runs.prepare import prepare
from support.scripted_server import critique, hang


def test_a_job_is_claimed_while_it_runs(project):
    go_on = threading.Event()

    async def work(job):
        return await asyncio.to_thread(go_on.wait)

    job = jobs.start(project, "one", work)
    assert jobs.is_running(project, "one")
    with pytest.raises(jobs.AlreadyRunning):
        jobs.start(project, "one", work)
    go_on.set()
    assert job.wait(30)
    assert (job.result, jobs.is_running(project, "one")) == (True, False)


def test_a_failed_job_says_why(project):
    async def work(job):
        raise RedraftError("No cases.")

    job = jobs.start(project, "failing", work)
    assert job.wait(30)
    assert job.error == "No cases."


def test_work_that_another_process_claimed_can_be_cancelled(project):
    async def work():
        async with jobs.claimed(project, "elsewhere"):
            jobs.cancel(project, "elsewhere")
            await asyncio.Event().wait()

    with pytest.raises(asyncio.CancelledError):
        jobs.run_sync(work())
    assert not jobs.is_running(project, "elsewhere")


def test_ask_works_inside_a_running_loop_as_in_a_notebook(server):
    async def cell():
        return redraft.ask("Hello?")

    assert asyncio.run(cell()).stop_reason == "accepted"


def test_stop_keeps_what_was_done(project, server):
    server.script("Draft.", critique("revise"), hang())
    variant = Variant(name="v")
    live = start_run(project, prepare(project, variant), Run(case=Case(input="Q"), variant=variant))
    server.wait_for_requests(3)
    assert find_run(project, live.run.run_id).label == "Writing revision 1"
    assert redraft.load_run(live.run.run_id).stop_reason is None
    live.stop()
    assert live.job.wait(30)
    stored = redraft.load_run(live.run.run_id)
    assert (stored.stop_reason, stored.answer) == ("cancelled", "Draft.")
