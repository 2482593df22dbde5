"""What happens to cases that repeat one another.

A case counted twice would pass for two pieces of evidence and narrow every interval, and an id that
means two things would pair the wrong results.
"""

from redraft.core.records import Case
from redraft.tables.errors import TableError, quoted


class Duplicates:
    """Keeps two numbers for each case, not the case, so a large suite costs little memory."""

    def __init__(self, name: str, unit: str) -> None:
        self._name, self._unit = name, unit
        self._by_id: dict[int, int] = {}
        self._contents: set[int] = set()
        self._dropped, self._first_dropped = 0, (0, 0)
        self._alike, self._first_alike = 0, 0

    def admit(self, case: Case, number: int) -> bool:
        """False for an exact repeat. Raises if the id belongs to a different case."""
        content_hash = case.content_hash
        content = int(content_hash, 16)
        key = content if case.id == content_hash else hash(case.id)
        if key not in self._by_id:
            self._by_id[key] = number << 64 | content
            if case.id != content_hash and content in self._contents:
                self._alike += 1
                self._first_alike = self._first_alike or number
            elif case.id != content_hash:
                self._contents.add(content)
            return True
        first, first_content = divmod(self._by_id[key], 1 << 64)
        if first_content != content:
            raise TableError(
                f"{self._name}: {self._unit}s {first:,} and {number:,} are different cases with "
                f"the same id, {quoted(case.id)}. Give each its own id, or leave the ids blank."
            )
        self._dropped += 1
        if self._dropped == 1:
            self._first_dropped = number, first
        return False

    def notes(self) -> list[str]:
        notes = []
        if self._dropped:
            number, first = self._first_dropped
            notes.append(
                f"{self._unit.title()} {number:,} repeats {self._unit} {first:,}"
                f"{_and_more(self._dropped)}. Repeats are left out, since they would count as "
                "extra evidence. To ask a case several times, set repeats on the eval."
            )
        if self._alike:
            notes.append(
                f"{self._unit.title()} {self._first_alike:,} differs from an earlier one only in "
                f"its id{_and_more(self._alike)}. They are kept and run, but a comparison "
                "counts cases with the same content as one."
            )
        return notes


def _and_more(count: int) -> str:
    return f" ({count:,} such in all)" if count > 1 else ""
