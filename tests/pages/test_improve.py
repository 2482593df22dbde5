from redraft.library.queries.variants import load_variant
from redraft.tuning import jobs
from redraft.tuning.fine_tuning import hosted, local
from redraft.tuning.fine_tuning.training_sets import list_sets
from support.evals import quietly
from support.pages import checked, click, open_page, page_text, widget
from support.scripted_server import error
from support.tuning import BETTER, Provider, brief, doubler, doubling, ended, hosted_plan


def test_a_search_from_the_form_to_an_experiment(project, server):
    brief(project), doubling(project, 30)
    server.responder = doubler()
    app = open_page("variants", tab="improve", suite="doubling", variant="brief")
    assert "Try a better prompt first" in page_text(app)
    assert "comparison on 12 held-out cases" in page_text(app)
    click(app, "Start the search")
    job, _ = ended(project, jobs.load_job(project, "last"))

    app = open_page("variants", job=job.job_id)
    assert "did better" in page_text(app)
    assert "Double the number exactly." in page_text(app)
    [link] = [each for each in app.get("page_link") if each.proto.label == "Start an experiment"]
    assert link.proto.query_string == "baseline=brief%401&variant=brief-suggested%401"
    click(app, "Adopt as brief")
    assert load_variant(project, "brief").system == BETTER


def test_a_fine_tune_from_history_to_a_verdict(project, server, monkeypatch):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(local, "is_installed", lambda: False)
    server.responder, _ = doubler(), Provider(server)
    doubling(project, 30, "all"), doubling(project, 10, "test")
    brief(project)
    app = open_page("variants", variant="brief", tab="improve", way="fine-tune")
    assert "No answer matches" in page_text(click(app, "Preview"))

    quietly("all", [brief(project)], checks=["number"])
    widget(app, "selectbox", "Keep out the suite that will test the model").select("test")
    click(app, "Preview")
    assert "Left out: 2 that ask" in page_text(app)
    click(app, "Save this set")
    assert [each.train for each in list_sets(project)] == [4]
    assert local.INSTALL in page_text(app)

    checked(widget(app, "button_group", "Where").set_value("At a provider").run())
    checked(widget(app, "selectbox", "Base model").select("scripted-model@environment").run())
    click(app, "Start training")
    job, _ = ended(project, jobs.load_job(project, "last"))
    app = open_page("variants", job=job.job_id)
    assert "Switch to the tuned model" in page_text(app)
    assert len(app.get("plotly_chart")) == 1
    assert "'brief' will switch" in page_text(app)
    click(app, "Adopt as brief")
    assert load_variant(project, "brief").model == job.training.model


def test_a_job_that_cannot_be_reached_says_so_and_can_be_cancelled(project, server, monkeypatch):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(hosted, "TRIES_TO_FOLLOW", 2)
    provider = Provider(server, ["running"])
    server.routes["/v1/fine_tuning/jobs/ftjob-1"] = lambda request: error(404)
    job, _ = ended(project, hosted_plan(project).start())
    app = open_page("variants", job=job.job_id)
    assert "may still be training and billing" in page_text(app) and not app.error
    assert widget(app, "button", "Carry on")
    click(app, "Cancel the training")
    assert (ended(project, job)[1], provider.statuses) == ("cancelled", ["cancelled"])
