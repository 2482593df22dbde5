import pytest

from redraft import store
from redraft.core.errors import RedraftError
from redraft.core.records import Round, Score
from redraft.review.queries import labels
from redraft.review.queries.labels import Answer, give_label, undo_label
from redraft.review.queries.queues import next_answer, next_pair
from redraft.runs.queries.feedback import give_feedback
from redraft.scorers.checks import parse_check
from support.labelled import JUDGE, judged_eval, judged_run, label_randomly, store_eval
from support.samples import saved_run


def standing(project):
    return [(row["value"], row["queue"], row["comment"]) for row in labels.all_labels(project)]


def work_through(project, queue, labeller="Ana", eval_id=None):
    seen = []
    while answer := next_answer(project, queue, JUDGE.name, labeller, eval_id).answer:
        give_label(project, [answer], JUDGE, labeller, queue, 3)
        seen.append(answer)
    return seen


def test_edits_are_kept_and_undo_brings_back_the_label_before(project):
    eval_id = judged_eval(project, {"a": [5, 5]})
    answer = next_answer(project, "random", JUDGE.name, "Ana", eval_id).answer
    first = give_label(project, [answer], JUDGE, "Ana", "random", 2, "Wrong date")
    second = give_label(project, [answer], JUDGE, "Ana", "import", 4)
    assert standing(project) == [(4, "random", "")]

    undo_label(project, second)
    assert standing(project) == [(2, "random", "Wrong date")]
    undo_label(project, first)
    assert standing(project) == []
    assert next_answer(project, "random", JUDGE.name, "Ana", eval_id)[:3] == (answer, 0, 2)
    edits = labels.label_edits(project, answer, JUDGE.name, "Ana")
    assert [(row["value"], row["passed"]) for row in edits if row["undone_at"]] == [
        (2, False),
        (4, True),
    ]


def test_a_name_is_the_same_person_however_it_is_typed(project):
    give_label(project, [Answer(saved_run(project).run_id, 0)], JUDGE, "Ana Lima", "random", 3)
    assert labels.labeller_name(project, "  ana   LIMA ") == "Ana Lima"
    with pytest.raises(RedraftError, match="needs a name"):
        labels.labeller_name(project, "  ")


def test_the_random_queue_draws_whole_cases_before_any_repeat(project):
    runs = [judged_run(c, v, 5, repeat=r) for c in range(20) for v in "ab" for r in range(2)]
    errored = judged_run(20, "a", None, stop_reason="error")
    eval_id = store_eval(project, [*runs, errored])
    judged_eval(project, {"elsewhere": [5]})
    by_id = {run.run_id: run for run in runs}

    assert next_answer(project, "random", JUDGE.name, "Ana", eval_id).left == 80
    drawn = label_randomly(project, eval_id, {"a": [3] * 20, "b": [3] * 20}, 40)

    order = [(by_id[each.run_id].case.id, by_id[each.run_id].variant.name) for each in drawn]
    cases = [case for case, _ in order]
    assert len(set(order)) == 40
    assert cases[::2] == cases[1::2] != [f"c{at}" for at in range(20)]
    assert {variant for _, variant in order[::2]} == {"a", "b"}


def test_the_random_queue_draws_what_another_queue_found_but_not_what_it_drew_for_others(project):
    runs = [judged_run(case, "a", 5) for case in range(3)]
    eval_id = store_eval(project, runs)
    found, taken, free = (Answer(run.run_id, 0) for run in runs)
    give_label(project, [found], JUDGE, "Ana", "broken", 1)
    give_label(project, [taken], JUDGE, "Ben", "random", 1)

    assert set(work_through(project, "random", eval_id=eval_id)) == {found, free}
    assert work_through(project, "second_opinion") == [taken]


def test_a_skipped_answer_waits_and_is_still_a_random_label(project):
    eval_id = judged_eval(project, {"a": [5]})
    [answer] = label_randomly(project, eval_id, {"a": [None]}, 1)
    assert standing(project) == []
    assert next_answer(project, "random", JUDGE.name, "Ana", eval_id).answer is None
    assert work_through(project, "skipped") == [answer]
    assert standing(project) == [(3, "random", "")]


def test_queues_of_likely_mistakes(project):
    check, limit = parse_check("max_words:5"), parse_check("max_seconds:1")
    runs = [judged_run(case, "a", 5) for case in range(4)]
    against_check, against_thumb, broken, slow = runs
    for run, failed in ((against_check, check), (slow, limit)):
        where = {"scorer": failed.name, "scorer_version": failed.version}
        run.scores.append(Score(round=0, value=0, passed=False, **where))
    broken.rounds.append(Round(round=1, kind="revision", answer="Worse."))
    broken.scores.append(broken.scores[0].model_copy(update={"round": 1, "passed": False}))
    broken.delivered_round = 1
    store_eval(project, runs, [JUDGE, check, limit])
    give_feedback(project, against_thumb.run_id, "down")
    give_feedback(project, slow.run_id, "up")

    assert work_through(project, "judge_vs_check") == [(against_check.run_id, 0)]
    assert work_through(project, "judge_vs_thumbs") == [(against_thumb.run_id, 0)]
    assert sorted(work_through(project, "broken")) == [(broken.run_id, 0), (broken.run_id, 1)]


def test_pairs_come_in_either_order_and_never_read_the_same(project):
    same = [judged_run(case, variant, 5) for case in range(1, 60) for variant in "ab"]
    a, b = judged_run(0, "a", 5, answer="One."), judged_run(0, "b", 5, answer="Two.")
    eval_id = store_eval(project, [*same, a, b])
    with store.read(project):
        shown = {next_pair(project, "variants", f"Person {at}", eval_id)[0] for at in range(24)}
    assert shown == {((a.run_id, 0), (b.run_id, 0)), ((b.run_id, 0), (a.run_id, 0))}
