from support.labelled import judged_eval
from support.pages import checked, open_page, page_text, widget
from support.sample_runs import direct_run, reflected_run, saved


def test_with_no_runs_it_leads_to_an_import():
    assert "No runs yet" in page_text(open_page("insights"))


def test_one_unscored_run_with_no_answer_is_explained(project):
    saved(project, direct_run(stop_reason="error", delivered_round=None, rounds=[], calls=[]))
    assert "None of these runs was scored" in page_text(open_page("insights", tab="trends"))
    assert "Unknown until these runs are scored." in page_text(open_page("insights"))
    assert "1 run ended in an error." in page_text(open_page("insights", tab="review"))


def test_a_fall_leads_the_screen_and_filters_narrow_it(project):
    judged_eval(project, {"$a$": [5] * 20}, days_ago=3)
    judged_eval(project, {"$a$": [1] * 10 + [5] * 10})
    assert "**Is quality moving?** The pass rate of $a$ on" in page_text(open_page("insights"))
    saved(project, reflected_run())
    assert "on support fell from 100.0%" in page_text(open_page("insights"))
    app = open_page("insights", tab="trends")
    assert "The pass rate of $a$ on support fell from 100.0%" in page_text(app)
    assert len(app.dataframe[0].value) == 5
    assert len(app.get("plotly_chart")) == 2
    for group in ("use", "critic"):
        assert len(open_page("insights", tab="trends", charts=group).get("plotly_chart")) == 4

    text = page_text(checked(widget(app, "selectbox", "Variant").select("careful").run()))
    assert "Runs: 1\n" in text
    assert "fell" not in text
    checked(widget(app, "selectbox", "Source").select("live").run())
    assert "No runs match" in page_text(app)
