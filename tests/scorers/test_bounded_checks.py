import asyncio
import json
import subprocess
import sys

import jsonschema
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.records import Case, Round, Run, Variant
from redraft.scorers.checks import CaseChecks, CheckError, apply_checks, parse_check, pool
from redraft.scorers.scoring import score_answers
from support.samples import applied

SNAKE_CASE = "^([a-z]+_?)+$"
LONG_KEY = '{"customer_shipping_address_postal_code_line1": 1}'
SLOW, NEVER_MATCHED = "regex:^(a|aa)+$", "a" * 200 + "!"
RUN = Run(case=Case(input="Q"), variant=Variant(name="v"))


def fits(schema, answer):
    return applied(parse_check(f"json_schema:{json.dumps(schema)}"), answer, RUN)


def workers():
    children = psutil.Process().children()
    return [each for each in children if "redraft.scorers.checks.worker" in each.cmdline()]


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(pool, "MOST_SECONDS", 0.2)


@pytest.mark.parametrize(
    ("schema", "passed"),
    [
        ({"patternProperties": {SNAKE_CASE: {}}}, True),
        ({"patternProperties": {SNAKE_CASE: {}}, "additionalProperties": False}, False),
        (
            {"allOf": [{"patternProperties": {SNAKE_CASE: {}}}], "unevaluatedProperties": False},
            False,
        ),
        ({"propertyNames": {"pattern": SNAKE_CASE}}, False),
    ],
)
def test_every_keyword_with_a_pattern_decides_on_a_long_key(schema, passed):
    assert fits(schema, LONG_KEY).passed is passed


def test_thousands_of_objects_are_told_apart():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "uniqueItems": True,
        "properties": {"rows": {"$ref": "#"}},
    }
    rows = [{"id": number, "tags": ["a"]} for number in range(5000)]
    assert fits(schema, json.dumps({"rows": rows})).passed is True
    repeated = fits(schema, json.dumps({"rows": [*rows, {"tags": ["a"], "id": 7.0}]}))
    assert repeated.passed is False
    assert "[5000] repeats [7]" in repeated.reason


values = st.recursive(
    st.sampled_from([0, 1, 1.0, True, False, None, "", "list"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@settings(max_examples=150)
@given(values, values)
def test_two_items_are_the_same_where_jsonschema_holds_them_equal(first, second):
    equal = jsonschema.Draft202012Validator({"const": first}).is_valid(second)
    assert fits({"uniqueItems": True}, json.dumps([first, second])).passed is not equal


def test_references_that_multiply_are_unscored(short_limit):
    steps = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    schema = {"$defs": steps | {"d40": {"type": "string"}}, "$ref": "#/$defs/d0"}
    assert fits(schema, "1") == (None, "The check timed out after 0.2 s.")
    assert fits(schema, '"text"').passed is True


@pytest.mark.parametrize("number", ["1e999", "9" * 4000], ids=["exponent", "digits"])
def test_a_huge_number_is_unscored(number):
    assert fits({"multipleOf": 0.1}, number).passed is None


def test_a_repeat_too_big_to_build_is_refused_however_it_is_spelt(monkeypatch):
    monkeypatch.setattr(pool, "MEMORY_MB", 120)
    with pytest.raises(CheckError, match="needs over 120 MB"):
        parse_check("regex:(?x)(a{9999}) {9999}")


def test_a_long_pattern_of_plain_words_is_accepted():
    words = "|".join(f"word{number}" for number in range(3000))
    assert applied(parse_check(f"regex:{words}"), "WORD2999", RUN).passed


def test_a_cases_checks_share_one_limit_and_the_loop_runs_on(short_limit):
    checks = ["regex:a", *(f"{SLOW}|{number}" for number in range(2000))]
    run = RUN.model_copy(
        update={
            "case": Case(input="Q", checks=checks),
            "rounds": [Round(round=0, answer=NEVER_MATCHED)],
        }
    )
    scores = []

    async def turns_while_scoring():
        work = score_answers(run, [CaseChecks()], None, on_score=scores.append, on_call=None)
        scoring, turns = asyncio.create_task(work), 0
        while not scoring.done():
            turns += 1
            await asyncio.sleep(0.001)
        return turns

    assert asyncio.run(turns_while_scoring()) > 3
    assert scores[0].unscored
    assert scores[0].reason == f"{SLOW}|0: The check timed out after 0.2 s."


def test_cancelling_ends_the_check(monkeypatch):
    monkeypatch.setattr(pool, "LEAST_SECONDS", 1000)
    monkeypatch.setattr(pool, "MOST_SECONDS", 1000)
    applied(parse_check("regex:warm"), "", RUN)
    before = workers()
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(apply_checks([SLOW], NEVER_MATCHED, RUN), 0.2))
    while all(each.is_running() for each in before):
        psutil.wait_procs(before, timeout=0.05)


def test_a_worker_that_was_ended_is_replaced():
    check = parse_check("regex:b+")
    assert applied(check, "abba", RUN).passed
    assert workers()
    for worker in workers():
        worker.kill()
    assert applied(check, "abba", RUN) == (True, "“bb” matches the pattern.")


def test_a_long_answer_gets_the_same_verdicts():
    run = RUN.model_copy(update={"case": Case(input="Q", expected="7")})
    specs = ["number", "not_contains", "max_words:9", "max_cost:1", "json_equals:"]
    results = asyncio.run(apply_checks(specs, "So on. " * 3000 + "It is 7.", run))
    assert [each.passed for each in results.values()] == [True, False, False, None, False]


def test_a_script_needs_no_main_guard_and_leaves_no_process(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import psutil\n"
        "from redraft.scorers.checks import parse_check\n"
        "parse_check('regex:a')\n"
        "print(psutil.Process().children()[0].pid)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert not done.stderr
    assert not psutil.pid_exists(int(done.stdout))
