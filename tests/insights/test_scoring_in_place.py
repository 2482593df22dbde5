import asyncio
from datetime import timedelta

import pytest

import redraft
from redraft import store
from redraft.core.records import Case, Round, Run, Variant, now
from redraft.evals.in_place import Scoring
from redraft.evals.retrial import Retrial
from redraft.experiments.judging import judge_waiting_runs
from redraft.insights import rules
from redraft.insights.overview import load_overview
from redraft.insights.queries.regressions import load_inbox
from redraft.library.queries.suites import find_suite
from redraft.runs.scoring import resolve_scorers
from redraft.runs.selection import Selection
from redraft.store.runs import run_rows
from support.evals import CALL_COST, set_price
from support.live import rows
from support.scripted_server import error, judgement

JUDGE = ("--judge", "helpfulness")


def test_both_ends_are_scored_once_and_no_run_is_added(project, server, plant, command):
    planted = plant(60)
    assert command("insights")["reflection"] is None
    assert command("score", *JUDGE, "--dry-run")["scored"] == len(server.requests) == 0
    assert command("score", *JUDGE, "--sample", 20)["scored"] == 20
    assert command("score", *JUDGE) == {"runs": 60, "scored": 60, "unscored": 0, "problems": []}
    assert command("score", *JUDGE)["scored"] == 60
    assert len(server.requests) == len(planted.rows)
    assert rows(project, "SELECT count(*) FROM runs") == [(60,)]
    found = command("insights")["reflection"]
    assert (found["n"], found["fixed"], found["broken"]) == (60, *planted.flows.values())
    assert found["diff"] == pytest.approx((found["fixed"] - found["broken"]) / 60)
    assert found["groups"] == len({row["user"] for row in planted.rows}) < 60
    failed = sum(each["delivered"] for each in planted.counts.values())
    assert sum(load_inbox(project).counts.values()) == failed


def test_a_judges_outage_is_no_score_and_is_mended_by_scoring_again(server, plant, command):
    plant(5)
    right, server.responder = server.responder, lambda _: error(400)
    assert command("score", *JUDGE, status=1)["unscored"] == 5
    assert command("insights")["reflection"] is None
    server.responder = right
    assert command("score", *JUDGE)["scored"] == 5


def test_the_cost_is_said_first_and_a_cap_holds(project, server, plant, command):
    set_price()
    planted = plant(30)
    scoring = Scoring.of(project, Selection(), resolve_scorers(project, (), ["helpfulness"]))
    assert f"{len(planted.rows)}" in scoring.estimate(scoring.standing()).sentence
    assert command("score", *JUDGE, "--max-spend", 0.1, status=1)["unscored"] > 0
    assert len(server.requests) * CALL_COST <= 0.1


def table(tmp_path, lines, header="id,round,question,answer,score,user,variant,thumb,time"):
    (tmp_path / "log.csv").write_text("\n".join([header, *lines]))
    redraft.import_runs(tmp_path / "log.csv")


def test_one_users_many_runs_are_not_many_witnesses(tmp_path, command):
    users = ["heavy"] * 40 + [f"u{n}" for n in range(20)]
    lines = [
        f"{n},{at},Q{n},A{at},{int(at or user != 'heavy')},{user}"
        for n, user in enumerate(users)
        for at in (0, 1)
    ]
    table(tmp_path, lines, "id,round,question,answer,score,user")
    found = command("insights")["reflection"]
    assert (found["n"], found["fixed"], found["groups"]) == (60, 40, 21)
    assert found["diff"] == pytest.approx(40 / 60) and found["verdict"] == "inconclusive"


def test_runs_that_were_picked_for_going_badly_give_no_verdict(tmp_path, command):
    lines = [
        f"{n},{at},Q{n},A{at},{1 - at if n < 40 else ''},{'down' * (n < 40)}"
        for n in range(100)
        for at in (0, 1)
    ]
    table(tmp_path, lines, "id,round,question,answer,score,thumb")
    for filters in ([], ["--thumbs", "down"]):
        found = command("insights", *filters)["reflection"]
        assert (found["broken"], found["verdict"]) == (40, "inconclusive")
        assert "picked by how they turned out" in found["sentence"]


