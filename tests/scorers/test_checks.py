import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.records import Call, Case, Run, Variant
from redraft.scorers.checks import CHECKS, CheckError, parse_check, text
from redraft.scorers.numbers import final_number, format_number

SCHEMA = (
    'json_schema:{"type": "object", "required": ["id"], "properties": {"id": {"pattern": "^A"}}}'
)


def run_with(expected=None, **fields):
    return Run(case=Case(input="Q", expected=expected), variant=Variant(name="v"), **fields)


@pytest.mark.parametrize(
    ("spec", "answer", "expected", "passed", "says"),
    [
        ("max_words:3", "one two three", None, True, "3 words"),
        ("max_words:3", "one two\nthree four", None, False, "4 words; the limit is 3"),
        ("max_words:2", "- one\n- two", None, True, "2 words"),
        ("max_words:3", "今天天气很好", None, False, "6 words"),
        ("min_words:2", "one", None, False, "1 word;"),
        ("contains:Refund", "A REFUND is due", None, True, "Refund"),
        ("contains:a: b", "see A:  b", None, True, "a: b"),
        ("contains:cat|dog", "a dog", None, True, "dog"),
        (r"contains:a\|b", "a", None, False, "a|b"),
        ("contains", "Le cafe\u0301", "Café", True, "Café"),
        ("contains", "anything", " ", None, "no expected answer"),
        ("contains_all:cat|dog", "a dog", None, False, "cat"),
        ("not_contains:cat", "a cat", None, False, "It contains"),
        ("not_equals", "a", None, None, "no expected answer"),
        ("starts_with:dear", " Dear Ann", None, True, "dear"),
        ("forbidden:As an AI", "It has an airbag", None, True, "none"),
        ("forbidden:as an AI|I cannot help", "AS  AN\nai, I think", None, False, "as an AI"),
        ("forbidden:I can't", "I can’t say", None, False, "I can't"),
        ("forbidden:I can’t", "i can't say", None, False, "I can’t"),
        ("forbidden:I can", "I can't say", None, True, "none"),
        ("forbidden:Acme", "_Acme's_ best", None, False, "Acme"),
        ("forbidden:C++", "Use C++.", None, False, "C++"),
        ("forbidden:抱歉", "非常抱歉了", None, False, "抱歉"),
        ("equals", " PARIS\n", "Paris", True, "Paris"),
        ("equals", "7", "007", False, "not “007”"),
        ("equals:NA", "na", None, True, "NA"),
        (r"regex:ord-\d{3}", "See ORD-123", None, True, "ORD-123"),
        ("regex:(?-i)ord", "ORD", None, False, "Nothing matches"),
        ("number", "3 + 4 makes 7.", "7", True, "is 7"),
        ("number", "7 or rather 8", "7", False, "is 8; expected 7"),
        ("number", "0.30000000000000004", "0.3", True, "expected 0.3"),
        ("number", "10000000001", "10000000000", False, "expected"),
        ("number", "I don't know", "7", False, "no number"),
        ("number", "7", "seven", None, "has no number"),
        ("number:0.01", "3.15", "3.14", True, "within 0.01"),
        ("number:0.01", "3.16", "3.14", False, "within 0.01"),
        ("number:2%", "-102", "-100", True, "within 2%"),
        ("number:=42", "42", None, True, "42"),
        ("number:=-42+-0.5", "-42.5", "1", True, "within 0.5"),
        ("json", '```json\n{"a": 1}\n```', None, True, "valid"),
        ("json:strict", '```json\n{"a": 1}\n```', None, False, "not valid"),
        ("json", 'Here: {"a": 1}', None, False, "line 1"),
        ("json", '{"a": NaN}', None, False, "NaN"),
        pytest.param("json", "[" * 200_000, None, False, "not valid", id="deep"),
        ("contains_json", 'Here {is} it: {"a": 1}', None, True, "contains"),
        ("json_equals", '{"b": 2.0, "a": "X"}', '{"a": "x", "b": 2}', True, "expected JSON"),
        ("json_equals", '{"a": [true]}', '{"a": [1], "b": 2}', False, "$.a[0] is true, not 1"),
        ("json_equals", "{}", "plain", None, "not JSON"),
        (SCHEMA, '{"id": "A1"}', None, True, "fits"),
        (SCHEMA, '{"id": "B1"}', None, False, "$.id"),
        (SCHEMA, "{}", None, False, "'id' is a required"),
    ],
)
def test_a_check_decides_and_says_why(spec, answer, expected, passed, says):
    result = parse_check(spec).apply(answer, run_with(expected))
    assert result.passed is passed
    assert says in result.reason


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("It costs $1,234.50.", "1234.5"),
        ("a loss of -$5", "-5"),
        ("−3 degrees", "-3"),
        ("pages 10-12", "12"),
        ("- 5", "5"),
        ("1, 2,3,4", "4"),
        ("Preis: 1.234,5", "1234.5"),
        ("1,00,000 rupees", "100000"),
        ("about .5", "0.5"),
        ("so...5", "5"),
        ("1/4 of it", "0.25"),
        ("12 m^2 of H2O", "12"),
        ("1.5e-3", "0.0015"),
        ("2.5 million", "2500000"),
        ("**Answer:** 3 + 4 = 7 eggs in 2 days", "7"),
        ("Answer: 5\nNo, wait.\nFinal answer: 6 (in 2 steps)", "6"),
        ("Answer: 5\nNo, wait, it is 6", "6"),
        ("#### 2. Add them\nThat makes 9", "9"),
        (r"So \boxed{1{,}000} after 3 days", "1000"),
        (r"\boxed{\frac{1}{2}}", "0.5"),
        ("none", None),
    ],
)
def test_the_final_number(answer, number):
    found = final_number(answer)
    assert (None if found is None else format_number(found)) == number


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.decimals(-(10**12), 10**12, places=2))
def test_a_written_number_is_read_back(value: Decimal):
    assert final_number(f"From 3 boxes we get {value:,}.") == value
    assert final_number(format_number(value)) == value


