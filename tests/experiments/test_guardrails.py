import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from standardwebhooks import Webhook

import redraft
from redraft import store
from redraft.core.records import Score, now
from redraft.experiments import lifecycle, summary, webhook
from redraft.experiments.alerts import recent_fall, send_alerts
from redraft.experiments.analysis import Split, analyse
from redraft.experiments.live_report import report_on
from redraft.experiments.metrics import BUILT_IN, GUARDRAILS
from redraft.experiments.values import Values
from redraft.store.runs import run_rows
from support.command import as_json, redraft_command, stored_bytes
from support.live import add_users, greeting, serving, wait_until, won_by_warm
from support.pages import checked, click, open_page, page_text, widget
from support.sample_runs import direct_run
from support.scripted_server import Reply

PATH = "/services/T000/B000/abcdef0123456789"


def escalating(project, **design):
    """The arm that resolves more also escalates 40.8% of its users, against 13.8%."""
    experiment = won_by_warm(project, **design)
    for arm, escalated in (("plain", 55), ("warm", 163)):
        add_users(project, experiment, arm, [1] * escalated + [0] * (400 - escalated), "escalated")
    return experiment


@pytest.fixture
def posts(server):
    server.routes[PATH] = lambda request: "ok"
    webhook.save_webhook(server.origin + PATH)
    return lambda: [each for each in server.other_requests if each.path == PATH]


def test_an_arm_that_is_clearly_worse_on_a_guardrail_is_no_winner(project):
    escalating(project)
    found = as_json("experiment", "report", "greeting")
    assert (found["winner"], found["comparisons"][0]["verdict"]) == (None, "better")
    assert "Escalation rate is worse with warm: 40.8% against 13.8%" in found["summary"]
    assert [each["metric"] for each in found["guardrails"] if each["broken"]] == ["escalated"]
    with pytest.raises(lifecycle.NotTheWinner, match="a guardrail is broken"):
        lifecycle.promote(project, "greeting", "production", "warm")
    assert "a guardrail is broken" in open_page("experiments", experiment="greeting").error[0].value


def test_guardrails_can_be_left_out_or_be_the_teams_own(project):
    experiment = escalating(project, guardrails=["refunds:lower"])
    report = report_on(project, experiment)
    assert report.winner == "warm"
    assert "The guardrail “refunds” has too few values to protect you." in summary.cautions(report)
    for arm, values in (("plain", [0, 2] * 200), ("warm", [2, 4] * 200)):
        add_users(project, experiment, arm, values, "refunds")
    assert report_on(project, experiment).winner is None
    create = ["experiment", "create", "x", "--variant", "plain", "--variant", "warm"]
    create += ["--metric", "csat", "--smallest-lift", "0.1", "--guardrail", "refunds"]
    assert "refunds:lower or" in redraft_command(*create, status=2).stderr


def test_withheld_answers_count_as_violations_and_have_no_length(project):
    experiment = won_by_warm(project)
    runs = [
        direct_run(source="live", experiment="greeting", user_id=f"{arm}-{at}", **broken)
        for arm in ("plain", "warm")
        for at in range(400)
        for broken in [
            {"violations": ["Kind"], "fallback": "Sorry."} if arm == "warm" and at < 80 else {}
        ]
    ]
    store.append(project, store.merge(*map(run_rows, runs)))
    report = report_on(project, experiment)
    others = {each.metric.name: each for each in report.others}
    assert [others["violations"].mean(arm) for arm in ("plain", "warm")] == [0, 0.2]
    assert (others["unanswered"].mean("warm"), others["words"].samples["warm"].n) == (0, 320)
    assert report.winner is None


