"""Numbers as people and models write them. Each is read whole, or not at all."""

import unicodedata
from collections.abc import Iterator
from decimal import Decimal, DecimalException, localcontext
from typing import NamedTuple

import regex

from redraft.scorers.reading.words import SPACED_LETTER

_SPARE_DIGITS = 100
_NEARBY = 40

_SCALES = {
    "hundred": 2, "thousand": 3, "lakh": 5, "lakhs": 5, "million": 6, "crore": 7, "crores": 7,
    "billion": 9, "trillion": 12, "k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9,
    "百": 2, "千": 3, "万": 4, "萬": 4, "百万": 6, "千万": 7, "亿": 8, "億": 8, "만": 4, "억": 8,
    "พัน": 3, "หมื่น": 4, "แสน": 5, "ล้าน": 6,
}  # fmt: skip
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SIGNS = str.maketrans("−‒﹣‐‑⁄∕⋅∙·٫٬\u00a0\u2009\u202f\u2007", "-----//×××.,    ")
_SIMPLE = r"[ ]*(-?[\d.,]+)[ ]*"
_REWRITES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\!|\\(?:left|right|displaystyle)\b|\\[()\[\]]|\\(?=[$%])", ""),
        (r"\{([,.:])\}", r"\1"),
        (r"\\[,;: ]|\\q?quad\b", " "),
        (r"\\(?:text\w{0,2}|math[a-z]{2}|mbox|boxed|fbox)\s?\{([^{}]*)\}", r"\1"),
        (r"\^[ ]?\{?\\circ\}?", "°"),
        (r"[ ]?\^[ ]?(?:\{[ ]?([-+]?\d+)[ ]?\}|\(([-+]?\d+)\))", r"^\1\2"),
        (r"\\[dtc]?frac[ ]?(\d)[ ]?(\d)", r"\\frac{\1}{\2}"),
        (rf"(?<=\d)[ ]?\\[dtc]?frac\{{{_SIMPLE}\}}\{{{_SIMPLE}\}}", r" \1/\2"),
        (rf"\\[dtc]?frac\{{{_SIMPLE}\}}[ ]?\{{{_SIMPLE}\}}", r"\1/\2"),
        (r"\\(?:times|cdot)(?![a-z])", "×"),
        (r"\\div(?![a-z])", "÷"),
        (r"\\pm(?![a-z])|\+/-", "±"),
        (r"\\approx(?![a-z])|≈", "="),
        (r"\\pi(?![a-z])", "π"),
        (r"\\sqrt|\bsqrt", "√"),
        (r"(?<=\d)\*\*(?=-?\d)", "^"),
        (r"\*\*|(?<![\p{L}\d}])_++|(?<!_)_++(?![\p{L}\d{])|`", ""),
        (r"(?<![\w)*])\*(\S[^*\n]{0,40}(?<=\S))\*(?![\w(])", r"\1"),
        (r"(?<=\d)[ ]and[ ]a[ ]half\b", " 1/2"),
        (r"(?i)(?:\bnegative |(?<=\A|\bis |: )minus |[负負])(?=[$€£¥]?\d)", "-"),
        (r"(?i)(?<=\d )(?:millions|millionen|millones|millón|milhões|milioni|млн)\b", "million"),
        (r"(?i)(?<=\d )(?:milliards?|milliarden?|млрд)\b", "billion"),
        (r"\b(?:USD|EUR|GBP|INR|Rs\.?)(?=\d)", "¤"),
    )
]
_DIGITS = r"""(?:
      (?: [1-9]\d{0,2} (?:,\d\d){0,6} (?:,\d{3}){1,12} (?:\.\d+)?
        | [1-9]\d{0,2} (?:[ '’_]\d{3}){1,12} (?:[.,]\d+)? (?!-\p{L}|/\d)
        | \d{1,3} (?:\.\d{3}){1,12} ,\d+ | [1-9]\d{0,2} (?:\.\d{3}){2,12}
        | \d+,\d{1,2} | 0,\d+ ) (?!\d)
    | \d++ (?:\.\d++)? | (?<![.\p{L}])\.\d++ )"""