def test_the_number_check_agrees_with_every_gsm8k_flag(reference_data):
    check, agreed = parse_check("number"), []
    with (reference_data / "gsm8k" / "example_model_solutions.jsonl").open() as lines:
        for row in map(json.loads, lines):
            run = run_with(row["ground_truth"])
            for recorded in (each for each in row.values() if isinstance(each, dict)):
                result = check.apply(recorded["solution"], run)
                agreed.append(result.passed is recorded["is_correct"])
    assert (len(agreed), sum(agreed)) == (5276, 5276)


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("max_word:5", "Did you mean max_words"),
        ("max_words", "needs a number"),
        ("max_words:1.5", "whole number"),
        ("max_cost:nan", "needs a number"),
        ("forbidden: | ", "needs some text"),
        ("regex:(", "not valid"),
        ("regex:(a{9999}){9999}", "repeats too many"),
        ("number:about", "tolerance"),
        ("json_schema:schema.json", "needs JSON"),
        ('json_schema:{"type": "thing"}', "schema is not valid"),
    ],
)
def test_a_wrongly_written_check_is_refused(spec, says):
    with pytest.raises(CheckError, match=says):
        parse_check(spec)


def test_a_slow_pattern_is_unscored(monkeypatch):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.02)
    result = parse_check("regex:^(a|aa)+$").apply("a" * 200 + "!", run_with())
    assert result.passed is None
    assert "timed out" in result.reason


def test_a_schema_file_is_read_only_when_allowed(tmp_path):
    file = tmp_path / "schema.json"
    file.write_text('{"type": "array"}')
    check = parse_check(f"json_schema:{file}", files=True)
    assert check.name == f"json_schema:{file}"
    assert parse_check(check.spec).apply("{}", run_with()).passed is False


def test_a_schema_never_fetches_a_reference(server):
    check = parse_check(f'json_schema:{{"$ref": "{server.origin}/schema"}}')
    fetched = []
    server.routes["/schema"] = lambda request: fetched.append(request) or {}
    assert check.apply("{}", run_with()).passed is None
    assert not fetched


def test_checks_on_tools_cost_and_time():
    calls = [
        Call(role="author", model="m", cost=0.02, seconds=1),
        Call(role="tool", model="calculator"),
        Call(role="critic", model="m", cost=0.01, seconds=1),
        Call(role="tool", model="wikipedia", parameters={"asked_by": "critic"}),
        Call(role="judge", model="m", cost=5, seconds=50, scorer="helpfulness"),
    ]
    run = run_with(calls=calls)
    passing = ["tool_used", "tool_used:Calculator", "max_cost:0.03", "max_seconds:2"]
    failing = ["tool_used:wikipedia", "max_cost:$0.029", "max_seconds:1.9"]
    results = [parse_check(spec).apply("", run).passed for spec in passing + failing]
    assert results == [True] * 4 + [False] * 3
    unpriced = run_with(calls=[Call(role="author", model="m")])
    assert parse_check("max_cost:1").apply("", unpriced).passed is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(list(CHECKS)),
    st.text('ab|\\(){}[]":=+-%.,019e ', max_size=8),
    st.text(max_size=30) | st.text("0123456789,./-e$ ", max_size=30),
)
def test_any_check_is_refused_or_gives_a_reason(name, argument, answer):
    try:
        check = parse_check(f"{name}:{argument}")
    except CheckError as error:
        assert name in str(error)
    else:
        assert check.apply(answer, run_with(answer[::-1])).reason
