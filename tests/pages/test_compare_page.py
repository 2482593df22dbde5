import pytest

from redraft import store
from redraft.comparisons.pairwise import job_key
from redraft.comparisons.study import open_study
from redraft.core.records import Variant
from redraft.evals.evaluate import evaluate
from redraft.jobs import background
from redraft.store.runs import score_rows
from support.compared import ERROR, graded_eval, graded_run
from support.labelled import store_eval
from support.pages import checked, click, link_to, move_to, open_page, page_text, widget
from support.scripted_server import error, judgement


def press_and_wait(app, label):
    click(app, label)
    for job in list(background._jobs.values()):
        assert job.wait(120)
    return page_text(checked(app.run()))


def test_with_no_evals_it_opens_on_the_form_and_offers_an_import():
    app = open_page("compare")
    assert "1. Cases" in page_text(app)
    importing = move_to(app, "compare", **link_to(app, "Import results made elsewhere"))
    assert "Wide: a column for each variant" in page_text(importing)


def test_several_variants_are_one_ranked_table(project):
    scores = {"A": [5] * 6 + [1] * 6, "B": [1] * 12, "C": [5] * 12}
    app = open_page("compare", eval=graded_eval(project, scores))
    rows = [line.split(" | ") for line in page_text(app).splitlines() if " | " in line][:3]
    assert [row[0] for row in rows] == ["C", "A", "B"]
    assert rows[0][2:4] == ["100.0% (75.8% to 100.0%)", "+50.0 (0.0 to +74.6)"]
    assert len(app.subheader) == 1


@pytest.mark.parametrize(("cases", "tab"), [(5, "Answers"), (6, "Verdict")])
def test_with_too_few_cases_the_answers_come_first_and_no_experiment_is_offered(
    project, cases, tab
):
    variants = [Variant(name=name, version=1, strategy="direct") for name in "AB"]
    eval_id = store_eval(project, [graded_run(n, v, 5) for n in range(cases) for v in variants])
    assert ("By case" in page_text(open_page("compare", eval=eval_id))) == (tab == "Answers")
    verdict = page_text(open_page("compare", eval=eval_id, tab="verdict"))
    assert ("Start an experiment" in verdict) == (tab == "Verdict")


def test_verdicts_lead_and_follow_the_choices(project):
    scores = {"A": [1] * 12, "B": [1] * 11 + [ERROR], "C": [5] * 12}
    app = open_page("compare", eval=graded_eval(project, scores))
    text = page_text(app)
    assert "Against A, C is better; B shows no clear difference." in text
    assert "B gave no answer in 1 run, counted as not passing." in text
    assert text.count("The judge helpfulness has not been checked against people") == 1
    assert len(app.get("plotly_chart")) == 5

    checked(widget(app, "selectbox", "Baseline").select("C").run())
    checked(widget(app, "selectbox", "Compare on").select("helpfulness, mean score").run())
    assert "A is worse than C: 4.00 lower" in page_text(app)
    assert "Every case differs by exactly the same amount" in page_text(app)


def test_new_scores_show_at_the_next_rerun(project):
    runs = [graded_run(case, name, 1) for case in range(8) for name in "AB"]
    app = open_page("compare", eval=store_eval(project, runs))
    assert "No difference seen" in page_text(app)
    for run in runs[1::2]:
        store.append(project, score_rows(run.run_id, graded_run(0, "B", 5).scores))
    assert "B is better than A" in page_text(checked(app.run()))


def test_a_link_can_pair_evals_and_a_dead_one_says_so(project):
    def stored(version, score):
        variant = Variant(name="help", version=version, strategy="direct")
        return store_eval(project, [graded_run(case, variant, score) for case in range(8)])

    old, new = stored(1, 1), stored(2, 5)
    app = open_page("compare", eval=old, **{"with": new})
    assert "help@2 is better than help@1" in page_text(app)
    links = [each.proto for each in app.get("page_link")]
    (link,) = [each for each in links if each.label == "Start an experiment"]
    assert link.query_string == "baseline=help%401&variant=help%402"
    text = page_text(open_page("compare", eval="gone"))
    assert "no eval with the id gone" in text and "All evals" in text


def test_side_by_side_and_the_pairwise_judge(project, server):
    runs = [
        graded_run(case, Variant(name=name, system=system, strategy="direct"), score, words=words)
        for case in range(7)
        for name, system, score, words in (("A", "Be brief.", 2, 5), ("B", "Be full.", 5, 90))
    ]
    eval_id = store_eval(project, runs)
    form = f"{job_key(open_study(project, [eval_id]), 'A', 'B')}-form"
    app = open_page("compare", eval=eval_id, tab="answers", view="pairs", state={form: True})
    text = page_text(app)
    for expected in ("brief", "B wins with much longer answers", "helpfulness: 2 of 5. It earns 2"):
        assert expected in text
    assert "Up to 14 calls to scripted-model: its price is unknown." in text

    server.responder = lambda request: error(400, "No such field.")
    app.session_state[form] = True
    text = press_and_wait(app, "Judge in both orders")
    assert "No verdict: the judge's calls failed" in text and "No such field." in text
    assert "readable" not in text and "Text goes to" in text

    server.responder = lambda request: {"reasoning": "It came first.", "winner": "first"}
    text = press_and_wait(app, "Retry 7 pairs")
    assert "flipped with the order on 7 pairs (100%)" in text and "No such field." not in text


def test_one_reflecting_variant_opens_on_reflection(project):
    scores = [[1, 5]] * 9 + [[5, 1], [5], [1]]
    app = open_page("compare", eval=graded_eval(project, {"R": scores}))
    text = page_text(app)
    for expected in (
        "Reflection helped.",
        "it fixed 9 and broke 1",
        "What if it stopped sooner?",
        "$0.040 for each net fix",
        "Sent back a passing answer: 9%",
        "Judge 10 answers again",
    ):
        assert expected in text
    checked(app.pills[0].set_value("broken").run())
    text = page_text(app)
    assert "Question 9?" in text and "A critique." in text and "Question 0?" not in text


def test_the_noise_floor_and_rivals(server, recwarn):
    server.responder = lambda request: (
        {"issues": [], "score": 2, "verdict": "revise"}
        if request.kind == "critic"
        else f"Answer {len(request.messages)}."
        if request.kind == "author"
        else None
    )
    variants = [Variant(name="R", max_revisions=1), Variant(name="D", strategy="direct")]
    eval_id = evaluate(["One?", "Two?"], variants, judges="helpfulness").eval_id
    app = open_page("compare", eval=eval_id, tab="reflection")
    assert "as many tokens" in page_text(app)

    server.responder = lambda request: error(400, "No such field.")
    text = press_and_wait(app, "Judge 2 answers again")
    assert "No such field." in text and "no readable score" not in text

    server.responder = lambda request: judgement(1)
    text = press_and_wait(app, "Retry 2 answers")
    assert "about 1 of 2 revised runs look fixed" in text


def test_every_tab_explains_an_eval_with_nothing_to_go_on(project):
    eval_id = graded_eval(project, {"A": [ERROR], "B": [[None]]}, price=None)
    for tab, expected in (
        ("verdict", "no scored case in common"),
        ("answers", "no scored case in common"),
        ("reflection", "1 run unscored"),
    ):
        assert expected in page_text(open_page("compare", eval=eval_id, tab=tab, view="pairs"))
