"""One trace is one run. Every tool's steps are first read as these spans."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from redraft.core.records import Call, Case, Message
from redraft.importers.traffic.logged import Logged, LoggedRound
from redraft.importers.traffic.messages import (
    answer_of,
    case_of,
    read_messages,
    tool_call,
    tool_calls_of,
)
from redraft.importers.traffic.records import Record
from redraft.importers.traffic.values import as_text, unpacked
from redraft.tables import TableError

Kind = Literal["model", "tool", "other"]
NO_QUESTION = "Its trace has no question. Was the content of messages recorded?"
_QUESTION_KEYS = (
    "input",
    "question",
    "query",
    "message",
    "user_input",
    "prompt",
    "text",
    "user_message",
    "args",
    "kwargs",
)
_ANSWER_KEYS = ("output", "answer", "response", "result", "reply", "text", "content", "completion")


class Span(BaseModel):
    trace_id: str
    span_id: str
    parent_id: str | None = None
    kind: Kind = "other"
    name: str = ""
    start: datetime | None = None
    seconds: float | None = None
    input: Any = None
    output: Any = None
    error: str = ""
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    agent: str | None = None
    user: str | None = None
    conversation: str | None = None
    marks: dict[str, float] = Field(default_factory=dict)
    reasons: dict[str, str] = Field(default_factory=dict)


class Traces:
    """A log of spans, which `read` finds in each record."""

    def __init__(self, title: str, read: Callable[[Record], Iterator[Span | TableError]]) -> None:
        self.title, self._read = title, read
        self.notes: list[str] = []
        self.needs: tuple[str, ...] = ()
        self.offered: list[str] = []
        self.columns: dict[str, str] = {}

    def check(self) -> None: ...

    def items(self, record: Record) -> Iterator[tuple[str | None, Span] | TableError]:
        for span in self._read(record):
            yield span if isinstance(span, TableError) else (span.trace_id, span)

    def marks(self, span: Span) -> Mapping[str, float]:
        return span.marks

    def logged(self, spans: Sequence[Span]) -> Logged:
        return assemble(spans)


def trace_key(trace_id: str) -> str:
    """Tools that share OpenTelemetry's ids write them with and without dashes."""
    return "trace:" + trace_id.replace("-", "").lower()


def assemble(given: Sequence[Span]) -> Logged:
    """The outermost step with a question and an answer gives them, or else the last model call."""
    spans = _outermost_first({each.span_id: each for each in given})
    in_time = sorted(spans, key=lambda each: each.start.timestamp() if each.start else 0)
    models = [each for each in in_time if each.kind == "model"]
    wrapping = _wrappers(spans, models)
    told = [(each, case) for each in [*wrapping, *models[::-1]] if (case := _case(each.input))]
    if not told:
        raise TableError(NO_QUESTION)
    main, case = next((each for each in told if each[0].output or each[0].error), told[0])
    answer = _answer(main.output)
    if main.kind != "model" and models:
        case = _with_what_the_model_saw(case, models)

    def first(name: str) -> Any:
        return next((value for each in spans if (value := getattr(each, name)) is not None), None)

    marks = {name: value for each in spans[::-1] for name, value in each.marks.items()}
    reasons = {name: text for each in spans for name, text in each.reasons.items()}
    return Logged(
        key=trace_key(main.trace_id),
        case=case,
        rounds=[LoggedRound(answer, marks=marks, reasons=reasons)] if answer else [],
        variant=first("agent"),
        at=min((each.start for each in spans if each.start), default=None),
        seconds=_seconds(spans),
        user=first("user"),
        conversation=first("conversation"),
        model=next((each.model for each in [*models[::-1], main] if each.model), None),
        error="" if answer else next((each.error for each in [main, *spans] if each.error), ""),
        calls=_calls(in_time, models, main),
    )


def _outermost_first(spans: Mapping[str, Span]) -> list[Span]:
    def place(span: Span) -> tuple[int, float, str]:
        return (
            len(_ancestors(span, spans)),
            span.start.timestamp() if span.start else 0,
            span.span_id,
        )

    return sorted(spans.values(), key=place)


