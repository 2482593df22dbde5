from datetime import UTC, date, datetime, timedelta

import pytest

from redraft import store
from redraft.core.records import RedraftError, Score
from redraft.runs.queries.log import LogFilter, filter_choices, find_runs, summarise_runs
from redraft.store.runs import give_feedback, run_rows, score_rows, start_rows, supersede
from support.sample_runs import direct_run, reflected_run, saved

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def found(**filters):
    return set(find_runs(LogFilter(**filters), limit=50).run_ids)


def score(round, passed, scorer="check", **fields):
    value = None if passed is None else float(passed)
    return Score(round=round, scorer=scorer, value=value, passed=passed, **fields)


def test_search_covers_every_text_and_takes_it_literally():
    saved(reflected_run(run_id="refund"))
    saved(direct_run("Is 100% of ÉTÉ's stock gone?", "a_b", run_id="stock"))
    give_feedback("stock", "down", "Far too terse")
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
    assert {text: found(search=text) for text in searches} == searches
    with pytest.raises(RedraftError, match="double quotes"):
        found(search="word " * 21)


@pytest.mark.parametrize("extra", ["", "a a a", "é"])
def test_search_ignores_case_alike_with_patterns_and_without(extra):
    text = "İSTANBUL is 300 \u212a [a-z]+ ^x$ C:\\Temp line\nbreak SKILL café"
    saved(direct_run("A café?", text, run_id="odd"))
    saved(direct_run("A café?", "Istanbul SKY, 1.5 (Café) [x] c:\\temp", run_id="plain"))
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
    assert {text: found(search=f"{text} {extra}") for text in searches} == searches


def test_each_filter_narrows_the_list():
    saved(reflected_run(run_id="a", started_at=NOON.replace(hour=23, minute=59)))
    later = NOON + timedelta(hours=12)
    saved(direct_run(run_id="b", started_at=later, source="eval", eval_id="e", experiment="x"))
    store.append(start_rows(direct_run(run_id="going", started_at=NOON - timedelta(days=1))))
    supersede([saved(reflected_run()).run_id])
    give_feedback("b", "down")
    day = date(2026, 3, 10)
    assert found() == {"a", "b", "going"}
    assert found(since=day, until=day) == found(variant="careful") == found(model="m") == {"a"}
    assert found(category="accuracy") == found(tool="wikipedia") == found(revised=True) == {"a"}
    assert found(source="eval") == found(eval="e") == found(experiment="x") == {"b"}
    assert found(thumbs="down") == found(stop_reason="done") == found(revised=False) == {"b"}
    assert found(stop_reason="running") == {"going"}
    assert found(run_ids=["a", "b", "gone"], variant="plain") == {"b"}
    assert found(run_ids=[]) == found(thumbs="up") == set()
    assert filter_choices() == {
        "variant": ["careful", "plain"],
        "model": ["m"],
        "tool": ["wikipedia"],
    }


def test_passing_is_judged_on_the_delivered_round_by_the_newest_scorer():
    saved(reflected_run(run_id="fixed", scores=[score(0, False), score(1, True)]))
    saved(reflected_run(run_id="broken", scores=[score(0, True), score(1, False)]))
    saved(direct_run(run_id="unscored", scores=[score(0, True), score(0, None, "judge")]))
    saved(direct_run(run_id="rescored", scores=[score(0, False, scorer_version="1")]))
    saved(direct_run(run_id="never scored"))
    store.append(score_rows("rescored", [score(0, True, scorer_version="2")]))
    assert found(passed=True) == {"fixed", "rescored"}
    assert found(passed=False) == {"broken"}
    unscored, fixed = summarise_runs(["unscored", "deleted", "fixed"])
    assert (unscored["passed"], unscored["failed"], unscored["unscored"]) == (1, 0, 1)
    assert (fixed["first_score"], fixed["delivered_score"]) == (2, 5)
    assert "30 days" in fixed["answer"]


def test_pages_cover_every_run_once_even_when_times_tie():
    runs = [direct_run(run_id=f"r{n}", started_at=NOON + timedelta(n // 4)) for n in range(10)]
    store.append(store.merge(*map(run_rows, runs)))
    pages = [find_runs(LogFilter(), limit=3, offset=offset) for offset in (0, 3, 6, 9)]
    assert [each for page in pages for each in page.run_ids] == [f"r{n}" for n in range(9, -1, -1)]
    assert {page.total for page in pages} == {10}
    assert find_runs(LogFilter(), limit=3, offset=300) == pages[-1]
