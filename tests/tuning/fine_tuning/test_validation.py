import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.errors import RedraftError
from redraft.tuning.fine_tuning import validation
from redraft.tuning.fine_tuning.examples import OUTPUTS, ROLES, preference_example
from redraft.tuning.fine_tuning.validation import readiness, validate_file
from support.tuning import chat, jsonl

USER = {"role": "user", "content": "Hi"}
ANSWER = {"role": "assistant", "content": "Hello"}
CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
PAIR = preference_example([USER], "Good", "Bad")


def on_lines(problems):
    return [(each.line, each.message) for each in problems if each.line]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"messages": [\n', "Bad JSON"),
        (b'{"messages": NaN}\n', "NaN"),
        (b'{"n": ' + b"9" * 5000 + b"}\n", "too large"),
        (b"[" * 90_000 + b"\n", "nested too deeply"),
        (b'{"messages": "caf\xe9"}\n', "not UTF-8"),
        (jsonl(chat("\ud800")), "half of a character"),
        (jsonl([chat("Hi")]), "one JSON object"),
        (jsonl({"prompt": "Hi", "completion": "Hello"}), "no messages"),
        (jsonl({"messages": []}), "no messages"),
        (jsonl({"messages": [{"role": "robot", "content": "Hi"}, ANSWER]}), 'unknown role "robot"'),
        (jsonl({"messages": [{"role": ["user"], "content": "Hi"}, ANSWER]}), "no role"),
        (jsonl(chat("Hi", " \n")), "Message 2 has empty content"),
        (jsonl(chat(7)), "neither text nor"),
        (jsonl({"messages": [USER, {"role": "assistant", "tool_calls": []}]}), "empty content"),
        (jsonl({"messages": [USER, ANSWER | {"tool_calls": [{}]}]}), "names no function"),
        (jsonl({"messages": [USER, ANSWER, USER]}), "last turn must be the assistant's"),
        (jsonl(PAIR), "a preference example in a file of chat"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_reported_on_its_line_and_the_rest_is_still_read(line, message):
    found = validate_file(jsonl(chat("A")) + b"\n" + line + jsonl(chat("B")))
    [(number, said)] = on_lines(found.errors)
    assert (number, found.valid, found.examples, found.valid_examples) == (3, False, 3, 2)
    assert message in said


def test_warnings_leave_a_file_valid():
    spaced = json.dumps(chat("Hi"), separators=(" , ", " : ")).encode() + b"\n"
    lines = jsonl(chat("Hi"), chat("word " * 4000), {"messages": [ANSWER]}) + spaced
    found = validate_file(lines)
    assert found.valid
    assert on_lines(found.warnings) == [
        (2, "It is long: about 5,010 tokens, over 4,000."),
        (3, "It has no user turn."),
        (4, "It is a duplicate of line 1."),
    ]
    assert "The set is small. Too few: 3 examples" in found.warnings[-1].message
    assert len(on_lines(validate_file(lines, max_tokens=6000).warnings)) == 2
    assert validate_file(jsonl(*(chat(f"Q{n}") for n in range(50)))).warnings == []


def test_a_key_that_the_format_lacks_is_a_warning():
    found = validate_file(jsonl({"messages": [USER | {"remarks": "checked"}, ANSWER]}))
    assert found.valid
    assert '"remarks"' in found.warnings[0].message


def test_tool_turns_parts_and_pairs_are_valid():
    calling = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    result = {"role": "tool", "tool_call_id": "1", "content": "42"}
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "x"}}]
    turns = [{"messages": [USER, calling]}, {"messages": [USER, calling, result, ANSWER]}]
    assert validate_file(jsonl(*turns, chat(parts))).errors == []
    assert validate_file(jsonl(PAIR)).sentence.startswith("Valid: 1 example in the preference")
    assert not validate_file(jsonl(preference_example([USER], "Same", "Same"))).valid


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_give_the_same_examples(encoding, ending):
    examples, read = [chat("Café\u2028☕"), chat("Two")], []
    text = ending.join(json.dumps(each, ensure_ascii=False) for each in examples)
    found = validate_file(text.encode(encoding), on_example=read.append)
    assert read == examples
    assert any("plain UTF-8" in each.message for each in found.warnings) == (encoding != "utf-8")


def test_a_huge_line_is_one_error(monkeypatch):
    monkeypatch.setattr(validation, "_LONGEST_LINE", 200)
    found = validate_file(jsonl(chat("x" * 1000), {"messages": []}))
    assert [each.line for each in found.errors] == [1, 2]
    assert "longer than 200" in found.errors[0].message


def test_a_line_of_too_many_values_is_one_error_and_a_text_full_of_commas_is_none():
    crowded = json.dumps({"messages": [{}] * 60_000})
    turns = [{"role": role, "content": 'a, ["b\\", {' * 60_000} for role in ("user", "assistant")]
    found = validate_file(f"{crowded}\n{json.dumps({'messages': turns})}\n".encode())
    assert list(map(str, found.errors)) == [
        "Line 1: The line has more than the limit of 100,000 values."
    ]
    assert found.valid_examples == 1


def test_an_empty_file_is_not_valid_and_a_missing_one_is_an_error(tmp_path):
    assert on_lines(validate_file(b"\n \n").errors) == [(1, "The file has no examples.")]
    with pytest.raises(RedraftError, match="Can't read"):
        validate_file(tmp_path / "absent.jsonl")


def test_the_cookbooks_files(reference_data):
    toy = validate_file(reference_data / "finetune" / "toy_chat_fine_tuning.jsonl")
    assert (toy.valid, toy.examples) == (True, 5)
    [(no_user, first), (long, second)] = on_lines(toy.warnings)
    assert (no_user, first, long, second[:10]) == (4, "It has no user turn.", 5, "It is long")
    drone = validate_file(reference_data / "finetune" / "drone_training.jsonl")
    assert (drone.valid, drone.examples) == (True, 103)


def test_readiness():
    said = [readiness(n).partition(":")[0] for n in (49, 50, 99, 100)]
    assert said == ["Too few", "Just enough to try", "Just enough to try", "Ready"]
    assert readiness(500) == "Ready: 500 examples."


MESSAGE_KEYS = ["role", "content", "type", "text", "tool_calls", "function_call", "name", "weight"]
KEYS = st.sampled_from([*MESSAGE_KEYS, "function", "messages", "input", "tools", *OUTPUTS])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from([*ROLES, "", "text"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
MESSAGES = st.lists(st.dictionaries(KEYS, VALUES, max_size=2).map(lambda d: ANSWER | d), max_size=2)
LINES = (VALUES | MESSAGES.map(lambda messages: {"messages": messages})).map(jsonl)
STARTS = st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xff\xfe\0\0", b"{\0"])


@settings(max_examples=200)
@given(LINES | st.builds(bytes.__add__, STARTS, st.binary(max_size=30)))
def test_any_bytes_get_a_report(content):
    found = validate_file(content)
    assert found.valid == (0 < found.examples == found.valid_examples)
    assert all(str(each).encode() for each in found.errors + found.warnings)
