"""With the real embedding model."""

import csv
from collections import Counter

import numpy as np
import pytest

import redraft
from redraft.core.errors import RedraftError
from redraft.insights.overview import load_overview
from redraft.insights.periodic import periodic_report, periodic_review
from redraft.insights.themes import finding, queries
from redraft.projects.deletion.removal import delete_runs
from redraft.runs.queries.feedback import give_feedback
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import Selection
from support.live import rows
from support.scripted_server import Reply
from support.traffic import normalised_mutual_information

pytestmark = pytest.mark.real_model
JUDGE = ("--judge", "helpfulness")
STATES = ("delivered", "introduced", "mended")


def counts(found):
    return {each["name"]: Counter({s: each[s] for s in STATES}) for each in found["faults"]}


def test_planted_faults_are_counted_exactly_and_new_runs_join_them(
    project, plant, command, monkeypatch
):
    planted = plant(150)
    command("score", *JUDGE)
    found = command("insights", "--themes")
    assert counts(found) == planted.counts
    overview = load_overview(project, Selection())
    for fault in overview.faults:
        opened = (find_runs(project, overview.fault_runs([fault], s), limit=1) for s in STATES)
        assert [each.total for each in opened] == [getattr(fault, s) for s in STATES]
    report = periodic_report(project, periodic_review(project))
    assert report.index(overview.faults[0].name) < report.index("Suites and totals")

    themes = {each.name: each for each in queries.load_themes(project, "fault")}
    queries.rename_theme(project, themes["coupon"], "coupon <b>invented</b>")
    with pytest.raises(RedraftError, match="just renamed"):
        queries.rename_theme(project, themes["coupon"], "From another tab")
    embedded, real = [], finding.embed
    monkeypatch.setattr(finding, "embed", lambda t, *more: embedded.extend(t) or real(t, *more))
    later = plant(40, seed=1)
    command("score", *JUDGE)
    grown = counts(command("insights", "--themes"))
    assert grown["coupon <b>invented</b>"] == planted.counts["coupon"] + later.counts["coupon"]
    assert {text for text in embedded if "(order" in text} == {r["question"] for r in later.rows}


def test_a_persons_merges_and_moves_persist(project, plant, command):
    planted = plant(80)
    command("score", *JUDGE)
    found = {each["name"]: each for each in command("insights", "--themes")["faults"]}
    ids = {each.name: each.theme_id for each in queries.load_themes(project, "fault")}
    queries.move_run(project, "fault", found["coupon"]["run_ids"][0], ids["coupon"], None)
    queries.merge_themes(project, ids["rude"], ids["deadline"])
    give_feedback(project, found["rude"]["run_ids"][0], "down", "Hmph.")
    after = command("insights", "--themes")
    assert counts(after)["coupon"]["delivered"] == planted.counts["coupon"]["delivered"] - 1
    assert counts(after)["deadline"] == planted.counts["deadline"] + planted.counts["rude"]
    assert after["fit_none"]["faults"] == 1


def test_an_unreadable_sorting_leaves_runs_unsorted_and_uncounted(project, server, plant, command):
    plant(30)
    command("score", *JUDGE)
    right = server.responder
    server.responder = lambda r: Reply("?") if "complaints" in r.schema["properties"] else right(r)
    assert command("insights", "--themes")["faults"] == []
    assert load_overview(project, Selection()).other_faults.unsorted > 0


def test_with_no_model_topics_have_their_typical_words_and_go_with_their_runs(
    project, server, plant, command
):
    plant(90)
    topics = command("insights", "--themes", "--theme-model", "none")["topics"]
    assert not server.requests and sum(len(each["run_ids"]) for each in topics) == 90
    assert any("refund" in each["name"].lower() for each in topics)
    delete_runs(project, Selection(source="import"))
    assert not rows(project, "FROM store.vectors") + rows(project, "FROM store.themes")


def test_banking77s_intents_are_found(reference_data, tmp_path, command):
    with (reference_data / "banking77" / "twelve-intents.csv").open(encoding="utf-8") as file:
        intents = {row["text"]: row["category"] for row in csv.DictReader(file)}
    with (tmp_path / "log.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["question", "answer"], *([text, "."] for text in intents)])
    redraft.import_runs(tmp_path / "log.csv")
    topics = command("insights", "--themes")["topics"]
    found = {run_id: each["name"] for each in topics for run_id in each["run_ids"]}
    runs = redraft.sql("SELECT run_id, question FROM runs")
    labels = runs.run_id.map(found).fillna("none"), runs.question.map(intents)
    assert normalised_mutual_information(*map(np.array, labels)) >= 0.85


def test_a_fault_that_is_split_by_its_wording_is_not_taken_to_come_and_go(plant, command):
    planted = plant(150)
    command("score", *JUDGE)
    found = counts(command("insights", "--themes", "--theme-model", "none"))
    total = sum(found.values(), Counter())
    assert len(found) > len(planted.counts)
    for state, flow in (("mended", "fixed"), ("introduced", "broken")):
        assert 0.9 * planted.flows[flow] <= total[state] <= planted.flows[flow]
