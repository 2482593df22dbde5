import asyncio
import hashlib
from datetime import timedelta

import pytest
from filelock import FileLock

from redraft import store
from redraft.core.records import Case, Round, Run, now
from redraft.core.settings import Price, Settings, save_settings
from redraft.experiments import judging, lifecycle, queries
from redraft.experiments.definition import load_experiment
from redraft.experiments.judging import judge_waiting_runs, judging_status
from redraft.experiments.live_report import report_on
from redraft.insights.queries.regressions import open_inbox
from redraft.projects.deletion.removal import delete_runs
from redraft.store.runs import run_rows
from support.billing import Meter
from support.live import greeting, rows
from support.scripted_server import Reply, error, hang, judgement


def add_runs(experiment, number, stop_reason="done"):
    runs = [
        Run(
            run_id=f"{stop_reason}-{n:03}",
            source="live",
            case=Case(input=f"Question {n}?"),
            variant=experiment.baseline.variant,
            experiment=experiment.name,
            user_id=f"user-{n}",
            rounds=[Round(round=0, answer="An answer.")],
            delivered_round=0,
            stop_reason=stop_reason,
        )
        for n in range(number)
    ]
    assigned = [queries.assignment_rows(experiment.name, run.user_id, "plain") for run in runs]
    store.append(store.merge(*assigned, *map(run_rows, runs)))
    return [run.run_id for run in runs]


def judge():
    return asyncio.run(judge_waiting_runs())


def status():
    return judging_status(load_experiment("greeting"))


def spent():
    return queries.judge_charges("greeting")["dollars"]


@pytest.fixture
def priced(server):
    """Each judgement costs one cent, and a reply at the limit would cost eight."""
    save_settings(Settings(prices={"scripted-model": Price(input=0, output=10)}))
    server.responder = lambda _: Reply('{"reasoning": "Fine.", "score": 5}', usage=(10, 1000))


def test_the_share_is_chosen_by_hash_and_each_run_is_judged_once(server):
    experiment = greeting(judge="helpfulness", judge_share=0.25, metric="judge", smallest_lift=0.2)
    run_ids = add_runs(experiment, 60)
    add_runs(experiment, 20, "cancelled")
    server.responder = lambda _: judgement(2)
    judge(), judge()

    chosen = [r for r in run_ids if hashlib.sha256(f"judge:{r}".encode()).hexdigest() < "4"]
    assert [run_id for (run_id,) in rows("SELECT run_id FROM scores ORDER BY 1")] == chosen
    assert 8 <= len(server.requests) == len(chosen) <= 22
    assert report_on(experiment).primary.mean("plain") == 2
    with open_inbox() as inbox:
        assert inbox.counts() == {"failed_scorer": len(chosen)}


def test_the_cap_holds_across_restarts_and_deletions_and_can_be_raised(server, priced):
    run_ids = add_runs(greeting(judge="helpfulness", judge_share=1, judge_cap=0.055), 12)
    judge()
    assert spent() == pytest.approx(0.05) and len(server.requests) == 5
    assert "5 scored" in status()[0] and "cap" in status()[1]

    delete_runs(run_ids[:4])
    judge()
    assert len(server.requests) == 5
    lifecycle.set_judge_cap("greeting", 1)
    judge()
    assert spent() == pytest.approx(0.12) and status()[1] == ""


def test_long_replies_do_not_pass_the_cap(server):
    meter = Meter(server, lambda _: 6000)
    add_runs(greeting(judge="helpfulness", judge_share=1, judge_cap=0.2), 8)
    judge(), judge()
    assert 0.18 < meter.billed == pytest.approx(spent()) and meter.billed <= 0.2


def test_with_no_price_it_goes_by_what_the_endpoint_bills(server):
    choices = [{"message": {"content": '{"reasoning": "Fine.", "score": 5}'}}]
    server.responder = lambda _: Reply(body={"choices": choices, "usage": {"cost": 0.03}})
    add_runs(greeting(judge="helpfulness", judge_share=1, judge_cap=0.1), 8)
    judge(), judge()
    assert (len(server.requests), spent()) == (3, pytest.approx(0.09))


def test_a_call_cut_off_by_a_crash_still_counts_as_spent(server, priced):
    add_runs(greeting(judge="helpfulness", judge_share=1), 1)
    server.responder = lambda _: hang()

    async def look_during_the_call():
        task = asyncio.create_task(judge_waiting_runs())
        await asyncio.to_thread(server.wait_for_requests, 1)
        during = await asyncio.to_thread(spent)
        task.cancel()
        return during

    assert asyncio.run(look_during_the_call()) == spent() == pytest.approx(0.08192)


def test_an_unknown_price_is_capped_by_count(server, monkeypatch):
    monkeypatch.setattr(judging, "UNPRICED_RUNS", 3)
    add_runs(greeting(judge="helpfulness", judge_share=1), 6)
    judge(), judge()
    assert len(server.requests) == 3 and "price in Settings" in status()[1]


def test_failures_are_never_scores_and_their_runs_are_tried_again(server, priced, monkeypatch):
    experiment = greeting(judge="helpfulness", judge_share=1, metric="judge", smallest_lift=0.2)
    add_runs(experiment, 1)
    server.responder = lambda _: error(401)
    judge()
    assert "API key" in status()[1] and spent() == 0 and not rows("SELECT * FROM scores")

    server.responder = lambda _: error(400)
    judge()
    server.responder = None
    judge()
    assert "0 scored, 1 unscored" in status()[0] and not report_on(experiment).primary.has_values

    monkeypatch.setattr(queries, "now", lambda: now() + timedelta(minutes=11))
    judge()
    assert "1 scored, 0 unscored" in status()[0] and status()[1] == ""


def test_only_one_app_judges_at_a_time(server, home):
    add_runs(greeting(judge="helpfulness", judge_share=1), 1)
    with FileLock(home / "judging.lock"):
        judge()
    assert not server.requests
