import pytest

from redraft.review.calibration import Arm, calibrate_judge, judge_note, length_sentence
from redraft.review.corrected import correct_difference, correct_eval, correct_variants
from redraft.review.queries.calibration import random_sample
from redraft.review.queries.labels import Answer, give_label, label_row, save_labels
from redraft.review.queries.queues import next_answer
from redraft.scorers.scoring import JUDGE_FAILED
from redraft.stats.paired import compare_paired
from support.labelled import (
    JUDGE,
    add_runs,
    judged_eval,
    judged_run,
    label_randomly,
    pinned_judge,
    store_eval,
)

PEOPLE = [1, 2, 3, 4] * 15
FLATTERED = [score + 1 for score in PEOPLE]


def test_a_judge_that_flatters_one_variant_is_corrected(project):
    eval_id = judged_eval(project, {"plain": PEOPLE, "flowery": FLATTERED})
    label_randomly(project, eval_id, {"plain": PEOPLE, "flowery": PEOPLE}, 60)
    arms = Arm(eval_id, "plain"), Arm(eval_id, "flowery")

    note = judge_note(
        project, JUDGE.name, JUDGE.version, *arms, uncorrected=compare_paired(PEOPLE, FLATTERED)
    )

    assert (note.difference.cases, note.difference.labelled) == (60, 30)
    assert note.difference.ci_low < note.difference.estimate == 0 < note.difference.ci_high < 0.2
    assert "don't yet confirm" in note.corrected
    assert note.trust.startswith("The judge helpfulness")
    flowery = correct_variants(project, JUDGE, eval_id)["flowery"]["value"]
    assert flowery.uncorrected == 3.5
    assert flowery.figure.estimate == pytest.approx(2.5, abs=0.2)
    rate = correct_variants(project, JUDGE, eval_id)["flowery"]["passed"]
    assert rate.uncorrected == 0.5
    assert rate.figure.estimate == pytest.approx(0.25, abs=0.24)


def test_only_labels_drawn_at_random_from_that_eval_correct_it(project):
    other = judged_eval(project, {"a": PEOPLE})
    label_randomly(project, other, {"a": PEOPLE}, 60)
    runs = [judged_run(case, variant, 5) for case in range(30) for variant in "ab"]
    eval_id = store_eval(project, runs)
    save_labels(
        project,
        (
            label_row(Answer(run.run_id, 0), JUDGE, "Ana", queue, 1)
            for run, queue in zip(runs, ["import", "judge_vs_check"] * 29, strict=False)
        ),
    )

    correction = correct_difference(project, JUDGE, Arm(eval_id, "a"), Arm(eval_id, "b"))
    assert correction.figure is None
    assert "and has none" in correction.sentence
    assert correct_eval(project, JUDGE, eval_id).figure is None
    assert correct_difference(project, JUDGE, Arm(other, "a"), Arm(eval_id, "a")).figure is None

    found = calibrate_judge(project, JUDGE)
    assert found.trust.agreement.n == 60
    assert "29 labelled answers found only by a queue of likely mistakes" in found.notes[0]
    assert "29 labelled answers from a sheet" in found.notes[1]
    assert len(found.disagreements) == 58


@pytest.mark.parametrize(("labelled", "verdict"), [(119, "not_random"), (120, "trustworthy")])
def test_imported_labels_earn_trust_only_if_nobody_picked_them(project, labelled, verdict):
    scores = [1, 2, 4, 5] * 30
    runs = [judged_run(case, "a", score) for case, score in enumerate(scores)]
    store_eval(project, runs)
    save_labels(
        project,
        (
            label_row(Answer(run.run_id, 0), JUDGE, "Ana", "import", score)
            for run, score in zip(runs[:labelled], scores, strict=False)
        ),
    )
    trust = calibrate_judge(project, JUDGE).trust
    assert (trust.verdict, trust.agreement.n, trust.agreement.kappa) == (verdict, labelled, 1)


