from concurrent.futures import ThreadPoolExecutor

import pytest

from redraft.core.records import Case, Variant
from redraft.library.queries.judges import judge_edits, save_judge
from redraft.library.queries.suites import delete_suite
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.scorers.judges.rubric import Judge


def variant(project, name, text):
    return save_variant(project, Variant(name=name, system=text)).version


def suite(project, name, text):
    return save_suite(project, name, [Case(input=text)]).version


def judge(project, name, text):
    return save_judge(project, Judge(name=name, rubric=text)).edit


@pytest.mark.parametrize("save", [variant, suite, judge])
def test_each_name_counts_its_own_changes_even_when_they_come_at_once(project, save):
    assert [save(project, "one", text) for text in "aab"] == [1, 1, 2]
    with ThreadPoolExecutor(4) as threads:
        numbers = threads.map(lambda text: save(project, "two", text), "abcdef")
    assert sorted(numbers) == [1, 2, 3, 4, 5, 6]


def test_a_built_in_rubric_and_a_deleted_suite_keep_their_numbers(project):
    assert [judge(project, "helpfulness", text) for text in "ab"] == [2, 3]
    assert [each.edit for each in judge_edits(project, "helpfulness")] == [1, 2, 3]
    suite(project, "one", "a")
    delete_suite(project, "one")
    assert suite(project, "one", "a") == 2
