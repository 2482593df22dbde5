import io
import threading
import tracemalloc
from datetime import timedelta

import pandas as pd
import pytest
from pyarrow import parquet

import redraft
from redraft import store
from redraft.insights.sql.examples import EXAMPLE_QUERIES
from redraft.insights.sql.query import run_query
from redraft.runs.queries.records import load_run
from redraft.tables.sandbox import process
from redraft.tables.sandbox.result import QueryError
from support.downloads import written
from support.samples import saved_run

ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"


def test_a_query_sees_what_was_just_written(project, home):
    saved_run(project, answer="=1+1")
    query = "SELECT answer, sum(revisions) AS n, 0.5 AS n FROM runs GROUP BY ALL;"
    with run_query(project, query) as result:
        assert (result.columns, list(result.rows())) == (["answer", "n", "n_2"], [("=1+1", 1, 0.5)])
        assert b"'=1+1" in written(result.write_csv)
        stored = pd.read_parquet(io.BytesIO(written(result.write_parquet)))
    assert stored["answer"].tolist() == ["=1+1"]
    assert not list((home / "scratch").iterdir())


def test_python_gets_a_data_frame(project):
    saved_run(project)
    assert redraft.sql("SELECT round FROM rounds ORDER BY 1")["round"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1; DELETE FROM store.rounds", "Only one SELECT"),
        ("COPY runs TO '{folder}/out.csv'", "Only one SELECT"),
        ("SET enable_external_access = true", "Only one SELECT"),
        ("FROM read_text('{folder}/private.txt')", "not files"),
        ("SELECT repeat('x', 1000000000) FROM range(9)", "300 MB of memory"),
        ("SELECT nonsense FROM runs", "nonsense"),
    ],
)
def test_what_a_query_may_not_do(project, tmp_path, query, message):
    run = saved_run(project)
    (tmp_path / "private.txt").write_text("private")
    with pytest.raises(QueryError, match=message):
        redraft.sql(query.format(folder=tmp_path), memory_mb=300)
    assert load_run(project, run.run_id) == run
    assert not (tmp_path / "out.csv").exists()


def test_an_endless_query_is_stopped_and_holds_no_one_up(project, home):
    errors = []

    def endless():
        with pytest.raises(QueryError) as stopped:
            redraft.sql(ENDLESS, seconds=2)
        errors.append(str(stopped.value))

    thread = threading.Thread(target=endless)
    thread.start()
    while thread.is_alive() and not list(home.glob("scratch/*/ready")):
        thread.join(0.01)
    with store.transaction(project) as db:
        assert db.value("SELECT count(*) FROM runs") == 0
    thread.join()
    assert ["limit of 2 seconds" in error for error in errors] == [True]


def test_a_long_result_is_cut_and_says_so(project):
    with run_query(project, "FROM range(1000000000)", first=(10, 10**6)) as result:
        assert (len(result.frame()), result.truncated) == (10, True)
    long_rows = "SELECT repeat('x', 600000) FROM range(50)"
    with run_query(project, long_rows, first=(50, 10**6)) as result:
        assert (len(result.frame()), result.truncated) == (2, True)


def test_a_result_past_the_limit_is_refused_and_never_cut(home, monkeypatch):
    monkeypatch.setattr(process, "MOST_ROWS", 4096)
    assert len(redraft.sql("FROM range(4096)")) == 4096
    with pytest.raises(QueryError, match="may have 4,096 rows and 4 GB"):
        redraft.sql("FROM range(10000000000)")
    assert not list((home / "scratch").iterdir())


def test_a_download_holds_a_piece_at_a_time_and_no_key(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", key := "a1b2c3d4e5f6a7b8c9d0")
    with run_query(
        project, f"SELECT range, repeat('x', 20000) || '{key}' AS t FROM range(2000)"
    ) as result:
        result.write_parquet(tmp_path / "rows.parquet")
        tracemalloc.start()
        result.write_csv(tmp_path / "rows.csv")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < (tmp_path / "rows.csv").stat().st_size / 5
    for frame in (pd.read_csv(tmp_path / "rows.csv"), pd.read_parquet(tmp_path / "rows.parquet")):
        assert frame["range"].tolist() == list(range(2000))
        assert set(frame["t"]) == {"x" * 20000 + "[redacted]"}


def test_the_examples_give_the_right_figures(project):
    saved_run(project)
    with store.read(project) as db:
        results = {name: db.dicts(query) for name, query in EXAMPLE_QUERIES.items()}
    assert results["Spend by day"][0]["dollars"] == 0.25
    assert results["What critics find"] == [{"category": "depth", "issues": 1, "major": 1}]
    assert results["Scores by variant"][0]["mean"] == 1
    assert results["Broken by revision"] == []


def test_a_pivot_is_a_query_and_cannot_change_anything(project):
    pivot = "PIVOT (FROM (VALUES ('a', 1), ('b', 2), ('a', 3)) t(k, n)) ON k USING sum(n)"
    for query in (pivot, f"-- é\nFROM ({pivot});"):
        assert redraft.sql(query).to_dict("records") == [{"a": 4, "b": 2}]
    for query in (f"CREATE TEMP TABLE t AS {pivot}", f"SELECT 1; {pivot}"):
        with pytest.raises(QueryError, match="Only one SELECT"):
            redraft.sql(query)


def test_a_duration_is_one_in_a_frame_in_parquet_and_as_text(project, tmp_path):
    query = "SELECT unnest([INTERVAL '1 day 90.5 seconds', -INTERVAL 2 SECOND, NULL]) AS took"
    lengths = [timedelta(1, 90.5), timedelta(seconds=-2)]
    assert list(redraft.sql(query).took.dropna()) == lengths
    with run_query(project, query) as result:
        assert list(result.rows()) == [("24:01:30.500000",), ("-0:00:02",), (None,)]
        result.write_parquet(tmp_path / "took.parquet")
    assert parquet.read_table(tmp_path / "took.parquet")["took"].to_pylist() == [*lengths, None]
