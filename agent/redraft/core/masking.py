"""Finding e-mail addresses, phone and card numbers in text, and putting marks in their place."""

import functools
import hmac
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

MARK = re.compile(r"\[(?:email|phone|card) [a-z]{4}\]")

# These only pick out what is worth a library's look.
_LETTERS = "A-Za-z0-9\xc0-\u024f"
_ADDRESS = re.compile(
    rf"[{_LETTERS}_][{_LETTERS}_.+'-]{{0,63}}(?:@|%40)((?:[{_LETTERS}-]{{1,63}}\.){{1,8}}[A-Za-z]{{2,24}})"
)
_GROUPS = re.compile(r"(?<![A-Za-z\d])(?<!\d[.,])\d+(?:[ \xa0\u2010-\u2013-]\d+)*(?![A-Za-z\d])")
_DIALLED = re.compile(r"[+(\uff0b]{0,2}\d(?:[ \xa0().\u2010-\u2013/-]{0,3}\d){6,}")
# Tools and models write JSON, where the n of a line break would pass for part of a word.
_ESCAPE = re.compile(r'(\\[nrtbf"\\/]|\\u00[01][0-9a-f])')

Found = tuple[int, int, str]
"""Where something starts and ends, and its one spelling."""


def masker(regions: Sequence[str], salt: str) -> Callable[[str], str]:
    """One value always gets the same letters, so a check can still tell if two are the same."""
    finders: dict[str, Callable[[str], Iterator[Found]]] = {
        "email": _addresses,
        "card": _cards,
        "phone": functools.partial(_phones, regions),
    }

    def mask_piece(text: str) -> str:
        for kind, find in finders.items():
            pieces, done = [], 0
            for start, end, value in find(text):
                digest = hmac.digest(salt.encode(), value.encode(), "sha256")
                letters = "".join(chr(ord("a") + byte % 26) for byte in digest[:4])
                pieces += [text[done:start], f"[{kind} {letters}]"]
                done = end
            text = "".join([*pieces, text[done:]])
        return text

    def mask(text: str) -> str:
        parts = _ESCAPE.split(text)
        parts[::2] = map(mask_piece, parts[::2])
        return "".join(parts)

    return mask


def may_be_masked(text: str) -> bool:
    return bool(_ADDRESS.search(text) or _DIALLED.search(text))


def _addresses(text: str) -> Iterator[Found]:
    for found in _ADDRESS.finditer(text) if "@" in text or "%40" in text else ():
        domain = found[1]
        # A sentence may run on with no space after its full stop.
        while "." in domain and not _domains().match(f"a@{domain}"):
            domain = domain.rpartition(".")[0]
        end = found.start(1) + len(domain) if "." in domain else found.end()
        yield found.start(), end, text[found.start() : end].replace("%40", "@").casefold()


def _cards(text: str) -> Iterator[Found]:
    from stdnum import luhn

    for run in _GROUPS.finditer(text):
        groups = list(re.finditer(r"\d+", run[0])) if len(run[0]) >= 13 else []
        at = 0
        while at < len(groups):
            # An expiry date or an amount may stand right beside it.
            for last in range(min(at + 5, len(groups)) - 1, at - 1, -1):
                own = [each[0] for each in groups[at : last + 1]]
                digits = "".join(own)
                shaped = 13 <= len(digits) <= 19 and all(len(each) >= 4 for each in own[:-1])
                if shaped and int(digits[0]) in range(2, 7) and luhn.is_valid(f"{int(digits)}"):
                    yield run.start() + groups[at].start(), run.start() + groups[last].end(), digits
                    at = last
                    break
            at += 1


def _phones(regions: Sequence[str], text: str) -> Iterator[Found]:
    from phonenumbers import PhoneNumberFormat, PhoneNumberMatcher, format_number

    for run in _DIALLED.finditer(text):
        start, done = max(run.start() - 1, 0), 0
        around = text[start : run.end() + 1]
        matches = (
            each for region in regions or ["ZZ"] for each in PhoneNumberMatcher(around, region)
        )
        for each in sorted(matches, key=lambda each: (each.start, -each.end)):
            if each.start >= done:
                done = each.end
                number = format_number(each.number, PhoneNumberFormat.E164)
                yield start + each.start, start + each.end, number


@functools.cache
def _domains() -> "LinkifyIt":
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt().tlds(TLDS)
