import json

import pytest
from typer.testing import CliRunner

import redraft
from redraft import Issue, RedraftError
from redraft.cli.main import app
from redraft.core.people import local_user
from redraft.insights.queries.trends import issue_categories
from redraft.projects.deletion.removal import delete_runs
from redraft.review.false_alarms import false_alarm_table
from redraft.runs.export import export_markdown
from redraft.runs.queries.log import find_runs
from redraft.runs.selection import Selection
from redraft.runs.steering import Steer, revising
from support.scripted_server import critique, tool_call

DRAFT = "Returns take 30 days. That is your problem. Goodbye."
DAYS = {"quote": "30 days", "category": "accuracy", "severity": "major", "problem": "It is 60."}
TONE = {"quote": "your problem", "category": "tone", "severity": "major", "problem": "It is rude."}


@pytest.fixture
def old(server):
    first = critique("revise", issues=[DAYS, TONE], summary="The days are wrong.")
    server.script(DRAFT, first, "Returns take 60 days. Sorry.", critique())
    run = redraft.ask("How long do returns take?")
    server.requests.clear()
    return redraft.load_run(run.run_id)


def rulings(run, round=0):
    return [each.ruling for each in redraft.load_run(run.run_id).rounds[round].critique.issues]


def test_the_author_gets_the_kept_issues_and_the_critic_what_was_dismissed(server, old):
    server.script("Returns take 30 days. Sorry.", critique())
    new = redraft.revise(old, round=0, dismiss=[1], note="Sign it Acme.")
    author, critic = server.requests
    assert "It is rude." in author.last and "Sign it Acme." in author.last
    assert "60" not in author.text and "days are wrong" not in author.text
    assert "It is 60." in critic.last.partition("dismissed")[2]
    assert (new.steered_from, new.steered_round, new.stop_reason) == (old.run_id, 0, "accepted")
    assert [each.answer for each in new.rounds] == [DRAFT, "Returns take 30 days. Sorry."]
    assert rulings(new) == ["dismissed", "kept", "added"]
    assert redraft.load_run(old.run_id) == old


def test_a_dismissed_issue_that_comes_back_is_set_aside_in_later_runs_too(server, old):
    again = critique("revise", issues=[DAYS | {"problem": "Sixty days, not thirty."}])
    server.script("Returns take 30 days. Sorry.", again, "Hello. Returns take 30 days.", again)
    new = redraft.revise(old, round=0, dismiss=[1])
    assert (new.stop_reason, rulings(new, 1)) == ("accepted", ["repeated"])
    later = redraft.revise(new, note="Say hello.")
    assert (later.stop_reason, later.answer) == ("accepted", "Hello. Returns take 30 days.")
    assert len(server.requests) == 4


def test_a_person_can_take_a_dismissal_back(project, server, old):
    new = redraft.revise(old, round=0, dismiss=[1])
    server.script("Other.", critique("revise", issues=[DAYS]))
    back = revising(project, new, Steer(local_user(), 0, keep=[1]), "python").finish()
    assert (back.steered_from, rulings(back), rulings(back, 1)) == (
        old.run_id,
        ["kept"] * 2,
        [None],
    )
    assert list(redraft.sql("SELECT ruling FROM issue_labels").ruling) == ["kept", "kept"]


def test_rewording_and_adding_are_marked_as_the_persons(project, server, old, tmp_path):
    own = Issue(quote="Goodbye.", problem="Too abrupt.")
    new = redraft.revise(old.run_id, round=0, reword={2: "Apologise."}, add=[own])
    asked = server.requests[0].last
    assert "Apologise." in asked and "It is rude." not in asked and '"Goodbye."' in asked
    export_markdown(project, tmp_path / "run.md", Selection(run_ids=[new.run_id]))
    text = (tmp_path / "run.md").read_text()
    assert all(each in text for each in ("reworded by", "Added by", f"round 0 of run {old.run_id}"))


@pytest.mark.parametrize(
    ("steer", "answer"),
    [
        ({"round": 0, "dismiss": [1, 2]}, DRAFT),
        ({"round": 0, "deliver": True}, DRAFT),
        ({"deliver": "My own words."}, "My own words."),
    ],
)
def test_delivering_asks_no_model(server, old, steer, answer):
    new = redraft.load_run(redraft.revise(old, **steer).run_id)
    assert (new.answer, new.stop_reason, new.cost, server.requests) == (answer, "done", 0, [])
    assert len(redraft.sql("FROM issue_labels")) == len(steer.get("dismiss", []))


