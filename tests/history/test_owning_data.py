import zipfile
from datetime import UTC, datetime

import pytest

import redraft
from redraft import history
from redraft.history.backup import back_up, restore
from redraft.history.cache import ReplyCache
from redraft.history.deletion import Deletion, delete_runs
from redraft.history.leases import own_lease
from redraft.history.runs import give_feedback, load_run, load_runs, save_run, start_rows
from redraft.history.variants import all_variants, save_variant
from redraft.records import RedraftError, Variant
from redraft.settings import load_settings, save_secret, save_settings
from support.samples import sample_run, saved_run


def all_rows():
    with history.read() as db:
        tables = db.column("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'store'")
        return {name: db.rows(f"FROM store.{name}") for name in tables if name != "folded"}


def cached_run(question, **fields):
    run = sample_run(question, f"About {question}", **fields)
    run.calls[0].cache_key = run.run_id
    save_run(run)
    give_feedback(run.run_id, "down", f"Poor on {question}")
    with ReplyCache() as cache:
        cache.put(run.run_id, {"reply": run.answer})
    return run


def test_a_backup_restores_whole_and_without_keys(tmp_path, monkeypatch):
    run = cached_run("rain")
    save_variant(Variant(name="mine"))
    save_settings(load_settings().model_copy(update={"timeout_seconds": 7}))
    save_secret("SERPER_API_KEY", "serper-1234567890")
    before = all_rows()
    back_up(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(b"serper-12345" in archive.read(name) for name in archive.namelist())

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    all_variants()
    assert restore(tmp_path / "backup.zip") == 1
    assert all_rows() == before
    assert load_settings().timeout_seconds == 7
    with ReplyCache() as cache:
        assert cache.get(run.run_id) == {"reply": "About rain"}


def test_a_run_in_progress_is_restored_as_interrupted(tmp_path, monkeypatch):
    going = sample_run()
    history.append(start_rows(going, own_lease()))
    back_up(tmp_path / "backup.zip")
    assert load_run(going.run_id).stop_reason is None
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    restore(tmp_path / "backup.zip")
    assert load_run(going.run_id).stop_reason == "interrupted"


def test_nothing_is_overwritten(tmp_path):
    back_up(tmp_path / "backup.zip")
    run = saved_run()
    with pytest.raises(RedraftError, match="already exists"):
        back_up(tmp_path / "backup.zip")
    with pytest.raises(RedraftError, match="already holds work"):
        restore(tmp_path / "backup.zip")
    assert load_run(run.run_id) == run


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"notes.txt": ""}, "not a Redraft backup"),
        ({"backup.json": '{"format": 999}'}, "newer version"),
        ({"backup.json": '{"format": 1}', "history.duckdb": "", "models/../../x": ""}, "it holds"),
    ],
)
def test_a_wrong_file_is_not_restored(home, tmp_path, members, message):
    with zipfile.ZipFile(tmp_path / "wrong.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(RedraftError, match=message):
        restore(tmp_path / "wrong.zip")
    assert not (home / "history.duckdb").exists()


def test_deleted_text_is_in_no_file(home):
    kept = cached_run("kept-topic")
    before = all_rows()
    old = cached_run("xyzzy-old", started_at=datetime(2020, 1, 1, tzinfo=UTC))
    chosen = cached_run("xyzzy-chosen")
    assert delete_runs([chosen.run_id], datetime(2021, 1, 1, tzinfo=UTC)) == Deletion(2, 0)

    assert load_runs([old.run_id, chosen.run_id, kept.run_id]) == [kept]
    assert all_rows() == before
    history.close()
    content = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"kept-topic" in content
    assert b"xyzzy" not in content


def test_an_emptied_eval_goes_and_the_others_stay_whole(home, server):
    kept = redraft.evaluate(["kept-topic"], "direct", checks=["max_words:9"])
    before = all_rows()
    doomed = redraft.evaluate(["xyzzy one", "xyzzy two"], "direct", checks=["max_words:9"])
    with history.read() as db:
        first, second = db.column("SELECT run_id FROM runs WHERE eval_id = ?", [doomed.eval_id])

    delete_runs([first])
    assert redraft.load_results(doomed.eval_id).not_run == 1
    delete_runs([second])
    assert all_rows() == before
    assert redraft.load_results(kept.eval_id) == kept
    history.close()
    assert not any(b"xyzzy" in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_run_in_progress_is_not_deleted():
    going = sample_run()
    history.append(start_rows(going, own_lease()))
    assert delete_runs([going.run_id]) == Deletion(0, 1)


def test_one_unknown_id_deletes_nothing():
    run = saved_run()
    with pytest.raises(RedraftError, match="no run with the id typo"):
        delete_runs([run.run_id, "typo"])
    assert load_run(run.run_id) == run
