from redraft.core.project import Project
from redraft.runs.queries.log import has_runs
from redraft.runs.queries.records import load_runs
from support.pages import click, link_to, move_to, open_page, page_text, parameter, widget
from support.samples import saved_run


def test_a_project_is_made_entered_and_kept_in_every_link(project):
    saved_run(project, "In the default?")
    app = open_page("settings", tab="projects")
    widget(app, "text_input", "Name of a new project").input("../up")
    assert "can't be called" in page_text(click(app, "Create"))
    widget(app, "text_input", "Name of a new project").input("Support team")
    assert parameter(click(app, "Create"), "project") == "Support team"
    assert "No runs yet" in page_text(move_to(app, "log"))
    assert link_to(app, "Ask a question") == {"project": ["Support team"]}
    assert "In the default?" in page_text(move_to(app, "log", project="default"))


def test_each_project_keeps_its_own_unsaved_input(server):
    Project.named("other", make=True)
    app = open_page("ask")
    widget(app, "text_area", "Question").input("Only here").run()
    assert widget(move_to(app, "ask", project="other"), "text_area", "Question").value == ""
    assert (
        widget(move_to(app, "ask", project="default"), "text_area", "Question").value == "Only here"
    )


def test_a_link_to_a_project_that_is_not_there_makes_none():
    text = page_text(open_page("log", project="gone"))
    assert "no project called 'gone'" in text and "Open default" in text
    assert len(Project.every()) == 1


def test_deleting_a_project_lists_what_it_holds(project):
    saved_run(other := Project.named("other", make=True))
    kept = saved_run(project)
    app = open_page("settings", tab="projects")
    assert "All of this goes1 run" in page_text(app)
    click(app, "Delete other for good")
    assert Project.every() == [project] and not other.folder.exists()
    assert load_runs(project, [kept.run_id]) == [kept]
    assert not has_runs(Project.named("other", make=True))
