"""Files with the columns `user`, `variant` and `value`: reports on them, and exports."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from redraft.core.errors import RedraftError
from redraft.core.wording import normal_form
from redraft.experiments.analysis import Report, Split, analyse
from redraft.experiments.metrics import BUILT_IN, RATE, Counting, Metric, counted_as, metric_named
from redraft.experiments.values import Values
from redraft.tables import Row, Table, csv_lines
from redraft.tables.grid.header import column_key
from redraft.tables.grid.totals import without_totals

COLUMNS = ("user", "variant", "value")
FAILED = "failed_runs"
LARGEST_VALUE = 1e15
_MOST_ARMS = 50
# An export is printed, so what a terminal would obey is spelt out, as \u001b. So is the backslash
# of a name that looks spelt out already.
_SPELT_OUT = re.compile(r"\\u(00[0-9a-f]{2})")
_TO_SPELL_OUT = re.compile(r"[\x00-\x1f\x7f-\x9f]|\\(?=u00[0-9a-f]{2})")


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
    rows, totals = without_totals(table, table.role("user", "user_id"))
    return replace(table, read_rows=lambda: iter(rows), notes=[*table.notes, *totals])


def report_on_table(
    table: Table,
    baseline: str,
    *,
    weights: Mapping[str, float] | None = None,
    lower_is_better: bool = False,
    metric: str | None = None,
    count_as: Counting | None = None,
) -> Report:
    """A blank value is a user who was assigned and gave no outcome.

    The values are read as the built-in `metric`, or the one that their column is named after.
    """
    value_column = table.require_role("value")
    arms, failures = _values_by_arm_and_user(table, value_column)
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
    values = {
        name: Values.of(list(users.values()), [failures[user] for user in users])
        for name, users in arms.items()
    }
    measured = _metric(metric, value_column, count_as, values.values())
    measured = replace(measured, lower_is_better=lower_is_better or bool(measured.lower_is_better))
    by_metric = {(measured.name, name): own for name, own in values.items()}
    return analyse(split, baseline, [measured], by_metric)


def as_csv(
    users: Mapping[str, Sequence[str]], arms: Mapping[str, Values], counting: Counting | None
) -> bytes:
    """A row for each user or, where one figure a user would lose something, for each value."""
    any_failed = any(arm.failures.any() for arm in arms.values())
    return b"".join(csv_lines([*COLUMNS, *[FAILED] * any_failed], _rows(users, arms, counting)))


def _rows(
    users: Mapping[str, Sequence[str]], arms: Mapping[str, Values], counting: Counting | None
) -> Iterator[dict[str, object]]:
    anything_sent = any(arm.given.size for arm in arms.values())
    for name, arm in sorted(arms.items()):
        own: dict[int, list[float | None]] = defaultdict(list)
        if counting in (None, "ratio"):
            owners, values = arm.owners[~np.isnan(arm.values)], arm.given
        else:
            values, weights = arm.by_user(counting)
            owners = np.flatnonzero(weights * anything_sent)
            values = values[owners]
        for owner, value in zip(owners.tolist(), values.tolist(), strict=True):
            own[owner].append(value)
        for owner, user in sorted(enumerate(users[name]), key=lambda each: each[1]):
            for position, value in enumerate(own[owner] or [None]):
                failed = 0 if position else int(arm.failures[owner])
                yield {
                    "user": _spelt(user),
                    "variant": _spelt(name),
                    "value": value,
                    FAILED: failed,
                }


def _spelt(name: str) -> str:
    return _TO_SPELL_OUT.sub(lambda match: f"\\u{ord(match[0]):04x}", name)


def _unspelt(text: str) -> str:
    return _SPELT_OUT.sub(lambda match: chr(int(match[1], 16)), text)


def _user(table: Table, row: Row, column: str) -> str:
    """Spaces inside quotes are part of an id. In a workbook's cell they are a slip of the hand."""
    return _unspelt(row[column] if table.sheet else row.cells[column])


def _metric(
    name: str | None, column: str, count_as: Counting | None, arms: Iterable[Values]
) -> Metric:
    if name and name not in BUILT_IN:
        raise RedraftError(
            f"'{name}' is not a built-in metric: {', '.join(BUILT_IN)}. For a number of your own, "
            "give --count-as."
        )
    if name or (column_key(column) in BUILT_IN and not count_as):
        return metric_named(name or column_key(column), count_as)
    if count_as != "total" and all(np.isin(arm.given, (0, 1)).all() for arm in arms):
        return Metric("value", "The value", "rate", bounds=RATE, counting=count_as)
    return counted_as(Metric("value", "The value"), count_as)


def _refuse_misspelt(arms: Iterable[str]) -> None:
    """One arm typed two ways would be read as two, and the split and the lift would be wrong."""
    first_spelling: dict[str, str] = {}
    for name in arms:
        plain = " ".join(normal_form("NFKC", name).casefold().split()).rstrip(".")
        if first_spelling.setdefault(plain, name) != name:
            raise RedraftError(
                f"The variants '{first_spelling[plain]}' and '{name}' look like one. Spell them "
                "alike or, if they do differ, give each a weight with --weights."
            )


def _values_by_arm_and_user(
    table: Table, value_column: str
) -> tuple[dict[str, dict[str, list[float]]], dict[str, float]]:
    """The values, and each user's failed runs."""
    user_column = table.require_role("user", "user_id")
    arm_column = table.require_role("variant", "arm")
    values, failed_column = table.numbers(value_column), table.role(FAILED)
    failed_runs = table.numbers(failed_column) if failed_column else [None] * len(values)
    arms: dict[str, dict[str, list[float]]] = defaultdict(dict)
    arm_of: dict[str, str] = {}
    failures: dict[str, float] = defaultdict(float)
    for row, value, failed in zip(table, values, failed_runs, strict=True):
        user, arm = _user(table, row, user_column), _unspelt(row[arm_column])
        for column, name in ((user_column, user), (arm_column, arm)):
            if not name:
                raise RedraftError(f"{table.where(row, column)} is blank.")
        if arm_of.setdefault(user, arm) != arm:
            raise RedraftError(
                f"{table.where(row, arm_column)}: the user '{user}' is in both '{arm_of[user]}' "
                f"and '{arm}'. An experiment keeps each user in one arm. If the same cases went to "
                "every variant, use `redraft compare --file`."
            )
        if not 0 <= (failed or 0) <= LARGEST_VALUE:
            raise RedraftError(f"{table.where(row, failed_column)} is not a number of runs.")
        failures[user] += failed or 0
        own = arms[arm].setdefault(user, [])
        if value is not None:
            if abs(value) > LARGEST_VALUE:
                raise RedraftError(f"{table.where(row, value_column)} is too large: {value:g}.")
            own.append(value)
    if not arms:
        raise RedraftError("The file has a header but no rows.")
    return arms, failures
