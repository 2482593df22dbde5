"""Cases that a model could not tell apart, which are one piece of evidence and not several."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from redraft.stats.intervals import t_quantile

if TYPE_CHECKING:
    import pandas as pd

Twins = Mapping[str, str]
"""For a case that is not alone, the case that stands for its whole group."""


def find_twins(cases: Iterable[str], seen: Iterable[Hashable]) -> Twins:
    """`seen` is what a model was sent for each case, by any side. One link is enough to join."""
    leader: dict[str, str] = {}

    def top(case: str) -> str:
        while (above := leader.get(case, case)) != case:
            leader[case] = leader.get(above, above)
            case = leader[case]
        return case

    first: dict[Hashable, str] = {}
    for case, sent in zip(cases, seen, strict=True):
        if (earlier := top(first.setdefault(sent, case))) != (own := top(case)):
            leader[own] = earlier
    return {case: top(case) for case in list(leader)}


def merge_twins(values: "pd.Series", twins: Twins, *, pooled: bool = False) -> "pd.Series":
    """Values indexed by case, with each group of twins averaged into one.

    If `pooled`, a group weighs as much as its members. The values are then made so that their mean
    is that of all cases, and a t interval on them is the jackknife's, on `effective_groups`.
    """
    if not twins:
        return values
    groups = values.groupby(leaders(values, twins), sort=False)
    if not pooled or groups.ngroups in (1, len(values)):
        return groups.mean()
    sizes, mean = groups.size(), values.mean()
    pulls = (groups.sum() - mean * sizes) / (len(values) - sizes)
    stretch = t_quantile(effective_groups(sizes.tolist())) / t_quantile(len(sizes))
    return mean + (pulls - pulls.mean()) * (len(sizes) - 1) * stretch


def leaders(values: "pd.Series", twins: Twins) -> "pd.Index":
    import pandas as pd

    return pd.Index([twins.get(case, case) for case in values.index.tolist()])


def effective_groups(sizes: Sequence[int]) -> float:
    """Kish's count, but at least 2: a few large groups are worth less than their number."""
    return max(sum(sizes) ** 2 / sum(size**2 for size in sizes), 2)
