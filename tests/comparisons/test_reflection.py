import pytest

from redraft import store
from redraft.comparisons.reflection.analysis import cost_sentence, critic_sentences
from redraft.comparisons.reflection.noise import next_sample, noise_floor, noise_job
from redraft.comparisons.reflection.replay import Setting
from redraft.comparisons.study import open_study
from redraft.core.records import Variant
from redraft.evals.evaluate import evaluate
from redraft.evals.results import early_stop_notes
from redraft.jobs.background import run_sync
from support.compared import ERROR, graded_eval, graded_run
from support.labelled import store_eval
from support.scripted_server import critique, judgement


def reflect(project, eval_id, scorer=None):
    study = open_study(project, [eval_id])
    return study.reflection(study.measure(scorer), "R")


def by_limit(reflection):
    points = {each.setting: each for each in reflection.what_if.points}
    return [points[Setting(limit)] for limit in range(9) if Setting(limit) in points]


def sizes(reflection):
    return {flow: len(runs) for flow, runs in reflection.flows.items()}


def test_a_small_net_change_can_hide_many_fixed_and_broken_answers(project):
    scores = [[1, 5]] * 17 + [[5, 1]] * 24 + [[5]] * 113 + [[1]] * 46
    found = reflect(project, graded_eval(project, {"R": scores}))
    assert sizes(found) == {"fixed": 17, "broken": 24, "still_right": 113, "still_wrong": 46}
    assert (found.comparison.diff, found.comparison.verdict) == (
        pytest.approx(-0.035),
        "inconclusive",
    )
    assert "3.5 points lower" in found.sentence
    assert (found.runs, len(found.revised)) == (200, 41)
    assert all(told in found.tally for told in ("changed 41", "fixed 17", "broke 24"))
    assert found.cost_per_net_fix is None and "no net fix" in cost_sentence(found)
    assert found.what_if.headline == "Recommended: don't reflect."
    failing, passing = critic_sentences(found)
    assert "accepted 70 of 87 failing answers" in failing
    assert "sent back 24 of 154 passing answers" in passing


def test_quality_and_cost_by_round(project):
    found = reflect(project, graded_eval(project, {"R": [[1, 5]] * 8 + [[1, 1, 5]] + [[5]] * 3}))
    steps = by_limit(found)
    assert [step.mean * 12 for step in steps] == pytest.approx([3, 11, 12])
    # 12 drafts; then 12 critiques and 9 critiqued revisions; then 1 more of those.
    assert [step.cost * 1200 for step in steps] == pytest.approx([12, 42, 44])
    assert found.cost_per_net_fix == pytest.approx(0.32 / 9)
    assert found.sentence.startswith("Reflection helped. The delivered answer is better")
    assert found.what_if.advice is None and "there are 12" in found.what_if.reasons


def test_the_delivered_answer_need_not_be_the_last(project):
    runs = [graded_run(0, "R", [1, 5, 1], critic=[2, 3, 1]), graded_run(1, "R", [1, 1, 1, 1])]
    found = reflect(project, store_eval(project, runs))
    assert sizes(found)["fixed"] == 1
    assert [step.mean for step in by_limit(found)] == [0, 0.5, 0.5]


def test_errors_and_unscored_answers_are_neither_fixed_nor_broken(project):
    found = reflect(
        project, graded_eval(project, {"R": [[5, None], [None, 5], ERROR, [1, None, 5], [5]]})
    )
    assert sizes(found) == {"fixed": 1, "broken": 0, "still_right": 1, "still_wrong": 0}
    assert "1 run with an error" in found.left_out and "2 runs unscored" in found.left_out
    assert (found.what_if.runs, found.what_if.left_out) == (1, 3)


def test_repeats_are_runs_in_the_flow_but_one_case_in_the_test(project):
    found = reflect(
        project, store_eval(project, [graded_run(0, "R", [1, 5], repeat=at) for at in range(10)])
    )
    assert (sizes(found)["fixed"], found.comparison.n) == (10, 1)
    assert found.comparison.verdict == "inconclusive"


def test_a_higher_mean_does_not_confirm_the_fixes(project):
    found = reflect(project, graded_eval(project, {"R": [[4, 5]] * 12 + [[1, 5]]}), "helpfulness")
    assert found.comparison.verdict == "better"
    assert (found.cost_per_net_fix, found.fixes_confirmed) == (pytest.approx(0.39), False)
    assert "$0.39" in cost_sentence(found) and "chance" in cost_sentence(found)


