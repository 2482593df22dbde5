import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.records import Case, Variant
from redraft.strategies.template import TemplateError, fill, opening_messages, uses_input


def prompt(template, **case):
    return opening_messages(Variant(name="v", prompt=template), Case(**case))[-1]["content"]


def test_other_braces_and_dollars_are_left_alone():
    rest = ' {"a": {"b": 1}} {{"a": 1}} {x} ${y} $5 \\1 {{}} {% if %}'
    assert prompt("{{ input }}" + rest, input="Q") == "Q" + rest


@settings(max_examples=200)
@given(st.text(), st.text(alphabet="{}ab \\$1"))
def test_a_value_is_put_in_once_and_unchanged(first, second):
    values = {"a": first + "{{b}}", "b": second}
    assert fill("{{a}}|{{b}}", values) == f"{first}{{{{b}}}}|{second}"


@settings(max_examples=200)
@given(st.text(alphabet='{} ab\n"é'))
def test_any_template_is_filled_or_plainly_refused(template):
    try:
        filled = prompt("Q" + template, input="x", vars={"a": "1"})
    except TemplateError as error:
        assert "no such column" in str(error)
    else:
        assert "{{a}}" not in filled


def test_names_match_columns_as_people_write_them():
    assert (
        prompt("{{customer_name}}: {{Question}}", input="Q", vars={"Customer Name": "C"}) == "C: Q"
    )


def test_a_missing_name_lists_the_columns():
    with pytest.raises(TemplateError, match=r"uses \{\{city\}\}.*town"):
        prompt("{{city}}", vars={"town": "Banff"})


@pytest.mark.parametrize("name", ["expected", "Expected Answer", "expected_behaviour"])
def test_the_expected_answer_cannot_be_put_in(name):
    with pytest.raises(TemplateError, match="would show the model"):
        prompt("{{input}} {{" + name + "}}", input="Q", expected="A")


def test_context_is_given_once():
    assert prompt("{{input}}", input="Q", context="CTX").count("CTX") == 1
    assert prompt("{{context}} {{input}}", input="Q", context="CTX") == "CTX Q"


def test_an_empty_question_is_never_sent():
    with pytest.raises(TemplateError, match="question is empty"):
        prompt("Answer this: {{input}}", input=" ")


def test_a_template_of_variables_needs_no_question():
    assert not uses_input(Variant(name="v", prompt="{{city}}"))
    assert uses_input(Variant(name="v", prompt="{{question}}"))
