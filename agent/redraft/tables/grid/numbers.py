"""Numbers as people type them. One that could mean two things is refused, not guessed."""

import math
import re
from dataclasses import dataclass

from redraft.core.wording import normal_form
from redraft.tables.errors import TableError, quoted

_WORDS = dict.fromkeys(("true", "yes", "y", "pass", "passed", "correct", "wahr", "vrai"), 1.0) | (
    dict.fromkeys(("false", "no", "n", "fail", "failed", "incorrect", "falsch", "faux"), 0.0)
)
_NUMBER = re.compile(
    r"(?P<sign>[+-]?) ?(?P<before>[$€£¥]?) ?(?P<late_sign>-?)(?P<digits>[0-9.,' ]*[0-9][.,]?)"
    r"(?P<exponent>e[+-]?[0-9]{1,3})? ?(?P<after>[%$€£¥]?)"
)
_SPELLINGS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group}' ])[0-9]{{3}}(?:\1[0-9]{{3}})*"
        rf"|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}})(?:\{mark}[0-9]*)?"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "’": "'"})


@dataclass(frozen=True)
class Reading:
    """A number's value with each decimal mark that could be meant, and its % or currency sign."""

    values: dict[str, float]
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        return len(set(self.values.values())) > 1

    @property
    def proven_mark(self) -> str | None:
        return next(iter(self.values)) if len(self.values) == 1 else None


def read_number(text: str) -> Reading:
    plain = normal_form("NFKC", text) if not set(text) & set("²³¹") else text
    plain = plain.translate(_TYPOGRAPHY).strip().lower().removeprefix("'")
    if plain in _WORDS:
        return Reading(dict.fromkeys(".,", _WORDS[plain]))
    if plain.startswith("(") and plain.endswith(")"):  # An accountant's negative.
        plain = f"-{plain[1:-1]}"
    match = _NUMBER.fullmatch(plain) if len(plain) <= 400 else None
    values = {}
    if match and not (match["sign"] and match["late_sign"]):
        sign = match["sign"] or match["late_sign"]
        power = int((match["exponent"] or "e0")[1:]) - (2 if match["after"] == "%" else 0)
        for mark, spelling in _SPELLINGS.items():
            if spelling.fullmatch(match["digits"]):
                digits = re.sub(rf"[^0-9{mark}]", "", match["digits"]).replace(",", ".")
                values[mark] = float(f"{sign}{digits}e{power}")
    if not match or not values or not all(map(math.isfinite, values.values())):
        raise TableError(f"{quoted(text)} is not a number. Correct it, or leave the cell blank.")
    return Reading(values, match["before"] or match["after"])


def ambiguity(text: str, reading: Reading) -> TableError:
    small, large = sorted(reading.values.values(), key=abs)
    return TableError(
        f"{quoted(text)} could mean {small:.15g} or {large:.15g}. Write it as {small:.4f} or as "
        f"{large:.15g}."
    )


def parse_number(text: str) -> float | None:
    """One number, or None for a blank. Reads 0,5 and 50% and 1,234.5 and true; refuses NaN.

    With no column to settle them, 1,234 is refused and 1.234 has a decimal point.
    """
    if not text.strip():
        return None
    reading = read_number(text)
    if not reading.ambiguous:
        return next(iter(reading.values.values()))
    if "," in text:
        raise ambiguity(text, reading)
    return reading.values["."]
