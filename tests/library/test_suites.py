import csv
import json
import math
import tracemalloc
from pathlib import Path

import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Case, Round, Run, Variant
from redraft.evals.evaluate import evaluate
from redraft.library.queries import suites as stored
from redraft.library.suites import (
    SuiteChanged,
    add_cases,
    available_suites,
    replace_cases,
    resolve_suite,
    save_suite,
    starters,
)
from redraft.library.variants import resolve_variant
from redraft.scorers.checks import parse_check
from redraft.strategies.template import opening_messages
from support.downloads import cases_file
from support.samples import applied
from support.suites import read_cases, saved_cases


def cases(*questions):
    return [Case(input=question) for question in questions]


def questions(project, name, version=None):
    return "".join(case.input for case in saved_cases(project, name, version))


def test_each_change_is_a_version_and_old_ones_stay(project):
    assert save_suite(project, "s", cases("a", "b"), "Mine").version == 1
    assert save_suite(project, " s ", cases("a", "b")).version == 1
    latest = add_cases(project, "s", cases("b", "c"))
    assert (latest.version, latest.description) == (2, "Mine")
    assert "repeats" in latest.notes[0]
    assert (questions(project, "s", 1), questions(project, "s")) == ("ab", "abc")
    assert resolve_suite(project, "s@1").size == 2
    with pytest.raises(RedraftError, match=r"no version 3\. Its latest is 2"):
        resolve_suite(project, "s@3")
    with store.read(project) as db:
        assert db.column("SELECT cases FROM suites ORDER BY version") == [2, 3]
        assert db.column("SELECT input FROM cases WHERE version = 1 ORDER BY position") == [
            "a",
            "b",
        ]


def test_edited_cases_take_the_places_of_the_old(project):
    first = save_suite(project, "s", cases(*"abcde"))
    second = replace_cases(project, first, [1, 3], cases(*"XYZ"))
    assert questions(project, "s") == "aXcYZe"
    assert stored.changes(project, first.suite_id, second.suite_id) == {
        "added": 3,
        "changed": 0,
        "removed": 2,
    }
    replace_cases(project, second, [0, 1], cases("Q"))
    assert questions(project, "s") == "QcYZe"
    with pytest.raises(SuiteChanged):
        replace_cases(project, second, [0], cases("late"))


def test_a_file_is_pinned_by_its_content(project, tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("question,plan,expected\na,x,1\nb,y,\n")
    suite = resolve_suite(project, str(path))
    assert resolve_suite(project, path).suite_id == suite.suite_id
    assert (suite.name, suite.version, suite.variables) == ("cases.csv", None, ["plan"])
    assert (suite.size, suite.without_expected) == (2, 1)
    path.unlink()
    assert [case.input for case in stored.iter_cases(project, suite.suite_id)] == ["a", "b"]
    assert stored.list_suites(project) == []


def test_storing_resumes_after_it_was_cut_short(project):
    suite = save_suite(project, "s", cases(*"abc"))
    with store.transaction(project) as db:
        db.execute("DELETE FROM store.case_lists; DELETE FROM store.suite_cases WHERE position = 2")
    assert stored.store_cases(project, cases(*"abc")).suite_id == suite.suite_id
    assert questions(project, "s") == "abc"


def test_a_large_file_is_never_held(project, tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text("".join(json.dumps({"input": f"{n:015000}"}) + "\n" for n in range(2000)))
    save_suite(project, "warm", cases("a"))
    tracemalloc.start()
    try:
        suite = resolve_suite(project, path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
    assert [c.input[-4:] for c in stored.page_cases(project, suite.suite_id, 1998, 5)] == [
        "1998",
        "1999",
    ]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("s", [], "has no cases"),
        (" ", cases("a"), "Give the suite a name"),
        ("s", cases("a", " "), "case 2: It has no question"),
        ("s", [Case(input="a", checks=["nope"])], "case 1: There is no check"),
        ("s", [Case(id="1", input="a"), Case(id="1", input="b")], "same id"),
    ],
)
def test_a_faulty_suite_is_refused_whole(project, name, given, message):
    with pytest.raises(RedraftError, match=message):
        save_suite(project, name, given)
    with store.read(project) as db:
        assert db.value("SELECT count(*) FROM store.suite_cases") == 0


def test_a_suite_of_variables_suits_only_templates_without_a_question(project):
    save_suite(project, "s", [Case(vars={"topic": "tea"})])
    assert resolve_suite(project, "s", need_question=False).variables == ["topic"]
    with pytest.raises(RedraftError, match=r'have no question.*"topic"'):
        resolve_suite(project, "s")
    with pytest.raises(RedraftError, match=r'no file or saved suite called "t".*"s"'):
        resolve_suite(project, "t")


def test_blank_texts_are_stored_as_a_sheet_would_give_them_back(project):
    save_suite(project, "s", [Case(input="a", expected="", context=" ")])
    saved = saved_cases(project, "s")
    assert read_cases(cases_file(saved, "csv")) == saved == cases("a")


def test_search_looks_at_values_not_at_field_names(project):
    suite = save_suite(
        project, "s", [Case(input='CAFÉ "x"'), Case(input="b", vars={"k": "café 100%"})]
    )
    found = {
        text: stored.search_cases(project, suite.suite_id, text)
        for text in ("café", '"x"', "input", "%")
    }
    assert found == {"café": [0, 1], '"x"': [0], "input": [], "%": [1]}


def test_deleting_a_suite_keeps_only_the_cases_that_an_eval_used(project, server):
    used = save_suite(project, "s", cases("a"))
    evaluate("s", ["direct"], checks=["min_words:1"])
    unused = save_suite(project, "s", cases("b"))
    stored.delete_suite(project, "s")
    assert stored.find_suite(project, "s") is None
    assert stored.page_cases(project, used.suite_id) == cases("a")
    assert stored.page_cases(project, unused.suite_id) == []
    assert save_suite(project, "s", cases("b")).version == 3


def test_every_starter_is_ready_to_run_with_its_variants(project):
    assert [suite.name for suite in available_suites(project)] == list(starters())
    for name, starter in starters().items():
        suite, cases = resolve_suite(project, name), saved_cases(project, name)
        assert len({case.input for case in cases}) == len(cases) >= 50
        assert suite.description.startswith("Model-written.")
        variants = [resolve_variant(project, each) for each in starter.variants]
        assert len({variant.content_hash for variant in variants}) == 3
        for case in cases:
            assert all(
                case.input in opening_messages(each, case)[-1]["content"] for each in variants
            )
            assert case.expected or case.expected_behaviour
            run = Run(case=case, variant=variants[0], rounds=[Round(round=0, answer="")])
            answer = case.expected or case.expected_behaviour
            assert all(applied(parse_check(check), answer, run).passed for check in case.checks)


def test_the_answer_to_every_word_problem_is_what_its_working_gives():
    with Path(__file__).with_name("word_problem_workings.csv").open() as file:
        workings = {row["id"]: row["working"] for row in csv.DictReader(file)}
    for case in read_cases(starters()["word-problems"].path):
        assert eval(workings[case.id], {"ceil": math.ceil}) == pytest.approx(float(case.expected))


def test_a_template_finds_the_question_under_its_column_name():
    [case] = read_cases(b"Question,Home Town\nHi,Leeds\n")
    variant = Variant(name="v", prompt="{{Question}} from {{home_town}}")
    assert opening_messages(variant, case)[-1]["content"] == "Hi from Leeds"
