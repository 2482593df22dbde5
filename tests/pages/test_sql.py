import json

from support.pages import checked, click, open_page, page_text, widget
from support.samples import saved_run


def test_an_example_query_runs_and_charts(project):
    saved_run(project)
    app = open_page("insights", tab="sql")
    checked(app.pills[0].set_value("What critics find").run())
    click(app, "Run query")
    assert app.dataframe[0].value["category"].tolist() == ["depth"]
    assert widget(app, "selectbox", "Up").value == "issues"


def test_a_refused_query_says_why():
    app = open_page("insights", tab="sql")
    widget(app, "text_area", "Query").set_value("DELETE FROM store.rounds")
    assert "Only one SELECT" in page_text(click(app, "Run query"))


def test_a_line_over_dates_is_in_order_and_durations_are_readable():
    app = open_page("insights", tab="sql")
    query = "SELECT DATE '2026-01-01' + n AS day, to_seconds(n) AS took FROM unnest([9, 1, 5]) t(n)"
    widget(app, "text_area", "Query").set_value(query)
    click(app, "Run query")
    assert list(app.dataframe[0].value["took"]) == ["0:00:09", "0:00:01", "0:00:05"]
    [drawn] = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert drawn["x"] == ["2026-01-02", "2026-01-06", "2026-01-10"]


def test_an_example_sets_ones_own_query_aside():
    app = open_page("insights", tab="sql")
    widget(app, "text_area", "Query").set_value("SELECT 7").run()
    app.pills[0].set_value("What critics find").run()
    app.pills[0].set_value("My query").run()
    assert widget(app, "text_area", "Query").value == "SELECT 7"
