from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.runs.diffing import diff_html, word_diff

prose = st.lists(st.sampled_from([*"ab ,.\n\t<日本", "the ", "1,000", "don't", "\r\n"])).map(
    "".join
)


def changed(before, after):
    return [(kind, text) for kind, text in word_diff(before, after) if kind != "same"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(prose | st.text(), prose)
def test_both_texts_can_be_rebuilt(before, after):
    changes = word_diff(before, after)
    assert "".join(text for kind, text in changes if kind != "added") == before
    assert "".join(text for kind, text in changes if kind != "removed") == after


def test_whole_words_and_numbers_change():
    assert changed("It costs 1,000.50 now.", "It costs 1,200.50 now.") == [
        ("removed", "1,000.50"),
        ("added", "1,200.50"),
    ]
    assert changed("same", "same") == []


def test_text_without_spaces_changes_by_character():
    assert changed("今日は晴れです", "今日は曇れです") == [("removed", "晴"), ("added", "曇")]


def test_a_lone_small_word_does_not_split_a_rewrite():
    assert changed("Keep cats of Rome", "Keep dogs of Paris") == [
        ("removed", "cats of Rome"),
        ("added", "dogs of Paris"),
    ]


def test_long_texts_are_still_compared_by_word():
    before = "".join(f"Line {number} says much the same thing.\n" for number in range(3000))
    after = before.replace("Line 1500 says", "Line 1500 said")
    assert changed(before, after) == [("removed", "says"), ("added", "said")]


def test_html_is_escaped_and_quoted_passages_are_marked():
    assert diff_html("<b> is 60 days", "<b> is 30 days", ["60 days"]) == (
        "&lt;b&gt; is <del><mark>60</mark></del><ins>30</ins><mark> days</mark>"
    )
