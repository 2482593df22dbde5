"""What missing scores do to a verdict. A winner must still win with all of them set against it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from redraft.stats.intervals import Interval
from redraft.stats.metric import Metric
from redraft.stats.paired import Comparison, Verdict, adjust

MISSING = "Missing scores could undo the gap. Retry the errors, or score the answers again."
STALE = "Some answers were replayed from the cache, and so are older. Run both in one eval."
RARE = "One more extreme run would undo the gap. More cases will show whether it is real."


class Weighed(NamedTuple):
    """`could_become` holds the other verdicts that the missing scores could have led to."""

    comparison: Comparison
    could_become: list[Verdict]


def weigh(
    pairs: Sequence[tuple[pd.DataFrame, pd.DataFrame]], metric: Metric, *, later_look: bool
) -> list[Weighed]:
    """Test a family of pairs, each a baseline's cases and a variant's.

    A case has its `value`, the `low` and `high` that it would have with its missing scores at
    either end of the scale, and whether any of it is `stale`.
    """

    def test(baseline: pd.Series, variant: pd.Series) -> Comparison:
        return replace(metric.compare(baseline, variant), later_look=later_look)

    family = adjust([test(base["value"], other["value"]) for base, other in pairs])
    weighed = []
    for at, ((base, other), seen) in enumerate(zip(pairs, family, strict=True)):
        rest = [*family[:at], *family[at + 1 :]]
        extremes = []
        if seen.n and any((each["low"] < each["high"]).any() for each in (base, other)):
            ends = (base["high"], other["low"]), (base["low"], other["high"])
            extremes = [adjust([test(*each), *rest])[0] for each in ends]
        could_become = list(dict.fromkeys(e.verdict for e in extremes if e.verdict != seen.verdict))
        stale = base["stale"].any() or other["stale"].any()
        all_stale = seen.n and (base["stale"].all() or other["stale"].all())
        if all_stale or (could_become and seen.verdict != "inconclusive"):
            seen = _spanning(seen, extremes).withhold(STALE if stale else MISSING)
        elif seen.verdict != "inconclusive" and metric.has_long_tail:
            with_one_more = test(*_with_one_more(base["value"], other["value"], seen))
            if adjust([with_one_more, *rest])[0].verdict != seen.verdict:
                seen = seen.withhold(RARE)
        weighed.append(Weighed(seen, could_become))
    return weighed


def _spanning(seen: Comparison, extremes: Sequence[Comparison]) -> Comparison:
    ends = [end for each in (seen, *extremes) for end in each.interval or ()]
    return replace(seen, interval=Interval(min(ends), max(ends))) if ends else seen


def _with_one_more(
    baseline: pd.Series, variant: pd.Series, seen: Comparison
) -> tuple[pd.Series, pd.Series]:
    """A sample that looks cheap has often just missed its rare dear runs. So it is given one."""

    def plus(values: pd.Series, is_lower: bool) -> pd.Series:
        return pd.concat([values, pd.Series({"": values.max() if is_lower else values.median()})])

    rose = (seen.diff or 0) > 0
    return plus(baseline, rose), plus(variant, not rose)
