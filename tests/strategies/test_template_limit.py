import pytest

import redraft
from redraft.core.records import Case, Variant
from redraft.strategies.template import TemplateError, check_filled_size, fill

ECHO = Variant(name="echo", strategy="direct", prompt="{{ Question }}" * 5000)


def test_a_template_that_would_be_huge_is_refused_before_it_is_filled():
    with pytest.raises(TemplateError, match=r"\{\{Question\}\} 5,000 times, at 1,000,000 char"):
        fill(ECHO.prompt, {"input": "x" * 1_000_000})


def test_the_longest_case_can_be_used_twice():
    assert fill("{{a}}{{A}}{{b}}", {"a": "x" * 2_000_000}) == "x" * 4_000_000 + "{{b}}"


def test_the_case_that_is_too_long_is_named():
    cases = [Case(input="short"), Case(id="essay", input="x" * 2000)]
    check_filled_size(ECHO, cases[:1])
    with pytest.raises(TemplateError, match='take the case "essay"'):
        check_filled_size(ECHO, cases)


def test_no_case_is_read_for_an_ordinary_template():
    cases = iter([Case(input="unread")])
    check_filled_size(Variant(name="v", prompt="{{context}} {{a}} {{input}} {{input}}"), cases)
    assert next(cases).input == "unread"


def test_an_eval_is_refused_before_any_call_if_a_late_case_is_too_long(server):
    variant = redraft.Variant(name="echo", prompt="{{input}}" * 3000)
    with pytest.raises(redraft.RedraftError, match="can't take the case"):
        redraft.evaluate(["Short?", "Brief?", "Long? " * 500], variant, checks="max_words:9")
    assert server.requests == []
