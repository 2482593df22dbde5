import redraft
from redraft.core.records import Case
from redraft.library.suites import save_suite
from support.downloads import downloaded, press_download
from support.pages import click, open_page, page_text, widget
from support.suites import read_cases


def test_a_querys_download_holds_the_rows_that_the_screen_leaves_out():
    app = open_page("insights", tab="sql")
    widget(app, "text_area", "Query").set_value("FROM range(6000)")
    assert "The first 5,000 rows" in page_text(click(app, "Run query"))
    assert downloaded(app, "CSV").split()[1:] == [b"%d" % n for n in range(6000)]


def test_a_download_that_fails_says_why_and_sends_nothing(project, home):
    cases = [Case(input="Short"), Case(input="x" * 40_000)]
    save_suite(project, "long", cases)
    app = press_download(open_page("suites", suite="long"), "Excel (xlsx)")
    assert "Nothing was downloaded. The case" in page_text(app)
    assert "/downloads/" not in page_text(app)
    assert list((home / "scratch").iterdir()) == []
    assert read_cases(downloaded(app, "CSV")) == cases


def test_an_audit_trail_is_downloaded(server):
    run = redraft.ask("Why?", "constitution")
    app = open_page("log", run=run.run_id)
    assert downloaded(app, "Download this audit trail").count(b",passed,false,0,passed,") == 3
