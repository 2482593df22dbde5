"""Finding the number that an answer ends on."""

import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_NUMBER = re.compile(
    r"""
    (?: (?<![\w)%-]) (?P<minus>[-−]) (?:\\?[$€£¥])? )?     # the dash in "10-12" is no sign
    (?<![\w^]) (?<!\d[.])                                   # not the 2 of "H2O" or "m^2"
    (?:
        (?<!/) (?P<top>\d{1,9}) / (?P<bottom>[1-9]\d{0,8}) (?![\d/]|[.,]\d)
      | (?P<grouped> [1-9]\d{0,2} (?:,\d\d){0,6} (?:[,\u00a0\u2009\u202f]\d{3}){1,12} (?!\d)
                     (?:\.\d+)? )
      | (?<!\d,) (?P<comma> (?:\d{1,3}(?:\.\d{3}){1,12}|\d+) ,\d{1,2} | 0,\d+ ) (?![\d]|,\d)
      | (?P<plain> (?:\d+(?:\.\d+)? | (?<!\.)\.\d+) (?:e[-+]?\d{1,3}(?!\d))? )
    )
    (?: [ ] (?P<scale>(?a:thousand|million|billion|trillion)) \b )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LABELLED = re.compile(
    r"(?:^[ \t*_]{0,8}(?:(?:\#{1,3} )?(?:(?:final )?answer|A)[*_]{0,2}:|\#{4}(?= ?[-$\d.,]+ *$))"
    r"|\\boxed\{)(?=([^\n]{0,200}))",
    re.IGNORECASE | re.MULTILINE,
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_LONGEST_NUMBER = 1000


def final_number(text: str) -> Decimal | None:
    """The last number in the text or, if its line is labelled as the answer, that line's result."""
    text = _LATEX_FRACTION.sub(r"\1/\2", text).replace("{,}", ",").replace("\\,", ",")
    last = _last(_NUMBER.finditer(text))
    if last is None:
        return None
    label = _last(_LABELLED.finditer(text))
    if label and last.start() < label.end(1):
        # "Answer: 3 + 4 = 7 eggs in 2 days" means 7.
        return _value(_NUMBER.search(label[1].rpartition("=")[2]) or last)
    return _value(last)


def format_number(number: Decimal) -> str:
    """One spelling for equal numbers: 1,000 and 1000.0 are both "1000"."""
    if not number:
        return "0"
    return f"{number.normalize():f}" if abs(number.adjusted()) < 28 else f"{number:.6e}"


def _last(matches: Iterator[re.Match[str]]) -> re.Match[str] | None:
    return next(iter(deque(matches, maxlen=1)), None)


def _value(found: re.Match[str]) -> Decimal | None:
    if len(found[0]) > _LONGEST_NUMBER:
        return None
    if found["top"]:
        value = Decimal(found["top"]) / Decimal(found["bottom"])
    elif found["comma"]:
        value = Decimal(found["comma"].replace(".", "").replace(",", "."))
    else:
        value = Decimal(re.sub(r"[,\s]", "", found["grouped"] or found["plain"]))
    if found["scale"]:
        value *= _SCALES[found["scale"].lower()]
    return value.copy_negate() if found["minus"] else value
