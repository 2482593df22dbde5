import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft import Issue
from redraft.render.passages import overlay, sentences

ANSWER = "Hello.\n\nReturns take 60 days. Labels are free.\n\nWe are <b>open</b> daily.\n\nBye."


def quoting(*quotes):
    return [Issue(quote=quote, problem="Wrong.") for quote in quotes]


def test_each_issue_sits_on_its_passage_with_what_became_of_it():
    issues = quoting("60 days", "labels are FREE", "open", "", "not there")
    laid = overlay(ANSWER, issues, ANSWER.replace("60", "30"))
    assert [each.issues for each in laid.passages] == [[], [0, 1], [2], []]
    assert (laid.loose, laid.fates) == ([3, 4], {0: "changed", 1: "changed nearby", 2: "ignored"})
    assert "<del><mark>60</mark></del><ins>30</ins>" in laid.html(laid.passages[1:2])
    assert "&lt;b&gt;<mark>open</mark>" in laid.html(laid.passages[2:])


def test_a_revision_that_changed_nothing_ignored_everything_and_none_judges_nothing():
    assert overlay(ANSWER, quoting("Bye", ""), ANSWER).fates == {0: "ignored", 1: "ignored"}
    assert overlay(ANSWER, quoting("Bye", "")).fates == {}


def test_one_long_paragraph_is_cut_into_sentences_but_not_inside_a_quote():
    text = " ".join(f"Fact {n} costs 1.5 dollars." for n in range(40))
    laid = overlay(text, quoting("7 costs 1.5 dollars. Fact 8"), text)
    assert len(laid.passages) == 39 and laid.passages[7].issues == [0]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("1. Go now. It is 5. Then e.g. rest.", ["1. Go now.", "It is 5.", "Then e.g. rest."]),
        ("好。不好。", ["好。", "不好。"]),
    ],
)
def test_sentences_to_pick(text, found):
    assert sentences(text) == found


TEXT = st.lists(
    st.sampled_from(["a", "Bb", " ", "\n", "\n\n", ". ", "好。", "word " * 50]), max_size=25
).map("".join)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXT, TEXT, st.lists(TEXT.map(lambda text: text[:8]), max_size=3))
def test_no_text_and_no_issue_is_lost(before, after, quotes):
    laid = overlay(before, quoting(*quotes), after)
    changes = [change for each in laid.passages for change in each.changes]
    assert "".join(text for kind, text in changes if kind != "added") == before
    assert "".join(text for kind, text in changes if kind != "removed") == after
    placed = [at for each in laid.passages for at in each.issues]
    assert sorted(placed + laid.loose) == list(range(len(quotes)))
