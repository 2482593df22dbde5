"""Which encoding a text file has. A guess is reported, and a doubtful one is not made."""

import codecs
import re
from itertools import pairwise

from redraft.tables.errors import ChoiceNeeded, TableError, quoted
from redraft.tables.source import Source

ENCODINGS = {
    "utf-8": "UTF-8",
    "cp1252": "Windows-1252 (Western European)",
    "mac-roman": "Mac Roman",
    "cp850": "DOS (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp932": "Shift JIS (Japanese)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "cp950": "Big5 (Traditional Chinese)",
    "cp949": "Korean",
}

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHUNK = 1 << 18
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x19]")
_WESTERN_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœš"
_WESTERN = _WESTERN_LETTERS + _WESTERN_LETTERS.upper() + "žŽýðþÞÿ"
_PUNCTUATION = "€£¥¢©®™°±×÷µ·•…–—‘’‚“”„«»‹›¡¿§ªº¼½¾²³´\u00a0\u00ad"
_UNLIKELY_IN_WESTERN_TEXT = re.compile(
    rf"[^\x00-\x7f{_WESTERN}{_PUNCTUATION}]"
    r"|[^\W\x00-\x7f]{4}"  # another script
    r"|[a-z][À-ÖØ-ÞŠŽŒ]|\b[a-zA-Z][ŠŽ][a-z]"  # a capital inside a word
    r"|[a-zA-Z][³¾¼¿£¥ºª‚„][a-z]"  # a sign inside a word
)
# Letters that share no Western language, but do stand for Czech, Polish, Croatian or Turkish ones.
_UNLIKELY_TOGETHER = ("øì", "øí", "ìí", "èš", "èž", "êæ", "êñ³", "ýü", "ýç", "þü", "þç")


def detect_encoding(source: Source, chosen: str | None = None) -> tuple[str, str | None]:
    """The codec that reads the whole file, and a note for the user if it had to be guessed."""
    start = source.start(4096)
    marked = next((codec for mark, codec in _MARKS if start.startswith(mark)), None)
    if known := marked or chosen or _unmarked_utf16(start):
        _require(source, known)
        return known, None
    if control := _BINARY.search(start):
        line = start.count(b"\n", 0, control.start()) + 1
        raise TableError(
            f"{source.name} is damaged or is not a sheet: line {line} holds the control character "
            f"{control[0][0]:#04x}. Use CSV, TSV, xlsx, JSON or JSONL."
        )
    if _first_bad_line(source, "utf-8") is None:
        return "utf-8", None
    sample = _accented_lines(source)
    if any(_reads(line, "utf-8") for line in sample):
        _require(source, "utf-8")  # Mostly UTF-8: any other reading would garble those lines.
    guess = _guess(source, b"".join(sample))
    return guess, (
        f"The file is not UTF-8, and was read as {ENCODINGS.get(guess, guess)}. "
        "If accents look wrong, save it as CSV UTF-8."
    )


def _unmarked_utf16(start: bytes) -> str | None:
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) < max(2, len(start) // 10) or min(even, odd) * 4 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _require(source: Source, encoding: str) -> None:
    try:
        "".encode(encoding)
        line = _first_bad_line(source, encoding)
    except LookupError:
        raise TableError(f"There is no encoding called {quoted(encoding)}.") from None
    if line is not None:
        raise TableError(
            f"{source.name}, line {line:,} is not valid {encoding.removesuffix('-sig').upper()}: "
            "the file is damaged or mixes encodings. Mend that line and save it as UTF-8."
        )


def _first_bad_line(source: Source, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with source.open() as stream:
        try:
            while chunk := stream.read(_CHUNK):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            return line + before.count(b"\n")
    return None


def _accented_lines(source: Source) -> list[bytes]:
    """Some lines that aren't ASCII, since only those tell encodings apart."""
    lines, size = [], 0
    with source.open() as stream:
        while size < 50_000 and (line := stream.readline(50_000)):
            if not line.isascii():
                lines.append(line)
                size += len(line)
    return lines


def _reads(data: bytes, encoding: str) -> bool:
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        return False
    # A short line of Chinese or Cyrillic can be valid UTF-8 by chance, but not beside Latin text.
    return any(a.isascii() and a.isprintable() and not b.isascii() for a, b in pairwise(text))


def _looks_western(text: str) -> bool:
    letters = set(text.lower())
    return not _UNLIKELY_IN_WESTERN_TEXT.search(text) and not any(
        letters.issuperset(group) for group in _UNLIKELY_TOGETHER
    )


def _guess(source: Source, sample: bytes) -> str:
    # Statistical detectors misread short Western files, the usual kind, so try those first.
    for encoding in ("cp1252", "mac-roman"):
        text = sample.decode(encoding, "replace")
        if _looks_western(text) and _first_bad_line(source, encoding) is None:
            return encoding

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=[name.replace("-", "_") for name in ENCODINGS])
    best = matches.best()
    if best is not None:
        rivals = [each for each in matches if str(each) != str(best) and each.chaos <= best.chaos]
        clear = best.coherence > 0.2 + max((each.coherence for each in rivals), default=0)
        if (clear or (not rivals and best.multi_byte_usage > 0.1)) and (
            _first_bad_line(source, best.encoding) is None
        ):
            return codecs.lookup(best.encoding).name
    raise ChoiceNeeded(
        f"{source.name} is not UTF-8, and its encoding cannot be told for certain. "
        "Save it as CSV UTF-8 or xlsx, or choose its encoding (--encoding).",
        "encoding",
        [name for name in ENCODINGS if _first_bad_line(source, name) is None],
    )
