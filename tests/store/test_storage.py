import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Score, Variant
from redraft.library.queries.variants import UnknownVariant, load_variant, save_variant
from redraft.runs.queries.feedback import give_feedback, load_feedback
from redraft.runs.queries.records import load_run, load_runs
from redraft.store import migrate
from redraft.store.cache import ReplyCache
from redraft.store.runs import score_rows
from support.sample_runs import save_run, supersede
from support.samples import sample_run, saved_run


def value(project, sql):
    with store.read(project) as db:
        return db.value(sql)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.text(), st.text())
def test_a_run_comes_back_as_it_was_stored(project, question, answer):
    run = saved_run(project, f"'; DROP TABLE runs; --\x00\n{question}", f"{answer}\u2028\r\n")
    assert load_run(project, run.run_id) == run


def test_half_a_surrogate_pair_does_not_lose_the_run(project):
    run = sample_run()
    run.rounds[1].answer = "cut \ud83d"
    save_run(project, run)
    assert load_run(project, run.run_id).answer == "cut ?"


def test_the_runs_view_has_the_delivered_answer(project):
    saved_run(project, delivered_round=0)
    assert value(project, "SELECT [answer, stop_reason] FROM runs") == ["Because.", "accepted"]


def test_runs_load_in_the_order_asked_for(project):
    first, second = saved_run(project), saved_run(project)
    assert load_runs(project, [second.run_id, "gone", first.run_id]) == [second, first]
    with pytest.raises(RedraftError, match="no run with the id gone"):
        load_run(project, "gone")


def test_a_new_score_replaces_only_one_of_the_same_version(project):
    run = saved_run(project, scores=[])
    for version, score in [("a", None), ("a", 4), ("b", 2)]:
        grade = Score(round=0, scorer="judge", scorer_version=version, value=score)
        store.append(project, score_rows(run.run_id, [grade]))
        if score is None:
            assert load_run(project, run.run_id).scores[0].unscored
    assert [(s.scorer_version, s.value) for s in load_run(project, run.run_id).scores] == [
        ("a", 4),
        ("b", 2),
    ]


def test_the_last_thumb_counts(project):
    run = saved_run(project)
    give_feedback(project, run.run_id, "up")
    give_feedback(project, run.run_id, "down", "Wrong.")
    assert load_feedback(project, run.run_id)["thumb"] == "down"
    assert value(project, "SELECT count(*) FROM feedback") == 1


def test_a_superseded_run_leaves_the_views_but_its_spend_stays(project):
    supersede(project, [saved_run(project).run_id])
    for view in ("runs", "rounds", "scores", "issues"):
        assert value(project, f"SELECT count(*) FROM {view}") == 0
    assert value(project, "SELECT sum(cost) FROM calls") == 0.25


def test_a_pasted_key_is_not_stored(project, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-live-4815162342")
    run = saved_run(project, "Is sk-live-4815162342 valid?")
    with ReplyCache(project) as cache:
        cache.put("k", {"reply": "sk-live-4815162342"})
    assert not any(b"4815162342" in f.read_bytes() for f in home.rglob("*") if f.is_file())
    assert load_run(project, run.run_id).question == "Is [redacted] valid?"


def test_a_failed_transaction_leaves_nothing(project):
    with pytest.raises(ZeroDivisionError), store.transaction(project):
        save_variant(project, Variant(name="half"))
        raise ZeroDivisionError
    with pytest.raises(UnknownVariant):
        load_variant(project, "half")


def test_each_edit_of_a_variant_is_one_new_version(project):
    def save(number):
        return save_variant(project, Variant(name="v", system=str(number))).version

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(save, range(12))) == list(range(1, 13))
    assert save_variant(project, load_variant(project, "v")).version == 12
    assert save_variant(project, load_variant(project, "v", 1)).version == 13


WORKER = """
from redraft import store
from redraft.library.queries.variants import save_variant
from redraft.core.project import Project
from redraft.core.records import Variant
from support.samples import saved_run

project = Project.default()
for number in range(10):
    run = saved_run(project)
    with store.read(project) as db:
        assert db.value("SELECT count(*) FROM runs WHERE run_id = ?", [run.run_id]) == 1
save_variant(project, Variant(name="shared", system=run.run_id))
"""


def test_processes_write_and_read_at_once(project, request):
    tests = request.config.rootpath / "tests"
    workers = [subprocess.Popen([sys.executable, "-c", WORKER], cwd=tests) for _ in range(3)]
    own = 0
    while any(worker.poll() is None for worker in workers):
        load_run(project, saved_run(project).run_id)
        own += 1
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    assert value(project, "SELECT [count(*), count(DISTINCT run_id)] FROM runs") == [30 + own] * 2
    assert value(project, "SELECT count(*) FROM rounds") == 2 * (30 + own)
    assert value(project, "SELECT list(version ORDER BY version) FROM variants") == [1, 2, 3]


def digests(home):
    files = [*home.glob("history.duckdb*"), *home.glob("spool/*")]
    return {file.name: hashlib.sha256(file.read_bytes()).digest() for file in files}


@pytest.mark.parametrize("left_a_log", [False, True])
def test_a_newer_history_is_refused_untouched(project, home, left_a_log):
    load_run(project, saved_run(project).run_id)
    store.close()
    with duckdb.connect(home / "history.duckdb") as newer:
        if left_a_log:
            newer.execute("PRAGMA disable_checkpoint_on_shutdown")
        newer.execute("INSERT INTO store.migrations VALUES (999, now())")
    saved_run(project)
    before = digests(home)
    assert ("history.duckdb.wal" in before) == left_a_log
    with pytest.raises(store.NewerHistory, match="Upgrade Redraft"):
        value(project, "SELECT 1")
    assert digests(home) == before


def test_a_newer_spool_file_is_refused_untouched(project, home):
    saved_run(project)
    [file] = home.glob("spool/*.rows")
    file.rename(file.with_name("1-a.v999.rows"))
    with pytest.raises(store.NewerHistory):
        value(project, "SELECT 1")
    assert list(digests(home)) == ["1-a.v999.rows"]


def test_a_migration_applies_once_and_whole(project, tmp_path, monkeypatch):
    run = saved_run(project)
    load_run(project, run.run_id)
    store.close()
    step = tmp_path / "900_more.sql"
    with_step = migrate.migrations() | {900: step}
    monkeypatch.setattr(migrate, "migrations", lambda: with_step)
    step.write_text("CREATE TABLE store.more (a INTEGER); SELECT error('broken');")
    with pytest.raises(store.HistoryError, match="broken"):
        value(project, "SELECT 1")
    step.write_text("CREATE TABLE store.more (a INTEGER); INSERT INTO store.more VALUES (1);")
    for _ in range(2):
        assert value(project, "SELECT count(*) FROM store.more") == 1
        store.close()
    assert load_run(project, run.run_id) == run


def test_a_file_that_is_no_database_gets_a_plain_message(project, home):
    (home / "history.duckdb").write_bytes(b"not a database" * 1000)
    with pytest.raises(store.HistoryError, match=r"is damaged.*redraft data restore"):
        value(project, "SELECT 1")
    assert (home / "history.duckdb").read_bytes() == b"not a database" * 1000


def test_a_read_of_one_project_inside_a_read_of_another_keeps_them_apart(project, tmp_path):
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other")
    saved_run(project, "Here?")
    with store.read(project) as here:
        saved_run(other, "There?")
        with store.read(other) as there:
            assert there.column("SELECT question FROM runs") == ["There?"]
        assert here.column("SELECT question FROM runs") == ["Here?"]
