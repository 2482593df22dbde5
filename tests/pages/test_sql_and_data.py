from redraft.runs.queries.records import load_runs
from support.pages import checked, click, open_page, page_text, widget
from support.samples import saved_run


def test_an_example_query_runs_and_charts(project):
    saved_run(project)
    app = open_page("sql")
    checked(app.pills(key="sql_example").set_value("What critics find").run())
    click(app, "Run query")
    assert app.dataframe[0].value["category"].tolist() == ["depth"]
    assert widget(app, "selectbox", "Up").value == "issues"


def test_a_refused_query_says_why():
    app = open_page("sql")
    widget(app, "text_area", "Query").set_value("DELETE FROM store.rounds")
    assert "Only one SELECT" in page_text(click(app, "Run query"))


def test_a_run_is_deleted_by_its_link_once_confirmed(project):
    kept, doomed = saved_run(project), saved_run(project)
    app = open_page("data")
    link = f"http://localhost:8501/log?run={doomed.run_id}"
    checked(widget(app, "text_input", "These runs").set_value(link).run())
    assert widget(app, "button", "Delete 1 run").disabled
    checked(app.checkbox[0].check().run())
    assert "Deleted 1 run." in page_text(click(app, "Delete 1 run"))
    assert load_runs(project, [kept.run_id, doomed.run_id]) == [kept]
