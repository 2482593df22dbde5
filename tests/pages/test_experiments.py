import json

from redraft.core.records import Variant
from redraft.experiments.definition import list_experiments, load_experiment
from redraft.experiments.releases import live_names
from redraft.library.queries.variants import save_variant
from support.live import add_users, greeting, won_by_warm
from support.pages import click, open_page, page_text, toasts, widget


def test_with_none_it_leads_to_the_first():
    assert "No experiments yet" in page_text(open_page("experiments"))


def test_a_link_from_compare_fills_the_form_and_the_users_needed_follow_it(project, server):
    greeting(project, "earlier", start=False)
    app = open_page("experiments", baseline="plain@1", variant="warm")
    assert "About 6,216 users needed" in page_text(app)
    assert f"Text goes to environment ({server.origin.removeprefix('http://')})" in page_text(app)
    widget(app, "number_input", "Smallest lift worth having (points)").set_value(10.0).run()
    assert "About 1,510 users needed" in page_text(app)
    assert widget(app, "text_input", "Name").placeholder == "warm-vs-plain"

    widget(app, "text_input", "Name").set_value("tone")
    widget(app, "number_input", "Weight of plain, version 1").set_value(450)
    widget(app, "selectbox", "Judge live runs with").select("helpfulness").run()
    click(app, "Save as a draft")
    saved = load_experiment(project, "tone")
    assert (saved.weights, saved.metric, saved.smallest_lift) == ([450, 50], "thumbs", 0.1)
    assert saved.judge.name == "helpfulness"

    app = open_page("experiments", experiment="tone")
    for button, status in [("Start", "running"), ("Pause", "paused"), ("Stop for good", "stopped")]:
        click(app, button)
        assert load_experiment(project, "tone").status == status


def test_a_draft_can_be_changed_to_a_number_of_ones_own_and_deleted(project):
    greeting(project, start=False)
    app = open_page("experiments", edit="greeting")
    widget(app, "selectbox", "Primary metric").select("A number of my own").run()
    widget(app, "text_input", "Its name").set_value("handling_time").run()
    widget(app, "selectbox", "Better when").select("Lower")
    widget(app, "selectbox", "For each user it is").select("total")
    widget(app, "number_input", "Smallest lift worth having").set_value(30.0).run()
    click(app, "Save as a draft")
    changed = load_experiment(project, "greeting")
    assert (changed.metric, changed.lower_is_better) == ("handling_time", True)
    assert changed.primary.counting == "total"
    app = open_page("experiments", experiment="greeting")
    assert '"numbers": {"handling_time"' in page_text(app)
    click(app, "Delete the draft")
    assert not list_experiments(project)


def test_a_winner_is_shown_drawn_promoted_and_rolled_back(project, server):
    won_by_warm(project)
    app = open_page("experiments", experiment="greeting")
    assert "is better than with plain by at least 14.6 points" in page_text(app)
    assert list(app.dataframe[0].value["By at least"]) == ["", "14.6 points"]
    assert list(app.dataframe[0].value["Verdict"]) == ["", "better"]
    _, line = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert line["y"][-1] == 25

    assert "production** serves warm version 1" in page_text(click(app, "Promote now"))
    assert "serves plain version 1" in page_text(click(app, "Roll back now"))
    assert live_names(project)["production"][-1].arm.name == "plain"


def test_promoting_without_a_winner_takes_a_tick_and_an_empty_arm_is_explained(project, server):
    add_users(project, greeting(project, arms=("plain", "$*warm*")), "plain", [0, 1, None])
    app = open_page("experiments", experiment="greeting")
    assert "Too early to call" in page_text(app) and "$*warm* is empty" in page_text(app)
    assert r"\*warm\*" in app.warning[0].value
    assert widget(app, "button", "Promote now").disabled
    app.checkbox[0].check().run()
    click(app, "Promote now")
    assert live_names(project)["production"][-1].event.note.startswith("Not a winner.")


def test_a_weight_of_zero_and_a_failed_start_leave_nothing_behind(project, server):
    greeting(project, "earlier", start=False)
    save_variant(project, Variant(name="lost", model="m@nowhere"))
    app = open_page("experiments", baseline="plain", variant="lost")
    widget(app, "number_input", "Weight of plain, version 1").set_value(0)
    assert "must be at least 1" in click(app, "Start").error[0].value
    widget(app, "number_input", "Weight of plain, version 1").set_value(9)
    assert "nowhere" in click(app, "Start").error[0].value
    assert [each.name for each in list_experiments(project)] == ["earlier"]


def test_promote_ships_the_arm_that_was_shown_or_nothing(project, server):
    experiment = greeting(project, arms=("plain", "warm", "cool"))
    app = open_page("experiments", experiment="greeting")
    app.checkbox[0].check().run()
    for arm, wins in (("plain", 100), ("warm", 100), ("cool", 380)):
        add_users(project, experiment, arm, [1] * wins + [0] * (400 - wins))
    assert "Nothing was done" in toasts(click(app, "Promote now"))
    assert (live_names(project), widget(app, "selectbox", "Variant").value) == ({}, "cool")
