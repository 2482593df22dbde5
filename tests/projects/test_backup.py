import os
import shutil
import sys
import zipfile
from pathlib import Path

import duckdb
import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.core.settings import load_settings, save_secret, save_settings
from redraft.library.queries.lessons import add_lesson
from redraft.library.queries.variants import all_variants, save_variant
from redraft.library.suites import available_suites, save_suite
from redraft.projects.backup import contents
from redraft.projects.backup.making import back_up
from redraft.projects.backup.restoring import restore
from redraft.runs.queries.records import load_run
from redraft.store.cache import ReplyCache
from redraft.store.leases import own_lease
from redraft.store.runs import start_rows
from support.samples import sample_run, saved_run
from support.traces import all_rows
from support.tuning import doubling_set

MANIFEST = {"backup.json": '{"format": 8}'}


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def files_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_a_backup_restores_whole_and_without_keys(project, tmp_path, monkeypatch):
    run = saved_run(project)
    with ReplyCache(project) as cache:
        cache.put(run.run_id, {"reply": "About rain"})
    doubling_set(project)
    save_variant(project, Variant(name="mine"))
    save_settings(load_settings().model_copy(update={"timeout_seconds": 7}))
    save_secret("SERPER_API_KEY", "serper-1234567890")
    before = all_rows(project)
    back_up(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(b"serper-12345" in archive.read(name) for name in archive.namelist())

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    project = Project.default()
    all_variants(project), available_suites(project)
    assert restore(tmp_path / "backup.zip").runs == 1
    assert all_rows(project) == before
    assert load_settings().timeout_seconds == 7
    with ReplyCache(project) as cache:
        assert cache.get(run.run_id) == {"reply": "About rain"}
    if sys.platform != "win32":
        new = tmp_path / "new"
        brought = [new / "history.duckdb", new / "settings.json", *new.glob("tuning/**/*")]
        assert not any(each.stat().st_mode & 0o077 for each in [tmp_path / "backup.zip", *brought])


def test_a_run_in_progress_is_restored_as_interrupted(project, tmp_path, monkeypatch):
    going = sample_run()
    store.append(project, start_rows(going, own_lease(project)))
    back_up(tmp_path / "backup.zip")
    assert load_run(project, going.run_id).stop_reason is None
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    project = Project.default()
    restore(tmp_path / "backup.zip")
    assert load_run(project, going.run_id).stop_reason == "interrupted"


def test_nothing_is_overwritten(project, tmp_path):
    back_up(tmp_path / "backup.zip")
    run = saved_run(project)
    with pytest.raises(RedraftError, match="already exists"):
        back_up(tmp_path / "backup.zip")
    with pytest.raises(RedraftError, match="already holds work"):
        restore(tmp_path / "backup.zip")
    assert load_run(project, run.run_id) == run


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"notes.txt": ""}, "not a Redraft backup"),
        ({"backup.json": '{"format": 999}'}, "newer version"),
        ({"backup.json": '{"format": 1}', "history.duckdb": "", "models/../../x": ""}, "it holds"),
        ({"backup.json": '{"format": 1}', "history.duckdb": "", "secrets.json": ""}, "it holds"),
        ({"backup.json": '{"format": 1}', "history.duckdb": ""}, "is damaged"),
    ],
)
def test_a_wrong_file_is_not_restored(project, home, tmp_path, members, message):
    with pytest.raises(RedraftError, match=message):
        restore(zipped(tmp_path / "wrong.zip", members))
    assert not files_in(home)


@pytest.mark.parametrize(
    "work",
    [
        lambda p: add_lesson(p, "v", "Mine."),
        lambda p: save_suite(p, "word-problems", [Case(input="Mine")]),
    ],
)
def test_any_work_keeps_a_restore_out(project, tmp_path, work):
    back_up(tmp_path / "backup.zip")
    work(project)
    with pytest.raises(RedraftError, match="already holds work"):
        restore(tmp_path / "backup.zip")


@pytest.mark.parametrize("how", ["is cut short", "fails its checksum"])
def test_damage_deep_in_the_file_is_found_both_ways(project, home, tmp_path, monkeypatch, how):
    run = saved_run(project, answer=os.urandom(400_000).hex())
    load_run(project, run.run_id)
    good = tmp_path / "out" / "good.zip"
    good.parent.mkdir()
    back_up(good)
    file = home / "history.duckdb"
    with duckdb.connect(file, read_only=True) as db:
        [(block,)] = db.execute(
            "SELECT block_id FROM pragma_storage_info('store.rounds') "
            "WHERE segment_type = 'VARCHAR' AND column_name = 'answer'"
        ).fetchall()
    content, at = bytearray(file.read_bytes()), 12288 + block * 262144 + 100
    content[at:] = b"" if how == "is cut short" else bytes([content[at] ^ 1]) + content[at + 1 :]
    file.write_bytes(content)
    advice = f"in {home} is damaged: .*{how}.*redraft data restore"
    with pytest.raises(RedraftError, match=f"No backup was made.*{advice}"):
        back_up(good.with_name("bad.zip"))
    assert list(good.parent.iterdir()) == [good]
    with pytest.raises(store.HistoryError, match=advice):
        load_run(project, run.run_id)

    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new"))
    project = Project.default()
    bad = zipped(tmp_path / "bad.zip", MANIFEST | {"history.duckdb": bytes(content)})
    with pytest.raises(RedraftError, match=r"bad\.zip is damaged.*Nothing was restored"):
        restore(bad)
    assert not files_in(tmp_path / "new")
    assert restore(good).runs == 1


@pytest.mark.parametrize(("at", "value", "message"), [(8, 1, "is encrypted"), (10, 9, "Deflate64")])
def test_a_zip_that_cannot_be_read_says_why(project, tmp_path, at, value, message):
    path = zipped(tmp_path / "odd.zip", MANIFEST | {"history.duckdb": "x"})
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\x01\x02") + at] = value
    path.write_bytes(content)
    with pytest.raises(RedraftError, match=message):
        restore(path)


def test_a_zip_bomb_is_not_unpacked(project, home, tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "FREE_GROWTH_BYTES", 1_000_000)
    with pytest.raises(RedraftError, match="5 MB, past the limit of 100 times"):
        restore(zipped(tmp_path / "bomb.zip", MANIFEST | {"history.duckdb": bytes(5_000_000)}))
    assert not files_in(home)


def test_a_backup_writes_nothing_to_the_disk_that_it_saves(project, home, tmp_path):
    """So it works when that disk is full. benchmarks/faults.py tries a real one."""
    load_run(project, saved_run(project).run_id)
    store.close()
    saved_run(project)
    before = files_in(home)
    back_up(tmp_path / "backup.zip")
    assert files_in(home) == before


def test_a_restore_that_fails_half_way_is_undone(project, home, tmp_path, monkeypatch):
    released = Path(__file__).parents[1] / "store" / "stored" / "format-8.zip"
    with zipfile.ZipFile(released) as archive:
        names = [
            n for n in archive.namelist() if n.startswith(("history.duckdb", "tuning", "sett"))
        ]
        path = zipped(tmp_path / "old.zip", MANIFEST | {name: archive.read(name) for name in names})
    save_settings(load_settings().model_copy(update={"timeout_seconds": 7}))
    before, move = files_in(home), shutil.move

    def fills_up(source, target):
        if target == home / "history.duckdb":
            raise OSError(28, "No space left on device")
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(RedraftError, match="is full"):
        patch.setattr(shutil, "move", fills_up)
        restore(path)
    assert files_in(home) == before
    assert restore(path).runs > 20
