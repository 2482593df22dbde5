from redraft import store
from redraft.comparisons.pairwise import job_key
from redraft.comparisons.study import open_study
from redraft.core.records import Variant, fingerprint
from redraft.evals.evaluate import evaluate
from redraft.jobs import background
from redraft.store.runs import score_rows
from support.compared import ERROR, graded_eval, graded_run
from support.labelled import store_eval
from support.pages import checked, click, open_page, page_text, widget
from support.scripted_server import error, judgement


def open_tab(tab, eval_id, **state):
    key = f"compare-{fingerprint([[eval_id], 'tab'])}"
    return open_page("compare", state={key: tab} | state, eval=eval_id), key


def rerun_on(app, key, tab):
    """AppTest doesn't keep the open tab as a browser does."""
    app.session_state[key] = tab
    return checked(app.run())


def press_and_wait(app, key, tab, label):
    widget(app, "button", label).click()
    rerun_on(app, key, tab)
    for job in list(background._jobs.values()):
        assert job.wait(120)
    return page_text(rerun_on(app, key, tab))


def test_with_no_evals_it_leads_to_one_or_to_an_import():
    app = open_page("compare")
    assert "Nothing to compare yet" in page_text(app)
    assert "Wide: a column for each variant" in page_text(click(app, "Import results"))


def test_evals_that_read_the_same_are_told_apart(project):
    older, newer = (graded_eval(project, {"A": [1] * 12, "B": [score] * 12}) for score in (1, 5))
    for eval_id in (older, newer):
        app = checked(open_page("compare", eval=eval_id).run())
        picker = widget(app, "selectbox", "Eval")
        assert (picker.value, len(set(picker.options))) == (eval_id, 2)
        assert ("B is better" in page_text(app)) == (eval_id == newer)


def test_verdicts_lead_and_follow_the_choices(project):
    scores = {"A": [1] * 12, "B": [1] * 11 + [ERROR], "C": [5] * 12}
    app = open_page("compare", eval=graded_eval(project, scores))
    text = page_text(app)
    assert "Against A, C is better; B shows no clear difference." in text
    assert "B gave no answer in 1 run, counted as not passing." in text
    assert text.count("The judge helpfulness has not been checked against people") == 1
    assert "Start an experiment" in text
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
    assert "no longer exists" in text and "only one variant" in text


def test_side_by_side_and_the_pairwise_judge(project, server):
    runs = [
        graded_run(case, Variant(name=name, system=system, strategy="direct"), score, words=words)
        for case in range(7)
        for name, system, score, words in (("A", "Be brief.", 2, 5), ("B", "Be full.", 5, 90))
    ]
    eval_id = store_eval(project, runs)
    form = f"{job_key(open_study(project, [eval_id]), 'A', 'B')}-form"
    app, key = open_tab("Side by side", eval_id, **{form: True})
    text = page_text(app)
    for expected in ("brief", "B wins with much longer answers", "helpfulness: 2 of 5. It earns 2"):
        assert expected in text
    assert "Up to 14 calls to scripted-model: its price is unknown." in text

    server.responder = lambda request: error(400, "No such field.")
    app.session_state[form] = True
    text = press_and_wait(app, key, "Side by side", "Judge in both orders")
    assert "No verdict: the judge's calls failed" in text and "No such field." in text
    assert "readable" not in text and "Text goes to" in text

    server.responder = lambda request: {"reasoning": "It came first.", "winner": "first"}
    text = press_and_wait(app, key, "Side by side", "Retry 7 pairs")
    assert "flipped with the order on 7 pairs (100%)" in text and "No such field." not in text


def test_one_reflecting_variant_opens_on_reflection(project):
    scores = [[1, 5]] * 9 + [[5, 1], [5], [1]]
    app = open_page("compare", eval=graded_eval(project, {"R": scores}))
    text = page_text(app)
    for expected in (
        "Reflection helped.",
        "it fixed 9 and broke 1",
        "1 revision is worth paying for",
        "$0.040 for each net fix",
        "Sent back a passing answer: 9%",
        "Judge 10 answers again",
    ):
        assert expected in text
    checked(app.pills[0].set_value("broken").run())
    text = page_text(app)
    assert "Question 9?" in text and "Critique of first draft" in text and "Question 0?" not in text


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
    app, key = open_tab("Did reflection help?", eval_id)
    assert "as many tokens" in page_text(app)

    server.responder = lambda request: error(400, "No such field.")
    text = press_and_wait(app, key, "Did reflection help?", "Judge 2 answers again")
    assert "No such field." in text and "no readable score" not in text

    server.responder = lambda request: judgement(1)
    text = press_and_wait(app, key, "Did reflection help?", "Retry 2 answers")
    assert "about 1 of 2 revised runs look fixed" in text


def test_every_tab_explains_an_eval_with_nothing_to_go_on(project):
    eval_id = graded_eval(project, {"A": [ERROR], "B": [[None]]}, price=None)
    for tab, expected in (
        ("Which is better?", "no scored case in common"),
        ("Side by side", "no scored case in common"),
        ("Did reflection help?", "1 run unscored"),
    ):
        assert expected in page_text(open_tab(tab, eval_id)[0])