def test_unknown_prices_give_no_cost_per_fix(project):
    found = reflect(project, graded_eval(project, {"R": [[1, 5]] * 3}, price=None))
    assert found.extra_cost is found.cost_per_net_fix is by_limit(found)[1].cost is None
    assert by_limit(found)[1].tokens == 4 * 1280
    assert "unknown" in cost_sentence(found)


def test_a_variant_whose_runs_all_failed(project):
    found = reflect(project, graded_eval(project, {"R": [ERROR] * 2}))
    assert (found.runs, found.what_if.points, found.comparison.n) == (0, [], 0)


def run_for_real(server, revision, **scorers):
    def respond(request):
        if request.kind == "critic":
            return critique("accept" if "Revised" in request.text else "revise")
        if request.kind == "author":
            return revision if len(request.messages) > 1 else "Draft."
        return None

    server.responder = respond
    return evaluate([f"Question {n}?" for n in range(4)], Variant(name="R"), **scorers).eval_id


def test_a_revision_that_repeats_the_draft_changed_nothing(project, server):
    found = reflect(project, run_for_real(server, "Draft.", checks="contains:draft"))
    assert found.revised == []
    assert found.sentence.startswith("Reflection changed nothing")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("check", "flips"), [("min_words:1", 2), ("min_words:9", 0)])
def test_the_noise_floor_asks_afresh_and_changes_no_score(project, server, check, flips):
    study = open_study(
        project, [run_for_real(server, "Revised.", judges="helpfulness", checks=check)]
    )
    measure, side = study.measure(), study.sides["R"]
    found, (judge,) = study.reflection(measure, "R"), measure.judges
    assert noise_floor(project, side, measure, judge, found) is None

    replies = {"0": judgement(1), "1": judgement(2), "2": judgement(4), "3": "No idea."}
    server.responder = lambda request: replies[request.text.split("Question ")[1][0]]
    run_sync(noise_job(project, side, judge, next_sample(project, side, judge, found)).run_here())

    floor = noise_floor(project, side, measure, judge, found)
    assert (floor.judged, floor.flips, floor.unreadable) == (3, flips, 1)
    assert floor.each_way == pytest.approx(4 * flips / 3 / 2)
    assert len(next_sample(project, side, judge, found)) == 1
    with store.read(project) as db:
        assert db.value("SELECT min(value) FROM scores WHERE scorer = 'helpfulness'") == 5


def test_an_unreadable_critic_is_not_taken_for_reflection_making_no_difference(project, server):
    server.responder = lambda request: "4" if request.kind == "author" else "Looks fine."
    variants = [Variant(name="D", strategy="direct"), Variant(name="R")]
    results = evaluate(["Two and two?", "One and three?"], variants, checks="contains:4")
    said = "In 2 of 2 runs of R, the critic's reply could not be read"
    study = open_study(project, [results.eval_id])
    for warnings in (
        early_stop_notes(results),
        reflect(project, results.eval_id).warnings,
        study.compare(study.measure(), "D").contrast("R").warnings,
        study.compare(study.measure(), "R").contrast("D").warnings,
    ):
        assert len(warnings) == 1 and warnings[0].startswith(said)


def test_runs_that_a_limit_ended_are_counted_in_a_warning(project):
    runs = [graded_run(case, "R", [5]) for case in range(3)] + [graded_run(3, "R", ERROR)]
    runs[0].stop_reason = "budget"
    assert (
        reflect(project, store_eval(project, runs))
        .warnings[0]
        .startswith("In 1 of 3 runs, R reached one of its")
    )


def test_a_fresh_attempt_with_the_same_text_is_no_change(project, server):
    server.responder = lambda request: critique("revise") if request.kind == "critic" else None
    server.script(author=["4", "4"], structured=[{"lesson": "Check."}] * 2)
    variant = Variant(name="R", strategy="reflexion", max_revisions=1)
    found = reflect(project, evaluate(["Two and two?"], variant, checks="contains:4").eval_id)
    assert (found.runs, found.revised, len(by_limit(found))) == (1, [], 2)
