"""Checking a training file, line by line."""

import hashlib
import io
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any, NoReturn

from redraft.core.decoding import detect_encoding
from redraft.core.errors import RedraftError
from redraft.core.wording import count
from redraft.tables.errors import listed
from redraft.tuning.fine_tuning.examples import (
    Example,
    Format,
    all_messages,
    count_tokens,
    faults,
    format_of,
    unknown_keys,
)

LONG_EXAMPLE = 4000
FEWEST, ENOUGH, IDEAL = 50, 100, 500
_LONGEST_LINE = 20_000_000
_MOST_VALUES = 100_000
# Up to the next comma or opening bracket that is not in a text.
_VALUE = re.compile(r"""(?:"(?:[^"\\]++|\\.)*+"?|[^"{\[,]++)*+(?:[{\[,]|\Z)""", re.DOTALL)
_MOST_LISTED = 10_000
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class Problem:
    """Lines count from 1. `line` is None for a warning about the whole file."""

    line: int | None
    message: str

    def __str__(self) -> str:
        return f"Line {self.line:,}: {self.message}" if self.line else self.message


@dataclass
class Validation:
    """`examples` counts the lines that aren't blank. `tokens` is an estimate for the valid ones."""

    format: Format | None = None
    examples: int = 0
    valid_examples: int = 0
    tokens: int = 0
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        return not self.errors

    @property
    def sentence(self) -> str:
        size = count(self.examples, "example")
        if self.valid:
            return f"Valid: {size} in the {self.format} format, about {self.tokens:,} tokens."
        bad = self.examples - self.valid_examples
        return f"Not valid: {bad:,} of {size} can't be used." if bad else "Not valid."

    def as_dict(self) -> dict[str, Any]:
        return {"valid": self.valid} | vars(self)


def readiness(examples: int) -> str:
    """Whether there are enough good examples, in a sentence."""
    size = count(examples, "example")
    if examples < FEWEST:
        return f"Too few: {size}. Fine-tuning needs at least 50 to 100, and ideally 500 or more."
    if examples < ENOUGH:
        return f"Just enough to try: {size}. Aim for 100, and ideally 500 or more."
    return f"Ready: {size}." + " 500 or more would be ideal." * (examples < IDEAL)


def validate_file(
    source: str | Path | bytes,
    max_tokens: int = LONG_EXAMPLE,
    on_example: Callable[[Example], object] | None = None,
) -> Validation:
    """Check a JSONL file of chat examples or preference pairs. `on_example` gets the valid ones."""
    checker = _Checker(max_tokens, on_example)
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            for number, line in enumerate(_lines(file, checker.found), 1):
                checker.check(number, line)
    except OSError as error:
        raise RedraftError(f"Can't read {source!s:.200}: {error.strerror}.") from None
    return checker.finish()


def _lines(file: IO[bytes], found: Validation) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    stream = io.BufferedReader(file)  # type: ignore[type-var]
    # Providers take only UTF-8, so a line in a code page is a fault to report.
    codec = detect_encoding(io.BytesIO(stream.peek()))
    wide = not codec.startswith("utf-8")
    if codec != "utf-8":
        kind = f"is {codec[:6].upper()}" if wide else "starts with a byte order mark"
        advice = "Redraft converts it when it trains, but other tools may refuse it."
        found.warnings.append(Problem(None, f"The file {kind}. {advice} Save it as plain UTF-8."))
    with io.TextIOWrapper(stream, codec, "replace" if wide else "surrogateescape") as text:
        while line := text.readline(_LONGEST_LINE):
            too_long = False
            while len(line) == _LONGEST_LINE and not line.endswith("\n"):
                line, too_long = text.readline(_LONGEST_LINE), True
            yield None if too_long else line


