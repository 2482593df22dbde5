from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.core.records import Case, Variant
from redraft.tuning.questions import Questions, case_texts, identities, split


def keys_of(cases, variant=None):
    return identities(case_texts(case, variant) for case in cases)


def test_case_spacing_punctuation_and_answers_make_no_new_question():
    cases = [Case(input="Is it late?", expected="No"), Case(input=" is it  LATE", context="9 pm")]
    assert keys_of(cases) == ["is it late"] * 2


def test_a_standing_request_is_known_by_its_material():
    cases = [Case(input="Summarise.", context=f"Story {n}", vars={"topic": "a"}) for n in range(5)]
    assert keys_of(cases) == [f"story {n}" for n in range(5)]


def test_a_column_that_the_model_never_sees_tells_no_cases_apart():
    cases = [Case(input="Same?", vars={"Row": str(n)}) for n in range(6)]
    assert len(set(keys_of(cases, Variant(name="v")))) == 1
    assert len(set(keys_of(cases, Variant(name="v", prompt="{{input}} {{row}}")))) == 6


def test_a_question_is_found_inside_other_text_but_not_by_chance():
    asked = ["What is 12 times 14?", "Why?", "東京の人口は？"]
    hidden = Questions(keys_of(Case(input=each) for each in asked))
    assert hidden.found_in(["Quick: what is 12 times 14, please"]) == {"what is 12 times 14"}
    assert hidden.found_in(["<q>\nWhy?\n</q>"]) == {"why"}
    assert hidden.found_in(["すみません、東京の人口は何人"])
    assert not hidden.found_in(["What is 12 times 140?", "Why not?", ""])


@settings(max_examples=50)
@given(st.lists(st.sampled_from("abcdefghij")), st.integers(0, 99))
def test_a_key_is_on_one_side_whatever_the_order(keys, seed):
    rest, aside = split(keys, keys, 0.4, seed)
    assert sorted(rest + aside) == sorted(keys)
    assert not set(rest) & set(aside)
    assert len(set(aside)) == round(0.4 * len(set(keys)))
    assert set(split(keys[::-1], keys[::-1], 0.4, seed)[1]) == set(aside)
