import asyncio
import sys
import threading

import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Round, Run, Score, Variant
from redraft.core.settings import RoleSettings, load_settings, save_settings
from redraft.evals import pending
from redraft.evals.estimate import estimate
from redraft.evals.evaluate import evaluate, resume_eval, score_eval
from redraft.evals.queries.definition import drop_scorer, list_evals, save_imported_eval
from redraft.evals.results import load_results
from redraft.evals.runner import Sitting, eval_job
from redraft.evals.setup import set_up
from redraft.jobs.background import AlreadyRunning
from redraft.jobs.pacing import Limits
from redraft.library.queries.judges import load_judge_version
from redraft.library.queries.variants import save_variant
from redraft.library.suites import resolve_suite
from redraft.models import Gateway
from redraft.runs.scoring import resolve_scorers
from redraft.scorers.judges.rubric import Judge
from support.evals import CALL_COST, GOOD, SLOPPY, doubler, query, quietly, set_price, sums
from support.scripted_server import critique, error, hang, judgement, tool_call


def counts(results):
    return [(v.passed, v.failed, v.unscored, v.errors, v.not_run) for v in results.variants]


def test_an_eval_scores_each_variant_and_is_free_the_second_time(project, server, monkeypatch):
    monkeypatch.setattr(pending, "CASES_AT_ONCE", 3)
    server.responder = doubler
    set_price()
    scorers = {"checks": "number", "judges": "correctness"}
    with pytest.warns(UserWarning, match="same model as the author"):
        first = evaluate(sums(4), [GOOD, SLOPPY], **scorers, repeats=2)
    good, sloppy = first.variants
    assert (first.status, good.pass_rate, sloppy.pass_rate) == ("finished", 1, 0.5)
    judged = sloppy.scores["correctness"]
    assert (judged.mean, judged.pass_rate, judged.scored, judged.unscored) == (3.5, 0.5, 8, 0)
    # Wilson's interval for 2 of 4 cases, not for 4 of 8 runs.
    assert sloppy.interval == pytest.approx((0.15, 0.85), abs=1e-3)
    # Each repeat is a call of its own; an answer that both variants gave is judged once.
    assert (len(server.of_kind("author")), len(server.of_kind("judge"))) == (16, 12)
    assert (first.spend, good.cost) == pytest.approx((28 * CALL_COST, 8 * CALL_COST))

    again = quietly(sums(4), [GOOD, SLOPPY], **scorers, repeats=2)
    assert len(server.requests) == 28
    assert (again.variants, again.spend, again.cached_calls) == (first.variants, 0, 32)
    assert load_judge_version(project, "correctness", judged.version).sees_expected
    assert query(project, "SELECT variants, scorers, status FROM evals")[0] == (
        ["good", "sloppy"],
        ["number", "correctness"],
        "finished",
    )


def test_drafts_are_scored_but_the_headline_is_the_delivered_answer(project, server):
    server.script(author=["It is 3", "It is 2"], critic=[critique("revise"), critique()])
    results = evaluate(sums(1), Variant(name="reflect"), checks="number")
    assert query(project, "SELECT round, passed FROM scores ORDER BY round") == [
        (0, False),
        (1, True),
    ]
    assert results.variants[0].scores["number"].scored == results.variants[0].passed == 1


def test_errors_and_unscored_runs_are_counted_and_can_be_retried_alone(project, server):
    def flaky(request):
        faults = {("author", "1"): error(400), ("judge", "2"): "?", ("judge", "3"): error(413)}
        number = request.text.partition("Double ")[2][0]
        return faults.get((request.kind, number)) or doubler(request)

    server.responder = flaky
    results = quietly(sums(4), GOOD, judges="helpfulness", cache=False)
    [variant] = results.variants
    assert (results.status, counts(results)) == ("finished", [(1, 0, 2, 1, 0)])
    assert (variant.pass_rate, variant.scores["helpfulness"].pass_rate) == (0.25, 1)
    assert variant.scores["helpfulness"].unscored == 2

    server.responder, before = doubler, len(server.requests)
    assert counts(resume_eval(errors_only=True)) == [(4, 0, 0, 0, 0)]
    assert sorted(r.kind for r in server.requests[before:]) == ["author"] + ["judge"] * 3
    assert query(project, "SELECT count(*), count(DISTINCT case_id) FROM runs") == [(4, 4)]


