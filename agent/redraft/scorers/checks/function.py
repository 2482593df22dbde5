"""The user's own Python function as a check."""

import asyncio
import inspect
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

from redraft.core.errors import RedraftError, check_length
from redraft.core.records import LONGEST_NAME, Case, Run, Score, fingerprint
from redraft.core.settings import redact
from redraft.core.user_code import run_apart
from redraft.scorers.scoring import NO_EXPECTED, Asking, Need, Scorer

LONGEST_SECONDS = 300
_OFFERED = ("answer", "expected", "case", "run")
_PLAIN = (str, int, float, tuple, frozenset)


@dataclass(frozen=True)
class FunctionCheck(Scorer):
    """`function` is None in a stored eval, which can't bring code back: it then scores nothing."""

    name: str
    version: str
    function: Callable[..., Any] | None = None
    takes: tuple[str, ...] = ()
    needs_expected: bool = False

    @classmethod
    def of(cls, function: Callable[..., Any], name: str | None = None) -> Self:
        inner = function.func if isinstance(function, partial) else function
        name = name or getattr(inner, "__name__", type(inner).__name__)
        check_length("A check's name", len(name), LONGEST_NAME)
        how = f"A check names what it needs of {', '.join(_OFFERED)}"
        try:
            parameters = inspect.signature(function).parameters
        except ValueError:
            raise RedraftError(f"'{name}' has no named parameters. {how}.") from None
        needed = [
            each.name
            for each in parameters.values()
            if each.default is each.empty
            and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ]
        takes = tuple(each for each in _OFFERED if each in parameters)
        if (unknown := [each for each in needed if each not in _OFFERED]) or not takes:
            raise RedraftError(f"'{name}' takes {', '.join(unknown) or 'none of them'}. {how}.")
        return cls(
            name, fingerprint(_behaviour(function))[:8], function, takes, "expected" in needed
        )

    @property
    def definition(self) -> dict[str, Any]:
        return {"function": self.name}

    @property
    def needs(self) -> Collection[Need]:
        return ["expected"] if self.needs_expected else []

    @property
    def reads_text(self) -> bool:
        return "answer" in self.takes

    def applies_to(self, case: Case) -> bool:
        return self.function is not None

    async def score(self, answer: str, run: Run, asking: Asking) -> Score:
        if self.needs_expected and not (run.case.expected or "").strip():
            return Score(reason=NO_EXPECTED)
        # Copies, so that it can't change what is stored or what the next scorer sees.
        offered = {
            "answer": lambda: answer,
            "expected": lambda: run.case.expected,
            "case": lambda: run.case.model_copy(deep=True),
            "run": lambda: run.model_copy(deep=True),
        }
        limit = asyncio.timeout(LONGEST_SECONDS)
        try:
            async with limit:
                result = await run_apart(self._call({name: offered[name]() for name in self.takes}))
        except (Exception, SystemExit) as error:
            cause = f"it took over {LONGEST_SECONDS} seconds" if limit.expired() else repr(error)
            # With a raw reply, Retry errors asks again.
            return Score(
                reason=redact(f"The check failed: {cause}"), raw_reply=type(error).__name__
            )
        return _as_score(result)

    async def _call(self, arguments: dict[str, Any]) -> object:
        assert self.function
        result = await asyncio.to_thread(self.function, **arguments)
        return await result if inspect.isawaitable(result) else result


def _as_score(result: Any) -> Score:
    if getattr(result, "shape", None) == ():  # One of NumPy's, whose bool is not Python's.
        result = result.item()
    if isinstance(result, Score):
        value = (
            float(result.passed) if result.unscored and result.passed is not None else result.value
        )
        return Score(value=value, passed=result.passed, reason=redact(result.reason))
    if isinstance(result, bool):
        return Score(value=float(result), passed=result)
    with suppress(OverflowError):
        if isinstance(result, Real) and math.isfinite(result):
            return Score(value=float(result))
    returned = redact(repr(result))[:100]
    return Score(reason=f"The check returned {returned}, not a bool, a finite number or a Score.")


def _behaviour(function: Any) -> list[Any]:
    """Its code, and the plain values that it refers to. What it calls or reads is out of sight."""
    if isinstance(function, partial):
        return [
            *_behaviour(function.func),
            _plain(dict(enumerate(function.args)) | function.keywords),
        ]
    if inspect.ismethod(function):
        return [*_behaviour(function.__func__), _plain(getattr(function.__self__, "__dict__", {}))]
    if not inspect.isfunction(function):
        call = function.__call__
        return _behaviour(call) if inspect.ismethod(call) else [type(function).__name__]
    function = inspect.unwrap(function)
    outside = inspect.getclosurevars(function)
    defaults = {name: each.default for name, each in inspect.signature(function).parameters.items()}
    return [_code(function.__code__), _plain({**outside.globals, **outside.nonlocals, **defaults})]


def _code(code: Any) -> list[Any]:
    constants = [_code(each) if inspect.iscode(each) else _spelt(each) for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]


def _plain(values: dict[Any, Any]) -> dict[str, str]:
    return {str(name): _spelt(each) for name, each in values.items() if isinstance(each, _PLAIN)}


def _spelt(value: object) -> str:
    """A set's order differs from one process to the next."""
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)
