import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft import store
from redraft.core.masking import masker
from redraft.core.privacy import change_privacy, load_privacy
from redraft.core.project import Project
from redraft.core.records import now
from redraft.evals.retrial import Retrial
from redraft.evals.runner import Sitting, run_eval
from redraft.importers.traffic.queries import span_rows
from redraft.importers.traffic.spans import Span
from redraft.insights.regressions import case_from_run, save_run_as_case
from redraft.jobs.background import run_sync
from redraft.jobs.pacing import Limits
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.runs.selection import Selection
from redraft.store.runs import run_rows
from support.command import as_json, redraft_command, stored_bytes
from support.live import greeting, rows, serving, wait_until
from support.pages import checked, click, open_page, widget
from support.sample_runs import direct_run
from support.scripted_server import Reply, critique, tool_call

DETAILS = ["ann.lee+shop@example.co.uk", "4111 1111 1111 1111", "+44 20 7946 0958"]
SAID = "I am {}, my card is {} and my number {}.".format(*DETAILS)
mask = masker(["US", "DE"], "salt")


def unlettered(text):
    return re.sub(r" [a-z]{4}\]", "]", text)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (SAID, "I am [email], my card is [card] and my number [phone]."),
        ("Call (212) 867-5309 or 030 901820.", "Call [phone] or [phone]."),
        ("5555-5555-5555-4444 12 28, 3782 822463 10005", "[card] 12 28, [card]"),
        ("Card 4111111111111111.", "Card [card]."),
        ("josé@example.com.Thanks", "[email].Thanks"),
        ("请联系ann@example.com谢谢", "请联系[email]谢谢"),
        ("https://a.com/?to=ann%40example.com&x=1", "https://a.com/?to=[email]&x=1"),
        ("bob@mail.internal", "[email]"),
        (r'{"a": "x\nann@example.com\n4111111111111111"}', r'{"a": "x\n[email]\n[card]"}'),
        ("On 2026-12-31 at 12:30, order ORD4111111111111111 cost $1,234,567.89.", None),
        ("4111 1111 1111 1112 and 0.4111111111111111, by @ann", None),
    ],
)
def test_what_is_masked(text, masked):
    assert unlettered(mask(text)) == (masked or text)


def test_one_value_has_one_mark_however_it_is_written():
    assert mask("Ann@Example.com +1 212 867 5309") == mask("ann@example.com (212) 867-5309")
    assert mask("ann@example.com") != mask("bob@example.com")


@given(st.lists(st.sampled_from([*DETAILS, "\n", '"', "\\", " and ", "é", "\t", ": "]), max_size=8))
def test_json_is_still_json_once_masked(pieces):
    text = json.dumps(" ; ".join(pieces), ensure_ascii=False)
    assert not any(each in json.loads(mask(text)) for each in DETAILS)


def test_nothing_stored_has_them_and_the_model_and_the_customer_do(home, project, server, tmp_path):
    redraft_command("data", "privacy", "--mask")
    greeting(project)
    issue = {"quote": SAID, "category": "tone", "severity": "major", "problem": SAID, "fix": SAID}
    server.script(
        author=[tool_call("calculator", expression=SAID), SAID, f"{SAID}!"],
        critic=[critique("revise", issues=[issue], summary=SAID), critique()],
    )
    long = redraft.Case(input=SAID, context=f"\n{SAID}" * 100)
    run = redraft.ask(long, "reflect", tools=["calculator"])
    assert run.answer == f"{SAID}!"
    assert server.requests[0].last.count(SAID) == 101
    assert redraft.load_run(run.run_id).case.context.count("[card ") == 100

    server.script(SAID)
    body = {"model": "greeting", "user": "u1", "messages": [{"role": "user", "content": SAID}]}
    with serving(project) as api:
        first, again = (api.post("/chat/completions", "key", **body).json() for _ in range(2))
        assert first == again
        assert first["choices"][0]["message"]["content"] == SAID
        api.post("/outcomes", run_id=first["id"], thumbs="down", comment=SAID).raise_for_status()
        api.log("greeting", "u2", answer=SAID).raise_for_status()
    with serving(project) as api:
        assert api.post("/chat/completions", "key", **body).status_code == 410
    store.append(project, span_rows([Span(trace_id="t", span_id="s", input={"user": SAID})]))
    (tmp_path / "log.jsonl").write_text(json.dumps({"input": SAID, "answer": SAID}))
    redraft.import_runs(tmp_path / "log.jsonl")
    server.script(SAID)
    redraft.evaluate(["Who are you?"], "direct", checks=f"contains:{DETAILS[0]}")
    assert rows(project, "SELECT passed FROM scores") == [(True,)]
    stored = stored_bytes(home).replace(f"contains:{DETAILS[0]}".encode(), b"")
    assert [each for each in DETAILS if each.encode() in stored] == []


