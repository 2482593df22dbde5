"""A spreadsheet of numbers often ends in rows of totals, which are not data."""

from redraft.tables.errors import quoted
from redraft.tables.grid.header import column_key
from redraft.tables.grid.table import Row, Table

_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "avg", "mean", "overall"}


def is_total(label: str) -> bool:
    return column_key(label) in _TOTALS


def without_totals(table: Table, key: str | None = None) -> tuple[list[Row], list[str]]:
    """The rows, and a note for each total, known by its `key` column or else its first."""
    rows, notes = list(table), []
    while rows:
        label = (key and rows[-1][key]) or rows[-1][table.columns[0]]
        if not is_total(label):
            break
        notes.append(f"{table.where(rows.pop())} ({quoted(label)}) is a total, and is left out.")
    return rows, notes
