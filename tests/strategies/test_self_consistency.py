import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.strategies.voting import cast_votes, tally
from support.running import run_strategy
from support.scripted_server import Reply, error, hang

ESSAY = "is a long answer of many words, which no other sample will repeat exactly."


def votes(*answers, on="auto"):
    cast = cast_votes(dict(enumerate(answers)), on)
    return cast and list(cast.values())


@pytest.mark.parametrize(
    ("answers", "normalised"),
    [
        (["Billing.", "billing", "**BILLING**", '"Billing".', "The answer is billing!"], "billing"),
        (["1,000", "1000", "1000.0", "$1,000.00.", "1 thousand", "1000 dollars"], "1000"),
        ([r"$\boxed{18}$", r"\(18\).", "$18$", "$18"], "18"),
        (["1/2", "0.50", ".5"], "0.5"),
        (["1 egg", "1 eggs", "1"], "1"),
    ],
)
def test_spellings_of_one_answer_agree(answers, normalised):
    assert votes(*answers) == [normalised] * len(answers)


@pytest.mark.parametrize(
    "answers",
    [
        ["5 km", "5 miles"],
        ["$5", "€5"],
        ["-5", "5"],
        ["C", "C++", "C#"],
        ["007", "7"],
        ["1,2", "1.2", "12"],
        ["Plan 3", "Tier 3"],
        ["3 or 4", "4"],
    ],
)
def test_different_answers_stay_apart(answers):
    assert len(set(votes(*answers))) == len(answers)


def test_free_text_is_counted_only_when_a_majority_repeats_it():
    assert votes(ESSAY, ESSAY, f"This {ESSAY}") is not None
    assert votes(f"A {ESSAY}", f"B {ESSAY}", "Short") is None
    assert votes("The capital is Paris", "It is Paris, in France", "Paris") is None


def test_a_vote_on_numbers_reads_whole_sentences():
    assert votes(f"18 {ESSAY}", "No idea", "So 9 * 2 = $18.", on="number") == ["18", "18"]


@given(st.lists(st.text("aA1,.$ -/", min_size=1).filter(str.strip), min_size=1, max_size=9))
def test_every_answer_is_counted_once_and_the_winner_has_most(answers):
    groups = [rounds for _, rounds in tally(cast_votes(dict(enumerate(answers)), "text"))]
    assert sorted(n for rounds in groups for n in rounds) == list(range(len(answers)))
    assert len(groups[0]) == max(map(len, groups))


def script_samples(server, *answers):
    server.script(author=[f"Thinking.\nFinal answer: {answer}" for answer in answers])


def test_five_samples_go_out_together_and_the_majority_wins(project, server):
    all_arrived = threading.Barrier(5, timeout=60)
    answers = ["Sales", "Billing.", "billing", "Refund", "BILLING"]
    server.responder = lambda _: Reply(f"Hm.\nFinal answer: {answers[all_arrived.wait()]}")
    run = run_strategy(project, "self_consistency", temperature=0)
    vote = run.details["vote"]
    assert {request.body["temperature"] for request in server.requests} == {0.7}
    assert (vote["tally"][0]["answer"], vote["agreement"], vote["tied"]) == ("billing", 0.6, False)
    assert run.delivered_round == min(vote["tally"][0]["rounds"])
    assert [each.kind for each in run.rounds] == ["sample"] * 5
    assert all(call.reply.endswith(run.rounds[call.round].answer) for call in run.calls)


def test_a_tie_goes_to_the_earliest_sample(project, server):
    script_samples(server, "a", "b", "b", "a")
    run = run_strategy(project, "self_consistency", options={"samples": 4})
    assert (run.delivered_round, run.details["vote"]["tied"]) == (0, True)
    assert "tied" in run.stop_detail


def test_samples_do_not_collapse_into_one_cached_reply(project, server):
    class Cache(dict):
        put = dict.__setitem__

    cache = Cache()
    script_samples(server, *"abcde")
    first, again = (run_strategy(project, "self_consistency", cache=cache) for _ in range(2))
    assert sorted(each.answer for each in first.rounds) == list("abcde")
    assert again.rounds == first.rounds and len(server.requests) == 5


def test_samples_that_fail_a_requirement_have_no_vote(project, server):
    script_samples(server, "bad", "bad", "good")
    run = run_strategy(
        project, "self_consistency", options={"samples": 3}, requirements=["forbidden:bad"]
    )
    assert (run.answer, run.details["vote"]["agreement"]) == ("good", 1 / 3)


def test_a_model_chooses_among_free_text(project, server):
    script_samples(server, *(f"{letter} {ESSAY}" for letter in "ABC"))
    server.script(structured=[{"choice": 3, "agreeing": [1, 1, 9]}])
    run = run_strategy(project, "self_consistency", options={"samples": 3})
    assert (run.delivered_round, run.calls[-1].role) == (2, "utility")
    assert run.details["vote"]["tally"][0]["rounds"] == [0, 2]


def test_an_unreadable_choice_claims_no_agreement(project, server):
    server.script(structured=[{"choice": 7}, "Hm"])
    run = run_strategy(
        project, "self_consistency", options={"vote_on": "consensus", "reasoning": False}
    )
    assert run.delivered_round == 0 and "vote" not in run.details
    assert "No consensus" in run.stop_detail


def test_a_failed_sample_is_an_error_not_a_smaller_vote(project, server):
    server.script(error(400))
    assert run_strategy(project, "self_consistency").stop_reason == "error"


@pytest.mark.parametrize("place", [0, 1, 4])
def test_a_run_that_ends_early_delivers_its_majority(project, server, place):
    replies = [f"Final answer: {answer}" for answer in ("41", "42.", "42", "40")]
    replies.insert(place, hang())
    server.script(author=replies)
    run = run_strategy(project, "self_consistency", max_seconds=3)
    assert (run.stop_reason, len(run.rounds), run.answer.rstrip(".")) == ("budget", 4, "42")
