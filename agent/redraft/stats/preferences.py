"""Choices between two answers, each pair shown in both orders."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from redraft.stats.paired import Comparison, compare_paired

Pick = Literal["baseline", "variant", "tie"]


@dataclass(frozen=True)
class PreferenceTally:
    """`ties` includes the `flips`. A pair with an unreadable verdict is in no other count."""

    wins: int
    losses: int
    ties: int
    flips: int
    unreadable: int

    @property
    def n(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def flip_rate(self) -> float | None:
        return self.flips / self.n if self.n else None

    def comparison(self) -> Comparison:
        """The variant's share of wins against the baseline's, by the sign test."""
        return compare_paired(
            [0] * self.wins + [1] * self.losses + [0] * self.ties,
            [1] * self.wins + [0] * self.losses + [0] * self.ties,
        )


def settle(one_order: Pick | None, other_order: Pick | None) -> Pick | None:
    """A choice stands only if it survives swapping the order; one that flips is a tie."""
    if one_order is None or other_order is None:
        return None
    return one_order if one_order == other_order else "tie"


def tally_preferences(pairs: Iterable[tuple[Pick | None, Pick | None]]) -> PreferenceTally:
    picks = list(pairs)
    settled = Counter(settle(*pair) for pair in picks)
    flips = sum(None not in pair and pair[0] != pair[1] for pair in picks)
    return PreferenceTally(
        settled["variant"], settled["baseline"], settled["tie"], flips, settled[None]
    )
