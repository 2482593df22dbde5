import sys

from redraft.cli import progress as printing
from redraft.cli.progress import ProgressLine
from redraft.jobs.progress import Progress


def follow(progress):
    line = ProgressLine(lambda: progress)
    progress.begin("Loading")
    line.show(), line.show()
    progress.report("It is \x1b[31mbusy.")
    line.show(), line.show()
    progress.begin("Judging")
    progress.expect(1, "pair")
    progress.advance("No.")
    line.show(), line.show()


def test_a_log_gets_each_step_and_note_once_and_a_count_now_and_then(capsys, monkeypatch):
    monkeypatch.setattr(printing, "_LOG_EVERY_SECONDS", 1e9)
    follow(Progress())
    steps = ["Loading...", "It is [31mbusy.", "Judging..."]
    assert capsys.readouterr() == ("", "\n".join([*steps, ""]))
    monkeypatch.setattr(printing, "_LOG_EVERY_SECONDS", 0)
    follow(Progress())
    assert capsys.readouterr().err.splitlines() == [*steps, "1 of 1 pair · 1 error"]


def test_a_terminal_has_the_count_redrawn_in_place(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    follow(Progress())
    *lines, last = capsys.readouterr().err.split("\n")
    assert (len(lines), last) == (3, "\r\x1b[K1 of 1 pair · 1 error" * 2)
