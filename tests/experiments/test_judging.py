import asyncio
import hashlib
from datetime import timedelta

import pytest
from filelock import FileLock

from redraft import store
from redraft.core.records import Case, Round, Run, now
from redraft.core.settings import Price, Settings, save_settings
from redraft.experiments import lifecycle, queries
from redraft.experiments.definition import load_experiment
from redraft.experiments.judging import judge_waiting_runs, judging_status
from redraft.experiments.live_report import report_on
from redraft.insights import rules
from redraft.insights.queries.regressions import load_inbox
from redraft.insights.queries.rules import charges
from redraft.projects.deletion.removal import delete_runs
from redraft.runs.selection import Selection
from redraft.store.runs import run_rows
from support.billing import Meter
from support.live import greeting, rows
from support.scripted_server import Reply, error, hang, judgement


def add_runs(project, experiment, number, stop_reason="done"):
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
    store.append(project, store.merge(*assigned, *map(run_rows, runs)))
    return [run.run_id for run in runs]


def judge(project):
    return asyncio.run(judge_waiting_runs(project))


def status(project):
    return judging_status(project, load_experiment(project, "greeting"))


def spent(project):
    return charges(project, "greeting")["dollars"]


@pytest.fixture
def priced(server):
    """Each judgement costs one cent, and a reply at the limit would cost eight."""
    save_settings(Settings(prices={"scripted-model": Price(input=0, output=10)}))
    server.responder = lambda _: Reply('{"reasoning": "Fine.", "score": 5}', usage=(10, 1000))


def test_the_share_is_chosen_by_hash_and_each_run_is_judged_once(project, server):
    experiment = greeting(
        project, judge="helpfulness", judge_share=0.25, metric="judge", smallest_lift=0.2
    )
    run_ids = add_runs(project, experiment, 60)
    add_runs(project, experiment, 20, "cancelled")
    server.responder = lambda _: judgement(2)
    judge(project), judge(project)

    chosen = [r for r in run_ids if hashlib.sha256(f"judge:{r}".encode()).hexdigest() < "4"]
    assert [run_id for (run_id,) in rows(project, "SELECT run_id FROM scores ORDER BY 1")] == chosen
    assert 8 <= len(server.requests) == len(chosen) <= 22
    assert report_on(project, experiment).primary.mean("plain") == 2
    assert load_inbox(project).counts == {"failed_scorer": len(chosen)}


def test_the_cap_holds_across_restarts_and_deletions_and_can_be_raised(project, server, priced):
    run_ids = add_runs(
        project, greeting(project, judge="helpfulness", judge_share=1, judge_cap=0.055), 12
    )
    judge(project)
    assert spent(project) == pytest.approx(0.05) and len(server.requests) == 5
    assert "5 scored" in status(project)[0] and "cap" in status(project)[1]

    delete_runs(project, Selection(run_ids=run_ids[:4]))
    judge(project)
    assert len(server.requests) == 5
    lifecycle.set_judge_cap(project, "greeting", 1)
    judge(project)
    assert spent(project) == pytest.approx(0.12) and status(project)[1] == ""


def test_long_replies_do_not_pass_the_cap(project, server):
    meter = Meter(server, lambda _: 6000)
    add_runs(project, greeting(project, judge="helpfulness", judge_share=1, judge_cap=0.2), 8)
    judge(project), judge(project)
    assert 0.18 < meter.billed == pytest.approx(spent(project)) and meter.billed <= 0.2


def test_with_no_price_it_goes_by_what_the_endpoint_bills(project, server):
    choices = [{"message": {"content": '{"reasoning": "Fine.", "score": 5}'}}]
    server.responder = lambda _: Reply(body={"choices": choices, "usage": {"cost": 0.03}})
    add_runs(project, greeting(project, judge="helpfulness", judge_share=1, judge_cap=0.1), 8)
    judge(project), judge(project)
    assert (len(server.requests), spent(project)) == (3, pytest.approx(0.09))


def test_a_call_cut_off_by_a_crash_still_counts_as_spent(project, server, priced):
    add_runs(project, greeting(project, judge="helpfulness", judge_share=1), 1)
    server.responder = lambda _: hang()

    async def look_during_the_call():
        task = asyncio.create_task(judge_waiting_runs(project))
        await asyncio.to_thread(server.wait_for_requests, 1)
        during = await asyncio.to_thread(spent, project)
        task.cancel()
        return during

    assert asyncio.run(look_during_the_call()) == spent(project) == pytest.approx(0.08192)


def test_an_unknown_price_is_capped_by_count(project, server, monkeypatch):
    monkeypatch.setattr(rules, "UNPRICED_RUNS", 3)
    add_runs(project, greeting(project, judge="helpfulness", judge_share=1), 6)
    judge(project), judge(project)
    assert len(server.requests) == 3 and "price in Settings" in status(project)[1]


def test_failures_are_never_scores_and_their_runs_are_tried_again(
    project, server, priced, monkeypatch
):
    experiment = greeting(
        project, judge="helpfulness", judge_share=1, metric="judge", smallest_lift=0.2
    )
    add_runs(project, experiment, 1)
    server.responder = lambda _: error(401)
    judge(project)
    assert (
        "API key" in status(project)[1]
        and spent(project) == 0
        and not rows(project, "SELECT * FROM scores")
    )

    server.responder = lambda _: error(400)
    judge(project)
    server.responder = None
    judge(project)
    assert (
        "0 scored, 1 unscored" in status(project)[0]
        and not report_on(project, experiment).primary.has_values
    )

    monkeypatch.setattr(rules.stored, "now", lambda: now() + timedelta(minutes=11))
    judge(project)
    assert "1 scored, 0 unscored" in status(project)[0] and status(project)[1] == ""


def test_only_one_app_judges_at_a_time(project, server, home):
    add_runs(project, greeting(project, judge="helpfulness", judge_share=1), 1)
    with FileLock(home / "judging.lock"):
        judge(project)
    assert not server.requests
