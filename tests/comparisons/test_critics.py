import numpy as np
import pandas as pd
import pytest

import redraft
from redraft import Variant
from redraft.comparisons.critics import duel_results
from redraft.comparisons.reflection.causes import causes_sentence
from redraft.comparisons.report import comparison_report
from redraft.comparisons.study import open_study
from redraft.evals.estimate import estimate
from redraft.evals.retrial import Retrial
from redraft.evals.runner import Sitting, run_eval
from redraft.importers.layout import HINTS, guess_layout
from redraft.importers.results import import_results
from redraft.importers.sheet import read_results
from redraft.jobs.background import run_sync
from redraft.jobs.pacing import Limits
from redraft.library.queries.variants import offered_critics
from redraft.runs.scoring import resolve_scorers
from redraft.runs.selection import Selection
from redraft.tables import read_table
from support.critics import fussy_and_careful, sums
from support.evals import quietly, set_price
from support.scripted_server import error

FUSSY, CAREFUL = Variant(name="fussy"), Variant(name="careful", critic_prompt="Check the sum.")


def drafts_written(server):
    return sum(
        len(each.messages) == 1 and each.text.startswith("Say") for each in server.of_kind("author")
    )


def distinct_drafts(eval_id=None):
    where = f"AND eval_id = '{eval_id}'" * bool(eval_id)
    query = (
        f"SELECT DISTINCT r.answer FROM rounds r JOIN runs USING (run_id) WHERE round = 0 {where}"
    )
    return len(redraft.sql(query))


@pytest.mark.parametrize("cache", [True, False])
def test_critics_review_the_same_drafts_which_are_paid_for_and_judged_once(server, cache):
    set_price()
    fussy_and_careful(server)
    eval_id = quietly(
        sums(6), [FUSSY, CAREFUL], checks=["number"], judges=["helpfulness"], cache=cache, repeats=2
    ).eval_id
    assert drafts_written(server) == distinct_drafts(eval_id) == 12
    assert sum("Round a" in each.text for each in server.of_kind("judge")) == 12
    paid = redraft.sql("SELECT cached, cost FROM calls WHERE role = 'author' AND round = 0")
    assert (len(paid), paid.cached.sum(), paid.cost.nunique()) == (24, 12, 1)


def test_a_run_that_is_made_again_gets_the_draft_that_its_rival_had(server):
    fussy_and_careful(server)
    usual = server.responder
    server.responder = lambda each: error(500) if "Check the sum" in each.text else usual(each)
    eval_id = quietly(sums(3), [CAREFUL, FUSSY], checks=["number"], cache=False).eval_id
    server.responder = usual
    redraft.resume_eval(eval_id)
    assert drafts_written(server) == distinct_drafts(eval_id) == 3
    assert set(redraft.sql("SELECT stop_reason FROM runs").stop_reason) == {"accepted"}


def test_paired_verdicts_and_causes(project, server):
    set_price()
    fussy_and_careful(server)
    eval_id = quietly(sums(30), [FUSSY, CAREFUL], checks=["number"]).eval_id
    [duel] = redraft.compare(eval_id)["critics"]
    found = {
        key: (each["n"], each["baseline_mean"], each["variant_mean"], each["verdict"])
        for key in ("missed", "sent_back", "fixed", "broken")
        for each in [duel[key]]
    }
    assert found == {
        "missed": (10, 0, 0, "inconclusive"),
        "sent_back": (20, 1, 0, "better"),
        "fixed": (10, 1, 1, "inconclusive"),
        "broken": (20, 1, 0, "better"),
    }
    assert duel["cost"]["verdict"] == "better"
    study = open_study(project, [eval_id])
    causes = study.reflection(study.measure(), "fussy").causes
    assert causes_sentence(causes, True) == (
        "“Tone” critiques broke 20 and fixed 0. “Accuracy” critiques fixed 10 and broke 0."
    )
    report = comparison_report(
        project, study.compare(study.measure(), "fussy"), study, study.measure()
    )
    assert "sends back fewer passing drafts, breaks fewer and costs less than fussy" in report


def test_other_drafts_give_no_verdict_on_critics(server):
    fussy_and_careful(server)
    other = CAREFUL.model_copy(update={"system": "Be brief."})
    assert (
        redraft.compare(quietly(sums(3), [FUSSY, other], checks=["number"]).eval_id)["critics"]
        == []
    )


def test_a_steered_run_stays_out_of_its_evals_figures(server):
    fussy_and_careful(server)
    eval_id = quietly(sums(3), [FUSSY, CAREFUL], checks=["number"]).eval_id
    before = redraft.compare(eval_id)
    for run_id in redraft.sql("SELECT run_id FROM runs").run_id:
        redraft.revise(run_id, deliver="Mine.")
    assert redraft.compare(eval_id) == before


def test_critics_that_differ_only_by_chance_are_seldom_told_apart():
    rng, wrong = np.random.default_rng(0), 0
    for _ in range(100):
        both = pd.DataFrame({"case": range(150), "seen_x": range(150)}).astype(str)
        both["passed_x"] = rng.integers(0, 2, 150)
        for name in ("approved_x", "approved_y", "outcome_x", "outcome_y"):
            both[name] = rng.integers(0, 2, 150).astype(float)
        both[["cost_x", "cost_y", "tokens_x", "tokens_y"]] = 0.0
        [results] = duel_results([both])
        wrong += any(each.comparison.verdict != "inconclusive" for each in results.values())
    assert wrong <= 5


def try_another(project, eval_id, variant, scorers=None):
    trial = Retrial.of(project, Selection(eval=eval_id, variant=variant))
    name = "critic-verify-first"
    variants = trial.line_up({name: offered_critics(project)[name]}, None)
    scorers = scorers or trial.scorers
    expected = estimate(trial.plan(variants, scorers, Limits()))
    new = trial.save(variants, scorers, Limits())
    run_sync(run_eval(project, Sitting(new)))
    return redraft.compare(new)["critics"][0], expected


@pytest.mark.parametrize("strategy", ["reflect", "direct"])
def test_another_critic_on_stored_drafts(project, server, strategy):
    fussy_and_careful(server)
    old = quietly(sums(12), [Variant(name="mine", strategy=strategy)], checks=["number"]).eval_id
    duel, expected = try_another(project, old, "mine")
    assert drafts_written(server) == distinct_drafts() == duel["drafts"] == 12
    assert (duel["variant"], duel["broken"]["diff"]) == ("mine + critic-verify-first", -1)
    assert expected.fewest_calls == 36


def test_another_critic_on_imported_drafts(project, server):
    fussy_and_careful(server)
    rows = "".join(f"{n},theirs,Say {n}.,{n},Round a: {n + n % 2},1\n" for n in range(8))
    table = read_table(
        f"case,variant,input,expected,answer,score\n{rows}".encode(), name="r.csv", hints=HINTS
    )
    old = import_results(project, "theirs", read_results(table, guess_layout(table)))
    assert not Retrial.of(project, Selection(eval=old)).has_scorers
    duel, _ = try_another(project, old, "theirs", resolve_scorers(project, ["number"]))
    assert (drafts_written(server), duel["drafts"], duel["fixed"]["n"]) == (0, 8, 4)
