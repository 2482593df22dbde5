"""What was stored in each released format opens whole. The frozen files are never remade."""

import json
import zipfile
from pathlib import Path

import duckdb
import pytest

import redraft
from redraft import store
from redraft.core.settings import load_settings
from redraft.experiments.definition import load_experiment
from redraft.library.queries.judges import load_judge
from redraft.library.queries.lessons import lessons_to_carry
from redraft.library.suites import load_suite
from redraft.runs.queries.records import load_runs
from redraft.scorers.checks import parse_check
from redraft.store.migrate import format_version

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(STORED.glob("format-*.zip")), ids=lambda path: path.stem)
def views(request, home):
    """Unpacks a frozen data folder, and gives the rows that its views had."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(home)
    return json.loads((home / "views.json").read_text())


def test_the_current_format_has_a_frozen_history():
    assert (STORED / f"format-{format_version()}.zip").is_file()


def test_every_view_keeps_its_rows_and_columns(project, views):
    with store.read(project) as db:
        for view, rows in views.items():
            columns = ", ".join(f'"{name}"' for name in rows[0]) if rows else "*"
            found = json.loads(json.dumps(db.rows(f"SELECT {columns} FROM {view}"), default=str))
            assert [row for row in rows if row not in found] == [], view
        assert db.value("SELECT count(*) FROM runs") == len(views["runs"]) + 1
        assert db.value("SELECT count(*) FROM runs WHERE question = 'Still in the spool?'") == 1


def test_records_load_and_keep_the_hashes_that_pair_them(project, views):
    runs = load_runs(project, (row["run_id"] for row in views["runs"]))
    assert [(run.answer, run.case.content_hash, run.variant.content_hash) for run in runs] == [
        (row["answer"], row["case_hash"], row["variant_hash"]) for row in views["runs"]
    ]
    assert len(load_suite(project, "doubling").cases) == 6
    assert load_judge(project, "tone").rubric == "Is it polite?"
    assert load_experiment(project, "greeting").status == "running"
    assert load_settings().prices["scripted-model"].input == 1000
    compared = [redraft.compare(row["eval_id"])["comparisons"][0]["n"] for row in views["evals"]]
    assert sorted(compared) == [3, 6]


def test_an_eval_under_an_old_rule_is_scored_again_whole_and_never_mixed(views, server):
    [old] = [row for row in views["eval_scorers"] if row["scorer"] == "number"]
    before = redraft.load_results(old["eval_id"]).variants[0].scores["number"]
    after = redraft.score_eval(old["eval_id"]).variants[0].scores["number"]
    assert (before.version, after.version) == (old["scorer_version"], parse_check("number").version)
    assert (after.scored, after.pass_rate) == (before.scored, before.pass_rate)


def test_old_runs_learn_what_the_model_saw(project, views):
    with store.read(project) as db:
        query = "SELECT count(DISTINCT seen) FROM store.eval_runs WHERE seen <> case_hash"
        assert db.column(f"{query} GROUP BY variant") == [6, 6]


def test_old_lessons_that_nobody_approved_leave_an_experiments_prompts(project, home):
    with zipfile.ZipFile(STORED / "format-8.zip") as archive:
        archive.extractall(home)
    with duckdb.connect(home / "history.duckdb") as old:
        [(definition,)] = old.sql("SELECT definition FROM store.experiments").fetchall()
        definition = json.loads(definition)
        definition["arms"][0]["pins"]["lessons"] = ["Learnt.", "Written."]
        old.execute("UPDATE store.experiments SET definition = ?", [json.dumps(definition)])
        old.execute(
            "INSERT INTO store.lessons VALUES ('a', 'v', 'Learnt.', now(), NULL, 'run', 0), "
            "('b', 'v', 'Written.', now(), NULL, NULL, NULL)"
        )
    assert lessons_to_carry(project, "v", 10) == ["Written."]
    definition["arms"][0]["pins"]["lessons"] = ["Written."]
    with store.read(project) as db:
        assert db.value("SELECT definition FROM store.experiments") == definition
