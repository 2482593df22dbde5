"""Turning the bytes of a user's file into text. chardet decides which encoding it has."""

import io
from collections.abc import Iterable
from typing import IO

MARKED = ("utf-8-sig", "utf-16", "utf-32")
"""These start with a byte order mark."""
UNICODE = ("utf-8", *MARKED, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# Each one more makes a short file likelier to be misread. DOS's cp850 does the most harm.
CODE_PAGES = {
    "cp1252": "Windows-1252 (Western European)",
    "mac-roman": "Mac Roman",
    "cp1250": "Windows-1250 (Central European)",
    "iso8859-2": "ISO 8859-2 (Central European)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "koi8-r": "KOI8-R (Russian)",
    "cp1253": "Windows-1253 (Greek)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1255": "Windows-1255 (Hebrew)",
    "cp1256": "Windows-1256 (Arabic)",
    "cp1257": "Windows-1257 (Baltic)",
    "cp874": "Windows-874 (Thai)",
    "cp932": "Shift JIS (Japanese)",
    "euc_jis_2004": "EUC-JP (Japanese)",
    "gb18030": "GB 18030 (Simplified Chinese)",
    "big5hkscs": "Big5 (Traditional Chinese)",
    "cp949": "Windows-949 (Korean)",
}
_START, _BLOCK = 32, 65_536


def detect_encoding(file: IO[bytes], code_pages: Iterable[str] = ()) -> str:
    """The name of the file's codec: Unicode, or one of the code pages."""
    import chardet

    found = chardet.detect(
        _sample(file),
        include_encodings=[*UNICODE, *code_pages],
        max_bytes=_BLOCK,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes, code_pages: Iterable[str] = ()) -> str:
    """A small file's text, or UnicodeError. Nobody is told of a guess, so allow few code pages."""
    return data.decode(detect_encoding(io.BytesIO(data), code_pages))


def _sample(file: IO[bytes]) -> bytes:
    """The start, then the lines that aren't plain ASCII. Empty if there are none.

    A file may be too large to hold, and pages of English would outvote a few accents.
    """
    sample = file.read(_START) + file.readline(_BLOCK // 2)
    while len(sample) <= _BLOCK and (block := file.read(_BLOCK) + file.readline(_BLOCK)):
        if not _plain(block):
            lines = [block] if 0 in block else block.splitlines(keepends=True)
            sample += b"".join(line for line in lines if not _plain(line))
    return b"" if _plain(sample) else sample


def _plain(data: bytes) -> bool:
    """UTF-16 has zero bytes."""
    return data.isascii() and 0 not in data
