"""Stopping sooner is a prefix of a stored run, so such a setting replays with no model call."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from redraft.core.records import Variant
from redraft.core.wording import count


class Setting(NamedTuple):
    """When to stop revising. With a limit of 0 there is no critic at all."""

    max_revisions: int
    accept_score: int | None = None
    major_issues_only: bool = False

    @classmethod
    def of(cls, variant: Variant) -> "Setting":
        return cls(variant.max_revisions, variant.accept_score, variant.major_issues_only)

    @property
    def rule(self) -> str:
        rule = f"accept at {self.accept_score}" if self.accept_score else "the verdict decides"
        return rule + ", major issues only" * self.major_issues_only

    @property
    def title(self) -> str:
        if not self.max_revisions:
            return "Don't reflect"
        return f"Up to {count(self.max_revisions, 'revision')}, {self.rule}"

    @property
    def changes(self) -> dict[str, Any]:
        """A variant's fields."""
        return self._asdict() if self.max_revisions else {"strategy": "direct", "options": {}}


DONT_REFLECT = Setting(0)


class Replayed(NamedTuple):
    """By run. `steps` is the last one paid for, and an `unknown` run would have gone further."""

    values: NDArray[np.float64]
    steps: NDArray[np.intp]
    unknown: NDArray[np.bool_]


def approved(rounds: pd.DataFrame, setting: Setting | None = None) -> pd.Series:
    """`Critique.approves` for a table of rounds: by `setting`, or else by each one's own rule."""
    score, major_only = rounds["accept_score"], rounds["major_issues_only"]
    if setting:
        score, major_only = setting.accept_score or np.nan, setting.major_issues_only
    margin = rounds["critic_score"] - score
    passes = (margin >= 0) | (margin.isna() & (rounds["verdict"] == "accept"))
    return rounds["verdict"].notna() & (passes | (~rounds["major"] & major_only))


@dataclass
class Replay:
    """Its `rounds` must all be scored. Arrays have a row a run, and a column a step."""

    rounds: pd.DataFrame
    spending: pd.DataFrame

    def __post_init__(self) -> None:
        rounds = self.rounds
        self.runs = rounds[rounds["delivered"]].set_index("run_id")
        self._rows = self.runs.index.get_indexer(pd.Index(rounds["run_id"]))
        self._columns = rounds.groupby("run_id").cumcount().to_numpy()
        self.longest = int(self._columns.max())
        self._all = np.arange(len(self.runs))
        self.last = self._grid(True, False).sum(axis=1) - 1
        self._values = self._grid(rounds["value"], np.nan)
        # Meeting the requirements comes first, then the critic's rank, and then being the latest.
        worth = ~rounds["unmet"] * 1e6 + rounds["rank"].fillna(0) * 1e3 + self._columns
        self._best = (np.maximum.accumulate(self._grid(worth, -1.0), axis=1) % 1e3).astype(int)
        self._cut_off = self.runs["stop_reason"].isin(["accepted", "max_revisions"]).to_numpy()
        self._cut_off = self._cut_off | self._grid(approved(rounds), False)[self._all, self.last]
        self._paid = {name: self._running_total(name) for name in ("cost", "tokens")}

    def as_run(self) -> Replayed:
        whole = np.full(len(self.runs), self.longest + 2)
        return Replayed(self.runs["value"].to_numpy(), whole, np.zeros(len(self.runs), bool))

    def under(self, setting: Setting) -> Replayed:
        actual, limit = self.as_run(), setting.max_revisions
        if not limit:
            return Replayed(self._values[:, 0], actual.steps * 0, actual.unknown)
        accepted = self._grid(approved(self.rounds, setting) & ~self.rounds["unmet"], False)
        first = np.where(accepted.any(axis=1), accepted.argmax(axis=1), limit + 1)
        by_rule = first <= limit
        at_limit = ~by_rule & ((limit < self.last) | ((limit == self.last) & self._cut_off))
        stop = np.minimum(np.where(by_rule, first, limit), self.last)
        chosen = np.where(by_rule, stop, self._best[self._all, stop])
        stopped = by_rule | at_limit
        return Replayed(
            np.where(stopped, self._values[self._all, chosen], actual.values),
            np.where(stopped, stop + 1, actual.steps),
            ~stopped & self._cut_off,
        )

    def paid(self, replayed: Replayed, what: str) -> NDArray[np.float64]:
        """`cost` or `tokens`, by run."""
        return self._paid[what][self._all, replayed.steps]

    def _grid(self, cells: Any, blank: Any) -> NDArray[Any]:
        grid = np.full((len(self.runs), self.longest + 1), blank)
        grid[self._rows, self._columns] = cells
        return grid

    def _running_total(self, what: str) -> NDArray[np.float64]:
        """The last column has calls that led to no answer, such as a revision cut short."""
        rows = self.runs.index.get_indexer(pd.Index(self.spending["run_id"]))
        own, rows = self.spending[rows >= 0], rows[rows >= 0]
        paid = np.full((len(self.runs), self.longest + 3), np.nan)
        paid[rows] = 0.0
        steps = own["step"].clip(upper=self.longest + 2).to_numpy(int)
        np.add.at(paid, (rows, steps), own[what].to_numpy(float, na_value=np.nan))
        return paid.cumsum(axis=1)