def test_a_fall_is_seen_and_variants_are_described_with_no_winner(project, tmp_path):
    lines = [
        f"Q{n},A,{int(n % 10 < (9 if n < 100 else 5))},{'new' if n >= 100 else 'old'},"
        f"2026-03-{1 + n // 20:02}"
        for n in range(200)
    ]
    table(tmp_path, lines, "question,answer,score,variant,time")
    found = load_overview(project, Selection())
    assert found.quality.sentence.startswith("It is falling: 90.0% before 6 Mar 2026, and 50.0%")
    assert sorted(row[:3] for row in found.variants[1]) == [
        ["new", "100", "50.0%"],
        ["old", "100", "90.0%"],
    ]


def test_another_critic_is_tried_on_the_drafts_of_any_runs(project, plant):
    plant(8)
    trial = Retrial.of(project, Selection(source="import"))
    assert (len(trial.drafts), trial.by_own_model) == (8, False)
    assert Retrial.of(project, Selection(source="live")) is None


def add_live(project, questions, variant="bot"):
    answered = {"rounds": [Round(round=0, answer="A.")], "delivered_round": 0}
    runs = [
        Run(source="live", case=Case(input=q), variant=Variant(name=variant), **answered)
        for q in questions
    ]
    ended = (run.model_copy(update={"stop_reason": "done"}) for run in runs)
    store.append(project, store.merge(*map(run_rows, ended)))


def follow_rules(project):
    while asyncio.run(judge_waiting_runs(project)):
        pass
    return rows(project, "SELECT count(value) FROM scores")[0][0]


def helpfulness(project):
    return resolve_scorers(project, (), ["helpfulness"])


def test_a_rule_scores_a_share_of_its_own_new_runs(project):
    add_live(project, ["Old"] * 20)
    scorers = resolve_scorers(project, ["max_words:5"], ())
    rules.save_rule(project, Selection(variant="bot"), scorers, 0.25, 1.0)
    add_live(project, ["Other"] * 20, "other")
    add_live(project, ["New"] * 400)
    assert 55 < follow_rules(project) < 150
    assert rows(project, "SELECT DISTINCT question FROM runs JOIN scores USING (run_id)") == [
        ("New",)
    ]


def test_a_rules_cap_holds_for_a_day_and_saving_it_again_does_not_reset_it(
    project, server, monkeypatch
):
    from redraft.core.settings import Price, Settings, save_settings

    save_settings(Settings(prices={"scripted-model": Price(input=10, output=20)}))
    server.responder = lambda _: judgement()
    rule = rules.save_rule(project, Selection(), helpfulness(project), 1, 0.2)
    add_live(project, [f"Q{n}" for n in range(6)])
    store.append(project, rules.stored.charge_rows("earlier", rule.name, rule.day, 0.1999))
    rules.save_rule(project, Selection(), helpfulness(project), 1, 0.2)
    assert follow_rules(project) == len(server.requests) == 0
    assert "until midnight" in rules.rule_status(project, rule)[1]
    monkeypatch.setattr(rules, "now", lambda: now() + timedelta(days=1))
    assert follow_rules(project) == 6
    assert rules.rule_status(project, rule)[1] == ""


def test_a_rule_saves_its_failures_as_cases(project, server):
    server.responder = lambda request: judgement(1 if "Hard" in request.text else 5, "It's wrong.")
    rule = rules.save_rule(project, Selection(), helpfulness(project), 1, 1.0, "failures")
    add_live(project, ["Easy", "Hard", "Hard", "Hard too"])
    follow_rules(project)
    assert (find_suite(project, "failures").size, load_inbox(project).items) == (2, [])
    rules.delete_rule(project, rule.name)
    add_live(project, ["Later"])
    assert follow_rules(project) == 4
