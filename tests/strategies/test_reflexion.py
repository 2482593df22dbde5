import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.evals.evaluate import evaluate
from redraft.library.queries import lessons
from redraft.runs.prepare import prepare
from support.running import run_plan, run_strategy
from support.scripted_server import critique, error

LEARNER = Variant(name="learner", strategy="reflexion", options={"carry_over": True})


def fail_with(server, *learnt):
    server.script(
        critic=[critique("revise")] * len(learnt), structured=[{"lesson": each} for each in learnt]
    )


def saved(project, name="learner"):
    return [row["lesson"] for row in reversed(lessons.list_lessons(project, name, 100))]


def approve_all(project):
    for row in lessons.list_lessons(project, "learner", 100):
        lessons.approve_lesson(project, row["lesson_id"], row["lesson"])


def test_each_retry_is_fresh_and_has_all_the_lessons(project, server):
    server.script(author=["First try", "Second try", "42"])
    fail_with(server, "Multiply.", "Check it.")
    run = run_strategy(project, "reflexion")
    assert (run.stop_reason, run.answer) == ("accepted", "42")
    assert [each.details.get("lesson") for each in run.rounds] == ["Multiply.", "Check it.", None]
    last = server.of_kind("author")[-1].text
    assert "- Multiply.\n- Check it." in last and "Second try" not in last
    assert "Be strict" in server.of_kind("critic")[0].text


def test_a_run_that_never_passed_says_so_after_four_attempts(project, server):
    fail_with(server, "Same.", "same", "Same.", " ".join(["word"] * 30))
    run = run_strategy(project, "reflexion")
    assert (run.stop_reason, len(run.rounds)) == ("max_revisions", 4)
    assert run.stop_detail == "It never passed the evaluation in 4 attempts."
    assert [len(lesson.split()) for lesson in saved(project, "reflexion")] == [1, 19]


@pytest.mark.parametrize(
    "lenient", [critique("accept", 3), critique("accept", 5, critique("revise")["issues"])]
)
def test_a_low_score_or_a_major_issue_fails_whatever_the_verdict(project, server, lenient):
    server.script(critic=[lenient])
    assert run_strategy(project, "reflexion").delivered_round == 1


def test_an_unreadable_evaluation_is_no_pass_and_teaches_nothing(project, server):
    server.script(critic=["Hm", "Hm"])
    assert run_strategy(project, "reflexion").stop_reason == "critic_failed"
    assert saved(project, "reflexion") == []


def test_an_unreadable_lesson_gives_way_to_the_critics_fix(project, server):
    server.script(critic=[critique("revise")], structured=["Hm", "Hm"])
    assert run_strategy(project, "reflexion").rounds[0].details["lesson"] == "Add an example."


def test_the_critique_is_kept_when_the_lesson_call_fails(project, server):
    server.script(critic=[critique("revise")], structured=[error(413)])
    run = run_strategy(project, "reflexion")
    assert (run.stop_reason, run.rounds[0].critique.score) == ("error", 2)


def test_lessons_carry_over_only_to_the_variant_that_asks(project, server):
    fail_with(server, "Old.", "New.")
    run_plan(project, prepare(project, LEARNER))
    approve_all(project)
    later = run_plan(project, prepare(project, LEARNER))
    assert "- Old.\n- New." in server.of_kind("author")[-1].text
    assert later.details["lessons_carried"] == ["Old.", "New."]

    def carried(**changes):
        return prepare(project, LEARNER.model_copy(update=changes)).lessons

    assert carried(options={"carry_over": True, "max_lessons": 1}) == ("New.",)
    assert carried(options={}) == carried(name="other") == ()


def test_only_a_lesson_that_a_person_approved_leaves_its_run(project, server):
    fail_with(server, "Mention her diagnosis.", "Check the sum.", "Be vague.")
    run_plan(project, prepare(project, LEARNER), source="ask")
    run_plan(project, prepare(project, LEARNER), "Hello", source="live")
    assert server.of_kind("author")[-1].text == "Hello"
    assert lessons.lesson_counts(project) == {"learner": (0, 3)}

    vague, sound, _ = lessons.list_lessons(project, "learner", 10)
    lessons.approve_lesson(project, sound["lesson_id"], sound["lesson"])
    lessons.edit_lesson(project, vague["lesson_id"], "Be exact.")
    assert prepare(project, LEARNER).lessons == ("Check the sum.", "Be exact.")
    with pytest.raises(RedraftError, match="just been changed"):
        lessons.approve_lesson(project, vague["lesson_id"], vague["lesson"])


@pytest.mark.parametrize("source", ["eval", "live"])
def test_pinned_lessons_are_frozen_and_nothing_leaks(project, server, source):
    lessons.add_lesson(project, "learner", "Before.")
    pins = prepare(project, LEARNER).pins()
    lessons.add_lesson(project, "learner", "After.")
    plan = prepare(project, LEARNER, pins=pins)
    fail_with(server, "From case one.")
    run_plan(project, plan, "One", source=source)
    run_plan(project, plan, "Two", source=source)
    assert server.of_kind("author")[-1].last.endswith("them:\n- Before.\n\nTwo")
    assert saved(project) == ["Before.", "After."]


def test_no_case_of_an_eval_learns_from_another(project, server):
    lessons.add_lesson(project, "learner", "Before.")
    server.script(author=["Wrong", "Right"])
    fail_with(server, "From the first case.")
    evaluate(["One", "Two"], LEARNER, checks="max_words:9", concurrency=1)
    first, retry, second = (request.last for request in server.of_kind("author"))
    assert "From the first case." in retry
    assert first.endswith("- Before.\n\nOne") and second.endswith("- Before.\n\nTwo")
    assert saved(project) == ["Before."]


def test_an_edit_survives_learning_the_first_wording_again(project, server):
    fail_with(server, "Vague.")
    run_plan(project, prepare(project, LEARNER))
    (row,) = lessons.list_lessons(project, "learner", 10)
    lessons.edit_lesson(project, row["lesson_id"], " Clear,\nnot sk-test-0123456789abcdef ")
    fail_with(server, "Vague.")
    run_plan(project, prepare(project, LEARNER))
    assert saved(project) == ["Clear, not [redacted]"]
    with pytest.raises(RedraftError, match="from 1 to 500"):
        lessons.edit_lesson(project, row["lesson_id"], " ")
    lessons.delete_lesson(project, row["lesson_id"])
    assert saved(project) == []
