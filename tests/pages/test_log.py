import json
from functools import partial

import redraft
from parts.shared import navigation
from redraft import store
from redraft.core.records import Score
from redraft.runs.export import export_markdown
from redraft.runs.queries import log
from redraft.runs.queries.feedback import feedback_rows, give_feedback, load_feedback
from redraft.runs.selection import Selection
from redraft.store.runs import run_rows
from support.downloads import downloaded, written
from support.pages import click, open_page, page_text, widget
from support.sample_runs import direct_run, reflected_run, saved


def test_an_empty_log_leads_to_ask():
    text = page_text(open_page("log"))
    assert "No runs yet" in text
    assert "Ask a question" in text


def test_the_list_is_in_plain_words_and_search_goes_into_the_address(project):
    give_feedback(project, saved(project, reflected_run()).run_id, "down")
    saved(project, direct_run())
    app = open_page("log")
    text = page_text(app)
    assert "**2 runs**" in text
    assert "1 revision · critic's score went from 2 to 5 out of 5" in text
    assert "Thumbs down" in text
    assert "token" not in text.lower()

    widget(app, "text_input", "Search").input("receipt").run()
    assert "**1 run**" in page_text(app)
    assert "2 + 2" not in page_text(app)
    assert app.query_params["q"] in ("receipt", ["receipt"])


def test_links_filter_the_log_and_never_widen_it(project, monkeypatch):
    saved(project, reflected_run())
    plain = saved(project, direct_run())
    assert "**1 run**" in page_text(open_page("log", category="accuracy", since="2020-01-01"))
    assert "No runs match" in page_text(open_page("log", variant="never used"))
    assert "Pick it again" in page_text(open_page("log", set="lapsed"))
    monkeypatch.setitem(navigation._run_sets, "t", ("Broken by reflection", [plain.run_id]))
    text = page_text(open_page("log", set="t"))
    assert "Broken by reflection" in text
    assert "**1 run**" in text


def test_an_unreadable_filter_is_named(project):
    saved(project, direct_run())
    app = open_page("log", since="yesterday", passed="maybe")
    assert ["since" in app.toast[0].value, "passed" in app.toast[1].value] == [True, True]


def test_older_runs_are_on_later_pages(project):
    store.append(project, store.merge(*(run_rows(direct_run(f"Question {n}?")) for n in range(23))))
    app = open_page("log")
    assert "Question 2?" not in page_text(app)
    text = page_text(app.pagination[0].set_value(2).run())
    assert "Question 2?" in text
    assert "21 to 23 of 23" in text


def test_a_missing_run_is_a_plain_message_with_a_way_back():
    app = open_page("log", run="![x](http://x.test/a.png)")
    assert "There is no run with the id" in page_text(app)
    assert "![x](" not in app.error[0].value
    assert "Back to the log" in page_text(app)


def test_a_run_shows_its_answer_first_and_each_critique_beside_its_revision(project):
    run = reflected_run(scores=[Score(round=1, scorer="helpfulness", reason="Unreadable reply")])
    run.rounds[0].details = {"unmet": ["Too long."], "unsourced_urls": ["https://made.up/x"]}
    app = open_page("log", run=saved(project, run).run_id)
    text = page_text(app)
    assert text.index("is 30 days") < text.index("is 60 days")
    for expected in ("Too long.", "https://made.up/x", "Used wikipedia", "Sources: Refund"):
        assert expected in text
    assert "Unscored] helpfulness" in text
    revision, critique = ("".join(e.proto.body for e in c.get("html")) for c in app.columns[:2])
    assert "The policy says 30 days." in critique
    assert "<del><mark>60</mark></del><ins>30</ins>" in revision


def test_a_passage_that_the_critic_made_up_is_not_passed_off_as_the_answers(project):
    honest, invented = reflected_run(), reflected_run()
    invented.rounds[0].critique.issues[0].quote = "no refunds at all"
    for run, flagged in ((honest, False), (invented, True)):
        shown = page_text(open_page("log", run=saved(project, run).run_id))
        for text in (
            shown,
            written(partial(export_markdown, project), Selection(run_ids=[run.run_id])).decode(),
        ):
            assert ("the answer doesn't have these words" in text) == flagged


def test_detail_comes_on_demand_and_an_unknown_price_is_not_zero(project):
    run = reflected_run()
    run.calls[-1].cost = None
    saved(project, run)
    opened = {f"{name}-{run.run_id}": True for name in ("table_chart", "forum")}
    app = open_page("log", run=run.run_id, state=opened)
    table = app.dataframe[0].value
    assert list(table["Cost"]) == ["$0.0040", "unknown", "unknown"]
    assert list(table["Tokens read"]) == ["2,400", "2,400", "4,800"]
    assert list(table["Critic's score"]) == ["2 out of 5", "5 out of 5", ""]
    app.session_state[f"forum-{run.run_id}"] = True
    widget(app, "selectbox", "Call").set_value(2).run()
    assert "Message for the critic of round 0" in page_text(app)


def test_a_thumb_and_a_comment_do_not_overwrite_each_other(project):
    run = saved(project, reflected_run())
    app = open_page("log", run=run.run_id)
    app.feedback[0].set_value(0).run()
    widget(app, "text_area", "What was good or bad about it?").input("Too curt")
    click(app, "Save comment")
    assert load_feedback(project, run.run_id)["thumb"] == "down"
    app.feedback[0].set_value(1).run()
    stored = load_feedback(project, run.run_id)
    assert (stored["thumb"], stored["comment"]) == ("up", "Too curt")
    assert open_page("log", run=run.run_id).feedback[0].value == 1


def test_two_reviewers_and_the_customer_each_keep_their_say(project):
    run = saved(project, reflected_run())
    store.append(project, feedback_rows(run.run_id, "up", "Thanks", role="customer"))
    tabs = {name: open_page("log", run=run.run_id) for name in ("One", "Two")}
    for name, app in tabs.items():
        widget(app, "text_area", "What was good or bad about it?").input(f"From {name}")
        widget(app, "text_input", "Your name").input(name)
        click(app, "Save comment")
    tabs["Two"].feedback[0].set_value(0).run()
    said = redraft.sql("SELECT coalesce(who, role), comment FROM comments ORDER BY given_at")
    assert said.values.tolist() == [
        ["customer", "Thanks"],
        ["One", "From One"],
        ["Two", "From Two"],
    ]
    thumbs = redraft.sql("SELECT thumb, customer_thumb, reviewer_thumb FROM feedback")
    assert thumbs.values.tolist() == [["up", "up", "down"]]
    assert "From One" not in page_text(click(tabs["One"].run(), "Delete it"))
    assert "From Two" in page_text(tabs["One"])


def test_a_failed_run_says_why_and_shows_no_answer(project):
    failed = direct_run(
        stop_reason="error", stop_detail="The key was refused.", rounds=[], delivered_round=None
    )
    app = open_page("log", run=saved(project, failed).run_id)
    assert app.error[0].value == "The key was refused."
    assert "No answer" in page_text(app)


def test_the_export_holds_every_matching_run_newest_first(project, monkeypatch):
    monkeypatch.setattr(log, "_WHOLE_RUNS_AT_ONCE", 100)
    runs = [direct_run() for _ in range(1005)]
    store.append(project, store.merge(*map(run_rows, runs)))
    records = json.loads(downloaded(open_page("log"), "JSON"))
    newest_first = sorted(runs, key=lambda run: (run.started_at, run.run_id), reverse=True)
    assert [each["run_id"] for each in records] == [run.run_id for run in newest_first]
