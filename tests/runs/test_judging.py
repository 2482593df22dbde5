"""Each kind of judging has an eval's limits, can be carried on, and shows why it failed."""

import subprocess
import sys

import pytest

from redraft.comparisons.pairwise import pairwise_job
from redraft.comparisons.reflection.noise import next_sample, noise_job
from redraft.comparisons.study import open_study
from redraft.core.errors import RedraftError
from redraft.jobs.background import cancel_job, run_sync, state_of
from redraft.library.queries.judges import load_judge
from redraft.models import Gateway
from redraft.projects.deletion.removal import delete_runs
from redraft.review.rescoring import job_key, rescoring_job
from redraft.runs.selection import Selection
from redraft.scorers.judges.pairwise import PairwiseJudge
from support.billing import Meter
from support.evals import GOOD, SLOPPY, doubler, query, quietly, set_price, sums
from support.labelled import judged_eval, label_randomly
from support.scripted_server import critique, error, hang, judgement
from support.traces import traces

SIZE = 6


def pairwise(project, server):
    server.responder = lambda request: f"{request.text} So there."
    study = open_study(project, [quietly(sums(SIZE), [GOOD, SLOPPY]).eval_id])
    judge = PairwiseJudge.pin()
    return lambda **limits: pairwise_job(study, "good", "sloppy", judge, SIZE, limits)


def noise(project, server):
    said = {"critic": critique("revise"), "judge": judgement()}
    server.responder = lambda request: said.get(request.kind, f"Take {len(request.messages)}.")
    revising = GOOD.model_copy(update={"strategy": "reflect", "max_revisions": 1})
    study = open_study(project, [quietly(sums(SIZE), revising, judges="helpfulness").eval_id])
    measure, side = study.measure(), study.sides["good"]
    sample = next_sample(project, side, measure.judges[0], study.reflection(measure, "good"))
    return lambda **limits: noise_job(project, side, measure.judges[0], sample, limits)


def rescoring(project, server):
    label_randomly(project, judged_eval(project, {"a": [5] * SIZE}), {"a": [4] * SIZE}, SIZE)
    judge = load_judge(project, "helpfulness").pin()
    return lambda **limits: rescoring_job(project, judge, limits)


@pytest.fixture(params=[pairwise, noise, rescoring])
def make_job(request, project, server):
    made = request.param(project, server)
    server.responder = decides
    server.requests.clear()
    return made


def decides(request):
    return judgement() if request.kind == "judge" else {"reasoning": "Alike.", "winner": "tie"}


def finish(job):
    run_sync(job.run_here())
    return job.state


def test_failed_calls_are_shown_with_their_cause_and_alone_retried(project, server, make_job):
    server.responder = lambda request: (
        error(400, "No such field.") if "2" in request.last.split("\n")[1] else decides(request)
    )
    job = make_job()
    finish(job)
    left = state_of(project, job.key)
    assert (left.status, left.progress.done, left.progress.errors) == ("finished", SIZE, 1)
    [failure] = left.progress.failures
    assert "HTTP 400" in failure and "No such field." in failure

    server.responder = decides
    again = finish(make_job()).progress
    assert (again.total, again.done, again.errors, state_of(project, job.key)) == (1, 1, 0, None)


def test_the_cap_holds_across_sittings_and_can_be_raised(project, server, make_job):
    meter = Meter(server, lambda request: 2000, decides)
    first = finish(make_job(max_spend=0.095))
    assert (first.status, "spend cap of $0.095" in first.detail) == ("stopped", True)
    assert 0 < first.progress.done < SIZE
    assert finish(make_job()).status == "stopped"
    assert 0.05 < meter.billed <= 0.095

    last = finish(make_job(max_spend=5))
    assert (last.status, last.progress.done) == ("finished", SIZE - first.progress.done)
    assert last.progress.spend == pytest.approx(meter.billed)


def test_a_cap_that_cannot_be_kept_is_refused_before_any_call(server, make_job):
    with pytest.raises(RedraftError, match="price of scripted-model is unknown"):
        make_job(max_spend=1)
    assert server.requests == []


def test_a_cancelled_job_resumes_with_its_limits(project, server, make_job, monkeypatch):
    rates = []

    def gateway(**options):
        rates.append(options["requests_per_minute"])
        return Gateway(**options)

    monkeypatch.setattr("redraft.jobs.pacing.Gateway", gateway)
    server.responder = lambda request: hang() if len(server.requests) > 2 else decides(request)
    job = make_job(concurrency=1, requests_per_minute=60_000).start()
    server.wait_for_requests(3)
    cancel_job(project, job.key)
    assert job.wait(60)
    left = state_of(project, job.key)
    assert (left.status, len(server.requests)) == ("cancelled", 3)

    server.responder = decides
    last = finish(make_job())
    assert (last.status, last.progress.done + left.progress.done) == ("finished", SIZE)
    assert (rates, last.limits.concurrency) == ([60_000, 60_000], 1)


def test_a_bad_key_stops_it_at_once(server, make_job):
    server.responder = lambda request: error(401)
    state = finish(make_job(concurrency=1))
    assert (state.status, "API key" in state.detail, len(server.requests)) == ("stopped", True, 1)


def test_after_a_kill_the_call_in_flight_counts_against_the_cap(project, server):
    make_job = rescoring(project, server)
    set_price()
    server.responder = lambda request: hang()
    command = ["calibrate", "--judge", "helpfulness", "--rescore", "--max-spend", "5"]
    with subprocess.Popen(
        [sys.executable, "-c", "from redraft.cli.main import app; app()", *command]
    ) as other:
        try:
            server.wait_for_requests(1)
            assert state_of(project, job_key("helpfulness")).progress.total == SIZE
        finally:
            other.kill()
    left = state_of(project, job_key("helpfulness"))
    assert (left.status, left.charged) == ("interrupted", pytest.approx(5))

    server.responder = doubler
    assert (finish(make_job()).status, len(server.requests)) == ("stopped", 1)
    assert finish(make_job(max_spend=100)).is_clean


def test_a_deletion_takes_the_errors_that_quote_a_run(project, server):
    make_job = rescoring(project, server)
    server.responder = lambda request: error(400, "I can't read Quokka.")
    finish(make_job())
    assert any(b"Quokka" in file.read_bytes() for file in project.folder.glob("jobs/*"))
    run_ids = [run_id for (run_id,) in query(project, "SELECT run_id FROM runs")]
    delete_runs(project, Selection(run_ids=run_ids))
    assert not traces(project, "Quokka")
