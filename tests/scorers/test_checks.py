import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.records import Call, Case, Run, Variant, fingerprint
from redraft.scorers.checks import CHECKS, CheckError, parse_check
from support.samples import applied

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
        ("contains", "It is 14.", "4", False, "does not contain"),
        ("contains", "4.5, -4, .4, 3/4 or 4,000", "4", False, "does not contain"),
        ("contains", "It costs $4.00.", "4", True, "4"),
        ("contains", "About 4kg", "4", True, "4"),
        ("contains", "I don't know", "No", False, "does not contain"),
        ("contains", "서울입니다", "서울", True, "서울"),
        ("contains", "答案是１８。", "18", True, "18"),
        ("contains", "A metal is best.", "A", None, "choice"),
        ("contains:Diyarbakır", "DİYARBAKIR", None, True, "contains"),
        ("contains:straße", "STRASSE", None, True, "contains"),
        ("contains_all:30 days|cat", "130 days of education", None, False, "“30 days” or “cat”"),
        ("starts_with:no", "Nothing is wrong", None, False, "does not start"),
        ("forbidden:sik", "sık sık", None, True, "none"),
        ("forbidden:ตา", "เขาตายแล้ว", None, True, "none"),
        ("max_words:2", "यह कमाल", None, True, "2 words"),
        ("equals", "christiania", '["Oslo", "Christiania"]', True, "Christiania"),
        ("contains", "It is Oslo.", '["Oslo", "Christiania"]', True, "Oslo"),
        ("contains", '["Oslo"]', '["Oslo", "Bergen"]', False, "does not contain"),
        ("equals", "1", "[1, 2]", False, "[1, 2]"),
        ("json_equals", '["a", "b"]', '["a", "b"]', True, "expected JSON"),
        ("number", "It is -3.", '["3", "-3"]', True, "expected 3 or -3"),
        ("number", "3", "x = 2 or x = 3", None, "not one number"),
        ("number:+-42", "7", "42", True, "within 42"),
        ("equals", " PARIS\n", "Paris", True, "Paris"),
        ("equals", "7", "007", False, "not “007”"),
        ("equals:NA", "na", None, True, "NA"),
        (r"regex:ord-\d{3}", "See ORD-123", None, True, "ORD-123"),
        (r"regex:[\s\S]{20000}|b{0,999999}c", "c", None, True, "matches"),
        ("regex:(?-i)ord", "ORD", None, False, "Nothing matches"),
        ("number", "3 + 4 makes 7.", "7", True, "is 7"),
        ("number", "7 or rather 8", "7", False, "is 8; expected 7"),
        ("number", "0.30000000000000004", "0.3", True, "expected 0.3"),
        ("number", "10000000001", "10000000000", False, "expected"),
        ("number", "I don't know", "7", False, "no number"),
        ("number", "7", "many", None, "has no number"),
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
    result = applied(parse_check(spec), answer, run_with(expected))
    assert result.passed is passed
    assert says in result.reason


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("max_word:5", "Did you mean max_words"),
        ("max_words", "needs a number"),
        ("max_words:1.5", "whole number"),
        ("max_cost:nan", "needs a number"),
        ("forbidden: | ", "needs some text"),
        ("regex:(", "not valid"),
        ("regex:(a{200}){200}", "repeats too many"),
        ("number:42", r"number:=42 .* number:\+-42 "),
        ("number:0.75", "could be the answer or a tolerance"),
        ("number:50%", "could be the answer or a tolerance"),
        ("number:about", "tolerance"),
        ("json_schema:schema.json", "needs JSON"),
        ('json_schema:{"type": "thing"}', "schema is not valid"),
    ],
)
def test_a_wrongly_written_check_is_refused(spec, says):
    with pytest.raises(CheckError, match=says):
        parse_check(spec)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_file_is_read_only_when_allowed(tmp_path, encoding):
    file = tmp_path / "schema.json"
    file.write_text('{"type": "array"}', encoding)
    check = parse_check(f"json_schema:{file}", files=True)
    assert check.name == f"json_schema:{file}"
    assert applied(parse_check(check.spec), "{}", run_with()).passed is False


def test_a_schema_never_fetches_a_reference(server):
    check = parse_check(f'json_schema:{{"$ref": "{server.origin}/schema"}}')
    fetched = []
    server.routes["/schema"] = lambda request: fetched.append(request) or {}
    assert applied(check, "{}", run_with()).passed is None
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
    results = [applied(parse_check(spec), "", run).passed for spec in passing + failing]
    assert results == [True] * 4 + [False] * 3
    unpriced = run_with(calls=[Call(role="author", model="m")])
    assert applied(parse_check("max_cost:1"), "", unpriced).passed is None


@settings(max_examples=200)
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
        assert applied(check, answer, run_with(answer[::-1])).reason


@pytest.mark.parametrize(
    ("spec", "changed"),
    [("number", True), ("contains", True), ("max_words:9", True), ("json", False)],
)
def test_a_check_has_a_new_version_only_if_its_rule_changed(spec, changed):
    name, _, argument = spec.partition(":")
    assert (parse_check(spec).version != fingerprint([name, argument])[:8]) is changed
