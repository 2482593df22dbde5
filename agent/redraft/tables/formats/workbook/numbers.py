"""A cell's number as the text that its format shows."""

import re
from datetime import datetime, time
from decimal import Decimal


def _plain(number: float) -> str:
    """Spreadsheets show 15 digits, which hides binary noise such as 0.30000000000000004."""
    if number.is_integer() and abs(number) <= 2**53:
        return str(int(number))
    text = f"{number:.15g}"
    return text if "e" not in text and "n" not in text else format(Decimal(text), "f")


def shown(number: float, code: str, from_1904: bool) -> str:
    """A number as its owner sees it, as far as that changes its meaning: 007, 50%, a date."""
    if code == "General":
        return _plain(number)
    if re.fullmatch("0+", code) and number.is_integer():
        return _plain(number).zfill(len(code))
    if re.fullmatch(r"[#0,.]+ ?%", code):
        return f"{_plain(number * 100)}%"

    from openpyxl.styles.numbers import is_date_format, is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    if not is_date_format(code) or not 0 <= number < 2_900_000:
        return _plain(number)
    epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
    moment = from_excel(number, epoch, timedelta=is_timedelta_format(code))
    if isinstance(moment, datetime) and moment.time() == time():
        return moment.date().isoformat()
    return str(moment)
