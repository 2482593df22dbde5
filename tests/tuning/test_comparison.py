import pytest

from redraft.stats.paired import compare_paired
from redraft.tuning.comparison import advise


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
    assert not advise(passes(100, 20, 60), fine_tune=True, shaky=True)[0]
