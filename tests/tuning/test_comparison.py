import pytest

from redraft.core.records import Variant
from redraft.stats.paired import compare_paired
from redraft.tuning.comparison import advise, outcome
from redraft.tuning.jobs import HeldOut, Scoring, TuningJob
from support.labelled import judged_eval, label_randomly


def passes(cases, base, wins, losses=0):
    before = [1] * base + [0] * (cases - base)
    after = [0] * losses + [1] * (base - losses + wins) + [0] * (cases - base - wins)
    return compare_paired(before, after)


@pytest.mark.parametrize(
    ("result", "recommended", "words"),
    [
        (passes(1000, 800, 41), True, "5.1% of the base model's score"),
        (passes(1000, 800, 40), False, "significant, but is only 5.0%"),
        (passes(1000, 200, 11), True, "5.5%"),
        (passes(20, 10, 4), False, "no clear difference"),
        (passes(100, 50, 0, 20), False, "it did better"),
        (passes(20, 0, 10), True, "from a score of zero"),
        (compare_paired([], []), False, "no held-out case was scored"),
    ],
)
def test_a_switch_needs_significance_and_over_five_percent_of_the_base(result, recommended, words):
    switch, advice = advise(result, fine_tune=True)
    assert switch is recommended
    assert words in advice


def test_a_prompt_needs_only_significance_and_errors_can_withhold_either():
    assert advise(passes(1000, 800, 20), fine_tune=False)[0]
    assert not advise(passes(100, 20, 60), fine_tune=True, doubt="errors")[0]


def test_a_gain_that_peoples_labels_reverse_is_not_recommended(project):
    eval_id = judged_eval(project, {"base": [2] * 20, "tuned": [5] * 20})
    base, held_out = (
        Variant(name="base"),
        HeldOut(suite="s", suite_id="", size=20, scoring=Scoring()),
    )
    job = TuningJob(
        project=project,
        kind="local",
        variant=base,
        baseline=base,
        held_out=held_out,
        eval_id=eval_id,
    )
    assert outcome(job).recommended
    label_randomly(project, eval_id, {"base": [5] * 20, "tuned": [2] * 20}, 40)
    found = outcome(job)
    assert (found.recommended, "people's labels" in found.advice) == (False, True)
