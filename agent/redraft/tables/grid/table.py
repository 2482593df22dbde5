"""A sheet with named columns. Its rows are read from the file each time that they are asked for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from redraft.tables.errors import ChoiceNeeded, TableError, column_flag, listed, quoted
from redraft.tables.grid.header import RawRow, column_key
from redraft.tables.grid.numbers import Reading, ambiguity, read_number


@dataclass(frozen=True, slots=True)
class Row:
    """`row[column]` is a cell's text without the space around it; `cells` has it exactly."""

    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column].strip()


@dataclass
class Table:
    """Every cell is text. `notes` tells the user what was assumed or left out.

    `chosen` holds the user's choices of a column for a role, as typed. `has_objects` says that
    the questions came wrapped in objects, whose fields are now columns. `read_lists` gives a
    grid's rows as they were first read, faster and with no limit on the number of cells.
    """

    name: str
    columns: list[str]
    read_rows: Callable[[], Iterator[Row]]
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    separator: str | None = None
    repeated_names: dict[str, str] = field(default_factory=dict)
    chosen: Mapping[str, str | None] = field(default_factory=dict)
    has_objects: bool = False
    read_lists: Callable[[], Iterator[RawRow]] | None = None

    def __iter__(self) -> Iterator[Row]:
        return self.read_rows()

    def where(self, row: Row | int, column: str | None = None) -> str:
        """A place for a message, such as: scores.csv, row 7, column "score"."""
        number = row if isinstance(row, int) else row.number
        cell = f", column {quoted(column)}" if column else ""
        return f"{self.name}, {self.unit} {number:,}{cell}"

    def matching(self, *names: str) -> list[str]:
        """Every column with one of these names, whatever its case and spacing."""
        keys = {column_key(name) for name in names}
        return [c for c in self.columns if column_key(self.repeated_names.get(c, c)) in keys]

    def find(self, *names: str) -> str | None:
        """The column for the first of these names that the sheet has, or None."""
        for name in names:
            found = self.matching(name)
            if len(found) > 1:
                raise TableError(
                    f"{self.name} has {len(found)} columns called {quoted(name)}. "
                    "Rename or remove all but one."
                )
            if found:
                return found[0]
        return None

    def require(self, *names: str) -> str:
        """Like `find`, with an error that lists the columns if there is none."""
        if column := self.find(*names):
            return column
        raise ChoiceNeeded(
            f"{self.name} has no column called {quoted(names[0])}. "
            f"Its columns are {listed(self.columns)}.",
            "column",
            self.columns,
        )

    def role(self, role: str, *other_names: str) -> str | None:
        """The column chosen for a role, else one with its name that has no other role."""
        if role in self.chosen:
            return self.picked(self.chosen[role])
        taken = set(map(self.picked, self.chosen.values()))
        found = (self.find(name) for name in (role, *other_names))
        return next((column for column in found if column and column not in taken), None)

    def require_role(self, role: str, *other_names: str) -> str:
        """Like `role`, with an error that names the flag if there is no such column."""
        if column := self.role(role, *other_names):
            return column
        raise ChoiceNeeded(
            f"{self.name} has no column called {quoted(role)}. Its columns are "
            f"{listed(self.columns)}. Choose one with {column_flag(role)} NAME.",
            "column",
            self.columns,
        )

    def picked(self, choice: str | None) -> str | None:
        """The column that a user means by its name or its number. "none" means none."""
        if choice is None or choice in self.columns:
            return choice
        if not self.matching(choice):
            if column_key(choice) in ("", "none"):
                return None
            numbered = {str(at): column for at, column in enumerate(self.columns, 1)}
            if column := numbered.get(column_key(choice).removeprefix("column")):
                return column
        return self.require(choice)

    def numbers(self, column: str) -> list[float | None]:
        """A column's numbers, one for each row, with None for a blank.

        The column's other cells settle whether 1,234 has a decimal comma. If they can't, or if it
        mixes units (50% and 50, or $ and €), it is refused.
        """
        readings: dict[str, tuple[int, Reading]] = {}
        texts = []
        for row in self:
            text = row[column]
            texts.append(text)
            if text and text not in readings:
                try:
                    readings[text] = row.number, read_number(text)
                except TableError as error:
                    raise TableError(f"{self.where(row, column)}: {error}") from None
        marks = {mark for _, reading in readings.values() if (mark := reading.proven_mark)}
        values: dict[str, float] = {}
        for text, (number, reading) in readings.items():
            # Semicolons are the separator where the comma is the decimal mark.
            usual = {"."} if "," not in text and self.separator != ";" else set()
            meant = (marks or usual) if reading.ambiguous else {next(iter(reading.values))}
            if len(meant) != 1:
                raise TableError(f"{self.where(number, column)}: {ambiguity(text, reading)}")
            values[text] = reading.values[next(iter(meant))]
        self._require_one_unit(column, readings, values)
        return [values.get(text) for text in texts]

    def _require_one_unit(
        self, column: str, readings: dict[str, tuple[int, Reading]], values: dict[str, float]
    ) -> None:
        first = next((text for text, (_, reading) in readings.items() if reading.unit), None)
        if first is None:
            return
        unit = readings[first][1].unit
        for text, (number, reading) in readings.items():
            bare_percentage = unit == "%" and not reading.unit and abs(values[text]) > 1
            if bare_percentage or reading.unit not in ("", unit):
                raise TableError(
                    f"{self.where(number, column)}: {quoted(text)} is not in the same unit as "
                    f"{quoted(first)}. Write the whole column one way."
                )
