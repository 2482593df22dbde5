import csv
import errno
import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pytest
from typer.testing import CliRunner

from redraft.cli.main import app
from redraft.evals.results import load_results
from redraft.library.variants import variant_to_yaml
from redraft.store.errors import storage_failure
from support.billing import Meter
from support.evals import GOOD, SLOPPY, doubler, query, set_price
from support.scripted_server import error, hang

INPUTS = Path(__file__).parents[1] / "inputs"
BOTH = ["cases.csv", "--variant", "good.yaml", "--variant", "sloppy.yaml"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"c{n},Double {n},{2 * n}\n" for n in range(1, 5))
    Path("cases.csv").write_text(f"id,Question,Expected Answer\n{rows}")
    for variant in (GOOD, SLOPPY):
        Path(f"{variant.name}.yaml").write_text(variant_to_yaml(variant))
    server.responder = doubler


def run(*args):
    return CliRunner().invoke(app, ["eval", *map(str, args)], catch_exceptions=False)


def test_the_json_follows_the_contract_and_the_gate_holds_every_variant(project):
    args = [*BOTH, "--check", "number", "--judge", "helpfulness", "--judge-model", "other"]
    result = run(*args, "--min-pass-rate", 0.5, "--json")
    document = json.loads(result.stdout)
    assert result.exit_code == 0
    assert "same model" not in result.stderr
    sloppy = document["variants"][1]
    assert [sloppy[key] for key in ("name", "runs", "errors", "pass_rate")] == ["sloppy", 4, 0, 0.5]
    keys = ("mean", "pass_rate", "scored", "unscored")
    assert {name: [each[key] for key in keys] for name, each in sloppy["scores"].items()} == {
        "number": [0.5, 0.5, 4, 0],
        "helpfulness": [3.5, 0.5, 4, 0],
    }
    assert query(project, "SELECT DISTINCT eval_id FROM runs") == [(document["eval_id"],)]

    failed = run(*args, "--min-pass-rate", 0.51)
    assert failed.exit_code == 1
    assert "50.0% (15.0 to 85.0)" in failed.stdout
    assert "sloppy passed 2 of 4 runs" in failed.stderr


def test_junit_and_exports_show_every_outcome_and_keep_text_as_text(server):
    def mixed(request):
        if request.kind == "judge":
            return "No idea." if "Double 2" in request.text else None
        if "Double 1" in request.text:
            return error(400, "Bad <request>")
        return "=1+1 \x01 ]]> 0" if "Double 3" in request.text else doubler(request)

    server.responder = mixed
    args = ["cases.csv", "--variant", "good.yaml", "--check", "number", "--judge", "helpfulness"]
    result = run(*args, "--junit", "out/report.xml", "--export", "runs.xlsx", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["variants"][0]["pass_rate"] == 0.25
    [suite] = ElementTree.parse("out/report.xml").getroot()
    assert [suite.get(key) for key in ("name", "tests", "failures", "errors")] == [
        "good",
        *"412",
    ]
    assert [(case.get("name"), [(f.tag, f.get("type")) for f in case]) for case in suite] == [
        ("c1", [("error", "error")]),
        ("c2", [("error", "unscored")]),
        ("c3", [("failure", "failed")]),
        ("c4", []),
    ]
    assert "The final number is 0; expected 6" in suite[2][0].get("message")

    answer = openpyxl.load_workbook("runs.xlsx")["Runs"]["F4"]
    assert (answer.value[:4], answer.data_type) == ("=1+1", "s")
    run("--retry", "last", "--export", "runs.csv")
    with Path("runs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["outcome"] for row in rows] == ["error", "unscored", "failed", "passed"]
    assert rows[2]["answer"].startswith("'=1+1")
    assert (rows[1]["helpfulness"], rows[3]["helpfulness passed"]) == ("", "true")


def test_runs_never_made_fail_the_gate_and_the_report(server):
    Meter(server, lambda _: 2000, doubler)
    args = ["cases.csv", "--variant", "good.yaml", "--check", "number", "--max-spend", 0.05]
    result = run(*args, "--min-pass-rate", 0.1, "--junit", "report.xml", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["gate"]["passed"]) == (1, False)
    assert document["variants"][0]["not_run"] == 2
    assert ElementTree.parse("report.xml").find(".//error").get("type") == "not_run"


def test_a_sheet_needs_no_question_when_the_template_uses_its_columns(server):
    Path("numbers.csv").write_text("n,expected\n3,6\n4,8\n")
    Path("v.yaml").write_text("name: v\nstrategy: direct\nprompt: Double {{n}}")
    assert run("numbers.csv", "--variant", "v.yaml", "--dry-run").exit_code == 0
    assert server.requests == []
    assert run("numbers.csv", "--variant", "v.yaml").exit_code == 0
    scored = run("--score", "last", "--check", "number", "--min-pass-rate", 1)
    assert (scored.exit_code, len(server.requests)) == (0, 2)


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "Give the cases"),
        ([INPUTS / "no-question-column.csv", "--variant", "good.yaml"], "--input-column"),
        ([*BOTH, "--check", "nonsense"], "no check called"),
        ([*BOTH, "--judge", "nonsense"], "no judge called"),
        ([*BOTH, "--min-pass-rate", 0.5], "needs something to pass"),
        ([*BOTH, "--check", "number", "--min-pass-rate", 90], "fraction"),
        ([*BOTH, "--junit", "cases.csv/report.xml"], "Can't write"),
        ([*BOTH, "--export", "cases.csv"], "is an input"),
        ([*BOTH, "--resume", "last"], "keeps those"),
        (["--resume", "last"], "No eval has been run"),
    ],
)
def test_bad_usage_exits_2_before_any_call(server, args, says):
    result = run(*args, "--json")
    assert (result.exit_code, result.stdout, server.requests) == (2, "", [])
    assert says in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("kind", "status"), [("SIGTERM", "cancelled"), ("SIGKILL", "interrupted")])
