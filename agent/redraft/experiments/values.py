"""One arm's values for one metric, and the ways in which they can add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from redraft.experiments.metrics import Counting
from redraft.stats.sequential import Floats, Sample


@dataclass(frozen=True, eq=False)
class Values:
    """`failures` counts each assigned user's failed runs, and `owners` gives each value's user.

    A value is NaN where one was due and is missing. A user who owns nothing was due nothing, as
    when none of their runs was picked for the judge.
    """

    failures: Floats
    owners: NDArray[np.intp]
    values: Floats

    @classmethod
    def of(cls, by_user: Sequence[Sequence[float]], failures: Sequence[float] = ()) -> Self:
        """From a list of values for each user, all of whom are due one."""
        owners = np.repeat(np.arange(len(by_user)), [len(own) for own in by_user])
        values = np.array([value for own in by_user for value in own], dtype=float)
        failed = np.asarray(failures, dtype=float) if len(failures) else np.zeros(len(by_user))
        return cls(failed, owners, values).all_due()

    def all_due(self) -> Self:
        others = np.flatnonzero(~self.due)
        values = np.append(self.values, np.full(len(others), np.nan))
        return replace(self, owners=np.append(self.owners, others), values=values)

    @property
    def users(self) -> int:
        return len(self.failures)

    @cached_property
    def given(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def due(self) -> NDArray[np.bool_]:
        return np.bincount(self.owners, minlength=self.users) > 0

    @cached_property
    def counts(self) -> Floats:
        return self.sum_by_user(~np.isnan(self.values))

    @cached_property
    def totals(self) -> Floats:
        return self.sum_by_user(np.nan_to_num(self.values))

    @cached_property
    def answered(self) -> NDArray[np.bool_]:
        return self.counts > 0

    @property
    def silent(self) -> int:
        return int((self.due & ~self.answered).sum())

    def sum_by_user(self, each: NDArray[np.generic]) -> Floats:
        return np.bincount(self.owners, each.astype(float), self.users).astype(float)

    def by_user(self, counting: Counting | None) -> tuple[Floats, Floats]:
        """Each user's value, and its weight in the arm's mean, which is 0 if they have none."""
        if counting == "event":
            happened = self.sum_by_user(np.nan_to_num(self.values) != 0) > 0
            return happened.astype(float), np.ones(self.users)
        if counting == "total":
            return self.totals, np.ones(self.users)
        weights = self.counts if counting == "ratio" else self.answered.astype(float)
        return self.totals / np.maximum(self.counts, 1), weights

    def sample(self, counting: Counting | None) -> Sample:
        return Sample.weighted(*self.by_user(counting))
