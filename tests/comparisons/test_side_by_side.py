import threading
from dataclasses import replace

import pytest

import redraft
from redraft import RedraftError
from redraft.comparisons.side_by_side.draft import Draft, as_text
from redraft.comparisons.side_by_side.grid import Grid, run_grid, to_run
from redraft.evals.results import job_key
from redraft.jobs.background import find_job
from redraft.library.queries.variants import all_variants
from redraft.projects.deletion.removal import delete_runs
from redraft.review.queries.calibration import choices_by_people
from redraft.runs.selection import Selection
from support.scripted_server import Reply, error

DRAFT = Draft("One?\n\nTwo?\nOne?", ["Be brief.", "", "Be kind."], ["a", "b"])


@pytest.fixture(autouse=True)
def echoing(server):
    server.responder = lambda r: None if r.schema else f"{r.model} {r.text} {len(server.requests)}"


def finished(project, eval_id):
    assert find_job(project, job_key(eval_id)).wait(120)
    return Grid.load(project, eval_id)


def fill(project, draft, grid=None):
    return finished(project, run_grid(project, draft, grid))


def answers(grid):
    return [cell.answer for case in grid.cases for _, cell in grid.row(case)]


def test_only_changed_cells_run_again_and_an_old_column_comes_back_free(project, server):
    before = all_variants(project)
    first = fill(project, DRAFT)
    titles = ["Prompt 1 · a", "Prompt 1 · b", "Prompt 3 · a", "Prompt 3 · b"]
    assert ([each.title for each in first.columns], len(server.requests)) == (titles, 8)
    assert to_run(project, DRAFT, first) is None

    changed = replace(DRAFT, questions="Two?\nThree?", prompts=["Be brief.", "Be rude."])
    assert to_run(project, changed, first).runs == 6
    second = fill(project, changed, first)
    assert (second.eval_id, len(server.requests)) == (first.eval_id, 14)
    assert answers(second)[:2] == answers(first)[4:6]
    assert [each.runs for each in redraft.load_results(first.eval_id).variants] == [2] * 4

    assert answers(fill(project, DRAFT, second)) == answers(first)
    assert (len(server.requests), all_variants(project)) == (14, before)


def test_a_critic_that_is_added_later_reviews_the_answer_that_is_there(project, server):
    alone = fill(project, draft := Draft("One?", models=["a"]))
    both = fill(project, replace(draft, critic="both"), alone)
    assert answers(both) == answers(alone) * 2
    assert [each.kind for each in server.requests] == ["author", "critic"]


def test_a_failed_cell_is_tried_again_and_cant_win(project, server):
    server.responder = lambda r: error(400) if r.model == "b" else "Fine."
    grid = fill(project, draft := Draft("One?", models=["a", "b"]))
    assert to_run(project, draft, grid).runs == 1
    server.responder = None
    again = fill(project, draft, grid)
    assert answers(again) == ["Fine.", "This is the scripted answer."]
    assert answers(fill(project, draft, again)) == answers(again)


def test_a_pick_is_one_persons_and_only_a_blind_one_counts_as_evidence(project):
    grid = fill(project, DRAFT)
    one, two = grid.cases
    assert len({tuple(c.title for c, _ in grid.row(case, blind=True)) for case in [one] * 2}) == 1
    for _, cell in grid.row(one)[:2]:
        grid.pick(one, cell, "Reviewer", blind=False)
    assert (grid.winners("Reviewer"), grid.winners("Other")) == ({one.id: cell.run_id}, {})
    assert choices_by_people(project) == []
    grid.pick(two, grid.row(two)[0][1], "Reviewer", blind=True)
    assert len(choices_by_people(project)) == 3
    grid.pick(two, None, "Reviewer", blind=True)
    assert list(grid.winners("Reviewer")) == [one.id]
    assert fill(project, replace(DRAFT, models=["a", "b", "c"]), grid).winners("Reviewer") == {}


def test_a_grid_becomes_an_eval_which_later_changes_leave_alone(project, server):
    grid = fill(project, DRAFT)
    assert grid.save_column(grid.columns[0]) == grid.save_column(grid.columns[0])
    assert grid.judging().most_calls == 8
    scored = finished(project, grid.make_eval())
    assert [each.kind for each in server.requests[8:]] == ["judge"] * 8
    assert redraft.compare(grid.eval_id)["comparisons"][0]["n"] == 2
    assert list(redraft.sql("FROM suites").name) == ["One?"]
    assert fill(project, replace(DRAFT, models=["a"]), scored).eval_id != grid.eval_id
    assert answers(Grid.load(project, grid.eval_id)) == answers(grid)


def test_a_grid_that_is_running_or_has_changed_is_not_overwritten(project, server):
    grid, gate = fill(project, DRAFT), threading.Event()
    server.responder = lambda _: Reply("Late.", gate=gate)
    run_grid(project, replace(DRAFT, questions="New?"), grid)
    with pytest.raises(RedraftError, match="still being filled"):
        run_grid(project, DRAFT, grid)
    gate.set()
    finished(project, grid.eval_id)
    with pytest.raises(RedraftError, match="just been changed"):
        run_grid(project, DRAFT, grid)


def test_deleting_its_runs_takes_the_grid_and_the_cells_that_were_set_aside(project):
    grid = fill(project, replace(DRAFT, questions="Other?"), fill(project, DRAFT))
    delete_runs(project, Selection(eval=grid.eval_id))
    assert redraft.sql("FROM calls").empty
    with pytest.raises(RedraftError, match="no such grid"):
        Grid.load(project, grid.eval_id)


def test_questions_of_several_lines_survive_and_limits_are_named():
    cases = Draft("Dear Sam,\nHello\n---").cases
    assert [case.input for case in cases] == ["Dear Sam,\nHello"]
    assert Draft(as_text(cases)).cases == cases
    with pytest.raises(RedraftError, match="up to 12 columns"):
        _ = Draft(prompts=list("abcd"), models=["a", "b"], critic="both").columns