class _Checker:
    def __init__(self, max_tokens: int, on_example: Callable[[Example], object] | None) -> None:
        self.found = Validation()
        self._max_tokens = max_tokens
        self._on_example = on_example
        self._first_seen: dict[bytes, int] = {}
        self._blank_lines: list[int] = []
        self._unlisted = 0

    def check(self, number: int, line: str | None) -> None:
        if line is not None and line.isspace():
            self._blank_lines = self._blank_lines or [number]
            return
        self.found.examples += 1
        try:
            example, digest = _parse(line)
            wrong = faults(example) or self._mixed(example)
            tokens = 0 if wrong else count_tokens(example)
        except RecursionError:
            wrong = ["The JSON is nested too deeply."]
        except ValueError as error:
            wrong = [str(error)]
        for message in wrong:
            self._note(self.found.errors, number, message)
        if not wrong:
            self._accept(number, example, digest, tokens)

    def finish(self) -> Validation:
        found = self.found
        general = []
        if not found.examples:
            found.errors.append(Problem(1, "The file has no examples."))
        elif (distinct := len(self._first_seen)) < FEWEST:
            general.append(f"The set is small. {readiness(distinct)}")
        for number in self._blank_lines if found.examples else []:
            message = "The line is blank. Redraft skips such lines, but other tools may not."
            found.warnings.append(Problem(number, message))
        if self._unlisted:
            general.append(f"{count(self._unlisted, 'more problem')} are not listed.")
        found.warnings += [Problem(None, message) for message in general]
        return found

    def _mixed(self, example: Example) -> list[str]:
        own, usual = format_of(example), self.found.format
        if usual in (None, own):
            return []
        return [f"This is a {own} example in a file of {usual} examples. Keep them apart."]

    def _accept(self, number: int, example: Example, digest: bytes, tokens: int) -> None:
        found = self.found
        found.format = format_of(example)
        found.valid_examples += 1
        found.tokens += tokens
        if tokens > self._max_tokens:
            message = f"It is long: about {tokens:,} tokens, over {self._max_tokens:,}."
            self._note(found.warnings, number, message)
        if all(message["role"] != "user" for message in all_messages(example)):
            self._note(found.warnings, number, "It has no user turn.")
        if keys := unknown_keys(example):
            message = f"A message has a key that providers may refuse: {listed(keys, 5)}."
            self._note(found.warnings, number, message)
        if (first := self._first_seen.setdefault(digest, number)) != number:
            self._note(found.warnings, number, f"It is a duplicate of line {first:,}.")
        if self._on_example:
            self._on_example(example)

    def _note(self, problems: list[Problem], number: int, message: str) -> None:
        if len(problems) < _MOST_LISTED:
            problems.append(Problem(number, message))
        else:
            self._unlisted += 1


def _parse(line: str | None) -> tuple[Any, bytes]:
    """The line's value, and a digest that is the same however the JSON was spaced or ordered."""
    if line is None:
        raise ValueError(f"The line is longer than {_LONGEST_LINE:,} characters.")
    if _UNDECODED.search(line):
        raise ValueError("The line is not UTF-8 text. Save the file as JSONL in UTF-8.")
    # A value of three characters takes a hundred bytes once it is read, and more if it is a fault.
    if len(line) > _MOST_VALUES and any(islice(_VALUE.finditer(line), _MOST_VALUES, None)):
        raise ValueError(f"The line has more than the limit of {_MOST_VALUES:,} values.")
    try:
        value = json.loads(line, parse_constant=_refuse_constant)
        text = json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        spread = " Each example must be whole on one line." * (line.strip() in ("[", "{"))
        fault = error.msg.removesuffix(" at")
        raise ValueError(f"Bad JSON: {fault} at character {error.pos + 1:,}.{spread}") from None
    except UnicodeEncodeError:
        raise ValueError("Bad JSON: a \\u escape gives only half of a character.") from None
    except ValueError:
        raise ValueError("Bad JSON: it holds NaN, or a number that is too large.") from None
    return value, hashlib.sha256(text).digest()


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)
