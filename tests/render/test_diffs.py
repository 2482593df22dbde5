import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.render import matching
from redraft.render.diffs import diff_html, word_diff

prose = st.lists(st.sampled_from([*"ab ,.\n\t<日本", "the ", "1,000", "don't", "\r\n"])).map(
    "".join
)


def changed(before, after):
    return [(kind, text) for kind, text in word_diff(before, after) if kind != "same"]


@settings(max_examples=300)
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


@settings(max_examples=300)
@given(st.text("ab", max_size=80), st.text("abc", max_size=80))
def test_lists_that_are_cut_into_pieces_still_line_up(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "_PIECE", 8)
        found = matching.matches(old, new)
    old_done = new_done = 0
    for i, j, size in found:
        assert i >= old_done and j >= new_done
        assert old[i : i + size] == new[j : j + size] != ""
        old_done, new_done = i + size, j + size


def test_repetitive_texts_show_just_what_changed():
    assert changed(str([0] * 700), str([1] * 700)) == [
        ("removed", str([0] * 700)[1:-1]),
        ("added", str([1] * 700)[1:-1]),
    ]
    zeros = [0] * 30_000
    marked = [*zeros[:9], 1, *zeros[10:20_000], 2, *zeros[20_001:]]
    changes = changed(str(zeros), str(marked))
    assert sum(len(text) for _, text in changes) < 20
    assert [text.strip(" ,") for kind, text in changes if kind == "added"] == ["1", "2"]


def test_a_long_passage_cut_from_one_line_is_one_change():
    words = [f"word{number}" for number in range(40_000)]
    after = " ".join([*words[:100], *words[25_000:], "end"])
    assert changed(" ".join(words), after) == [
        ("removed", " " + " ".join(words[100:25_000])),
        ("added", " end"),
    ]


def test_an_added_sentence_is_not_split_by_words_that_it_shares():
    before, added = "Hello. We will refund you.", " We are sorry that you will wait."
    [(kind, text)] = changed(before, f"Hello.{added} We will refund you.")
    assert (kind, sorted(text.split())) == ("added", sorted(added.split()))


def test_html_is_escaped():
    assert diff_html("<b> is 60 days", "<b> is 30 days") == (
        "&lt;b&gt; is <del>60</del><ins>30</ins> days"
    )
