import errno
import os
import subprocess
import sys

import pytest

from redraft import store
from redraft.runs.queries.records import load_run, load_runs
from redraft.store import file as database_file
from redraft.store import spool
from redraft.store.runs import run_rows
from support.samples import sample_run, saved_run


def count(project, view):
    with store.read(project) as db:
        return db.value(f"SELECT count(*) FROM {view}")


def test_a_file_that_was_folded_but_not_yet_deleted_counts_once(project, home):
    saved_run(project)
    [file] = home.glob("spool/*.rows")
    content = file.read_bytes()
    assert count(project, "calls") == 1
    file.write_bytes(content)
    saved_run(project)
    assert count(project, "calls") == 2
    assert not spool.waiting(home)


@pytest.mark.parametrize("kept", [0, 0.3, 0.6, 0.95])
def test_a_torn_file_is_set_aside_and_blocks_nothing(project, home, kept):
    torn = saved_run(project)
    [file] = home.glob("spool/*.rows")
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * kept)] + b"\x00" * 9)
    sound = saved_run(project)
    assert load_run(project, sound.run_id) == sound
    assert [each.name for each in spool.damaged_files(home)] == [file.name]
    for salvaged in load_runs(project, [torn.run_id]):
        assert [r.answer for r in salvaged.rounds] == [r.answer for r in torn.rounds][
            : len(salvaged.rounds)
        ]
        assert salvaged.stop_reason is None


def test_a_row_that_fits_no_table_costs_only_itself(project, home):
    run = sample_run()
    misfits = {"nowhere": [{"a": 1}], "scores": [{"run_id": "x", "round": "many"}]}
    store.append(project, store.merge(run_rows(run), misfits))
    other = saved_run(project)
    assert load_runs(project, [run.run_id, other.run_id]) == [run, other]
    assert len(spool.damaged_files(home)) == 1


def test_a_full_disk_is_named_and_nothing_half_written_stays(project, home, monkeypatch):
    before = saved_run(project)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(store.HistoryError, match=r"disk .* is full"):
            saved_run(project)
    after = saved_run(project)
    assert load_runs(project, [before.run_id, after.run_id]) == [before, after]
    assert count(project, "runs") == 2
    assert not list(home.glob("spool/*.draft"))


def test_a_notebook_that_holds_the_file_stops_reads_but_loses_no_write(project, home, monkeypatch):
    assert count(project, "runs") == 0
    store.close()
    monkeypatch.setattr(database_file, "OUTSIDER_SECONDS", 0.2)
    hold = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, home / "history.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as notebook:
        notebook.stdout.readline()
        run = saved_run(project)
        with pytest.raises(store.HistoryBusy, match="perhaps a notebook"):
            count(project, "runs")
        notebook.communicate(b"\n")
    assert load_run(project, run.run_id) == run
