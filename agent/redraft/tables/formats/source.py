"""A file on disk or in memory, which can be read as often as needed without being held."""

import codecs
import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from redraft.core.decoding import CODE_PAGES, MARKED, detect_encoding
from redraft.tables.errors import MAX_FILE_BYTES, MB, TableError, quoted

_CHUNK = 1 << 18


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes

    @classmethod
    def of(cls, file: str | Path | bytes, name: str | None = None) -> Self:
        if isinstance(file, bytes):
            source, size = cls(name or "The sheet", file), len(file)
        else:
            path = Path(file).expanduser()
            source = cls(name or path.name or str(path), path)
            with source.open() as stream:
                if stream.seekable():
                    size = stream.seek(0, io.SEEK_END)
                else:  # A pipe can be read only once.
                    data = stream.read(MAX_FILE_BYTES + 1)
                    source, size = cls(source.name, data), len(data)
        if size > MAX_FILE_BYTES:
            raise TableError(
                f"{source.name} is larger than the limit of {MAX_FILE_BYTES // MB} MB. "
                "Split it into smaller files."
            )
        if size == 0:
            raise TableError(f"{source.name} is empty.")
        return source

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def size(self) -> int:
        with self.open() as stream:
            return stream.seek(0, io.SEEK_END)

    def open(self) -> BinaryIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb")
        except OSError as error:
            raise TableError(f"Cannot read {self.content}: {error.strerror}.") from error

    def text(self, encoding: str) -> io.TextIOWrapper:
        """The text with its line endings as they are."""
        return io.TextIOWrapper(self.open(), encoding=encoding, newline="")

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def encoding(self, chosen: str | None) -> str:
        """The file's codec. A choice overrules a guess, but not a byte order mark."""
        with self.open() as stream:
            detected = detect_encoding(stream, CODE_PAGES)
        return detected if detected in MARKED else chosen or detected

    def require_text(self, encoding: str) -> None:
        """Refuse, before any row is used, a file that the codec can't read to its end."""
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise TableError(f"There is no encoding called {quoted(encoding)}.") from None
        decoder, line = codecs.getincrementaldecoder(encoding)(), 1
        with self.open() as stream:
            try:
                while chunk := stream.read(_CHUNK):
                    line += decoder.decode(chunk).count("\n")
                decoder.decode(b"", final=True)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object.count(b"\n", 0, error.start)
                raise TableError(
                    f"{self.name}, line {line:,} is not valid "
                    f"{encoding.removesuffix('-sig').upper()}. If the file is in another encoding, "
                    "choose that (--encoding). Otherwise mend the line and save it as UTF-8."
                ) from None
