from datetime import UTC, date, datetime, timedelta

import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Score
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.log import filter_choices, find_runs, summarise_runs
from redraft.runs.selection import Selection
from redraft.store.runs import run_rows, score_rows, start_rows
from support.sample_runs import direct_run, reflected_run, saved, supersede

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def found(project, **filters):
    return set(find_runs(project, Selection(**filters), limit=50).run_ids)


def score(round, passed, scorer="check", **fields):
    value = None if passed is None else float(passed)
    return Score(round=round, scorer=scorer, value=value, passed=passed, **fields)


def test_search_covers_every_text_and_takes_it_literally(project):
    saved(project, reflected_run(run_id="refund"))
    saved(project, direct_run("Is 100% of ÉTÉ's stock gone?", "a_b", run_id="stock"))
    give_feedback(project, "stock", "down", "Far too terse")
    searches = {
        "REFUND window": {"refund"},
        "60 days": {"refund"},
        "wrong fact": {"refund"},
        "policy's figure": {"refund"},
        "terse été": {"stock"},
        '"too terse"': {"stock"},
        '"terse too"': set(),
        "terse refund": set(),
        "%": {"stock"},
        "_": {"stock"},
        "'; DROP TABLE runs; --": set(),
        "  ": {"refund", "stock"},
    }
    assert {text: found(project, search=text) for text in searches} == searches
    with pytest.raises(RedraftError, match="double quotes"):
        found(project, search="word " * 21)


@pytest.mark.parametrize("extra", ["", "a a a", "é"])
def test_search_ignores_case_alike_with_patterns_and_without(project, extra):
    text = "İSTANBUL is 300 \u212a [a-z]+ ^x$ C:\\Temp line\nbreak SKILL café"
    saved(project, direct_run("A café?", text, run_id="odd"))
    saved(project, direct_run("A café?", "Istanbul SKY, 1.5 (Café) [x] c:\\temp", run_id="plain"))
    searches = {
        "istanbul": {"odd", "plain"},
        '"300 k"': {"odd"},
        "sk": {"odd", "plain"},
        "SKY": {"plain"},
        "[a-z]+": {"odd"},
        "(CAF": {"plain"},
        "1.5": {"plain"},
        "1.5.": set(),
        "s.y": set(),
        "C:\\TEMP": {"odd", "plain"},
        '"line\nbreak"': {"odd"},
    }
    assert {text: found(project, search=f"{text} {extra}") for text in searches} == searches


def test_each_filter_narrows_the_list(project):
    saved(project, reflected_run(run_id="a", started_at=NOON.replace(hour=23, minute=59)))
    later = NOON + timedelta(hours=12)
    saved(
        project,
        direct_run(run_id="b", started_at=later, source="eval", eval_id="e", experiment="x"),
    )
    store.append(
        project, start_rows(direct_run(run_id="going", started_at=NOON - timedelta(days=1)))
    )
    supersede(project, [saved(project, reflected_run()).run_id])
    give_feedback(project, "b", "down")
    day = date(2026, 3, 10)
    assert found(project) == {"a", "b", "going"}
    assert (
        found(project, since=day, until=day)
        == found(project, variant="careful")
        == found(project, model="m")
        == {"a"}
    )
    assert (
        found(project, category="accuracy")
        == found(project, tool="wikipedia")
        == found(project, revised=True)
        == {"a"}
    )
    assert (
        found(project, source="eval")
        == found(project, eval="e")
        == found(project, experiment="x")
        == {"b"}
    )
    assert (
        found(project, thumbs="down")
        == found(project, stop_reason="done")
        == found(project, revised=False)
        == {"b"}
    )
    assert found(project, stop_reason="running") == {"going"}
    assert found(project, run_ids=["a", "b", "gone"], variant="plain") == {"b"}
    assert found(project, run_ids=[]) == found(project, thumbs="up") == set()
    assert filter_choices(project) == {
        "variant": ["careful", "plain"],
        "model": ["m"],
        "tool": ["wikipedia"],
    }


def test_passing_is_judged_on_the_delivered_round_by_the_newest_scorer(project):
    saved(project, reflected_run(run_id="fixed", scores=[score(0, False), score(1, True)]))
    saved(project, reflected_run(run_id="broken", scores=[score(0, True), score(1, False)]))
    saved(project, direct_run(run_id="unscored", scores=[score(0, True), score(0, None, "judge")]))
    saved(project, direct_run(run_id="rescored", scores=[score(0, False, scorer_version="1")]))
    saved(project, direct_run(run_id="never scored"))
    store.append(project, score_rows("rescored", [score(0, True, scorer_version="2")]))
    assert found(project, passed=True) == {"fixed", "rescored"}
    assert found(project, passed=False) == {"broken"}
    unscored, fixed = summarise_runs(project, ["unscored", "deleted", "fixed"])
    assert (unscored["passed"], unscored["failed"], unscored["unscored"]) == (1, 0, 1)
    assert (fixed["first_score"], fixed["delivered_score"]) == (2, 5)
    assert "30 days" in fixed["answer"]


def test_pages_cover_every_run_once_even_when_times_tie(project):
    runs = [direct_run(run_id=f"r{n}", started_at=NOON + timedelta(n // 4)) for n in range(10)]
    store.append(project, store.merge(*map(run_rows, runs)))
    pages = [find_runs(project, Selection(), limit=3, offset=offset) for offset in (0, 3, 6, 9)]
    assert [each for page in pages for each in page.run_ids] == [f"r{n}" for n in range(9, -1, -1)]
    assert {page.total for page in pages} == {10}
    assert find_runs(project, Selection(), limit=3, offset=300) == pages[-1]