def test_resume_after_a_signal_gives_the_totals_of_an_unbroken_run(project, server, kind, status):
    def stalls(request):
        stuck = "Double 2" if request.kind == "judge" else "Double 3"
        return hang() if stuck in request.text else doubler(request)

    set_price()
    server.responder = stalls
    args = [*BOTH, "--judge", "correctness", "--no-cache", "--concurrency", "4", "--json"]
    command = [sys.executable, "-c", "from redraft.cli.main import main; main()", "eval", *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            # Case 1 is complete, case 2 waits for its judge and case 3 for its author.
            server.wait_for_requests(10, timeout=60)
            assert "already running" in run("--resume", "last").stderr
            process.send_signal(getattr(signal, kind))
            printed, said = process.communicate(timeout=120)
        finally:
            process.kill()
    assert load_results(project, "last").status == status
    if kind == "SIGTERM":
        assert (process.returncode, json.loads(printed)["status"]) == (1, "cancelled")
        assert b"Traceback" not in said and b"Carry on with: redraft eval --resume" in said

    server.responder = doubler
    cases = Path("cases.csv").rename("moved.csv")
    resumed = json.loads(run("--resume", "last", "--json").stdout)
    assert len(server.requests) == 10 + 2 + 8
    assert query(project, "SELECT count(*) FROM runs") == [(8,)]
    unbroken = json.loads(run(cases, *args[1:]).stdout)
    for variant in resumed["variants"] + unbroken["variants"]:
        del variant["median_seconds"]
    assert resumed["variants"] == unbroken["variants"]
    known = load_results(project, resumed["eval_id"]).known_spend
    assert known == pytest.approx(unbroken["spend"])
    assert (resumed["spend"] is None) == (kind == "SIGTERM"), "a stopped call may have been billed"


def test_a_file_that_cannot_be_written_stays_as_it_was_and_can_be_asked_for_again(
    server, monkeypatch
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("my runs.csv").write_text("good")
    with monkeypatch.context() as patched:
        patched.setattr("redraft.evals.sheet.each_run", full)
        result = run(*BOTH, "--check", "number", "--export", "my runs.csv", "--json")
    assert (result.exit_code, Path("my runs.csv").read_text()) == (1, "good")
    assert "my runs.csv: the disk is full" in json.loads(result.stdout)["problems"][0]
    asked = len(server.requests)
    again = run(*shlex.split(result.stderr.rpartition("redraft eval")[2]))
    assert (again.exit_code, len(server.requests)) == (0, asked)
    assert len(Path("my runs.csv").read_text().splitlines()) == 9


def test_a_full_disk_ends_with_its_cause_and_the_way_to_carry_on(home, monkeypatch):
    def full(*_):
        raise storage_failure(home, OSError("No space left on device"))

    monkeypatch.setattr("redraft.cli.eval.run_eval", full)
    monkeypatch.setattr("redraft.cli.eval.load_results", full)
    result = run(*BOTH, "--json")
    eval_id = json.loads(result.stdout)["eval_id"]
    assert result.exit_code == 1 and "is full" in result.stderr
    assert result.stderr.endswith(f"Carry on with: redraft eval --resume {eval_id}\n")


def test_more_runs_than_excel_holds_are_refused_before_any_call(server, monkeypatch):
    monkeypatch.setattr("redraft.tables.write.XLSX_ROWS", 8)
    result = run(*BOTH, "--export", "runs.xlsx")
    assert (result.exit_code, server.requests) == (2, [])
    assert "holds 8 rows at most" in result.stderr


def test_an_eval_loads_only_what_it_needs():
    start = "from redraft.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", start, "eval", *BOTH, "--check", "number"]

    def loaded():
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    heavy = {"langchain_openai", "langgraph", "numpy", "openai", "pandas", "pyarrow", "scipy"}
    assert loaded() & {*heavy, "aiohttp"} == {"aiohttp"}
    assert not loaded() & {*heavy, "aiohttp"}, "the second time, every reply is in the cache"


def test_a_critic_that_cannot_be_read_is_pointed_out(server, tmp_path):
    (tmp_path / "one.csv").write_text("question\nWhy?\n", encoding="utf-8")
    server.responder = lambda request: "Looks fine."
    result = CliRunner().invoke(app, ["eval", str(tmp_path / "one.csv"), "--variant", "reflect"])
    assert result.exit_code == 0
    assert "In 1 of 1 run of reflect, the critic's reply could not be read" in result.stderr


def test_a_gate_with_no_key_fails_before_it_fetches_a_model(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    result = run(*BOTH, "--check", "number", "--min-pass-rate", 0)
    assert (result.exit_code, "OPENAI_API_KEY" in result.stderr) == (2, True)


def test_a_scorer_that_scored_nothing_fails_with_the_cause():
    result = run(*BOTH, "--check", "max_cost:1", "--json")
    assert result.exit_code == 1
    assert "cost is unknown" in json.loads(result.stdout)["problems"][0]
