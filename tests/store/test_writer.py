import sys

import duckdb
import pytest

from redraft import store
from redraft.store import connection, spool, writer
from support.samples import saved_run


@pytest.mark.parametrize("limit", ["_FOLD_AFTER_FILES", "_FOLD_AFTER_BYTES"])
def test_the_writer_folds_its_own_backlog(project, home, monkeypatch, limit):
    saved_run(project)
    writer._writer.drain()
    assert len(spool.waiting(home)) == 1
    monkeypatch.setattr(writer, limit, 1)
    saved_run(project)
    writer._writer.drain()
    assert not spool.waiting(home)
    with store.read(project) as db:
        assert db.value("SELECT count(*) FROM runs") == 2


def test_a_long_spell_of_writing_lets_go_of_the_database(project, home, monkeypatch):
    monkeypatch.setattr(connection, "_LINGER_SECONDS", 1000)
    monkeypatch.setattr(writer, "_FOLD_AFTER_BYTES", 1)
    monkeypatch.setattr(writer, "_CLOSE_AFTER_BYTES", 1)
    saved_run(project)
    writer._writer.drain()
    with duckdb.connect(home / "history.duckdb") as own:
        assert own.execute("SELECT count(*) FROM store.run_ends").fetchone() == (1,)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_first_write_makes_a_private_data_folder(project, home):
    saved_run(project)
    assert home.stat().st_mode & 0o077 == 0
