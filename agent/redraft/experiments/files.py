"""Reports from a file with the columns `user`, `variant` and `value`."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from redraft.experiments.analysis import Report, Split, analyse
from redraft.experiments.metrics import RATE, Metric
from redraft.records import RedraftError
from redraft.stats.sequential import Sample
from redraft.tables import Table
from redraft.tables.totals import without_totals

COLUMNS = ("user", "variant", "value")
LARGEST_VALUE = 1e15
_MOST_ARMS = 50


def parse_weights(text: str) -> dict[str, float]:
    """`control=90,new=10` as a dict."""
    weights = {}
    for part in text.split(","):
        name, _, number = (piece.strip() for piece in part.rpartition("="))
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not name or name in weights or not 1e-9 < weight < 1e9:
            raise RedraftError(
                f"The weights '{text}' can't be read. Give each variant once, with a number above "
                "zero, as in control=90,new=10."
            )
        weights[name] = weight
    return weights


def users_only(table: Table) -> Table:
    """The table without its last rows of totals, and with a note for each."""
    rows, totals = without_totals(table, table.find("user", "user_id"))
    return replace(table, read_rows=lambda: iter(rows), notes=[*table.notes, *totals])


def report_on_table(
    table: Table,
    baseline: str,
    *,
    weights: Mapping[str, float] | None = None,
    lower_is_better: bool = False,
    smallest_lift: float | None = None,
) -> Report:
    """A user's rows are averaged. A blank value is a user who was assigned and gave no outcome."""
    arms = _values_by_arm_and_user(table)
    for name in weights or ():
        arms.setdefault(name, {})
    if not weights:
        _refuse_misspelt(arms)
    found = ", ".join(list(arms)[:10])
    if baseline not in arms:
        raise RedraftError(f"The baseline '{baseline}' is not among the variants: {found}.")
    if len(arms) < 2:
        raise RedraftError(
            f"The file has one variant, '{baseline}', so nothing to compare it with."
        )
    if len(arms) > _MOST_ARMS:
        raise RedraftError(f"The file has {len(arms):,} variants ({found}…). Is the column right?")
    if weights and (unweighted := [name for name in arms if name not in weights]):
        raise RedraftError(f"The weights leave out {', '.join(unweighted)}.")

    order = sorted(arms, key=lambda name: name != baseline)
    split = [Split(name, weights[name] if weights else 1, len(arms[name])) for name in order]
    samples = {
        ("value", name): Sample.of([math.fsum(own) / len(own) for own in users.values() if own])
        for name, users in arms.items()
    }
    is_rate = all(v in (0, 1) for users in arms.values() for own in users.values() for v in own)
    metric = Metric(
        "value",
        "The value",
        "rate" if is_rate else "score",
        lower_is_better,
        RATE if is_rate else None,
    )
    return analyse(split, baseline, [metric], samples, smallest_lift)


def _refuse_misspelt(arms: Iterable[str]) -> None:
    """One arm typed two ways would be read as two, and the split and the lift would be wrong."""
    first_spelling: dict[str, str] = {}
    for name in arms:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if first_spelling.setdefault(plain, name) != name:
            raise RedraftError(
                f"The variants '{first_spelling[plain]}' and '{name}' look like one. Spell them "
                "alike or, if they do differ, give each a weight with --weights."
            )


def _values_by_arm_and_user(table: Table) -> dict[str, dict[str, list[float]]]:
    user_column = table.require("user", "user_id")
    arm_column, value_column = table.require("variant", "arm"), table.require("value")
    arms: dict[str, dict[str, list[float]]] = defaultdict(dict)
    arm_of: dict[str, str] = {}
    for row, value in zip(table, table.numbers(value_column), strict=True):
        for column in (user_column, arm_column):
            if not row[column]:
                raise RedraftError(f"{table.where(row, column)} is blank.")
        user, arm = row[user_column], row[arm_column]
        if arm_of.setdefault(user, arm) != arm:
            raise RedraftError(
                f"{table.where(row, arm_column)}: the user '{user}' is in both '{arm_of[user]}' "
                f"and '{arm}'. An experiment keeps each user in one arm. If the same cases went to "
                "every variant, use `redraft compare --file`."
            )
        own = arms[arm].setdefault(user, [])
        if value is not None:
            if abs(value) > LARGEST_VALUE:
                raise RedraftError(f"{table.where(row, value_column)} is too large: {value:g}.")
            own.append(value)
    if not arms:
        raise RedraftError("The file has a header but no rows.")
    return arms
