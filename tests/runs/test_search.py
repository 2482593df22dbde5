import pytest

from redraft.core.errors import RedraftError
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import Selection
from support.sample_runs import direct_run, reflected_run, saved


def found(project, search):
    return find_runs(project, Selection(search=search), limit=9).total


def test_every_text_of_a_run_is_searched(project):
    run = reflected_run(stop_reason="error", stop_detail="walrus")
    run.variant = run.variant.model_copy(update={"system": "narwhal"})
    run.rounds[0].critique.issues[0].quote = "heron"
    run.rounds[1].note, run.calls[0].error = "otter", "stoat"
    saved(project, run), saved(project, direct_run())
    assert {found(project, word) for word in ("walrus", "narwhal", "heron", "otter", "stoat")} == {
        1
    }


@pytest.mark.parametrize(
    ("text", "search", "total"),
    [
        ("I didn\u2019t", "didn't", 1),
        ("I didn't", "DIDN\u2019T", 1),
        ("Un CAFÉ noir", "cafe", 1),
        ("Un cafe\u0301 noir", '"café noir"', 1),
        ("A cafe", "café", 1),
        ("pages 3\u20135", "3-5", 1),
        ("two\u00a0\nwords", '"two words"', 1),
        ("ΟΔΌΣ", "οδος", 1),
        ("мой", "мои", 0),
        ("がき", "かき", 0),
        ("a+b", "a.b", 0),
    ],
)
def test_typographic_forms_match_and_other_letters_do_not(project, text, search, total):
    saved(project, direct_run(text))
    assert found(project, search) == total


def test_the_longest_search_works_and_a_longer_one_is_refused(project):
    passage = "a quiet ocean " * 140
    saved(project, direct_run(passage))
    assert found(project, f'"{passage.strip()}"') == 1
    with pytest.raises(RedraftError, match="2,000"):
        found(project, "a" * 2001)
