import pytest

from redraft.strategies.reasoning import split_reasoning
from support.running import run_strategy


@pytest.mark.parametrize(
    "ending",
    [
        "Final answer: 42",
        "**Final answer:** 42",
        "**Final Answer**: 42",
        "**Final answer: 42**",
        "## Final answer\n\n42",
        "### Final answer:\n42",
        "The final answer is: 42",
    ],
)
def test_the_marker_is_read_however_it_is_dressed(ending):
    assert split_reasoning(f"Six sevens.\n{ending}") == ("Six sevens.", "42")


def test_the_last_marker_counts_and_an_answer_keeps_its_lines():
    reply = "Final answer: 41\nNo, wait.\nFinal answer:\n- **a**\n- b"
    assert split_reasoning(reply).answer == "- **a**\n- b"


def test_reasoning_is_kept_apart_from_the_answer(project, server):
    server.script("Six sevens make 42.\nFinal answer: 42")
    run = run_strategy(project, "chain_of_thought", requirements=["max_words:1"])
    assert (run.stop_reason, run.answer, len(run.calls)) == ("done", "42", 1)
    assert run.rounds[0].details == {"reasoning": "Six sevens make 42."}


@pytest.mark.parametrize("first", ["Six sevens.", "Six sevens.\nFinal answer:"])
def test_an_unmarked_answer_is_asked_for_alone(project, server, first):
    server.script(first, "42")
    run = run_strategy(project, "chain_of_thought")
    assert (run.answer, run.rounds[0].details["reasoning"]) == ("42", "Six sevens.")


LETTER = "Dear Sam,\nThis is our final answer: no refund.\nRegards"


@pytest.mark.parametrize("replies", [[f"Be firm.\nFinal answer: {LETTER}"], [LETTER, LETTER]])
def test_a_letter_is_not_cut_at_its_own_words(project, server, replies):
    server.script(*replies)
    assert run_strategy(project, "chain_of_thought").answer == LETTER


def test_a_marker_that_may_be_part_of_the_answer_is_asked_about(project, server):
    letter = "Dear Sam,\nFinal answer: no refund.\nRegards"
    server.script(f"Be firm.\nFinal answer:\n{letter}", letter)
    assert run_strategy(project, "chain_of_thought").answer == letter


def test_a_tiny_model_gets_its_notes_first_and_the_question_as_it_was_asked(
    project, server, monkeypatch
):
    monkeypatch.setattr("redraft.models.ModelChoice.short_prompts", True)
    server.script("Six sevens.", '{"n": 42}')
    run = run_strategy(project, "chain_of_thought", system="Reply in JSON.")
    system, question = server.requests[-1].messages
    assert system["content"].endswith("Six sevens.\n\nReply in JSON.")
    assert (question["content"], run.answer) == (run.question, '{"n": 42}')
