import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.strategies.revision import _streamed, same_text, split_note


@pytest.mark.parametrize(
    "reply",
    [
        "Paris.\n\n<revision_note>Fixed it.</revision_note>",
        "<Revision_Note>Fixed it.</Revision_Note>\nParis.",
        "Paris.\n\n---\n<revision_note>Fixed it.",
    ],
)
def test_the_note_never_stays_in_the_answer(reply):
    assert split_note(reply, "Lyon.") == ("Paris.", "Fixed it.")


@pytest.mark.parametrize(
    ("previous", "reply"),
    [
        ("<note>Buy milk</note>", "<note>Buy oat milk</note>"),
        ("<answer>41</answer>", "<answer>42</answer>"),
        ("v2\n\nChanges made:\n- one", "v2\n\nChanges made:\n- one\n- two"),
        ("v2 is out.", "v2 is out.\n\n## What changed\n- Faster start"),
        ("Fine.", "Corrected version:\nThey're here.\n<note>Mind the apostrophe</note>"),
        ("41", "<answer>42</answer>"),
        ("Lyon.", "Paris.\n\nNote: it is busy in June."),
        ("Lyon.", "What changed in 1789 was the government."),
    ],
)
def test_the_answers_own_markup_stays(previous, reply):
    assert split_note(reply, previous) == (reply, "")


def test_no_part_of_the_note_streams():
    reply = "Paris.\n<revision_note>Fixed it.</revision_note>"
    assert all("Paris.".startswith(_streamed(reply[:end], "")) for end in range(len(reply) + 1))


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["<revision_note>", "</revision_note>", "<answer>", "a", "\n"])))
def test_no_mix_of_tags_leaks_one(pieces):
    assert "revision_note" not in split_note("".join(pieces))[0]


def test_a_changed_indent_is_a_change():
    assert same_text("a  b \nc", "a b\nc\n")
    assert not same_text("if a:\nb", "if a:\n    b")
