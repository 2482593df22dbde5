import pytest

import redraft
from redraft.core.errors import RedraftError
from redraft.core.records import Case
from redraft.library.suites import resolve_suite, save_suite
from support.suites import read_cases


@pytest.mark.parametrize(
    ("sheet", "says"),
    [
        (f"id,question\n{'i' * 2001},Why?\n", "row 2: The id is over the limit of 2,000"),
        (f"question,a,__expected\nWhy?,{'x' * 10**5},{'{{a}}' * 10**4}\n", "variables filled in"),
    ],
    ids=["id", "assertion"],
)
def test_a_row_that_is_too_large_is_refused(sheet, says):
    with pytest.raises(RedraftError, match=says):
        read_cases(sheet.encode(), name="f.csv")


def test_an_eval_with_too_long_a_name_is_refused_before_any_call(server):
    with pytest.raises(RedraftError, match="name is over the limit of 500 "):
        redraft.evaluate(["Why?"], "direct", checks=["json"], name="n" * 501)
    assert not server.requests


def test_cases_and_suites_from_code_are_held_to_the_same_limits(project):
    cases = [Case(input="Why?")]
    with pytest.raises(RedraftError, match="case 1: The case is over the limit of 2,000,000"):
        resolve_suite(project, [Case(input="x" * 10**6, vars={"a": "x" * (10**6 + 1)})])
    with pytest.raises(RedraftError, match="up to 200 "):
        save_suite(project, "n" * 201, cases)
    with pytest.raises(RedraftError, match="description is over the limit of 10,000"):
        save_suite(project, "mine", cases, "d" * 10_001)
    with pytest.raises(RedraftError, match="no file or saved suite"):
        resolve_suite(project, "mine@" + "9" * 5000)