def test_guardrails_that_do_not_differ_seldom_block_however_often_one_looks():
    generator, blocked = np.random.default_rng(20), 0
    metrics = [BUILT_IN[name] for name in ("resolved", *GUARDRAILS)]
    for _ in range(150):
        drawn = {(m.name, arm): generator.random(3000) < 0.14 for m in metrics for arm in "ab"}

        def report(users, drawn=drawn):
            values = {
                key: Values(np.zeros(users), np.arange(users), own[:users].astype(float))
                for key, own in drawn.items()
            }
            split = [Split(arm, 1, users) for arm in "ab"]
            return analyse(split, "a", metrics, values, guarded=GUARDRAILS)

        blocked += any(report(n).broken_guardrails("b") for n in (200, 400, 800, 1500, 3000))
    assert blocked <= 150 * 0.05


def test_each_finding_is_posted_once_signed_and_with_a_link(home, project, posts):
    secret = webhook.new_signing_secret()
    won_by_warm(project, "won")
    escalating(project, name="risky")
    add_users(project, greeting(project, "lopsided"), "plain", [1] * 300)
    lifecycle.stop(project, won_by_warm(project, "old").name)
    for _ in range(2):
        send_alerts(project)
    sent = [Webhook(secret).verify(each.raw, each.headers) for each in posts()]
    kinds = ["experiment.ratio_alarm", "experiment.guardrail", "experiment.winner"]
    assert [each["type"] for each in sent] == kinds
    assert sent[2]["text"].startswith("Redraft (default): In won: warm wins.")
    assert sent[2]["text"].endswith("/experiments?experiment=won|Open>")
    (home / "secrets.json").unlink()
    assert PATH.encode() not in stored_bytes(home)


def test_a_post_that_fails_is_made_again_with_the_same_id(project, server, posts):
    won_by_warm(project)
    server.routes[PATH] = lambda request: Reply(status=500, body="No")
    with pytest.raises(redraft.RedraftError, match="HTTP 500"):
        send_alerts(project)
    server.routes[PATH] = lambda request: "ok"
    with serving(project):
        first, second = wait_until(lambda: len(posts()) == 2 and posts())
    assert first.headers["webhook-id"] == second.headers["webhook-id"]


def test_a_fall_in_live_quality_is_posted_once_without_anyones_words(project, posts):
    runs = []
    for at in range(300):
        passed = at % 10 < (5 if at < 60 else 9)
        score = Score(scorer="<!channel>", value=passed, passed=passed, reason="private words")
        started = now() - timedelta(hours=1 + at * 2.7)
        runs.append(direct_run(source="live", user_id=f"u{at}", started_at=started, scores=[score]))
    store.append(project, store.merge(*map(run_rows, runs)))
    for _ in range(2):
        send_alerts(project)
    [post] = posts()
    assert "Quality has fallen. &lt;!channel&gt;" in json.loads(post.raw)["text"]
    assert b"private" not in post.raw
    assert runs[0].question.encode() not in post.raw


def test_steady_quality_seldom_raises_an_alarm_in_two_months_of_daily_looks():
    generator, start, alarms = np.random.default_rng(21), now(), 0
    times = start.replace(tzinfo=None) + pd.to_timedelta(np.linspace(-35, 60, 1900), "D")
    for _ in range(40):
        users = generator.integers(400, size=len(times))
        values = generator.random(len(times)) < generator.beta(8, 2, 400)[users]
        graded = pd.DataFrame({"started_at": times, "seen": users, "value": values})
        alarms += any(recent_fall(graded, start + timedelta(day), False) for day in range(60))
    assert alarms <= 3


def test_the_webhook_is_set_and_tried_in_settings(server):
    server.routes[PATH] = lambda request: "ok"
    app = open_page("settings", tab="alerts")
    for url, said in (
        ("http://hooks.example/x", "must start with https"),
        (server.origin + PATH, "Reports go to"),
    ):
        checked(widget(app, "text_input", "Webhook address").set_value(url).run())
        assert said in page_text(click(app, "Save the address"))
    secret = click(app, "Make a new one").code[0].value
    assert secret not in page_text(click(app, "Send a test"))
    [post] = [each for each in server.other_requests if each.path == PATH]
    assert Webhook(secret).verify(post.raw, post.headers)["type"] == "test"
    assert PATH not in page_text(app)
