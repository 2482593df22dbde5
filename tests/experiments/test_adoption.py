"""Only a person's save, adoption or promotion changes what a name means."""

import json
import random

import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.experiments import lifecycle
from redraft.experiments.routing import Directory
from redraft.experiments.switches import switches_of, switches_of_deleting
from redraft.library.queries.variants import load_variant, propose_variant, save_variant
from redraft.library.variants import resolve_variant
from redraft.tuning.fine_tuning import hosted
from redraft.tuning.search.plan import plan_search
from support.live import greeting
from support.pages import checked, click, open_page, page_text, widget
from support.tuning import BETTER, NUMBER, Provider, brief, doubler, doubling, ended, hosted_plan

pytestmark = pytest.mark.usefixtures("server")


def served(project, name):
    return Directory.load(project).route(name, "alice").arm.variant


def run(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def test_a_name_means_what_was_last_saved_whatever_is_proposed(project):
    chance, meant, stored = random.Random(0), save_variant(project, Variant(name="v")), {}
    for _ in range(16):
        variant = Variant(name="v", system=str(chance.randrange(5)))
        if chance.random() < 0.3:
            made = meant = save_variant(project, variant)
        else:
            made = propose_variant(project, variant)
        assert made.system == variant.system
        assert (
            stored.setdefault(made.version, made)
            == made
            == load_variant(project, "v", made.version)
        )
        assert served(project, "v") == resolve_variant(project, "v") == meant


def test_a_fine_tune_that_lost_serves_nobody_until_it_is_adopted(project, server, monkeypatch):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.001)
    in_use = save_variant(project, Variant(name="brief-tuned", strategy="direct", model="earlier"))
    Provider(server)
    job, _ = ended(project, hosted_plan(project).start())
    assert (served(project, "brief-tuned"), served(project, "brief-tuned@2")) == (
        in_use,
        job.result,
    )

    said = run("tune", "adopt", "last", "--dry-run").stderr
    assert "Keep the base model" in said and "version 1 (on earlier) to" in said
    assert served(project, "brief-tuned") == in_use
    run("tune", "adopt", "last")
    assert (served(project, "brief-tuned"), served(project, "brief").model) == (job.result, None)
    run("tune", "adopt", "last", "--as", "brief")
    assert served(project, "brief").content_hash == job.result.content_hash


def test_a_suggestion_leaves_an_earlier_one_in_place(project, server):
    server.responder = doubler()
    in_use = save_variant(project, Variant(name="brief-suggested", system="Earlier."))
    ended(project, plan_search(project, brief(project), doubling(project, 15), NUMBER).start())
    assert (served(project, "brief-suggested"), served(project, "brief-suggested@2").system) == (
        in_use,
        BETTER,
    )


@pytest.mark.parametrize("name", ["plain", "direct"])
def test_a_file_in_a_draft_is_a_candidate(project, tmp_path, name):
    greeting(project, start=False)
    before = served(project, name)
    (file := tmp_path / "v.yaml").write_text(f"name: {name}\nsystem: New.")
    design = "--metric", "csat", "--smallest-lift", 0.1, "--json"
    made = run("experiment", "create", "next", "--variant", name, "--variant", file, *design)
    assert [arm["arm"] for arm in json.loads(made.stdout)["arms"]] == [f"{name}@1", f"{name}@2"]
    lifecycle.start(project, "next")
    lifecycle.promote(project, "next", "production", f"{name}@2", force=True)
    assert (served(project, name), served(project, "production").system) == (before, "New.")
    assert run("tune", "adopt", f"{name}@2").stdout == f"{name} now means version 2.\n"
    assert served(project, name).system == "New."


def test_no_new_variant_hides_a_name_or_waits_behind_one(project):
    greeting(project)
    lifecycle.promote(project, "greeting", "production", "warm", force=True)
    for name in ("greeting", "production", "plain@1", "plain@7"):
        with pytest.raises(RedraftError, match="is already"):
            save_variant(project, Variant(name=name))
        assert propose_variant(project, Variant(name=name)).name == f"{name}-variant"
    assert save_variant(project, Variant(name="claude@20250219")).version == 1

    arms = ["plain", Variant(name="next")]
    lifecycle.save_draft(
        project, lifecycle.design_experiment(project, "next", arms, metric="csat", smallest_lift=1)
    )
    [ending] = switches_of_deleting(project, "next")
    assert (ending.name, ending.before, ending.after) == ("next", "plain version 1", None)
    assert "will fail" in ending.sentence


def test_what_is_said_to_switch_is_what_switches(project):
    def everything():
        directory = Directory.load(project)
        names = [*directory.live, *directory.experiments]
        return {name: directory.route(name, "alice") for name in names}

    greeting(project), greeting(project, "second", ("warm", "brief"))
    chance = random.Random(1)
    for _ in range(12):
        before, live = everything(), chance.choice(["production", "staging"])
        if len(Directory.load(project).live.get(live, [])) > 1 and chance.random() < 0.4:
            said = switches_of(project, lifecycle.rolling_back(project, live))
            lifecycle.roll_back(project, live)
        else:
            name, arms = chance.choice([("greeting", "plain warm"), ("second", "warm brief")])
            step = name, live, chance.choice(arms.split())
            said = switches_of(project, lifecycle.promotion(project, *step, force=True))
            lifecycle.promote(project, *step, force=True)
        changed = {name for name, route in everything().items() if route != before.get(name)}
        assert {each.name for each in said} == changed


def test_the_command_says_what_else_switches_before_it_does(project):
    greeting(project)
    lifecycle.promote(project, "greeting", "production", "warm", force=True)
    promote = "experiment", "promote", "greeting", "--as", "staging", "--arm", "plain", "--force"
    also = "'greeting' will switch from warm version 1 (on scripted-model) to plain version 1"
    assert also in run(*promote, "--dry-run").stderr and served(project, "greeting").name == "warm"
    switches = json.loads(run(*promote, "--json").stdout)["switches"]
    assert [each["name"] for each in switches] == ["staging", "greeting"]
    assert "'production' will switch" in run("experiment", "roll-back", "production").stderr


def test_the_screen_says_it_too_and_drops_a_press_that_is_out_of_date(project):
    greeting(project)
    lifecycle.promote(project, "greeting", "production", "warm", force=True)
    lifecycle.promote(project, "greeting", "staging", "warm", force=True)
    app = open_page("experiments", experiment="greeting")
    widget(app, "selectbox", "Variant").select("plain")
    checked(widget(app, "selectbox", "Live name").select("staging").run())
    checked(app.checkbox[0].check().run())
    assert "'greeting' will switch from warm version 1" in page_text(app)

    greeting(project, "second", ("warm", "brief"))
    lifecycle.promote(project, "second", "staging", "brief", force=True)
    app.query_params["experiment"] = "greeting"
    click(app, "Promote now")
    assert served(project, "staging").name == "brief"