def test_a_check_that_masking_would_fool_gives_no_score(project, server):
    change_privacy(project.folder, mask=True)
    server.script(DETAILS[0])
    redraft.evaluate(
        [{"input": "Address?", "expected": DETAILS[0]}], "direct", checks="min_words:1"
    )
    scores = (
        redraft.score_eval(checks=["equals", f"forbidden:{DETAILS[0]}", "regex:@"])
        .variants[0]
        .scores
    )
    assert [each.pass_rate for each in scores.values()] == [1, 1, None, None]


def aged(project, days, **fields):
    run = direct_run(f"Asked {days} days ago", started_at=now() - timedelta(days), **fields)
    store.append(project, run_rows(run))
    return run


def test_old_runs_go_but_not_those_that_were_saved_as_cases(project):
    aged(project, 40, source="live")
    saved, recent = aged(project, 41, source="live", user_id="ann"), aged(project, 29)
    save_run_as_case(project, saved, case_from_run(project, saved, "Answers."))
    redraft_command("data", "privacy", "--keep-days", "30", input="n\n", status=1)
    assert load_privacy(project.folder).keep_days is None
    assert as_json("data", "privacy", "--keep-days", "30", "--yes")["deleted"] == 1
    assert as_json("data", "privacy")["deleted"] == 0
    assert {each for (each,) in rows(project, "SELECT run_id FROM runs")} == {
        saved.run_id,
        recent.run_id,
    }
    assert "1 case in" in as_json("data", "delete", "--user", "ann", "--yes")["copies"][0]


def test_the_app_deletes_them_by_itself_and_only_in_that_project(project):
    other = Project.named("other", make=True)
    for each in (project, other):
        aged(each, 40)
    change_privacy(other.folder, keep_days=30)
    with serving(project):
        wait_until(lambda: not rows(other, "FROM runs"))
    assert len(rows(project, "FROM runs")) == 1


def test_the_screen_asks_before_a_shorter_time_deletes_anything(project):
    aged(project, 40)
    app = open_page("settings", tab="data")
    checked(widget(app, "number_input", "Delete runs after (days)").set_value(30).run())
    assert load_privacy(project.folder).keep_days is None
    click(app, "Save and delete")
    assert (load_privacy(project.folder).keep_days, rows(project, "FROM runs")) == (30, [])


def test_the_choice_is_in_a_backup(project, tmp_path, monkeypatch):
    chosen = change_privacy(project.folder, mask=True, phone_regions=["de"])
    back_up(tmp_path / "backup.zip")
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "other"))
    restore(tmp_path / "backup.zip")
    assert load_privacy(Project.default().folder) == chosen


def test_the_api_erases_a_user_and_can_be_asked_again(home, project, server):
    greeting(project)
    with serving(project) as api:
        run_id = api.ask("greeting", "A private question", user="shop/ann").id
        api.ask("greeting", user="bob")
        api.post("/outcomes", run_id=run_id, csat=1)
        waiting = Span(
            trace_id="t", span_id="s", parent_id="p", user="shop/ann", input="A private span"
        )
        store.append(project, span_rows([waiting]))
        first, again = (api.http.delete("/users/shop%2Fann").json() for _ in range(2))
        assert (first["deleted"], again["deleted"]) == (1, 0)
        assert api.post("/outcomes", run_id=run_id, csat=1).status_code == 404

        server.script(Reply("Late.", gate=(gate := threading.Event())))
        with ThreadPoolExecutor() as pool:
            pool.submit(api.ask, "greeting", user="cy")
            server.wait_for_requests(3)
            wait_until(lambda: rows(project, "FROM runs WHERE user_id = 'cy'"))
            assert api.http.delete("/users/cy").status_code == 409
            gate.set()
        assert api.http.delete("/users/cy").json()["deleted"] == 1
    assert rows(project, "SELECT user_id FROM assignments") == [("bob",)]
    stored = stored_bytes(home)
    assert b"A private" not in stored
    assert b"shop/ann" not in stored


def test_an_eval_of_another_critic_on_their_drafts_goes_with_a_user(home, project, server):
    for user in ("ann", "bob"):
        run = direct_run(
            f"The question of {user}", f"The draft for {user}", source="live", user_id=user
        )
        store.append(project, run_rows(run))
    retrial = Retrial.of(project, Selection())
    run_sync(run_eval(project, Sitting(retrial.save(retrial.line_up({}, None), [], Limits()))))
    as_json("data", "delete", "--user", "ann", "--yes")
    stored = stored_bytes(home)
    assert (b"of ann" in stored, b"for ann" in stored, b"for bob" in stored) == (False, False, True)
    assert redraft.load_results("last").eval.cases == 1
