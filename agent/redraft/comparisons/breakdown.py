"""A comparison split by a column of the suite, such as topic or difficulty."""

from dataclasses import dataclass

import pandas as pd

from redraft.comparisons.gaps import weigh
from redraft.comparisons.verdicts import Findings, bar
from redraft.stats.intervals import Interval
from redraft.stats.paired import Comparison

MOST_GROUPS = 12
BLANK = "(blank)"
REST = "(all others)"


@dataclass(frozen=True)
class Slice:
    """One variant in one group. The baseline has no `comparison`."""

    group: str
    variant: str
    cases: int
    mean: float | None
    interval: Interval | None
    comparison: Comparison | None


def break_down(findings: Findings, column: pd.Series) -> list[Slice]:
    """`column` is each case's cell. Holm's correction covers every group of every variant."""
    groups = group_cells(column)
    metric = findings.metric
    parts = {
        (str(group), name): summary.by_case[summary.by_case.index.isin(cases.index)]
        for group, cases in groups.groupby(groups, observed=True)
        for name, summary in findings.summaries.items()
    }
    values = {key: part["value"].dropna() for key, part in parts.items()}
    tested = [(group, name) for group, name in parts if name != findings.baseline]
    pairs = [(parts[group, findings.baseline], parts[group, name]) for group, name in tested]
    later_look = any(each.comparison.later_look for each in findings.contrasts)
    adjusted = {
        key: bar(each.comparison, findings.contrast(key[1]).barred)
        for key, each in zip(tested, weigh(pairs, metric, later_look=later_look), strict=True)
    }
    return [
        Slice(
            *key,
            cases=len(each),
            mean=float(each.mean()) if len(each) else None,
            interval=metric.interval(each),
            comparison=adjusted.get(key),
        )
        for key, each in values.items()
    ]


def group_cells(column: pd.Series) -> pd.Series:
    """Ordered groups: numbers in order (quarters if there are many), and text commonest first."""
    cells = column.fillna("").astype(str).str.strip().replace("", BLANK)
    given = cells[cells != BLANK]
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    if len(given) and (numbers.abs() < float("inf")).all():
        if given.nunique() > MOST_GROUPS and numbers.nunique() > 1:
            quarters = numbers.groupby(pd.qcut(numbers, 4, duplicates="drop"), observed=True)
            low, high = quarters.transform("min"), quarters.transform("max")
            given = low.map("{:,.10g}".format) + " to " + high.map("{:,.10g}".format)
            cells = given.reindex(cells.index, fill_value=BLANK)
        order = [*given[numbers.sort_values().index].unique(), BLANK]
    else:
        order = list(cells.value_counts().index)
        if len(order) > MOST_GROUPS:
            order = [*order[: MOST_GROUPS - 1], REST]
            cells = cells.where(cells.isin(order), REST)
    return cells.astype(pd.CategoricalDtype(list(dict.fromkeys(order)), ordered=True))
