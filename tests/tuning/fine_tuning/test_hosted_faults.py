"""Only the provider can say that its job has ended."""

import threading

import pytest
from typer.testing import CliRunner

from redraft import store
from redraft.cli.main import app
from redraft.jobs.background import cancel_job
from redraft.store.migrate import migrations
from redraft.tuning import control, jobs
from redraft.tuning.fine_tuning import hosted
from support.scripted_server import Reply, error, garbage, hang
from support.tuning import Provider, doubler, ended, hosted_plan

FILES, JOBS = "/v1/files", "/v1/fine_tuning/jobs"
JOB = f"{JOBS}/ftjob-1"
CUT = Reply(body={"id": "ftjob-1", "status": "failed"}, cut=True)


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch, server):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(hosted, "TRIES_TO_FOLLOW", 10)
    server.responder = doubler()


def fail_first(server, path, *faults, method="GET", done=False):
    """Give these replies first. With `done`, the request has its effect all the same."""
    real, left, reached = server.routes[path], list(faults), threading.Event()

    def route(request):
        if request.method != method or not left:
            return real(request)
        if done:
            real(request)
        reached.set()
        return left.pop(0)

    server.routes[path] = route
    return reached


def test_no_passing_fault_ends_a_job(project, server):
    provider = Provider(server)
    unnamed = {"id": "ftjob-1", "status": "succeeded"}
    faults = error(404), error(401), error(403), error(400), garbage(), CUT, {}, unnamed
    fail_first(server, JOB, *faults)
    assert (ended(project, hosted_plan(project).start())[1], len(provider.created)) == (
        "finished",
        1,
    )


@pytest.mark.parametrize("lost", [error(502), error(409), garbage(), CUT, {"ok": True}])
def test_after_a_lost_reply_the_job_is_found_however_late_it_is_listed(project, server, lost):
    provider = Provider(server, ["failed"])
    fail_first(server, JOBS, lost, method="POST", done=True)
    others = {"data": [{"id": "ftjob-0", "training_file": "file-0"}], "has_more": True}
    fail_first(server, JOBS, {"data": []}, error(404), garbage(), others)
    job, _ = ended(project, hosted_plan(project).start())
    assert (job.training.remote_id, len(provider.created)) == ("ftjob-1", 1)
    assert "Line 3 is too long." in job.detail
    assert any(each.query.get("after") == "ftjob-0" for each in server.other_requests)


def test_an_upload_is_found_or_repeated_and_a_refused_creation_is_repeated(project, server):
    provider = Provider(server)
    fail_first(server, FILES, error(502), method="POST", done=True)
    fail_first(server, FILES, error(503), method="POST")
    fail_first(server, JOBS, error(429), method="POST")
    assert ended(project, hosted_plan(project).start())[1] == "finished"
    assert (len(provider.uploads), len(provider.created), provider.files) == (2, 1, [])


def test_a_stop_between_the_request_and_its_answer_loses_nothing(project, server):
    provider = Provider(server)
    reached = fail_first(server, JOBS, hang(), method="POST", done=True)
    job = hosted_plan(project).start()
    assert reached.wait(120)
    as_a_crash_would_leave_it = jobs.load_job(project, job.job_id)
    cancel_job(project, job.key)
    assert ended(project, job)[1] == "detached"
    as_a_crash_would_leave_it.save()
    control.follow_detached(project)
    assert (ended(project, job)[1], len(provider.created)) == ("finished", 1)


@pytest.mark.parametrize(("path", "made"), [(FILES, 0), (JOBS, 1)])
def test_cancelling_before_an_answer_leaves_no_job_and_no_file(project, server, path, made):
    provider = Provider(server, ["running"])
    reached = fail_first(server, path, hang(), method="POST", done=True)
    job = hosted_plan(project).start()
    assert reached.wait(120)
    control.cancel(job)
    assert (ended(project, job)[1], len(provider.created), provider.files) == (
        "cancelled",
        made,
        [],
    )
    assert provider.statuses == ["cancelled" if made else "running"]


def test_a_job_out_of_reach_may_still_be_billing_until_the_provider_says_otherwise(project, server):
    provider = Provider(server, ["running"])
    working = dict(server.routes)
    server.routes |= {JOB: lambda _: error(404), f"{JOB}/cancel": lambda _: garbage()}
    job, status = ended(project, hosted_plan(project).start())
    assert (status, len(provider.files)) == ("unreachable", 2)
    assert "may still be training and billing" in control.describe(job, status)

    unheard = CliRunner().invoke(app, ["tune", "cancel", "last"])
    assert unheard.exit_code == 1 and "has not confirmed that it is cancelled" in unheard.output
    server.routes |= working
    assert "It was cancelled" in CliRunner().invoke(app, ["tune", "follow", "last"]).output
    assert provider.statuses == ["cancelled"]


def test_a_job_that_an_earlier_version_gave_up_on_can_be_followed_again(project, server):
    provider = Provider(server)
    fail_first(server, JOB, *[error(404)] * 10)
    job, _ = ended(project, hosted_plan(project).start())
    job.status, job.training.remote_status = "failed", "failed"
    job.detail = f"{server.url} no longer knows the job."
    job.save()
    steps = "".join(file.read_text(encoding="utf-8") for file in migrations().values()).split(";")
    with store.transaction(project) as db:
        for step in (each for each in steps if "UPDATE store.tuning_jobs" in each):
            db.execute(step)
    job, status = jobs.current(jobs.load_job(project, "last"))
    assert status == "unreachable"
    assert (ended(project, control.resume(job))[1], len(provider.created)) == ("finished", 1)
