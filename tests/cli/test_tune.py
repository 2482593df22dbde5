import json
import subprocess
import sys
import threading

from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.tuning.fine_tuning import hosted
from support.evals import quietly
from support.scripted_server import hang
from support.tuning import (
    BETTER,
    Provider,
    brief,
    chat,
    doubler,
    doubling,
    doubling_set,
    is_rewrite,
    jsonl,
    question,
)

SEARCH = ["prompt", "doubling", "--variant", "brief", "--check", "number"]


def tune(*arguments, status=0):
    result = CliRunner().invoke(app, ["tune", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output


def test_validate_keeps_the_contract(tmp_path):
    file = tmp_path / "set.jsonl"
    assert "Can't read" in tune("validate", file, status=2)
    file.write_bytes(jsonl(chat("Hi")))
    found = tune("validate", file, "--json")
    assert (found["valid"], found["examples"], found["errors"], found["tokens"]) == (
        True,
        1,
        [],
        11,
    )
    file.write_bytes(jsonl(chat("Hi"), chat("")))
    errors = tune("validate", file, "--json", status=1)["errors"]
    assert errors == [{"line": 2, "message": "Message 1 has empty content."}]
    assert "Error: Line 2: Message 1" in tune("validate", file, status=1)


def test_a_search_prints_one_document_and_can_be_adopted(project, server):
    brief(project), doubling(project, 30)
    server.responder = doubler()
    assert "12 held-out cases" in tune(*SEARCH, "--dry-run")
    assert server.requests == []
    found = tune(*SEARCH, "--json")
    assert (found["variant"], found["system"]) == ("brief-suggested@1", BETTER)
    assert (found["comparison"]["verdict"], found["recommended"]) == ("better", True)
    assert "did better" in tune("follow", "last")
    assert tune("adopt", "last", "--json") == {"name": "brief", "version": 2}
    assert "not running" in tune("cancel", "last", status=2)


def test_a_file_of_cases_is_read_as_its_flags_say(project, server, tmp_path):
    rows = [f"{question(n)},{2 * n}" for n in range(20)]
    (path := tmp_path / "cases.csv").write_text("\n".join(["Our,cases", "ask,gold", *rows]))
    flags = "--header-row", 2, "--input-column", "ask", "--expected-column", "gold", "--dry-run"
    scoring = "--variant", brief(project).name, "--check", "number"
    assert "8 held-out cases" in tune("prompt", path, *scoring, *flags)
    hosted_options = "--where", "hosted", "--base-model", "scripted-model"
    training = "train", doubling_set(project, range(5)).name, "--test", path, *hosted_options
    assert "15 held-out cases" in tune(*training, *scoring, *flags)
    assert tune("build", "--test", path, *flags, "--json")["test_suite"] == "cases.csv"
    assert "is for the file of cases" in tune("build", *flags, status=2)


def test_from_history_to_a_hosted_model(project, server, tmp_path, monkeypatch):
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.01)
    server.responder, _ = doubler(), Provider(server)
    doubling(project, 30, "all"), doubling(project, 10, "test")
    quietly("all", [brief(project, name="exact", system=BETTER)], checks=["number"])
    options = ["--variant", "exact", "--test", "test", "--prompt-from", brief(project).name]

    assert "Too few: 18 examples" in tune("build", *options, "--dry-run")
    made = tune("build", *options, "--out", tmp_path / "out", "--json")
    assert (made["train"], made["validation"], made["left_out"]) == (18, 2, {"test_cases": 10})
    assert tune("validate", tmp_path / "out" / "train.jsonl", "--json")["examples"] == 18
    assert "holds a training set" in tune("build", "--out", tmp_path / "out", status=2)

    hosted_options = ["--where", "hosted", "--base-model", "scripted-model", "--check", "number"]
    found = tune("train", "last", "--variant", "brief", "--test", "test", *hosted_options, "--json")
    assert (found["status"], found["recommended"], found["held_out"]) == ("finished", True, 10)
    tune("delete-set", made["set_id"])
    listed = tune("list", "--json")
    assert ([job["status"] for job in listed["jobs"]], listed["sets"]) == (["finished"], [])


def test_a_job_that_was_killed_says_so_after_a_restart(project, server):
    brief(project), doubling(project, 20)
    rewriting = threading.Event()
    server.responder = lambda r: (rewriting.set() or hang()) if is_rewrite(r) else doubler()(r)
    command = [sys.executable, "-c", "from redraft.cli.main import main; main()", "tune", *SEARCH]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            assert rewriting.wait(240)
            assert tune("list", "--json")["jobs"][0]["status"] == "running"
        finally:
            process.kill()
    found = tune("follow", "last", "--json", status=1)
    assert found["status"] == "interrupted"
    assert found["detail"].startswith("Redraft stopped while this was running")
