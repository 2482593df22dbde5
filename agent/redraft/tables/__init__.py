"""Reading and writing users' spreadsheets."""

from redraft.tables.cases.export import write_cases
from redraft.tables.errors import ChoiceNeeded, TableError
from redraft.tables.grid.header import column_key
from redraft.tables.grid.numbers import parse_number
from redraft.tables.grid.table import Row, Table
from redraft.tables.read import read_table
from redraft.tables.write import csv_lines, write_csv, write_xlsx

__all__ = [
    "ChoiceNeeded",
    "Row",
    "Table",
    "TableError",
    "column_key",
    "csv_lines",
    "parse_number",
    "read_table",
    "write_cases",
    "write_csv",
    "write_xlsx",
]
