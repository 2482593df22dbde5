import io

from redraft.core.notices import give_notice
from redraft.core.project import Project
from redraft.core.settings import home
from redraft.insights.regressions import save_run_as_case
from redraft.projects.backup import restore
from redraft.runs.queries.records import load_runs
from support.downloads import downloaded
from support.pages import checked, click, open_page, page_text, widget
from support.samples import saved_run


def test_a_tick_holds_only_for_the_copies_that_were_listed(project):
    run = saved_run(project)
    app = open_page("data", run=run.run_id)
    checked(app.checkbox[0].check().run())
    save_run_as_case(project, run, suite="*mine*")
    listed = page_text(checked(app.run()))
    assert "1 case in 1 version of the suite '*mine*'" in listed and "backups" in listed
    assert widget(app, "button", "Delete 1 run and its copies").disabled
    checked(app.checkbox[0].check().run())
    assert "Deleted 1 run and its copies." in page_text(click(app, "Delete 1 run and its copies"))
    assert not load_runs(project, [run.run_id]) and not app.error


def test_a_downloaded_backup_restores(project, tmp_path, monkeypatch):
    run = saved_run(project)
    upload = io.BytesIO(downloaded(open_page("data"), "Download a backup"))
    upload.name = "redraft.zip"
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    project = Project.default()
    assert restore(project, upload) == 1
    assert load_runs(project, [run.run_id]) == [run]


def test_a_notice_shows_until_it_is_dismissed():
    give_notice(home(), "The cache was damaged.")
    app = open_page("data")
    assert "The cache was damaged." in page_text(app)
    assert "damaged" not in page_text(click(app, "Dismiss"))
