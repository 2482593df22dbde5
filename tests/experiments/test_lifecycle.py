import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.core.settings import RoleSettings, Settings, save_settings
from redraft.experiments import lifecycle
from redraft.experiments.definition import list_experiments, load_experiment
from redraft.experiments.releases import list_events, live_names
from redraft.experiments.routing import Directory
from redraft.library.queries.variants import save_variant
from redraft.runs.prepare import prepare
from support.live import greeting, won_by_warm

pytestmark = pytest.mark.usefixtures("server")


def serves(project, model):
    return Directory.load(project).route(model, "alice").arm.name


def test_a_design_that_makes_no_sense_is_refused_in_words(project):
    greeting(project)
    sound = {"name": "ok", "variants": ["plain", "warm"], "metric": "csat", "smallest_lift": 0.1}
    for changes, words in [
        ({"name": "two words"}, "no spaces"),
        ({"name": "a:b"}, "can't be used as a name"),
        ({"name": "greeting"}, "already an experiment"),
        ({"name": "warm"}, "already a variant"),
        ({"variants": ["plain"]}, "from 2 to 8"),
        ({"variants": ["plain", "plain@1"]}, "two arms"),
        ({"weights": [1]}, "2 variants but 1 weights"),
        ({"weights": [1, 0]}, "weight"),
        ({"metric": "thumbs", "smallest_lift": 5}, "0.05"),
        ({"smallest_lift": float("nan")}, "smallest_lift"),
        ({"metric": "Order Value"}, "order_value"),
        ({"metric": "judge"}, "without a judge"),
        ({"judge": "correctness"}, "live runs have none"),
        ({"judge": "helpfulness", "judge_share": 10}, "judge_share"),
    ]:
        with pytest.raises(RedraftError, match=words):
            lifecycle.save_draft(project, lifecycle.design_experiment(project, **sound | changes))
    assert [each.name for each in list_experiments(project)] == ["greeting"]


def test_two_versions_of_one_variant_can_be_the_arms(project):
    for system in ("Old.", "New."):
        save_variant(project, Variant(name="help", system=system))
    draft = lifecycle.design_experiment(
        project, "v", ["help@1", "help"], metric="escalated", smallest_lift=0.02
    )
    assert [(arm.name, arm.variant.system) for arm in draft.arms] == [
        ("help@1", "Old."),
        ("help@2", "New."),
    ]
    assert draft.lower_is_better


def test_only_a_draft_can_change_and_a_stopped_experiment_stays_stopped(project):
    draft = greeting(project, start=False)
    lifecycle.delete_draft(project, "greeting")
    assert not list_experiments(project) and not list_events(project)
    lifecycle.save_draft(project, draft)
    uneven = lifecycle.design_experiment(
        project, "greeting", ["plain", "warm"], metric="csat", smallest_lift=0.1, weights=[9, 1]
    )
    lifecycle.save_draft(project, uneven, replace=True)
    with pytest.raises(RedraftError, match="is a draft"):
        lifecycle.pause(project, "greeting")
    lifecycle.start(project, "greeting")
    lifecycle.pause(project, "greeting")
    with pytest.raises(RedraftError, match="has started"):
        lifecycle.save_draft(project, draft, replace=True)
    with pytest.raises(RedraftError, match="has started"):
        lifecycle.delete_draft(project, "greeting")
    assert lifecycle.stop(project, "greeting") == lifecycle.stop(project, "greeting")
    with pytest.raises(RedraftError, match="is stopped"):
        lifecycle.start(project, "greeting")
    assert load_experiment(project, "greeting").weights == [9, 1]
    assert [each.action for each in list_events(project)] == [
        "created",
        "started",
        "paused",
        "stopped",
    ]


def test_models_are_fixed_at_the_start_whatever_settings_say_later(project, server):
    started = greeting(project, judge="helpfulness")
    lifecycle.pause(project, "greeting")
    other = RoleSettings(model="other-model")
    save_settings(Settings(roles={"author": other, "judge": other}))
    resumed = lifecycle.start(project, "greeting")
    assert prepare(project, resumed.baseline.variant).author.name == "other-model"
    assert (
        prepare(project, resumed.baseline.variant, pins=resumed.baseline.pins).author.name
        == "scripted-model"
    )
    assert resumed.scorer == started.scorer and resumed.judge.choice.name == "scripted-model"


def test_promotions_stack_up_and_roll_back_one_at_a_time(project):
    won_by_warm(project)
    first = lifecycle.promote(project, "greeting", "support", who="Ada")
    assert lifecycle.promote(project, "greeting", "support", who="Ada") == first
    assert (serves(project, "support"), load_experiment(project, "greeting").status) == (
        "warm",
        "stopped",
    )
    assert first.event.note.startswith("warm wins.")

    greeting(project, "second", ("warm", "brief"))
    for refused in ({}, {"arm": "brief"}):
        with pytest.raises(lifecycle.NotTheWinner):
            lifecycle.promote(project, "second", "support", **refused)
    with pytest.raises(RedraftError, match="already a variant"):
        lifecycle.promote(project, "second", "plain", "brief", force=True)
    assert load_experiment(project, "second").status == "running"
    second = lifecycle.promote(project, "second", "support", "brief", "Bo", force=True)
    assert serves(project, "support") == "brief" and second.event.note.startswith("Not a winner.")

    lifecycle.roll_back(project, "support", "Cy", undoing=second)
    with pytest.raises(RedraftError, match="Someone has just changed"):
        lifecycle.roll_back(project, "support", "Di", undoing=second)
    assert serves(project, "support") == "warm"
    lifecycle.roll_back(project, "support", "Cy")
    assert serves(project, "support") == "plain" and len(live_names(project)["support"]) == 1
    with pytest.raises(RedraftError, match="no earlier version"):
        lifecycle.roll_back(project, "support")
    assert [(e.who, e.action, e.arm) for e in list_events(project) if e.live_name] == [
        ("Ada", "promoted", "warm"),
        ("Bo", "promoted", "brief"),
        ("Cy", "rolled back", "warm"),
        ("Cy", "rolled back", "plain"),
    ]
