import pytest

import redraft
from redraft.evals.runner import job_key
from redraft.jobs.background import find_job
from redraft.library.queries.variants import all_variants, current_variant, save_variant
from support.critics import fussy_and_careful, sums
from support.evals import quietly
from support.pages import checked, click, open_page, page_text, parameter, widget
from support.scripted_server import critique


@pytest.fixture
def run(server):
    text = "\n\n".join(f"Paragraph {n} " + "says little. " * 20 for n in range(20))
    issues = [
        {"quote": f"Paragraph {n}", "category": "tone", "problem": f"<b>Fault</b> {n}."}
        for n in (3, 9)
    ]
    revised = text.replace("Paragraph 3", "Part three")
    server.script(text, critique("revise", issues=issues), revised, critique())
    return redraft.ask("Why?")


def test_a_long_answer_is_folded_around_its_issues(run):
    text = page_text(open_page("log", run=run.run_id))
    order = [
        "3 unchanged passages",
        "Changed<b>Fault</b> 3",
        "5 unchanged",
        "Ignored<b>Fault</b> 9",
    ]
    assert sorted(order, key=text.index) == order


def test_delivering_an_edit_makes_a_linked_run(run):
    app = open_page("log", run=run.run_id)
    checked(widget(app, "toggle", "Revise or edit").set_value(True).run())
    checked(widget(app, "button_group", "What next").set_value("Edit it myself").run())
    widget(app, "text_area", "Your answer").set_value("Mine.")
    new = redraft.load_run(parameter(click(app, "Deliver my edit"), "run"))
    assert (new.answer, new.steered_from, new.steered_round) == ("Mine.", run.run_id, 1)
    assert "Edited by a person" in page_text(open_page("log", run=new.run_id))
    assert "Steered" in page_text(open_page("log", steered="yes"))


def test_the_editor_takes_a_starters_words_and_tries_them(project, server, run):
    all_variants(project)
    app = open_page("variants", variant="reflect")
    widget(app, "selectbox", "Start from").set_value("critic-grounded").run()
    click(app, "Fill in its words")
    assert "Someone else" not in page_text(app) and "Facts: every fact" in page_text(app)
    widget(app, "selectbox", "Accept an answer").set_value(4)
    click(app, "Save as a new version")
    saved = current_variant(project, "reflect")
    assert (len(saved.criteria), saved.accept_score, saved.version) == (3, 4, 2)


def test_false_alarms_are_shown_as_an_opinion(project, run):
    all_variants(project)
    redraft.revise(run, round=0, dismiss=[1])
    trends = open_page("insights", tab="trends", charts="critic")
    for app in (open_page("variants", variant="reflect"), trends):
        text = page_text(app)
        assert "Tone | 1 of 2 | 50%" in text and "not a random sample" in text


def test_one_click_tries_another_critic_and_one_saves_the_advice(project, server):
    fussy_and_careful(server)
    save_variant(project, redraft.Variant(name="mine"))
    eval_id = quietly(sums(24), ["mine"], checks=["number"]).eval_id
    app = open_page("compare", eval=eval_id, tab="reflection")
    assert "“Tone” critiques broke 16 and fixed 0." in page_text(app)
    click(app, "Save it as a new version")
    assert current_variant(project, "mine").strategy == "direct"
    assert "Save it as" not in page_text(app)
    new = parameter(click(app, "Try another critic"), "eval")
    find_job(project, job_key(new)).wait()
    text = page_text(open_page("compare", eval=new, tab="reflection"))
    assert "On the same 24 drafts, mine + critic-verify-first sends back fewer" in text
