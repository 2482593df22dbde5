import pytest

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.runs.prepare import prepare
from support.running import grow_tree, run_strategy


def search(project, **options):
    return run_strategy(project, "tree_of_thoughts", options=options)


def steps(run, kept):
    return [each.answer for each in run.rounds if each.details.get("kept") is kept]


def test_the_runner_up_can_lead_to_the_best_path(project, server):
    grow_tree(server, {"A": 5, "C": 4, "CB": 5, "AA": 3})
    run = search(project, depth=2)
    assert steps(run, kept=True) == ["A", "C", "AA", "CB"]
    assert steps(run, kept=False) == ["B", "AB", "AC", "CA", "CC"]
    (answer,) = run.answers
    assert (run.stop_reason, run.delivered_round) == ("done", answer.round)
    assert run.rounds[answer.parent].answer == "CB"
    assert "Step 1: C\nStep 2: CB\n" in server.requests[-1].last


def test_the_default_search_fits_its_budget(project, server):
    grow_tree(server, {})
    run = search(project)
    assert (run.stop_reason, len(run.calls)) == ("done", 21)
    assert run.rounds[run.rounds[-1].parent].answer == "AAA"


@pytest.mark.parametrize("budget", [5, 8, 13])
@pytest.mark.parametrize("retries", [False, True])
def test_the_call_budget_holds_and_leaves_an_answer(project, server, budget, retries):
    grow_tree(server, {})
    reply = server.responder

    def unreadable_at_first(request):
        if not request.schema:
            return None
        if len(request.messages) <= 2:
            return "Hm"
        return {"steps": ["a", "b", "c"], "value": 3}

    server.responder = unreadable_at_first if retries else reply
    run = search(project, max_calls=budget)
    assert run.stop_reason == "budget" and run.answer
    assert len(server.requests) <= budget


def test_when_every_next_step_is_a_dead_end_it_answers_from_the_last_good_one(project, server):
    grow_tree(server, {"A": 1, "BA": 1, "BB": 1})
    run = search(project, breadth=2)
    assert run.rounds[run.rounds[-1].parent].answer == "B" and "dead end" in run.stop_detail


def test_a_complete_path_ends_the_search_and_repeated_steps_count_once(project, server):
    server.script({"steps": ["Six sevens", "six  sevens", " "]}, {"value": 5, "complete": True})
    assert [each.kind for each in search(project).rounds] == ["thought", "draft"]


def test_unreadable_values_choose_no_path(project, server):
    server.script({"steps": ["a", "b"]}, *["Hm"] * 4)
    run = search(project, breadth=2)
    assert (run.stop_reason, run.rounds[-1].parent) == ("critic_failed", None)


def test_a_function_as_author_is_refused_before_any_run(project):
    with pytest.raises(RedraftError, match="needs a model as author"):
        prepare(project, Variant(name="tree", strategy="tree_of_thoughts"), function=str.upper)
