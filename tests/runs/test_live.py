import asyncio

import redraft
from redraft.core.records import Case, Run, Variant
from redraft.runs.live import LiveRun, find_run
from redraft.runs.prepare import prepare
from support.scripted_server import critique, hang


def test_ask_works_inside_a_running_loop_as_in_a_notebook(server):
    async def cell():
        return redraft.ask("Hello?")

    assert asyncio.run(cell()).stop_reason == "accepted"


def test_a_run_leaves_no_file_of_its_job(project, server):
    redraft.ask("Hello?")
    assert list((project.folder / "jobs").iterdir()) == []


def test_cancel_keeps_what_was_done(project, server):
    server.script("Draft.", critique("revise"), hang())
    variant = Variant(name="v")
    run = Run(case=Case(input="Q"), variant=variant)
    live = LiveRun(project, prepare(project, variant), run).start()
    server.wait_for_requests(3)
    assert find_run(project, run.run_id).progress.step == "Writing revision 1"
    assert redraft.load_run(run.run_id).stop_reason is None
    live.cancel()
    assert live.wait(30)
    stored = redraft.load_run(run.run_id)
    assert (stored.stop_reason, stored.answer) == ("cancelled", "Draft.")
