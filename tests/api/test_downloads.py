import errno
import shutil
import time

import pytest

from redraft.api import downloads
from redraft.core.files import WriteError
from support.downloads import fetch


def prepare(project, content=b"a,b\n" * 1000):
    return downloads.prepare(project, "résumé.csv", lambda path: path.write_bytes(content))


def kept(home):
    return list((home / "scratch").iterdir())


def test_a_file_is_sent_once_with_its_length_and_then_removed(project, home):
    link = prepare(project)
    assert fetch(link, "HEAD").status_code == 200
    reply = fetch(link)
    assert (reply.content, reply.headers["content-length"]) == (b"a,b\n" * 1000, "4000")
    assert reply.headers["content-disposition"].startswith("attachment; filename*=utf-8''r%C3%A9")
    assert kept(home) == []
    again = fetch(link)
    assert again.status_code == 404 and "Press the download button again" in again.text


def test_a_file_that_was_cleared_away_has_expired(project, home):
    link = prepare(project)
    shutil.rmtree(home / "scratch")
    assert fetch(link).status_code == 404


def test_a_failure_gives_no_link_and_leaves_no_file(project, home):
    def half(path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space")

    with pytest.raises(WriteError, match="the disk is full"):
        downloads.prepare(project, "a.csv", half)
    assert kept(home) == []


def test_files_that_nobody_fetches_are_bounded_in_number_and_time(project, home, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_WAITING", 2)
    links = [prepare(project) for _ in range(3)]
    assert len(kept(home)) == 2
    assert [fetch(link).status_code for link in links] == [404, 200, 200]

    monkeypatch.setattr(downloads, "WAITS_SECONDS", 0)
    link = prepare(project)
    while kept(home):
        time.sleep(0.01)
    assert fetch(link).status_code == 404