@pytest.mark.parametrize("role", ["author", "critic", "judge"])
def test_a_bad_key_stops_everything_and_resume_keeps_the_pinned_models(project, server, role):
    server.responder = lambda request: error(401) if request.kind == role else doubler(request)
    options = {"judges": "helpfulness", "concurrency": 2, "cache": False}
    stopped = quietly(sums(6), Variant(name="reflect"), **options)
    assert stopped.status == "stopped"
    assert "key" in stopped.eval.status_detail
    assert len(server.of_kind(role)) <= 2
    assert stopped.problems(min_pass_rate=0)

    settings = load_settings()
    settings.roles |= {each: RoleSettings(model="other") for each in ("author", "critic", "judge")}
    save_settings(settings)
    server.responder = doubler
    assert counts(resume_eval(stopped.eval_id)) == [(6, 0, 0, 0, 0)]
    assert query(project, "SELECT DISTINCT stop_reason FROM runs") == [("accepted",)]
    assert {request.model for request in server.requests} == {"scripted-model"}


def test_cancel_then_resume_only_scores_the_runs_that_had_finished(project, server):
    server.responder = lambda request: hang() if request.kind == "judge" else doubler(request)
    scorers = resolve_scorers(project, judges=["helpfulness"])
    limits = Limits(concurrency=3, cache=False)
    eval_id = set_up(
        project, resolve_suite(project, sums(5)), [(GOOD, None)], scorers, limits=limits
    ).save()
    job = eval_job(project, Sitting(eval_id)).start()
    server.wait_for_requests(6)
    assert load_results(project, eval_id).status == "running"
    with pytest.raises(AlreadyRunning):
        resume_eval(eval_id)
    job.cancel()
    assert job.wait(60)
    cancelled = load_results(project, eval_id)
    assert (cancelled.status, counts(cancelled)) == ("cancelled", [(0, 0, 3, 0, 2)])
    assert server.peak_in_flight == 3

    server.responder = doubler
    assert counts(resume_eval(eval_id)) == [(5, 0, 0, 0, 0)]
    assert len(server.of_kind("author")) == 5


def test_a_cases_own_checks_and_expected_behaviour_count(project, server):
    server.script(judge=[judgement(2)])
    cases = [
        Case(id="a", input="A", checks=["contains:scripted"]),
        Case(id="b", input="B", checks=["contains:scripted", "max_words:1"]),
        Case(id="c", input="C", expected_behaviour="Offers a refund"),
        Case(id="d", input="D"),
    ]
    results = quietly(cases, GOOD)
    outcomes = query(project, "SELECT outcome FROM eval_results ORDER BY case_id")
    assert outcomes == [("passed",), ("failed",), ("failed",), ("unscored",)]
    scores = results.variants[0].scores
    assert {name: (s.scored, s.unscored) for name, s in scores.items()} == {
        "case_checks": (2, 0),
        "expected_behaviour": (1, 0),
    }
    assert ["Offers a refund" in r.text for r in server.requests].count(True) == 1
    assert "Offers a refund" in server.of_kind("judge")[0].text


def test_stored_answers_are_scored_again_and_versions_are_not_pooled(project, server):
    server.responder = doubler
    unscored = quietly(sums(2), SLOPPY)
    assert (unscored.variants[0].pass_rate, unscored.problems()) == (None, [])
    assert unscored.problems(min_pass_rate=0)

    judge = Judge(name="sure", rubric="Is it sure?")
    assert score_eval(judges=judge, checks="max_words:3").variants[0].pass_rate == 0.5
    lenient = score_eval(judges=judge.changed(pass_mark=2)).variants[0]
    assert (lenient.pass_rate, lenient.scores["sure"].scored) == (1, 2)
    assert list(lenient.scores) == ["max_words:3", "sure"]
    assert query(
        project, "SELECT count(DISTINCT scorer_version) FROM scores WHERE scorer = 'sure'"
    ) == [(2,)]
    assert len(server.of_kind("author")) == 2
    drop_scorer(project, unscored.eval_id, "sure")
    assert list(load_results(project, "last").variants[0].scores) == ["max_words:3"]


def test_imported_results_are_an_eval_that_can_be_scored(project, server):
    runs = [
        Run(
            case=case,
            variant=Variant(name="theirs"),
            rounds=[Round(round=0, answer="It is 2")],
            scores=[Score(round=0, scorer="bleu", value=0.25)],
            delivered_round=0,
            stop_reason="done",
        )
        for case in sums(2)
    ]
    [imported] = load_results(project, save_imported_eval(project, "old", runs)).variants
    assert (imported.pass_rate, imported.scores["bleu"].mean) == (None, 0.25)
    rescored = score_eval(checks="number")
    assert (rescored.status, rescored.variants[0].pass_rate) == ("finished", 0.5)
    assert server.requests == []


