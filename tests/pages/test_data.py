from redraft.core.notices import give_notice
from redraft.core.project import Project
from redraft.core.settings import home
from redraft.insights.regressions import save_run_as_case
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.records import load_runs
from support.downloads import downloaded
from support.pages import checked, click, open_page, page_text, toasts, widget
from support.samples import saved_run


def test_a_deletion_holds_only_for_the_copies_that_were_listed(project):
    run = saved_run(project)
    app = open_page("settings", tab="data", run=run.run_id)
    give_feedback(project, run.run_id, "down", "Too curt.")
    save_run_as_case(project, run, suite="*mine*")
    listed = page_text(click(app, "Delete for good"))
    assert load_runs(project, [run.run_id]) and "Nothing was done" in toasts(app)
    assert "1 case in 1 version of the suite '*mine*'" in listed and "backups" in listed
    assert "1 comment and 1 thumb" in listed
    assert toasts(click(app, "Delete for good")) == "Deleted 1 run and its copies."
    assert not load_runs(project, [run.run_id]) and not app.error


def test_a_run_is_deleted_by_its_link(project):
    kept, doomed = saved_run(project), saved_run(project)
    app = open_page("settings", tab="data")
    link = f"http://localhost:8501/log?run={doomed.run_id}&project=default"
    checked(widget(app, "text_input", "These runs").set_value(link).run())
    click(app, "Delete for good")
    assert load_runs(project, [kept.run_id, doomed.run_id]) == [kept]


def test_a_downloaded_backup_restores(project, tmp_path, monkeypatch):
    run = saved_run(project)
    backup = downloaded(open_page("settings", tab="data"), "Download a backup")
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    project, app = Project.default(), open_page("settings", tab="data")
    app.file_uploader[0].upload("redraft.zip", backup).run()
    assert "Restored 1 run." in toasts(click(app, "Restore this backup"))
    assert load_runs(project, [run.run_id]) == [run]


def test_a_notice_shows_until_it_is_dismissed():
    give_notice(home(), "The cache was damaged.")
    app = open_page("settings", tab="data")
    assert "The cache was damaged." in page_text(app)
    assert "damaged" not in page_text(click(app, "Dismiss"))
