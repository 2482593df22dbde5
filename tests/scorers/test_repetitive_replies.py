"""Replies that repeat themselves are read rightly. Each of these once took quadratic time."""

import pytest

from redraft.models import UnreadableReply
from redraft.models.parsing import parse_reply
from redraft.scorers.judges.prompt import Judgement
from redraft.scorers.reading.choices import read_choice
from redraft.scorers.reading.numbers import read_answer
from redraft.scorers.reading.words import same_words


def test_a_heap_of_accents_is_compared():
    heap = "\u0316\u0301" * 300_000
    assert same_words(f"A{heap}", f"a{heap}")
    assert not same_words(f"a{heap}", f"a{heap}\u0301")


def test_a_choice_is_read_past_blank_space():
    assert read_choice("Well," + " " * 19_000 + "it is B.", {"A": "", "B": ""}).named == ["B"]


def test_a_number_is_read_past_many_givens():
    assert read_answer("It is 7" + " in 2 days" * 1500, "How many in 2 days?").value == 7


def test_loose_json_is_read_past_blank_lines():
    reply = "{'reasoning': 'Fine.'," + "\n" * 19_000 + "'score': 4}"
    assert parse_reply(reply, Judgement).score == 4


@pytest.mark.parametrize(
    ("reply", "says"),
    [('{"score": 4}' * 9000, "over 100,000"), ('{"score": 4, "a": ' + "(" * 19_000 + "}", "JSON")],
    ids=["objects", "brackets"],
)
def test_a_verdict_that_runs_on_is_unreadable(reply, says):
    with pytest.raises(UnreadableReply, match=says):
        parse_reply(reply, Judgement)


def test_long_thinking_does_not_count_against_a_verdict():
    reply = f'<think>{"Hmm. " * 100_000}</think>{{"reasoning": "Fine.", "score": 4}}'
    assert parse_reply(reply, Judgement).score == 4
