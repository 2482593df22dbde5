import numpy as np
import pytest

import redraft
from redraft import store
from redraft.insights.rules import list_rules
from redraft.insights.themes import queries as themes
from redraft.library.queries.suites import find_suite
from redraft.runs.selection import Selection
from support.live import rows, wait_until
from support.pages import checked, click, link_to, open_page, page_text, widget
from support.traffic import LOGS

LOG = """id,round,question,answer,critique,score,reason,user,conversation,time,csat
1,0,Where is it?,Soon.,Give *the* day.,1,,u,c,2026-03-02 09:00,
1,1,Where is it?,Use SAVE20.,,0,Invents a coupon.,u,c,2026-03-02 09:00,1
2,0,And now?,Use SAVE30.,,0,Invents a coupon.,u,c,2026-03-02 09:05,
3,0,Hello?,Hi.,,1,,v,,2026-03-03 09:00,5
"""


@pytest.fixture
def log(project, tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    return redraft.import_runs(tmp_path / "log.csv")["import_id"]


@pytest.fixture
def faults(project, log):
    centre = themes.packed(np.ones(384, np.float32))
    made = [themes.Theme(key, "fault", f"*{key}*", "", centre, 0.5) for key in ("coupon", "other")]
    store.append(project, themes.theme_rows(made))
    found = next(themes.items_of(project, "fault", Selection(), "unsorted"))
    themes.store_sorting(project, [(each, "coupon") for each in found])


def test_a_conversation_reads_as_one_thread_with_its_outcomes(log):
    text = page_text(open_page("log", conversation="c"))
    assert text.index("Where is it?") < text.index("CSAT 1 of 5") < text.index("And now?")
    assert "Hello?" not in text
    for query, runs in (({"user": "u"}, "2 runs"), ({"outcome": "high_csat"}, "1 run")):
        assert f"**{runs}**" in page_text(open_page("log", **query))


def test_an_imported_critique_stands_beside_its_revision(project, log):
    [(run_id,)] = rows(project, "SELECT run_id FROM runs WHERE revisions = 1")
    app = open_page("log", run=run_id)
    assert "Give *the* day." in page_text(app) and "CSAT 1 of 5" in page_text(app)
    assert link_to(app, "Its conversation")["conversation"] == ["c"]


def test_an_import_is_undone_from_its_link(project, log):
    redraft.import_runs(LOGS / "chats.jsonl")
    app = open_page("settings", **link_to(open_page("log", show="import"), "Undo"))
    assert "2 runs" in page_text(app)


def test_each_count_of_a_fault_opens_its_runs(faults):
    app = open_page("insights")
    assert "*coupon* (2 delivered, 1 of them introduced by a revision)" in page_text(app)
    app = open_page("insights", **link_to(app, "*coupon*"))
    text = page_text(open_page("log", **link_to(app, "1 introduced by a revision")))
    assert "Where is it?" in text and "And now?" not in text


def test_a_theme_is_renamed_and_a_second_tab_does_not_overwrite_that(project, faults):
    first, second = (open_page("insights", theme="coupon") for _ in range(2))
    for app, name in ((first, "Invents a coupon"), (second, "Mine")):
        checked(widget(app, "text_input", "Name").set_value(name).run())
    click(first, "Rename")
    assert themes.load_themes(project)[0].name == "Invents a coupon"
    assert widget(checked(second.run()), "text_input", "Name").value == "Mine"


def test_a_themes_runs_become_cases_that_test_for_it(project, faults):
    click(open_page("insights", theme="coupon", do="save"), "Save 2 runs as cases")
    assert find_suite(project, "regressions").with_behaviour == 2


def test_the_inbox_has_an_imports_failures(log):
    assert "Invents a coupon." in page_text(open_page("log", show="inbox"))


def test_runs_go_to_improve_as_a_suite(project, log):
    app = open_page("log", do="improve")
    checked(widget(app, "selectbox", "The variant whose prompt to improve").select("direct").run())
    click(app, "Save 3 runs and open Improve")
    assert find_suite(project, "direct-improve").size == 3


def test_another_critic_reviews_the_imported_drafts(project, server, log):
    click(open_page("log", do="critic"), "Try another critic")
    made = "SELECT answer FROM runs WHERE eval_id IS NOT NULL AND stop_reason = 'accepted'"
    wait_until(lambda: len(rows(project, made)) == 6)
    assert set(rows(project, made)) == {("Soon.",), ("Use SAVE30.",), ("Hi.",)}
    wait_until(lambda: rows(project, "FROM evals WHERE status = 'finished'"))


def test_a_rule_is_saved_and_ended(project, server, log):
    app = click(open_page("log", do="score"), "Save the rule")
    assert [rule.share for rule in list_rules(project)] == [0.1]
    assert "10% of runs are judged for helpfulness" in page_text(app)
    click(app, "End this rule")
    assert not list_rules(project)


def test_scores_in_place_are_labelled_and_corrected_as_an_evals_are(project, server, log):
    app = click(open_page("log", do="score"), "Score 3 runs")
    wait_until(lambda: len(rows(project, "FROM scores WHERE scorer = 'helpfulness'")) == 4)
    app = open_page("insights", tab="reflection", scorer="helpfulness")
    assert "has not been checked against people" in page_text(app)
    query = link_to(app, "Label drafts and revisions")
    assert (query["eval"], query["queue"]) == (["outside"], ["drafts"])