def test_variants_with_one_name_are_kept_apart_or_refused(project, server):
    server.responder = doubler
    save_variant(project, GOOD)
    save_variant(project, SLOPPY.model_copy(update={"name": "good"}))
    results = evaluate(sums(2), ["good@1", "good"], checks="number")
    assert [(v.name, v.pass_rate) for v in results.variants] == [("good@1", 1), ("good@2", 0.5)]
    with pytest.raises(RedraftError, match="same name"):
        evaluate(sums(2), [GOOD, GOOD], checks="number")


def test_a_function_is_a_variant_and_needs_no_model():
    together = threading.Barrier(12, timeout=60)

    def agent(prompt, vars):
        together.wait()
        return str(2 * int(vars["n"]) // (vars["n"] != "1"))

    cases = [{"question": f"Double {n}", "expected": 2 * n, "n": n} for n in range(12)]
    results = evaluate(cases, {"mine": agent}, checks="number", concurrency=12)
    assert counts(results) == [(11, 0, 0, 1, 0)]
    with pytest.raises(RedraftError, match="functions="):
        resume_eval()
    mended = resume_eval(functions={"mine": lambda prompt: "2"})
    assert list(mended.to_frame()["outcome"]) == ["passed"] * 12


def test_the_rate_limit_reaches_the_gateway_again_on_resume(server, monkeypatch):
    limits = []

    def gateway(**options):
        limits.append(options["requests_per_minute"])
        return Gateway(**options)

    monkeypatch.setattr("redraft.jobs.pacing.Gateway", gateway)
    server.script(error(400))
    evaluate(sums(1), GOOD, checks="number", requests_per_minute=6000)
    assert (resume_eval().errors, limits) == (0, [6000, 6000])


def test_python_tools_go_to_their_variant_and_are_needed_to_resume(server):
    def double(number: int) -> int:
        """Double a number."""
        return 2 * number

    server.script(error(400), "It is 2", tool_call("double", number=1), "It is 2")
    tools = {"good": [double]}
    evaluate(sums(1), [GOOD, SLOPPY], checks="tool_used:double", tools=tools, concurrency=1)
    assert [request.tools for request in server.requests] == [["double"], []]
    with pytest.raises(RedraftError, match="Python tools: double"):
        resume_eval()
    assert [variant.pass_rate for variant in resume_eval(tools=tools).variants] == [1, 0]


def test_cases_may_be_a_data_frame():
    import pandas as pd

    frame = pd.DataFrame({"Question": ["a", "b"], "Expected answer": ["A", None]})
    results = quietly(frame, lambda prompt: prompt, checks="equals")
    assert counts(results) == [(1, 0, 1, 0, 0)]


@pytest.mark.parametrize(
    ("variant", "options", "says"),
    [
        (Variant(name="v", prompt="{{topic}}"), {}, "no such column"),
        (GOOD, {"checks": "equals"}, "needs an expected answer"),
        (GOOD, {"judges": "correctness"}, "needs an expected answer"),
        (GOOD, {"repeats": 0}, "Repeats must be"),
        (GOOD, {"concurrency": 0}, "Concurrency must be"),
        ([], {}, "at least one variant"),
    ],
)
def test_mistakes_are_refused_before_any_call(project, server, variant, options, says):
    with pytest.raises(RedraftError, match=says):
        evaluate(["Why?"], variant, **options)
    assert (server.requests, list_evals(project)) == ([], [])


def test_the_estimate_counts_critics_and_judges(project, server):
    variants = [(GOOD, None), (Variant(name="reflect"), None)]
    scorers = resolve_scorers(project, ["number"], ["helpfulness"])
    setup = set_up(project, resolve_suite(project, sums(10)), variants, scorers, repeats=2)
    found = estimate(setup)
    assert (found.runs, found.fewest_calls, found.most_calls) == (40, 20 * (2 + 3), 20 * (2 + 12))
    assert "no price for scripted-model" in found.sentence
    set_price()
    assert 0 < estimate(setup).least_cost < estimate(setup).most_cost


def test_waiting_for_the_rate_limit_does_not_use_up_a_runs_time(server, monkeypatch):
    allowed = []
    reschedule = asyncio.Timeout.reschedule

    def noted(limit, when):
        if sys._getframe(1).f_code.co_name == "pause":
            allowed.append(when - limit.when())
        reschedule(limit, when)

    async def no_wait(seconds, sleep=asyncio.sleep):
        await sleep(0)

    monkeypatch.setattr(asyncio.Timeout, "reschedule", noted)
    monkeypatch.setattr("redraft.models.sender.asyncio.sleep", no_wait)
    variant = Variant(name="vote", strategy="self_consistency", options={"reasoning": False})
    quietly(sums(1), variant, requests_per_minute=0.01)
    # Five samples queue together, so the last waits for four turns, not for 1 + 2 + 3 + 4.
    assert sum(allowed) == pytest.approx(4 * 6000, abs=600)
