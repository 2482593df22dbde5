import re

import pytest

from redraft import store
from redraft.comparisons.pairwise import head_to_heads, pairwise_job
from redraft.comparisons.study import open_study
from redraft.comparisons.trust import pairwise_trust
from redraft.core.records import Variant
from redraft.jobs.background import run_sync
from redraft.review.choices import give_choice
from redraft.review.queries.labels import Answer
from redraft.scorers.judges.pairwise import PairwiseJudge
from support.compared import ERROR, graded_run
from support.labelled import store_eval
from support.scripted_server import error

OLD, NEW = (Variant(name=name, system=f"Secret of {name}.") for name in ("alpha", "omega"))


def study_of(project, answers, critic=None):
    runs = []
    for case, pair in enumerate(answers):
        for variant, answer in zip((OLD, NEW), pair, strict=True):
            runs.append(graded_run(case, variant, ERROR if answer == ERROR else 5))
            runs[-1].critic_model = critic if variant is NEW else None
            for each in runs[-1].rounds:
                each.answer = answer
    return open_study(project, [store_eval(project, runs)])


def prefers_good(request):
    first, second = re.findall(r"_answer-\w+>\n(.*?)\n</", request.text)
    if "garbled" in first:
        return "I cannot decide."
    winner = "second" if "good" in second and "good" not in first else "First"
    return {"reasoning": f"{first} against {second}", "winner": winner}


def ask(study, judge=None, most=100):
    run_sync(pairwise_job(study, "alpha", "omega", judge or PairwiseJudge.pin(), most).run_here())
    return result(study)


def result(study, baseline="alpha"):
    found = head_to_heads(study, study.compare(study.measure(), baseline))
    return next(iter(found.values()), None)


def test_both_orders_blind_with_flips_as_ties(project, server):
    server.responder = prefers_good
    answers = [("bad", "good")] * 9 + [("good", "bad"), ("so-so", "middling"), ("same", "same")]
    study = study_of(project, [*answers, ("garbled", "good"), (ERROR, "good")])
    found = ask(study)

    tally = found.tally
    assert (tally.wins, tally.losses, tally.ties, tally.flips, tally.unreadable) == (9, 1, 2, 1, 1)
    assert (found.identical, found.flip_rate) == (1, pytest.approx(1 / 11))
    assert found.sentence.startswith("No verdict: pairs that the judge left undecided")
    assert not any(re.search("alpha|omega|Secret|author-model", r.text) for r in server.requests)
    assert result(study, baseline="omega").comparison.diff == -found.comparison.diff < 0
    with store.read(project) as db:
        spent = db.value("SELECT count(*) FROM calls WHERE scorer = 'pairwise'")
    assert spent == len(server.requests) == 2 * 12 + 1


def test_a_judge_that_goes_by_position_names_no_winner(project, server):
    server.responder = lambda request: {"reasoning": "It came first.", "winner": "first"}
    found = ask(study_of(project, [("one", "two")] * 8))
    assert (found.flip_rate, found.comparison.verdict) == (1, "inconclusive")
    assert "goes by position" in found.warnings[0]


def test_more_cases_add_up_but_another_criterion_starts_again(project, server):
    server.responder = prefers_good
    study = study_of(project, [("bad", "good")] * 5)
    assert ask(study, most=2).tally.n == 2
    assert ask(study).tally.n == 5
    assert len(server.requests) == 10
    other = ask(study, PairwiseJudge.pin("Which is kinder?"), most=1)
    assert (other.tally.n, other.criterion) == (1, "Which is kinder?")


def test_a_bad_key_stops_the_judging_and_stores_no_choice(project, server):
    server.responder = lambda request: error(401, "Bad key.", code="invalid_api_key")
    study = study_of(project, [("bad", "good")] * 3)
    assert ask(study) is None


def test_failed_calls_are_named_and_ties_that_the_judge_never_saw_are_no_finding(project, server):
    server.responder = lambda request: error(400, "No such field.")
    found = ask(study_of(project, [("bad", "good")] * 3 + [("same", "same")] * 9))
    assert found.sentence == "No verdict: the judge's calls failed."
    assert "3 pairs" in found.warnings[0] and "No such field." in found.warnings[0]
    assert "readable" not in found.basis


def test_peoples_choices_check_the_judge_and_are_not_mixed_with_its_own(project, server):
    server.responder = prefers_good
    study = study_of(project, [("bad", "good")])
    found = ask(study)
    assert "has not been checked" in pairwise_trust(project, found.version)
    pair = found.pairs[0]
    give_choice(
        project, (Answer(pair.baseline_run_id, 0), Answer(pair.variant_run_id, 0)), "first", "Ana"
    )
    assert "agreed with 0%" in pairwise_trust(project, found.version)
    assert result(study).tally == found.tally


@pytest.mark.parametrize(
    ("critic", "verdict"), [("another", "better"), ("scripted-model", "inconclusive")]
)
def test_a_variants_own_critic_cannot_make_it_the_winner(project, server, critic, verdict):
    server.responder = prefers_good
    found = ask(study_of(project, [("bad", "good")] * 9, critic))
    assert found.comparison.verdict == verdict
    assert found.sentence.startswith("The judge prefers omega") == (verdict == "better")
