import re

from redraft.jobs import background as jobs
from redraft.library.queries.judges import load_judge, save_judge
from redraft.review.rescoring import job_key
from support.labelled import judged_eval, label_randomly
from support.pages import click, open_page, page_text
from support.scripted_server import judgement

PEOPLE = [1, 2, 4, 5] * 8


def test_empty_states_lead_to_the_next_step(project):
    assert "No judge has scored anything yet" in page_text(open_page("trust"))
    judged_eval(project, {"a": [5]})
    text = page_text(open_page("trust"))
    assert "Too few labels" in text
    assert "No corrected score yet" in text


def test_a_doubtful_judge_is_mended_and_shown_to_be_better(project, server):
    eval_id = judged_eval(project, {"a": [5] * 32}, load_judge(project, "helpfulness").pin())
    label_randomly(project, eval_id, {"a": PEOPLE}, 32)
    app = open_page("trust")
    text = page_text(app)
    assert "**Doubtful:** it passed 16 of the 16 answers that people failed" in text
    assert "Ranking (Spearman): –" in text
    assert "Judge 5, person 1" in text
    assert "Score the labelled answers" not in text
    assert app.dataframe[0].value["Corrected mean"][0].startswith("3.00 (95% interval")

    save_judge(project, load_judge(project, "helpfulness").changed(rubric="Be strict."))
    server.responder = lambda r: judgement(PEOPLE[int(re.search(r"Answer (\d+)", r.last)[1])])
    click(open_page("trust"), "Score the labelled answers")
    assert jobs.find(project, job_key("helpfulness")).wait(120)

    text = page_text(open_page("trust"))
    assert "**Trustworthy:**" in text
    assert "It got better" in text
