import json

import pytest

from redraft.core.records import Case, Run, Variant
from redraft.scorers.checks import parse_check
from support.samples import applied

METALS = "Which is a metal?\nA. Wood\nB. Iron\nC. Iron oxide\nD. Vitamin C"


def outcome(reply, expected, question=METALS, **fields):
    run = Run(case=Case(input=question, expected=expected, **fields), variant=Variant(name="v"))
    return applied(parse_check("choice"), reply, run).passed


# fmt: off
CHOOSES_B = [
    "B", "b", "(b)", "B)", "B. Iron", "iron.", "**Iron**", r"\boxed{\text{B}}", "Option B",
    "A metal? That is iron.", "I think it is B.", "The answer is (B) because A is a plant.",
    "B) Iron. Wood is a plant.", "It is B, not A.", "Not A, but B", "答案是B",
    "A. Wood: no\nB. Iron: yes\nC. Iron oxide: no\n\nAnswer: B", "The answer is b.",
    "Wood burns. Iron conducts. So it is iron.", '{"answer": "B"}', "Answer: A\nFinal answer: B",
    "A is wrong. B is right.",
]
NO_PASS = [
    "A", "C. Iron oxide", "Iron oxide", "Vitamin C", "A or B", "B or C", "Answer: B/C",
    "Answer: B. Or maybe C.", "Both A and B", "Iron or wood", "B. Wood", "It is not B.",
    "Because I can't tell.", "Answer: A. B is a common mistake.", "B, but possibly D", "b or c",
    r"\boxed{A} or \boxed{B}", "B is close. Answer: none of them",
]
# fmt: on


@pytest.mark.parametrize("reply", CHOOSES_B)
def test_a_choice_is_read_by_letter_or_by_text(reply):
    assert [outcome(reply, each) for each in ("B", "Iron", "(B) Iron")] == [True] * 3
    assert outcome(reply, "A") is False


@pytest.mark.parametrize("reply", NO_PASS)
def test_another_choice_or_a_hedge_is_no_pass(reply):
    assert outcome(reply, "B") is False


def test_going_through_the_options_without_choosing_is_unscored():
    assert outcome("A. Wood burns.\nB. Iron rusts.", "B") is None


@pytest.mark.parametrize(
    ("reply", "chosen"),
    [
        ("Yes, they do. No doubt.", "Yes"),
        ("**No.** They can't.", "No"),
        ("No it isn't", "No"),
        ("That is not true.", "No"),
        ("True", "Yes"),
        ("You might say yes. The answer is no.", "No"),
        ("I have no idea.", None),
        ("No one knows.", None),
        ("Yes and no.", None),
        ("Yes or no", None),
        ("I can't say whether that is true.", None),
    ],
)
def test_yes_or_no(reply, chosen):
    for question in ("Do bats see?", "Do bats see?\nOptions:\n- Yes\n- No"):
        passes = [each for each in ("Yes", "No") if outcome(reply, each, question)]
        assert passes == ([chosen] if chosen else [])


@pytest.mark.parametrize(
    "question",
    [
        "How many?\nOptions:\n(A) 4\n(B) 14\n(C) 4.5",
        "How many? A)4 B)14 C)4.5",
        "Example:\nA. 1\nB. 2\n\nHow many?\nA. 4\nB. 14\nC. 4.5",
    ],
)
def test_options_are_found_in_the_question(question):
    assert [outcome(f"It is {n}.", "(A)", question) for n in (4, 14, 4.5)] == [True, False, False]


def test_options_are_found_in_columns():
    assert outcome("Iron", "B", "Which?", vars={"A": "Wood", "B": "Iron"}) is True


def test_an_expected_answer_that_is_no_option_is_unscored():
    assert outcome("Gold", "Gold") is None


def test_it_reads_real_replies_as_their_study_did(reference_data):
    agreed = []
    with (reference_data / "self-reflection" / "aqua_traces.jsonl").open() as lines:
        for row in map(json.loads, lines):
            tried = row["baseline"]
            found = outcome(tried["response"], row["correct_answer"], row["problem"])
            agreed += (
                [found is (tried["score"] == "1")] if tried["agent_answer"] in [*"ABCDE"] else []
            )
    assert len(agreed) > 100 and all(agreed)