_GROUPED_BY_COMMAS = regex.compile(r"[1-9][\d,]*,\d{3}(?:\.\d+)?")
_GROUP_MARKS = str.maketrans("", "", " '’_")
_EASTERN_SCALE = "(?:[百千]万|[百千万萬亿億만억](?![克米瓦卡])|พัน(?!ธ)|หมื่น|แสน|ล้าน)"
_NUMBER = regex.compile(
    rf"""
    (?: (?<!{SPACED_LETTER}|[\d)%°–—-]) (?P<minus>[-–—]) )?
    (?P<currency>\p{{Sc}}[ ]?(?P<minus>[-–])?)?
    (?<!{SPACED_LETTER}|[\d_]|\^[-+]?)                    # not the 2 of H2O or m^2
    (?: (?:(?P<units>\d{{1,9}})(?:[ ]|[ ]and[ ]|-))? (?P<top>\d++) / (?P<bottom>\d++) (?![.,]\d)
      | (?: (?P<part>{_DIGITS})[ ]?(?P<scale>{_EASTERN_SCALE}) ){{1,4}}
        (?P<rest>\d{{2}}\d*+|\d,\d{{3}})?
      | (?P<digits>{_DIGITS})
        (?: (?:e|[ ]?[x×*][ ]?10\^) (?P<exponent>[-+–]?\d{{1,3}}) (?!\d)
          | \^ (?P<power>[-+–]?\d{{1,3}}) (?![.,]?\d)
          | [ ]? / [ ]? (?P<divisor>{_DIGITS}) )?
        (?: (?: [ ](?P<scale>hundred|thousand|[mb]illion|trillion|lakhs?|crores?)
              | (?(currency)(?P<scale>k|mn?|bn?)|(?!)) ) \b ){{0,2}}
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_LARGER_UNIT = (
    r"(?:h|hrs?|hours?|min|minutes?|ft|feet|foot|lbs?|pounds?|dollars?|小时|時間|[点時'′])"
)
_SMALLER_UNIT = r"(?:(?:m|s|in|oz|(?:min|minute|sec|second|inche?|ounce|cent)s?)\b|[分\"″])"
_OPERATOR = r"(?:[ ]?[-–+×x*/÷±~][ ]?|[ ](?:or|to|of|out[ ]of|plus|minus|times|:)[ ]|分之)"
# What, beside a number, makes it only a part: of a time, a ratio, a range, a sum or a formula.
_JOINED_BEFORE = regex.compile(
    rf"""(?<=
      (?<!\bfrom[ ]\p{{Sc}}?[\d.,]*) \d[%)}}°]? {_OPERATOR} [({{]*
    | \d[ ]?h[ ] | \d[ ](?:[mb]illion|thousand)(?:[ ]and)?[ ]
    | \d[.,:'’] | \bbetween[ ](?:\S{{1,20}}[ ]and[ ])?
    | (?: [×÷√^]|\S[ ]?/|\w[ ][*+]|\b[a-z][ ]?[-+*]|[}})][ ]?[-+*]|frac\{{[^{{}}\n]{{0,40}}|\}}\{{
        | \b(?:log|ln|sin|cos|tan|overline|bar|dot)(?:_\S{{1,6}})? ) [ ]?[({{\[]*
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_JOINED_AFTER = regex.compile(
    rf"""
      [%)}}°]? {_OPERATOR} [({{]*-?\p{{Sc}}?\.?\d | [.,:'’]\d | [ ]?(?:[\^√π÷×]|\\frac|\\overline)
    | \.?\\(?:overline|bar|dot) | [a-z]?[ ]?[+*][ ]?[a-z]\b | [xyn]\^ | (?-i:[kM])\b
    | [ ]?{_LARGER_UNIT},?[ ]?(?:and[ ])?\d+[ ]?{_SMALLER_UNIT} | [ ]?h[ ]?\d
    | (?<=illion|thousand)(?:[ ]and)?[ ]\d
    | (?:[a-z][ ]?[-+*]|[ ]\p{{L}}+[ ][+*×÷])[ ]?\p{{Sc}}?\d
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_SMALLER_PART = regex.compile(
    rf"(?<=\d[ ]?{_LARGER_UNIT},?[ ]?(?:and[ ])?)\d+[ ]?{_SMALLER_UNIT}", regex.IGNORECASE
)


class Written(NamedTuple):
    """A number in a text. `value` is None where it is part of something that is no one number."""

    value: Decimal | None
    start: int
    end: int


def plain_notation(text: str) -> str:
    """LaTeX, Markdown and typographic forms as the plain ones that `numbers_in` reads."""
    if not text.isascii():
        text = regex.sub("[⁰¹²³⁴-⁹⁻⁺]+", lambda raised: "^" + raised[0].translate(_RAISED), text)
        text = regex.sub(r"(\d)?[ ]?\K[¼-¾⅐-⅞]", _spelt_out, text).translate(_SIGNS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def numbers_in(plain: str) -> Iterator[Written]:
    for found in _NUMBER.finditer(plain):
        start, end = found.span()
        nearby = max(start - _NEARBY, 0)
        around, at = plain[nearby : end + _NEARBY], start - nearby
        joined = (
            _JOINED_BEFORE.match(around, at)
            or _SMALLER_PART.match(around, at)
            or _JOINED_AFTER.match(around, end - nearby)
        )
        with localcontext(prec=end - start + _SPARE_DIGITS):
            value = None if joined else _value(found)
        yield Written(value, start, end)


def format_number(number: Decimal) -> str:
    """One spelling for equal numbers: 1,000 and 1000.0 are both "1000"."""
    if not number:
        return "0"
    return f"{number.normalize():f}" if abs(number.adjusted()) < 28 else f"{number:.6e}"


def _spelt_out(fraction: regex.Match[str]) -> str:
    after_digit = fraction.string[fraction.start() - 1 : fraction.start()].isdigit()
    return " " * after_digit + unicodedata.normalize("NFKC", fraction[0])


def _value(found: regex.Match[str]) -> Decimal | None:
    scales = [_SCALES[each.lower()] for each in found.captures("scale")]
    try:
        if found["top"]:
            value = Decimal(found["top"]) / Decimal(found["bottom"])
            if found["units"] and value >= 1:
                return None
            value += Decimal(found["units"] or 0)
        elif parts := found.captures("part"):
            if scales != sorted(set(scales), reverse=True):
                return None
            value = _decimal(found["rest"] or "0")
            value += sum(_decimal(part).scaleb(by) for part, by in zip(parts, scales, strict=True))
        else:
            value = _decimal(found["digits"]) ** _signed(found["power"] or "1")
            value = value.scaleb(_signed(found["exponent"] or "0") + sum(scales))
            value /= _decimal(found["divisor"] or "1")
    except DecimalException:
        return None
    if not value.is_finite():
        return None
    return value.copy_negate() if found["minus"] else value


def _signed(digits: str) -> int:
    return int(digits.replace("–", "-"))


def _decimal(digits: str) -> Decimal:
    """A comma before three digits groups thousands, unless something else has done so."""
    if _GROUPED_BY_COMMAS.fullmatch(digits):
        return Decimal(digits.replace(",", ""))
    if "," in digits or digits.count(".") > 1:
        digits = digits.replace(".", "").replace(",", ".")
    return Decimal(digits.translate(_GROUP_MARKS))
