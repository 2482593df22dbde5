"""What reaches a terminal, and what happens when one is closed."""

import json
import os
import re
import signal
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from redraft.cli.common import print_table
from redraft.cli.main import app
from redraft.experiments.files import COLUMNS, _values_by_arm_and_user, as_csv
from redraft.experiments.values import Values
from redraft.tables import read_table

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
HOSTILE = "a\x1b]0;title\x07\x9b2J\rb"

WAITS = """
import asyncio, signal, sys
from redraft.cli.stopping import stop_as_ctrl_c_does

async def work():
    try:
        print("ready", flush=True)
        await asyncio.sleep(60)
    except asyncio.CancelledError:
        signal.raise_signal(signal.SIGTERM)
        print("to a terminal that has gone", flush=True)
        print("saved", file=sys.stderr)

signal.signal(signal.SIGINT, getattr(signal, sys.argv[1]))
signal.signal(signal.SIGHUP, signal.SIG_DFL)
stop_as_ctrl_c_does()
asyncio.run(work())
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("ctrl_c", ["default_int_handler", "SIG_IGN"])
def test_a_closed_terminal_cancels_work_once_even_in_a_background_job(ctrl_c):
    ours, theirs = os.openpty()
    command = [sys.executable, "-c", WAITS, ctrl_c]
    with subprocess.Popen(command, stdout=theirs, stderr=subprocess.PIPE) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb") as terminal:
            terminal.readline()
        process.send_signal(signal.SIGHUP)
        assert (process.communicate()[1], process.returncode) == (b"saved\n", 0)


def test_no_result_or_error_drives_the_terminal():
    def sql(*args):
        return CliRunner().invoke(app, ["sql", *args], color=True)

    query = f"""SELECT '{HOSTILE}' AS "{HOSTILE}" FROM range(101)"""
    table, document, error = sql(query), sql(query, "--json"), sql(f"SELECT error('{HOSTILE}')")
    assert len({len(line) for line in table.stdout.splitlines()}) == 1
    assert json.loads(document.stdout) == [{HOSTILE: HOSTILE}] * 101
    assert error.exit_code == 2 and "title" in error.stderr
    assert not CONTROL.search(table.output + document.output + error.output)


def test_a_table_shows_markup_as_text_and_lines_up_wide_letters(capsys):
    print_table(["[b]a[/b]", "n"], [["東京", 1], ["[/x] :cat:", None], ["x" * 13, 2]], width=12)
    header, _, *rows = capsys.readouterr().out.splitlines()
    assert [header, *rows] == [
        "[b]a[/b]      n",
        "東京          1",
        "[/x] :cat:",
        "xxxxxxxxxxx…  2",
    ]


@pytest.mark.parametrize("size", [0, 1000, 1001])
def test_a_table_of_any_length_has_its_header_and_every_row(capsys, size):
    print_table(["n"], ([n] for n in range(size)))
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "n"
    assert [int(line) for line in lines if line.isdigit()] == list(range(size))


PIECES = [" ", "\t", "\n", "\xa0", "\x1b", "\\", "u001b", "u005c", "ana", "=", "'", '"', "-1", ";"]
ids = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=1, max_size=4).map("".join)


@settings(max_examples=150)
@given(st.lists(ids.filter(bool), min_size=1, max_size=6, unique=True))
@example(["ana", " ana", "ana ", " ", HOSTILE, "\x1b", "\\u001b"])
def test_an_experiments_export_is_safe_to_print_and_reads_back_the_same_users(users):
    values = [[float(number)] for number in range(len(users))]
    data = as_csv({HOSTILE: users}, {HOSTILE: Values.of(values)}, "average")
    assert not CONTROL.search(data.decode().replace("\r\n", ""))
    arms, _ = _values_by_arm_and_user(read_table(data, name="u.csv", hints=COLUMNS), "value")
    assert arms == {HOSTILE: dict(zip(users, values, strict=True))}