@pytest.mark.parametrize(
    ("cases", "skips", "verdict"),
    [(120, 2, "trustworthy"), (60, 6, "not_random"), (120, 40, "not_random")],
)
def test_trust_must_hold_whatever_the_skipped_answers_deserved(project, cases, skips, verdict):
    scores = [1, 2, 4, 5] * (cases // 4)
    label_randomly(
        project, judged_eval(project, {"a": scores}), {"a": [None] * skips + scores[skips:]}, cases
    )
    assert calibrate_judge(project, JUDGE).trust.verdict == verdict


def test_a_corrected_interval_allows_for_what_was_skipped(project):
    eval_id = judged_eval(project, {"a": [5] * 200})
    label_randomly(project, eval_id, {"a": [None] * 20 + [5] * 180}, 200)
    assert correct_eval(project, JUDGE, eval_id).figure.ci_low < 0.9 * 5 + 0.1 * 1


def test_labels_from_before_an_eval_grew_wait_for_the_queue_to_catch_up(project):
    eval_id = judged_eval(project, {"a": [5] * 15})
    label_randomly(project, eval_id, {"a": [5] * 15}, 15)
    assert correct_eval(project, JUDGE, eval_id).figure.estimate == 5

    add_runs(project, eval_id, [judged_run(case, "a", 5) for case in range(15, 100)])
    correction = correct_eval(project, JUDGE, eval_id)
    assert correction.figure is None
    assert "changed since labelling began" in correction.sentence

    before = len(random_sample(project, JUDGE.name, eval_id).labels)
    give_label(
        project,
        [next_answer(project, "random", JUDGE.name, "Ana", eval_id).answer],
        JUDGE,
        "Ana",
        "random",
        1,
    )
    assert len(random_sample(project, JUDGE.name, eval_id).labels) > before


@pytest.mark.parametrize(("skips", "words"), [(2, "with 2 answers skipped"), (5, "no longer")])
def test_skipping_is_reported_and_too_much_withholds_the_figure(project, skips, words):
    eval_id = judged_eval(project, {"a": [5] * 30})
    label_randomly(project, eval_id, {"a": [None] * skips + [5] * (30 - skips)}, 30)
    correction = correct_eval(project, JUDGE, eval_id)
    assert words in correction.sentence
    assert (correction.figure is None) == (skips == 5)


def test_an_answer_with_two_labels_counts_once(project):
    eval_id = judged_eval(project, {"a": [4] * 12})
    label_randomly(project, eval_id, {"a": [4] * 12}, 12)
    label_randomly(project, eval_id, {"a": [4] * 6 + [2] * 6}, 12, labeller="Ben")

    found = calibrate_judge(project, JUDGE)

    assert (found.trust.agreement.n, found.trust.agreement.exact) == (12, 1)
    assert found.confusion[3] == [0, 0, 0, 12, 0]
    assert (found.between_people.n, found.between_people.exact) == (12, 0.5)
    figure = correct_eval(project, JUDGE, eval_id).figure
    assert (figure.labelled, figure.estimate) == (12, 3.5)


def test_versions_are_never_pooled_and_unscored_is_not_a_score(project):
    second = pinned_judge(version="judge-model/two")
    label_randomly(project, judged_eval(project, {"a": [5, 5, None]}), {"a": [5] * 3}, 3)
    label_randomly(project, judged_eval(project, {"a": [1] * 4}, second), {"a": [5] * 4}, 4)

    first_found, second_found = calibrate_judge(project, JUDGE), calibrate_judge(project, second)

    assert (first_found.trust.agreement.n, first_found.trust.agreement.exact) == (2, 1)
    assert first_found.trust.agreement.kappa is None
    assert (second_found.trust.agreement.n, second_found.trust.agreement.exact) == (4, 0)
    assert first_found.notes == [
        "Left out: 4 labelled answers that this version has not scored.",
        "Left out: 1 labelled answer that this version left unscored.",
    ]


def test_a_taste_for_long_answers_is_found(project):
    runs = [judged_run(c, "a", 3 + c % 3, answer="word " * 10 * 2 ** (c % 3)) for c in range(30)]
    label_randomly(project, store_eval(project, runs), {"a": [3] * 30}, 30)
    bias = calibrate_judge(project, JUDGE).length_bias
    assert bias.estimate == pytest.approx(1)
    assert length_sentence(bias).startswith("It favours long answers")


FAILED = f"{JUDGE_FAILED}It answered 400."


def eval_with_failures(project, people, failures):
    runs = [judged_run(n, "a", None if n < failures else label) for n, label in enumerate(people)]
    for run in runs[:failures]:
        run.scores[0].reason = FAILED
    return store_eval(project, runs)


@pytest.mark.parametrize(
    ("answers", "failures", "verdict"),
    [
        (32, 32, "too_few_scores"),
        (20, 1, "too_few_scores"),
        (12, 1, "too_few_labels"),
        (120, 60, "too_few_scores"),
        (120, 4, "trustworthy"),
    ],
)
def test_a_judges_failures_are_named_and_never_taken_for_a_lack_of_labels(
    project, answers, failures, verdict
):
    people = [1, 2, 4, 5] * (answers // 4)
    eval_id = eval_with_failures(project, people, failures)
    label_randomly(project, eval_id, {"a": people}, answers)
    found = calibrate_judge(project, JUDGE)
    assert (found.trust.verdict, len(found.counted)) == (verdict, answers - failures)
    assert " ".join([found.trust.reason, *found.notes]).count(FAILED) == 1


def test_a_judge_that_scored_nothing_says_why_beside_a_verdict_and_a_correction(project):
    eval_id = eval_with_failures(project, [5] * 12, 12)
    arm = Arm(eval_id, "a")
    note = judge_note(project, JUDGE.name, JUDGE.version, arm, arm)
    assert (note.verdict, FAILED in note.trust) == ("too_few_scores", True)
    label_randomly(project, eval_id, {"a": [5] * 12}, 12)
    assert "no score to 12 labelled answers" in correct_eval(project, JUDGE, eval_id).sentence
