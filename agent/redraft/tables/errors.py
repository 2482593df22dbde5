"""What can go wrong with a sheet, and the limits past which one is refused."""

from collections.abc import Iterable, Sequence

from redraft.core.errors import RedraftError

MB = 1_000_000
MAX_CASES = 100_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 10_000_000
MAX_NAME_CHARACTERS = 500
MAX_ROW_CHARACTERS = 2_000_000
MAX_NESTING = 50
MAX_FILE_BYTES = 500 * MB
MAX_UNPACKED_BYTES = 1_000 * MB
MAX_SHEETS = 200


class TableError(RedraftError):
    """A sheet that cannot be read or written. The message names the place and the fix."""


class ChoiceNeeded(TableError):
    """A sheet that can be read in several ways. `option` names the argument that settles it."""

    def __init__(self, message: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(message)
        self.option = option
        self.choices = list(choices)


def quoted(text: str, length: int = 60) -> str:
    """A user's text, on one short line, for a message."""
    line = " ".join(text[: length * 4].split())
    return f'"{line}"' if len(line) <= length else f'"{line[: length - 1]}…"'


def listed(texts: Iterable[str], most: int = 20) -> str:
    names = list(texts)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quoted(name) for name in names[:most]) + rest


def column_flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-column"


def too_many(name: str, rows: int) -> TableError:
    return TableError(f"{name} has more than the limit of {rows:,} rows. Split it into parts.")


def check_size(name: str, rows: int, columns: int, max_rows: int) -> None:
    if rows > max_rows:
        raise too_many(name, max_rows)
    if rows * columns > MAX_CELLS:
        raise TableError(
            f"{name} has more than the limit of {MAX_CELLS:,} cells. Remove columns, or split it."
        )


def too_long(place: str) -> TableError:
    return TableError(f"{place} is longer than the limit of {MAX_ROW_CHARACTERS:,} characters.")


def too_wide(place: str) -> TableError:
    return TableError(f"{place} has more than the limit of {MAX_COLUMNS:,} columns.")


def too_deep(place: str) -> TableError:
    return TableError(f"{place} is nested deeper than the limit of {MAX_NESTING} levels.")
