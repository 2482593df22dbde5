import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.core.settings import Settings, save_settings
from redraft.library.checking import check_variant
from redraft.library.variants import resolve_variant
from redraft.runs.prepare import prepare
from redraft.strategies import STRATEGY_NAMES
from support.running import run_plan


@pytest.mark.parametrize("name", STRATEGY_NAMES)
def test_each_strategy_has_a_starter_that_answers_within_its_estimate(project, server, name):
    if name == "tree_of_thoughts":
        server.script(structured=[{"steps": ["a", "b", "c"]}])
    plan = prepare(project, resolve_variant(project, name))
    run = run_plan(project, plan)
    effort = plan.strategy.effort(plan.variant, plan.options)
    assert plan.strategy.name == name
    assert run.stop_reason in ("done", "accepted")
    assert run.answer == "This is the scripted answer."
    assert effort.fewest_calls <= len(run.calls) <= effort.most_calls
    assert effort.fewest_answers <= len(run.answers) <= effort.most_answers


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("self_consistency", {"samples": 1}),
        ("self_consistency", {"temperature": 0}),
        ("constitution", {"principles": []}),
        ("constitution", {"principles": [" "]}),
        ("reflexion", {"carryover": True}),
        ("tree_of_thoughts", {"depth": "deep"}),
    ],
)
def test_a_bad_option_is_named(strategy, options):
    with pytest.raises(RedraftError, match=next(iter(options))):
        check_variant(Variant(name="v", strategy=strategy, options=options))


@pytest.mark.parametrize("name", STRATEGY_NAMES)
def test_a_models_thinking_never_reaches_an_answer(project, server, name):
    server.responder = lambda request: None if request.schema else "<think>Hm.</think>\n42"
    assert {
        each.answer
        for each in run_plan(project, prepare(project, resolve_variant(project, name))).answers
    } == {"42"}


@pytest.mark.parametrize("name", sorted(set(STRATEGY_NAMES) - {"tree_of_thoughts"}))
def test_the_author_can_be_a_python_function(project, server, name):
    run = run_plan(
        project, prepare(project, resolve_variant(project, name), function=lambda prompt: "42")
    )
    assert run.answer == "42" and not server.of_kind("author")


def test_a_pinned_plan_ignores_a_setting_made_later(project, server):
    variant = resolve_variant(project, "reflect")
    pins = prepare(project, variant).pins()
    save_settings(Settings(roles={"author": {"temperature": 1.5}}))
    assert prepare(project, variant).author.temperature == 1.5
    assert prepare(project, variant, pins=pins).author.temperature is None
