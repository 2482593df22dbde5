"""What a user can say about how a sheet is read. Commands, Python and the screens all use this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from redraft.tables.errors import MAX_ROWS, column_flag
from redraft.tables.grid.table import Table
from redraft.tables.read import HiddenRows, read_table


@dataclass(frozen=True)
class SheetChoices:
    """`columns` gives a role's column by name or number; "none" or None says that it has none."""

    sheet: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    hidden_rows: HiddenRows | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)
    separator: str | None = None

    @property
    def flags(self) -> list[str]:
        """The flags that were given, for refusing them where no sheet is read."""
        given = [name for name, value in vars(self).items() if value is not None]
        names = [f"--{name.replace('_', '-')}" for name in given if name != "columns"]
        return [*names, *map(column_flag, self.columns)]

    def read(
        self,
        file: str | Path | bytes,
        hints: Iterable[str] = (),
        *,
        name: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> Table:
        """The table, whose `role` and `require_role` give the chosen columns."""
        table = read_table(
            file,
            name=name,
            hints=(*hints, *filter(None, self.columns.values())),
            sheet=self.sheet,
            header_row=self.header_row,
            encoding=self.encoding,
            separator=self.separator,
            hidden_rows=self.hidden_rows,
            max_rows=max_rows,
        )
        table.chosen = self.columns
        return table


AUTOMATIC = SheetChoices()
