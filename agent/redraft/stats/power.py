"""How many cases it would take to confirm an observed gap."""

import math
from statistics import NormalDist

from redraft.stats.intervals import ALPHA
from redraft.stats.mcnemar import mcnemar_power
from redraft.stats.paired import FEWEST_CASES, Comparison

POWER = 0.8
NEAR_ENOUGH = 0.77
EXACT_UP_TO = 2000
"""Past this many cases the exact power is slow to work out."""


def cases_needed(comparison: Comparison) -> int | None:
    """A round number of cases with about an 80% chance of confirming a true gap of `diff`.

    None when there is no gap, or too few cases to say how much they vary.
    """
    if not comparison.diff or comparison.n < FEWEST_CASES:
        return None
    alpha = ALPHA / comparison.family
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha / 2), NormalDist().inv_cdf(POWER)
    gap = abs(comparison.diff)
    fewest = max(comparison.n + 1, math.ceil(1 - math.log2(alpha)))
    if comparison.method != "mcnemar":
        # The last term is Guenther's (1981) allowance for estimating the spread.
        estimate = ((z_alpha + z_power) * comparison.sd / gap) ** 2 + z_alpha**2 / 2
        return _round_up(max(estimate, fewest))

    # Connor's (1987) formula, raised where it flatters the exact test.
    wins, losses = comparison.wins / comparison.n, comparison.losses / comparison.n
    differ = wins + losses
    spread = z_alpha * math.sqrt(differ) + z_power * math.sqrt(max(differ - gap**2, 0))
    needed = _round_up(max((spread / gap) ** 2, fewest))
    while needed <= EXACT_UP_TO and mcnemar_power(wins, losses, needed, alpha) < NEAR_ENOUGH:
        needed = _round_up(needed + 1)
    if needed > EXACT_UP_TO:
        # The exact test behaves as if a continuity correction were made.
        return max(needed, _round_up((spread / gap) ** 2 + 2 / gap))
    return needed


def _round_up(count: float) -> int:
    """The next number that doesn't look more exact than it is: 35, 140, 650, 1,300."""
    magnitude = 10 ** int(math.log10(count))
    step = max(magnitude // (10 if count < 3 * magnitude else 2), 1)
    return int(math.ceil(count / step) * step)
