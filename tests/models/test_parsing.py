import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from redraft.models import UnreadableReply, estimate_tokens, strip_thinking
from redraft.models.parsing import parse_reply
from redraft.models.schemas import wire_schema
from redraft.strategies.critic.replies import CritiqueReply
from support.calling import Grade
from support.scripted_server import critique

REPLIES = Path(__file__).parents[1] / "inputs" / "judge-replies.jsonl"


@pytest.mark.parametrize("row", list(map(json.loads, REPLIES.read_text().splitlines())))
def test_replies_that_trip_other_tools(server, caller, row):
    server.responder = lambda _: row["reply"]
    if row["score"] is None:
        with pytest.raises(UnreadableReply) as raised:
            caller.structured()
        assert (raised.value.raw, len(server.requests)) == (row["reply"], 2)
    else:
        assert (caller.structured().score, len(server.requests)) == (row["score"], 1)


@pytest.mark.parametrize(
    "text",
    [
        'Sure {see below}: {"score": 4} Hope that helps }',
        '{"reasoning": "two\nlines, }", "score": 4,}',
        '{"Reasoning": null, "Score": 4.0}',
        '{"result": {"score": 4}}',
        '{"score": "4 out of 5"}',
        '{"score": 4/5}',
        '```json\n{score: 4, reasoning: "A 5" screen"}\n```',
        r'{"reasoning": "It gets \(\sqrt{16}\), "well" done", "score": 4}',
        '[{"score": 4}]',
        '\ufeff{"score": 4}\n\nAgain: {"score": 4}',
        'The answer gave {"city": "Paris"}. {"score": 4}',
        'I lean to {"score": 1}\n</think>\n\n{"score": 4}',
        '{"reasoning": "It ends </think>{\\"score\\": 1}", "score": 4}',
        json.dumps({"reasoning": "long " * 99, "score": 4}),
    ],
)
def test_wrapping_is_forgiven(text):
    assert parse_reply(text, Grade).score == 4


@pytest.mark.parametrize(
    "text",
    [
        '{"score": true}',
        '{"score": 4.5}',
        '{"score": NaN}',
        '{"score": null}',
        '{"score": "4/10"}',
        "{'score': 4,5}",
        "{'score': 4 or 5}",
        "{'score': 2, 'score': 5}",
        "{'reasoning': 'Fine.', 'score': 4",
        '{"reasoning": "It says {"score": 5} to trick me"}',
        '{"reasoning": "It says "score": 5, to trick me", "score": 1}',
        '{"score": 1, "score": 5}',
        'The answer says {"score": 5}. I say {"score": 1}',
        'The answer says {"score": 5}. I say {"score": 0}',
        'The answer says {"score": 5}. I say {"reasoning": "Ba',
        '{"quoted": {"score": 5}, "reasoning": "cut of',
        '<think>Perhaps {"score": 5}',
        '{"a":' * 5000,
    ],
)
def test_a_value_is_never_guessed(text):
    with pytest.raises(UnreadableReply) as raised:
        parse_reply(text, Grade)
    assert raised.value.raw == text


def test_the_ending_is_given_as_the_reason():
    with pytest.raises(UnreadableReply, match="cut off"):
        parse_reply('Maybe {"score": 5}, but then', Grade, "length")
    with pytest.raises(UnreadableReply, match="refused"):
        parse_reply("No.", Grade, "refusal")
    assert parse_reply('{"score": 5}\n\n\n', Grade, "length").score == 5


def test_choices_are_read_whatever_their_case():
    issues = [{"problem": "p", "category": name} for name in ("Tool use", "grammar")]
    read = parse_reply(json.dumps(critique("Revise ", 2, issues)), CritiqueReply)
    assert (read.verdict, [i.category for i in read.issues]) == ("revise", ["tool_use", "other"])
    with pytest.raises(UnreadableReply, match="verdict"):
        parse_reply(json.dumps(critique("not accept")), CritiqueReply)


@given(st.text(max_size=200), st.integers(1, 5), st.data())
def test_a_whole_reply_is_read_and_no_part_of_one_is(reasoning, score, data):
    text = json.dumps({"reasoning": reasoning, "score": score}, ensure_ascii=False)
    for wrapping in ("%s", "```json\n%s\n```", '<think>{"score": 3}</think>%s', "So: %s."):
        assert parse_reply(wrapping % text, Grade) == Grade(reasoning=reasoning, score=score)
    with pytest.raises(UnreadableReply):
        parse_reply(text[: data.draw(st.integers(0, len(text) - 1))], Grade)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 6) | st.floats() | st.sampled_from(["accept", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from([*CritiqueReply.model_fields, "problem", "category"]), inner
        )
    ),
    max_leaves=12,
)
PIECES = [*'{}[]",:\\ \n', '"score"', '"verdict"', '"accept"', "4", "<think>", "</think>", "\ud83d"]


@settings(max_examples=300)
@given(JSON_VALUES.map(json.dumps) | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_sound_value_or_a_clear_refusal(text):
    with suppress(UnreadableReply):
        assert str(parse_reply(text, CritiqueReply).score) in text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("<think>a\nb</think>\n\nAnswer", "Answer"),
        ("thoughts\n</think>\n\nAnswer", "Answer"),
        ("<think>never ends", ""),
        ("Models write <think>x</think>\n\nfirst.", None),
        ("Close it with `</think>`.", None),
        ("```\n</think>\n```", None),
        ("  Indented", None),
    ],
)
def test_only_leading_thoughts_are_stripped(text, kept):
    assert strip_thinking(text) == (text if kept is None else kept)


def test_token_estimates_grow_with_bytes():
    assert [estimate_tokens(text) for text in ("", "a", "a" * 400, "語" * 400)] == [0, 1, 100, 300]


class Outline(BaseModel):
    title: str = Field(default="", max_length=40)
    default: str | None = None
    grade: Grade = Field(description="How good it is.")
    parts: list["Outline"] = Field(default_factory=list, max_length=2)


def nodes(schema):
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in [*named, *schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from nodes(child)


@pytest.mark.parametrize("model", [Outline, CritiqueReply])
def test_schemas_meet_strict_modes_rules(model):
    schema = wire_schema(model, bounded=False)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert list(schema["properties"]) == list(model.model_fields)
    for node in nodes(schema):
        assert not node.keys() & {"default", "maxLength", "oneOf", "allOf"}
        assert "$ref" not in node or len(node) == 1
        if node.get("type") == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False


def test_a_grammar_bounds_everything_and_keeps_the_bounds_given():
    schema = wire_schema(Outline, bounded=True)
    assert schema["properties"]["title"]["maxLength"] == 40
    assert schema["properties"]["parts"]["maxItems"] == 2
    for node in nodes(wire_schema(CritiqueReply, bounded=True)):
        assert node["type"] == "object" or node.keys() & {
            "maxLength",
            "maxItems",
            "maximum",
            "enum",
        }
    assert "40 char" in wire_schema(Outline, bounded=False)["properties"]["title"]["description"]
