"""A damaged log or cache, and a disk that fills up."""

import random
import shutil
import subprocess
import sys
import threading

import pytest

from redraft import store
from redraft.core.notices import notices
from redraft.core.project import Project
from redraft.core.records import Case, Variant
from redraft.insights.queries.regressions import dismiss
from redraft.library.queries.suites import delete_suite
from redraft.library.queries.variants import save_variant
from redraft.library.suites import save_suite
from redraft.projects.backup.making import back_up
from redraft.projects.deletion.removal import delete_runs
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.records import load_run
from redraft.runs.selection import Selection
from redraft.store import connection, spool, writer
from redraft.store.cache import ReplyCache
from support.samples import saved_run
from support.traces import all_rows, traces


@pytest.fixture
def killed(project, home, tmp_path, monkeypatch):
    """Makes data folders as a kill leaves one, with every kind of write still in the log."""
    monkeypatch.setattr(connection, "_LINGER_SECONDS", 1000)
    for number in range(4):
        run = saved_run(project, f"Café {number}")
        give_feedback(project, run.run_id, "down")
        save_variant(project, Variant(name="mine", system=str(number)))
    save_suite(project, "gone", [Case(input="One")])
    delete_suite(project, "gone")
    dismiss(project)
    rows = all_rows(project)
    shutil.copytree(home, tmp_path / "killed", ignore=shutil.ignore_patterns("*.lock"))
    store.close()
    assert not list(home.glob("journal/*"))

    def again(name):
        return shutil.copytree(tmp_path / "killed", tmp_path / name)

    return again, rows


def work(rows):
    return {name: table for name, table in rows.items() if name != "migrations"}


needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and limits")


@needs_posix
def test_every_write_outlives_a_damaged_log(killed):
    again, rows = killed
    chance = random.Random(0)
    for how in ("cut", "cut near the end", "flipped", "gone"):
        log = again(how) / "history.duckdb.wal"
        content = bytearray(log.read_bytes())
        at = chance.randrange(len(content) - 3000 if "end" in how else 0, len(content))
        content[at:] = bytes([content[at] ^ 1]) + content[at + 1 :] if how == "flipped" else b""
        log.unlink() if how == "gone" else log.write_bytes(content)
        assert work(all_rows(Project(log.parent))) == work(rows), how
        assert "are gone" not in str(notices(log.parent))
        store.close()


@needs_posix
def test_what_both_copies_have_lost_is_said_to_be_gone_once(killed, caplog):
    folder = killed[0]("both")
    (folder / "history.duckdb.wal").write_bytes(b"")
    (folder / "journal" / "1.commit").write_bytes(b"")
    for _ in range(2):
        assert len(all_rows(Project(folder))["run_starts"]) == 3
        store.close()
    assert caplog.text.count("are gone") == 1
    assert "1 batch of the work" in next(iter(notices(folder).values()))


@pytest.mark.parametrize("found_by", ["an eval", "a backup", "a deletion"])
def test_a_damaged_cache_is_set_aside_until_runs_are_deleted(
    project, home, tmp_path, caplog, found_by
):
    run = saved_run(project, "xyzzy")
    with ReplyCache(project) as cache:
        for number in range(50):
            cache.put(str(number), {"reply": "xyzzy" * 100})
    file = home / "replies.sqlite"
    content, at = file.read_bytes(), 0 if found_by == "an eval" else 8192
    file.write_bytes(content[:at] + b"\xff" * 100 + content[at + 100 :])
    if found_by == "an eval":
        with ReplyCache(project) as cache:
            assert cache.get("1") is None
            cache.put("1", {"reply": "New"})
            assert cache.get("1") == {"reply": "New"}
    elif found_by == "a backup":
        back_up(tmp_path / "backup.zip")
    if found_by != "a deletion":
        assert "replies.sqlite" in [each.name for each in spool.damaged_files(home)]
    delete_runs(project, Selection(run_ids=[run.run_id]))
    assert not traces(project, "xyzzy")
    assert caplog.text.count("cache of model replies was damaged") == len(notices(home)) == 1


def test_python_waits_for_a_fold_before_it_ends(project, monkeypatch):
    """Ending under a thread that is inside DuckDB aborts the process."""
    began, ended = threading.Event(), threading.Event()

    def slow_fold(*_):
        began.set()
        threading.Event().wait(0.2)
        ended.set()

    monkeypatch.setattr(writer, "_FOLD_AFTER_BYTES", 1)
    monkeypatch.setattr(writer._writer, "_fold", slow_fold)
    saved_run(project)
    assert began.wait(60)
    writer._writer.drain()
    assert ended.is_set()


FILLS_UP = """
import os, resource
from redraft import store
from redraft.core.project import Project
from support.samples import saved_run

project = Project.default()
resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))
try:
    while True:
        print(saved_run(project, answer=os.urandom(100_000).hex()).run_id, flush=True)
        with store.read(project):
            pass
except store.HistoryError as error:
    raise SystemExit(str(error))
"""


@needs_posix
def test_a_disk_that_fills_up_ends_in_a_plain_message_and_loses_nothing(project, request):
    tests = request.config.rootpath / "tests"
    done = subprocess.run(
        [sys.executable, "-c", FILLS_UP], cwd=tests, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "is full" in done.stderr
    run_ids = done.stdout.split()
    assert len(all_rows(project)["calls"]) == len(run_ids) > 1
    assert all(len(load_run(project, run_id).answer) == 200_000 for run_id in run_ids)
