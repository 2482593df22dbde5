"""Fixed and broken answers, by the kind of issue that caused the revision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from redraft.core.wording import cause_label

NO_ISSUE = "No issue named"


@dataclass(frozen=True)
class Cause:
    """`fixed` and `broken` hold run ids. A critique with two kinds of issue counts under both."""

    name: str
    revisions: int
    fixed: list[str]
    broken: list[str]


def find_causes(
    rounds: pd.DataFrame, issues: pd.DataFrame, fixed: Sequence[str], broken: Sequence[str], by: str
) -> list[Cause]:
    """The most harmful first. A run counts under the critique that led to the last change of
    the column `by` before its delivered answer.
    """
    if issues.empty:
        return []
    kinds = issues[["criterion", "category"]].drop_duplicates()
    names = _names({(a, b): cause_label(a, b) for a, b in kinds.itertuples(index=False)})
    issues = issues.assign(
        name=[names[each] for each in zip(issues["criterion"], issues["category"], strict=True)]
    )
    by_run = rounds.groupby("run_id")
    delivered = (
        rounds["round"].where(rounds["delivered"]).groupby(rounds["run_id"]).transform("max")
    )
    after, next_round = by_run[by].shift(-1), by_run["round"].shift(-1)
    changed = rounds[(after != rounds[by]) & (next_round <= delivered)]

    def named(critiques: pd.DataFrame) -> pd.DataFrame:
        found = critiques[["run_id", "round"]].merge(issues, how="left", on=["run_id", "round"])
        return found.fillna({"name": NO_ISSUE})

    revisions = named(rounds[next_round.notna()])["name"].value_counts()
    turning = named(changed.drop_duplicates("run_id", keep="last"))
    helped, harmed = (turning[turning["run_id"].isin(each)] for each in (fixed, broken))
    causes = [
        Cause(str(name), times, *(list(e["run_id"][e["name"] == name]) for e in (helped, harmed)))
        for name, times in revisions.items()
    ]
    return sorted(causes, key=lambda c: (len(c.fixed) - len(c.broken), -c.revisions, c.name))


def causes_sentence(causes: Sequence[Cause], has_pass_mark: bool) -> str:
    """The most harmful kind and the most helpful, where they lean that way."""
    up, down = ("fixed", "broke") if has_pass_mark else ("improved", "worsened")
    named, said = [each for each in causes if each.name != NO_ISSUE], []
    if named and len((worst := named[0]).broken) > len(worst.fixed):
        said.append(
            f"“{worst.name}” critiques {down} {len(worst.broken):,} and {up} {len(worst.fixed):,}."
        )
    if named and len((best := named[-1]).fixed) > len(best.broken):
        said.append(
            f"“{best.name}” critiques {up} {len(best.fixed):,} and {down} {len(best.broken):,}."
        )
    return " ".join(said)


def _names(labels: Mapping[tuple[str, str], str]) -> dict[tuple[str, str], str]:
    """A criterion whose short name another kind has too goes by its whole text."""
    used = list(labels.values())
    return {kind: kind[0] if kind[0] and used.count(n) > 1 else n for kind, n in labels.items()}
