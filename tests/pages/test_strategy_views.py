import json

import pytest

import redraft
from redraft.library.queries import lessons
from support.pages import click, open_page, page_text, widget
from support.running import answer_principles, grow_tree, run_strategy
from support.scripted_server import critique, error


def shown(run):
    return open_page("log", run=run.run_id)


def chart(app):
    return json.loads(app.get("plotly_chart")[0].proto.spec)


def test_chain_of_thought_shows_its_reasoning(project, server):
    server.script("Six sevens.\nFinal answer: 42")
    assert "Six sevens." in page_text(shown(run_strategy(project, "chain_of_thought")))


def test_the_tally_and_agreement_are_shown_with_answers_as_text(project, server):
    server.script(*["Final answer: <b>x"] * 3, "Final answer: 007", "Final answer: 7")
    app = shown(run_strategy(project, "self_consistency"))
    assert "Agreement: 60%" in page_text(app)
    assert chart(app)["data"][0]["x"] == [3, 1, 1]
    assert chart(app)["layout"]["yaxis"]["ticktext"][0] == "&lt;b&gt;x"


def test_reflexion_shows_each_attempts_lesson(project, server):
    server.script(critic=[critique("revise")], structured=[{"lesson": "Multiply."}])
    text = page_text(shown(run_strategy(project, "reflexion")))
    assert text.index("Failed") < text.index("Lesson: Multiply.") < text.index("[Passed]")


def test_the_audit_is_listed(project, server):
    server.script(author=["Rude", "Good"])
    answer_principles(server, {"Rude": ["Kind"]})
    app = shown(run_strategy(project, "constitution", options={"principles": ["Kind", "Short"]}))
    assert "First draft: violated · Revision 1: passed" in page_text(app)


def test_the_tree_is_drawn_with_each_steps_fate(project, server):
    grow_tree(server, {"A": 5, "C": 4, "CB": 5})
    figure = chart(shown(run_strategy(project, "tree_of_thoughts", options={"depth": 2})))
    fates = {trace["name"]: trace["text"] for trace in figure["data"] if "name" in trace}
    assert fates == {"Best path": ["4", "5"], "Kept": ["5", "2"], "Pruned": ["2"] * 5}


@pytest.mark.parametrize("strategy", ["self_consistency", "constitution", "tree_of_thoughts"])
def test_a_run_that_stopped_midway_can_be_shown(project, server, strategy):
    server.script({"steps": ["a"]}, *[error(400)] * 20)
    assert "Scripted error" in page_text(shown(run_strategy(project, strategy)))


def test_lessons_can_be_written_edited_and_deleted(project):
    app = open_page("variants", tab="lessons", variant="reflexion")
    assert "No lessons yet" in page_text(app)
    widget(app, "text_area", "New lesson").set_value("Show $5 as *typed*.")
    assert "Show $5 as *typed*." in page_text(click(app, "Add"))
    widget(app, "text_area", "Lesson").set_value("Give units.")
    click(app, "Save")
    assert lessons.lessons_to_carry(project, "reflexion", 9) == ["Give units."]
    assert "No lessons yet" in page_text(click(app, "Delete this lesson"))


def test_deleting_all_spares_other_variants(project):
    lessons.add_lesson(project, "a", "One.")
    lessons.add_lesson(project, "b", "Two.")
    click(open_page("variants", tab="lessons", variant="b"), "Yes, delete all")
    assert lessons.lesson_counts(project) == {"a": (1, 0)}


def test_a_learnt_lesson_is_in_use_only_once_it_is_approved(project, server):
    server.script(critic=[critique("revise")], structured=[{"lesson": "Check the sum."}])
    redraft.ask("Why?", "reflexion")
    app = open_page("variants", tab="lessons", variant="reflexion")
    assert "Not approved" in page_text(app) and "In use" not in page_text(app)
    assert "In use" in page_text(click(app, "Approve"))
    assert lessons.lessons_to_carry(project, "reflexion", 5) == ["Check the sum."]