def test_a_round_that_a_person_sent_back_is_not_delivered_for_its_score(server, old):
    server.script("Shorter.", critique("revise", 2), "Shorter.")
    assert redraft.revise(old, note="Shorter, please.").answer == "Shorter."


@pytest.mark.parametrize(
    ("steer", "cause"),
    [
        ({}, "nothing to revise by"),
        ({"dismiss": [1]}, "round 0 has 2"),
        ({"round": 0, "dismiss": [0]}, "counted from 1"),
        ({"round": 2}, "It has 0 and 1"),
        ({"round": -1}, "It has 0 and 1"),
        ({"round": 0, "dismiss": [1], "reword": {1: "So."}}, "both"),
        ({"round": 0, "reword": {1: " "}}, "needs words"),
        ({"add": [{"quote": "not there", "problem": "So."}]}, "doesn't have the passage"),
        ({"deliver": True}, "already"),
        ({"deliver": " "}, "empty"),
        ({"round": 0, "deliver": True, "note": "Fix it."}, "no revision"),
    ],
)
def test_what_makes_no_sense_is_refused_with_its_cause(project, server, old, steer, cause):
    with pytest.raises(RedraftError, match=cause):
        redraft.revise(old, **steer)
    assert (find_runs(project, Selection(), limit=9).total, server.requests) == (1, [])


@pytest.mark.parametrize("strategy", ["direct", "self_consistency", "reflexion", "constitution"])
def test_any_run_can_be_revised_on_a_note(server, strategy):
    old = redraft.ask("Why?", strategy=strategy)
    server.requests.clear()
    server.responder = lambda request: None if request.schema else "In French."
    new = redraft.revise(old, note="Use French.")
    assert new.answer == "In French." and "Use French." in server.of_kind("author")[-1].text


def test_the_reviser_sees_what_the_tools_said_and_nothing_is_paid_twice(server):
    server.script(author=[tool_call("calculator", expression="6*7"), "It is 42."])
    old = redraft.ask("6 times 7?", tools=["calculator"])
    new = redraft.revise(old, note="Show the sum.")
    assert "tool" in [each["role"] for each in server.of_kind("author")[-1].messages]
    assert [(c.role, c.cached) for c in new.calls][:2] == [("tool", True), ("author", False)]


def test_own_code_must_be_given_again(server):
    def agent(question):
        return "Second." if "Again." in question else "First."

    old = redraft.ask("Why?", "reflect", function=agent)
    with pytest.raises(RedraftError, match="function"):
        redraft.revise(old, note="Again.")
    assert redraft.revise(old, note="Again.", function=agent).answer == "Second."


def test_rulings_are_labels_and_no_issue_counts_twice(project, old):
    for _ in range(3):
        redraft.revise(old, round=0, dismiss=[1], note="Mine.")
    assert [row[1:3] for row in false_alarm_table(project, Selection())[1]] == [
        ["Accuracy", "1 of 1"],
        ["Tone", "0 of 1"],
    ]
    found = {each["category"]: each["runs"] for each in issue_categories(project, Selection())}
    assert found == {"accuracy": 1, "tone": 1}
    assert find_runs(project, Selection(steered=True), limit=9).total == 3


def test_deleting_a_run_takes_what_was_steered_from_it(project, old):
    redraft.revise(redraft.revise(old, note="Again."), deliver="Mine.")
    delete_runs(project, Selection(run_ids=[old.run_id]))
    assert find_runs(project, Selection(), limit=9).total == 0


def test_the_command_prints_as_ask_does(server, old):
    server.script("Sorry.", critique())
    words = ["revise", old.run_id, "--round", "0", "--dismiss", "1", "--note", "Short.", "--json"]
    result = CliRunner().invoke(app, words)
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["answer"], printed["delivered_round"]) == (0, "Sorry.", 1)
    assert printed["run_id"] != printed["steered_from"] == old.run_id
    assert "1. Accuracy · major · dismissed by" in result.stderr
