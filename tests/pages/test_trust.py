import re

from redraft.jobs.background import find_job
from redraft.library.queries.judges import load_judge, save_judge
from redraft.review.rescoring import job_key
from support.billing import Meter
from support.labelled import judged_eval, label_randomly
from support.pages import click, open_page, page_text, widget
from support.scripted_server import error, judgement

PEOPLE = [1, 2, 4, 5] * 8


def test_empty_states_lead_to_the_next_step(project):
    assert "No judge has scored anything yet" in page_text(open_page("judges", tab="trust"))
    judged_eval(project, {"a": [5]})
    text = page_text(open_page("judges", tab="trust"))
    assert "Too few labels" in text
    assert "No corrected score yet" in text


def test_a_doubtful_judge_is_mended_and_shown_to_be_better(project, server):
    eval_id = judged_eval(project, {"a": [5] * 32}, load_judge(project, "helpfulness").pin())
    label_randomly(project, eval_id, {"a": PEOPLE}, 32)
    app = open_page("judges", tab="trust")
    text = page_text(app)
    assert "**Doubtful:** it passed 16 of the 16 answers that people failed" in text
    assert "Ranking (Spearman): –" in text
    assert "Judge 5, person 1" in text
    assert "Score the labelled answers" not in text
    assert app.dataframe[0].value["Corrected mean"][0].startswith("3.00 (95% interval")

    save_judge(project, load_judge(project, "helpfulness").changed(rubric="Be strict."))
    server.responder = lambda r: judgement(PEOPLE[int(re.search(r"Answer (\d+)", r.last)[1])])
    click(open_page("judges", tab="trust"), "Score the labelled answers")
    assert find_job(project, job_key("helpfulness")).wait(120)

    text = page_text(open_page("judges", tab="trust"))
    assert "**Trustworthy:**" in text
    assert "It got better" in text


def test_a_judge_whose_calls_fail_is_not_said_to_lack_labels(project, server):
    eval_id = judged_eval(project, {"a": [5] * 32}, load_judge(project, "helpfulness").pin())
    label_randomly(project, eval_id, {"a": PEOPLE}, 32)
    save_judge(project, load_judge(project, "helpfulness").changed(rubric="Be strict."))
    server.responder = lambda request: error(400, "No such *field*.")
    click(open_page("judges", tab="trust"), "Score the labelled answers")
    assert find_job(project, job_key("helpfulness")).wait(120)

    app = open_page("judges", tab="trust")
    text = page_text(app)
    assert "Too few labels" not in text
    assert "**Too few scores:** this version has no score for 32 of 32" in text
    assert "HTTP 400" in text and "No such *field*." in text

    server.responder = lambda request: judgement(5)
    click(app, "Retry 32 runs")
    assert find_job(project, job_key("helpfulness")).wait(120)
    text = page_text(open_page("judges", tab="trust"))
    assert "**Doubtful:**" in text and "HTTP 400" not in text


def test_rescoring_stops_at_its_cap_and_resumes_under_a_higher_one(project, server):
    eval_id = judged_eval(project, {"a": [5] * 32}, load_judge(project, "helpfulness").pin())
    label_randomly(project, eval_id, {"a": PEOPLE}, 32)
    save_judge(project, load_judge(project, "helpfulness").changed(rubric="Be strict."))
    app = open_page("judges", tab="trust")
    widget(app, "number_input", "Spend cap ($)").set_value(0.05)
    assert "price of scripted-model is unknown" in page_text(
        click(app, "Score the labelled answers")
    )

    meter = Meter(server)
    click(app, "Score the labelled answers")
    assert find_job(project, job_key("helpfulness")).wait(120)
    app = open_page("judges", tab="trust")
    assert "spend cap of $0.05" in page_text(app) and "Too few scores" in page_text(app)
    assert 0 < meter.billed <= 0.05

    widget(app, "number_input", "Spend cap ($)").set_value(5)
    click(app, "Resume")
    assert find_job(project, job_key("helpfulness")).wait(120)
    assert "**Doubtful:**" in page_text(open_page("judges", tab="trust"))


def test_trust_opens_on_todays_rubric_and_compare_names_an_earlier_one(project, server):
    first = load_judge(project, "helpfulness")
    judged_eval(project, {"a": [5]}, first.pin())
    abandoned = save_judge(project, first.changed(rubric="Be strict.")).pin()
    eval_id = judged_eval(project, {"a": [5] * 6, "b": [1] * 6}, abandoned)
    save_judge(project, first)
    assert widget(open_page("judges", tab="trust"), "selectbox", "Version").value == first.version
    assert "The earlier rubric of helpfulness" in page_text(open_page("compare", eval=eval_id))
