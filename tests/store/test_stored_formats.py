"""What was stored in each released format opens whole. The frozen files are never remade."""

import json
import re
import zipfile
from pathlib import Path

import duckdb
import pytest

import redraft
from redraft import store
from redraft.core.records import now
from redraft.core.settings import load_settings
from redraft.evals.queries.definition import load_pins, load_scorers
from redraft.experiments.definition import load_experiment
from redraft.library.queries.judges import load_judge
from redraft.library.queries.lessons import lessons_to_carry
from redraft.runs.attachments.evidence import attached_to, cited_pages
from redraft.runs.queries.records import load_runs
from redraft.scorers.checks import parse_check
from redraft.store import spool
from redraft.store.migrate import format_version
from redraft.tuning.fine_tuning.training_sets import list_sets
from support.attached import BY_REGION, select
from support.suites import saved_cases

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(STORED.glob("format-*.zip")), ids=lambda path: path.stem)
def views(request, home):
    """Unpacks a frozen data folder, and gives the rows that its views had."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(home)
    return json.loads((home / "views.json").read_text())


@pytest.fixture
def format_8(home):
    with zipfile.ZipFile(STORED / "format-8.zip") as archive:
        archive.extractall(home)
    return home / "history.duckdb"


def holds(new, old):
    """Whether two values are equal, but for keys that a stored document has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_current_format_has_a_frozen_history():
    assert (STORED / f"format-{format_version()}.zip").is_file()


def test_every_view_keeps_its_rows_and_columns(project, views):
    with store.read(project) as db:
        for view, rows in views.items():
            columns = ", ".join(f'"{name}"' for name in rows[0]) if rows else "*"
            found = json.loads(json.dumps(db.dicts(f"SELECT {columns} FROM {view}"), default=str))
            assert [row for row in rows if not any(holds(new, row) for new in found)] == [], view
        assert db.value("SELECT count(*) FROM runs") == len(views["runs"]) + 1
        assert db.value("SELECT count(*) FROM runs WHERE question = 'Still in the spool?'") == 1


def test_records_load_and_keep_the_hashes_that_pair_them(project, views):
    runs = load_runs(project, (row["run_id"] for row in views["runs"]))
    assert [(run.answer, run.case.content_hash, run.variant.content_hash) for run in runs] == [
        (row["answer"], row["case_hash"], row["variant_hash"]) for row in views["runs"]
    ]
    assert len(saved_cases(project, "doubling")) == 6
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


def test_old_lessons_that_nobody_approved_leave_an_experiments_prompts(project, format_8):
    with duckdb.connect(format_8) as old:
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
    for arm in definition["arms"]:
        arm["pins"]["models"]["author"]["host"] = ""
    with store.read(project) as db:
        assert db.value("SELECT definition FROM store.experiments") == definition


def test_public_views_name_their_columns(project):
    with store.read(project) as db:
        views = db.mapping(
            "SELECT view_name, sql FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
        )
    assert "calls" in views
    assert [name for name, sql in views.items() if re.search(r"\*|COLUMNS\(", sql)] == []


def test_an_old_eval_is_carried_on_with_its_pins(project, format_8, server):
    with duckdb.connect(format_8) as old:
        old.execute(
            """UPDATE store.eval_variants SET pins = json_merge_patch(pins, '{"tools": null}')"""
        )
        [(eval_id,)] = old.sql("SELECT eval_id FROM evals WHERE suite = 'doubling'").fetchall()
        old.execute(
            "DELETE FROM store.run_starts WHERE eval_id = ? AND variant = 'direct'", [eval_id]
        )
    results = redraft.resume_eval(eval_id)
    assert [each.runs for each in results.variants] == [6, 6]
    assert server.requests
    pins = load_pins(project, eval_id)["direct"]
    assert (pins["tools"], pins["fell_back"]) == ([], False)
    unset = {"temperature": None, "reasoning_effort": None, "max_tokens": None}
    author = {"model": "scripted-model@environment", "host": ""} | unset
    assert pins["plan"] == {"models": {"author": author}, "lessons": []}
    assert [each.asked for each in list_sets(project)] == [[]]


@pytest.mark.parametrize("upgraded_first", [False, True])
def test_rows_that_an_old_version_spooled_are_migrated_too(project, home, format_8, upgraded_first):
    if upgraded_first:
        redraft.load_results("last")
        store.close()
    where = {"eval_id": "old", "position": 0}
    plan = {"models": {"author": {"model": "m@environment", "temperature": None}}, "lessons": []}
    check = {"scorer": "n", "scorer_version": "1", "kind": "check", "scope": "all", "decides": True}
    job = {"job_id": "j", "created_at": now(), "state": {"training": {"set_id": "s"}}}
    rows = {
        "eval_variants": [where | {"variant": "v", "pins": {"plan": plan, "function": False}}],
        "eval_scorers": [
            where | check | {"definition": {"spec": "number:2"}},
            where | check | {"position": 1, "scorer": "case_checks", "scope": "checks"},
        ],
        "tuning_jobs": [job],
        "feedback": [{"run_id": "r", "given_at": now(), "comment": "Café"}, {"run_id": "unfit"}],
    }
    spool.write(home, spool.encode(rows))
    newest = spool.waiting(home)[-1]
    newest.rename(newest.with_name(newest.name.replace(f".v{format_version()}.", ".v8.")))

    plan["models"]["author"]["host"] = ""
    pins = {"plan": plan, "function": False, "tools": [], "fell_back": False}
    with store.read(project) as db:
        assert db.column("SELECT pins FROM store.eval_variants WHERE eval_id = 'old'") == [pins]
        job["state"]["training"]["uploads"] = {}
        assert db.dicts("FROM store.tuning_jobs") == [job]
        assert db.column("SELECT comment FROM feedback WHERE run_id IN ('r', 'unfit')") == ["Café"]
    number, own = load_scorers(project, "old")
    assert (number.spec, own.name) == ("number:+-2", "case_checks")
    assert len(spool.damaged_files(home)) == 1


def test_old_feedback_is_told_apart_as_the_customers_or_a_reviewers(project, format_8):
    with duckdb.connect(format_8) as old:
        old.execute("""
            DELETE FROM store.feedback;
            INSERT INTO store.outcomes (outcome_id, given_at, run_id, metric, value)
            SELECT id, '2026-01-01', id, 'thumbs', 1 FROM unnest(['sent', 'overwritten']) t(id);
            INSERT INTO store.feedback VALUES
                ('sent', '2026-01-01 00:00:00.002', 'up', 'Thanks'),
                ('overwritten', '2026-01-02', 'down', 'Wrong'), ('asked', '2026-01-02', NULL, 'Hm')
        """)
    with store.read(project) as db:
        said = db.mapping("SELECT comment, role FROM comments")
        thumbs = db.mapping("SELECT run_id, [customer_thumb, reviewer_thumb] FROM feedback")
    assert said == {"Thanks": "customer", "Wrong": "reviewer", "Hm": "reviewer"}
    assert thumbs == {"sent": ["up", None], "overwritten": ["up", "down"], "asked": [None, None]}


def test_stored_files_can_still_be_queried_and_cited(project, home):
    with zipfile.ZipFile(STORED / "format-18.zip") as archive:
        archive.extractall(home)
    run = redraft.load_run(redraft.sql("FROM attachments").run_id[0])
    assert run.case.context == "A long context. " * 300
    assert select(project, BY_REGION, *attached_to(project, run.case))[0] == ("North", 1201.73)
    assert cited_pages(project, run)[0].page.text.startswith("Refunds")
