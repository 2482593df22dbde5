"""Cases that a model could not tell apart, which are one piece of evidence and not several."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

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


def merge_twins(values: "pd.Series", twins: Twins) -> "pd.Series":
    """Values indexed by case, with each group of twins averaged into one."""
    if not twins:
        return values
    return values.groupby([twins.get(case, case) for case in values.index], sort=False).mean()
