import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from redraft import load_run, store
from redraft.cli.main import app
from support.samples import saved_run
from support.scripted_server import critique, error, hang

REDRAFT = [sys.executable, "-c", "from redraft.cli.main import main; main()"]


def redraft(*args, **options):
    return CliRunner().invoke(app, args, catch_exceptions=False, **options)


def test_ask_prints_the_contracted_json(server):
    server.script("Draft.", critique("revise", 2), "Better.", critique("accept", 5))
    result = redraft("ask", "Why?", "--json")
    document = json.loads(result.stdout)
    assert result.exit_code == 0
    assert (document["answer"], document["stop_reason"]) == ("Better.", "accepted")
    assert (document["delivered_round"], document["cost"]) == (1, None)
    first = document["rounds"][0]
    assert (first["answer"], first["critique"]["verdict"]) == ("Draft.", "revise")
    assert "Drafting" in result.stderr
    rows = json.loads(redraft("sql", "SELECT run_id, answer, cost FROM runs", "--json").stdout)
    assert rows == [{"run_id": document["run_id"], "answer": "Better.", "cost": None}]


def test_flags_override_the_variant(server, tmp_path):
    (tmp_path / "v.yaml").write_text("name: v\nsystem: Old.\ntools: [datetime]\ntemperature: 0")
    flags = ["--system", "New.", "--tools", "none", "--strategy", "direct", "--model", "other"]
    server.script("Plain\x1b[2J answer.")
    result = redraft("ask", "Why?", "--variant", str(tmp_path / "v.yaml"), *flags)
    [request] = server.requests
    assert (request.model, request.tools, request.body["temperature"]) == ("other", [], 0)
    assert request.messages[0]["content"] == "New."
    assert "\x1b" not in result.stdout


def test_a_failed_run_exits_1_with_its_json(server):
    server.script(error(401, "Incorrect API key provided"))
    result = redraft("ask", "Why?", "--json")
    assert (result.exit_code, json.loads(result.stdout)["stop_reason"]) == (1, "error")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["ask", " "], "question is empty"),
        (["ask", "Q", "--strategy", "guess"], "no strategy called"),
        (["ask", "Q", "--tools", "laser"], "laser"),
        (["ask", "Q", "--variant", "gone.yaml"], "Can't read the variant file"),
        (["ask", "Q", "--max-revisions", "-1"], "max_revisions"),
        (["sql", "DROP VIEW runs"], "Only one SELECT"),
        (["data", "delete"], "Say what to delete"),
        (["data", "restore", "gone.zip"], "Can't read gone.zip"),
        (["nonsense"], "No such command"),
    ],
)
def test_bad_usage_exits_2_before_any_call(server, args, message):
    result = redraft(*args)
    assert (result.exit_code, result.stdout, server.requests) == (2, "", [])
    assert message in result.stderr


def test_delete_asks_first(project):
    run = saved_run(project)
    assert redraft("data", "delete", "--run", run.run_id, input="n\n").exit_code == 1
    assert load_run(run.run_id) == run
    result = redraft("data", "delete", "--before", "2999-01-01", "--yes", "--json")
    assert json.loads(result.stdout).items() >= {"deleted": 1, "still_going": 0}.items()


@pytest.mark.parametrize(
    ("sent", "stop_reason"), [(signal.SIGKILL, "interrupted"), (signal.SIGINT, "cancelled")]
)
def test_a_killed_run_keeps_its_finished_rounds(project, server, sent, stop_reason):
    server.script("Draft.", critique("revise", 3), "Second.", hang())
    with subprocess.Popen([*REDRAFT, "ask", "Why?", "--json"], stdout=subprocess.PIPE) as process:
        server.wait_for_requests(4)
        with store.read(project) as db:
            [(run_id, so_far)] = db.execute("SELECT run_id, stop_reason FROM runs").fetchall()
        process.send_signal(sent)
        printed = process.communicate()[0]
    run = load_run(run_id)
    assert (so_far, run.stop_reason, run.answer) == (None, stop_reason, "Draft.")
    assert [each.answer for each in run.rounds] == ["Draft.", "Second."]
    if sent == signal.SIGINT:
        assert (process.returncode, json.loads(printed)["stop_reason"]) == (1, "cancelled")


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *REDRAFT[1:], "--help"], capture_output=True, text=True
    )
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "calibrate" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"langchain_core", "streamlit", "pandas", "duckdb", "pydantic"}