def _ancestors(span: Span, spans: Mapping[str, Span]) -> set[str]:
    found: set[str] = set()
    while (parent := span.parent_id or "") in spans and parent not in found and len(found) < 100:
        found.add(parent)
        span = spans[parent]
    return found


def _wrappers(spans: Sequence[Span], models: Sequence[Span]) -> list[Span]:
    """Not a step beside the answer's, such as a search, whose output is no answer."""
    by_id = {each.span_id: each for each in spans}
    around = _ancestors(models[-1], by_id) if models else set()
    return [
        each
        for each in spans
        if each.kind == "other" and (each.span_id in around or not each.parent_id)
    ]


def _text(value: Any, keys: Sequence[str]) -> str:
    """A function's one argument or result, without what it came wrapped in."""
    found = unpacked(value)
    if isinstance(found, list) and len(found) == 1 and isinstance(found[0], str):
        return found[0]
    if isinstance(found, dict):
        filled = {name: each for name, each in found.items() if each not in (None, "", [], {})}
        named = [each for name, each in filled.items() if name in keys]
        if len(named) == 1 and (
            len(filled) == 1 or not isinstance(value, str) or keys is _QUESTION_KEYS
        ):
            return _text(named[0], keys)
    return found if isinstance(found, str) else as_text(value) if found else ""


def _case(value: Any) -> Case | None:
    if chat := read_messages(value):
        return case_of(chat)
    text = _text(value, _QUESTION_KEYS)
    if chat := read_messages(text):
        return case_of(chat)
    return Case(input=text) if text.strip() else None


def _answer(value: Any) -> str | None:
    if chat := read_messages(value):
        return answer_of(chat)
    text = _text(value, _ANSWER_KEYS)
    return answer_of(chat) if (chat := read_messages(text)) else text.strip() or None


def _with_what_the_model_saw(case: Case, models: Sequence[Span]) -> Case:
    """A judge needs the system prompt and the earlier turns too."""
    seen = (case_of(read_messages(each.input)) for each in models)
    same = next((each for each in seen if each and each.input == case.input), None)
    return same if same and not case.instructions and len(same.turns) >= len(case.turns) else case


def _seconds(spans: Sequence[Span]) -> float | None:
    timed = [(s.start.timestamp(), s.seconds) for s in spans if s.start and s.seconds is not None]
    if not timed:
        return spans[0].seconds
    first = min(start for start, _ in timed)
    return round(max(start - first + seconds for start, seconds in timed), 6)


def _calls(spans: Sequence[Span], models: Sequence[Span], main: Span) -> list[Call]:
    """A step around model calls has their totals, which must not count twice."""
    has_totals = (main.cost, main.input_tokens, main.output_tokens) != (None, None, None)
    calls = [_model_call(each) for each in models or [main] * has_totals]
    for each in (each for each in spans if each.kind == "tool"):
        more = {"error": each.error or None, "seconds": each.seconds or 0.0}
        more |= {"started_at": each.start} if each.start else {}  # type: ignore[dict-item]
        calls.append(tool_call(each.name, as_text(each.input), _told(each.output), **more))
    if all(each.role != "tool" for each in calls):
        last = models[-1] if models else main
        chat = read_messages(last.output)
        asked = any(each["role"] == "user" for each in chat)
        calls += tool_calls_of(chat if asked else read_messages(last.input) + chat)
    return calls


def _told(output: Any) -> str:
    wrapped = unpacked(output)
    inner = (
        wrapped["output"] if isinstance(wrapped, dict) and list(wrapped) == ["output"] else output
    )
    return chat[-1]["content"] if (chat := read_messages(inner)) else as_text(inner)


def _model_call(span: Span) -> Call:
    sent: list[Message] = read_messages(span.input)
    call = Call(
        round=0,
        role="author",
        model=span.model or "unknown",
        messages=sent or [{"role": "user", "content": as_text(span.input)}],
        reply=_answer(span.output) or as_text(span.output),
        error=span.error or None,
        seconds=span.seconds or 0.0,
        **span.model_dump(include={"input_tokens", "output_tokens", "cost"}),
    )
    if span.start:
        call.started_at = span.start
    return call
