"""Logs that are tables or chats: a record is a run, or one round of a run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from redraft.core.records import Call, Case, Critique, fingerprint
from redraft.importers.traffic import values
from redraft.importers.traffic.logged import Logged, LoggedRound
from redraft.importers.traffic.messages import answer_of, case_of, read_messages, tool_calls_of
from redraft.importers.traffic.records import Log, Record
from redraft.importers.traffic.values import as_name, as_text
from redraft.tables import ChoiceNeeded, Table, TableError
from redraft.tables.cases.fields import FIELD_NAMES
from redraft.tables.errors import MAX_COLUMNS, listed, quoted, too_wide

ROLES: dict[str, tuple[str, tuple[str, ...]]] = {
    "input": ("Question", tuple(name for group in FIELD_NAMES["input"] for name in group)),
    "answer": (
        "Answer",
        ("final answer", "revised answer", "output", "response", "reply", "completion"),
    ),
    "run": ("Run's id", ("run id", "record id", "request id", "trace id", "message id", "id")),
    "round": ("Round", ("attempt", "iteration", "round number")),
    "draft": ("First draft", ("first draft", "initial answer", "first answer")),
    "critique": ("Critique", ("critic", "critic feedback", "reflection")),
    "score": ("Score", ("grade", "passed", "correct")),
    "reason": ("Reason for the score", ("score reason", "explanation", "judge reason")),
    "time": (
        "Time",
        ("timestamp", "created at", "created", "started at", "date", "datetime", "ts"),
    ),
    "user": ("User", ("user id", "customer id", "customer")),
    "conversation": ("Conversation", ("conversation id", "session id", "session", "thread id")),
    "variant": ("Variant", ("prompt version", "agent", "arm")),
    "model": ("Model", ("model name",)),
    "thumb": ("Thumb", ("thumbs", "thumbs up", "vote")),
    "comment": ("Comment", ("user comment", "customer comment", "feedback comment")),
    "csat": ("CSAT", ()),
    "escalated": ("Escalated", ()),
    "resolved": ("Resolved", ()),
    "cost": ("Cost in dollars", ("cost usd", "total cost")),
    "seconds": ("Latency in seconds", ("latency seconds", "latency s", "duration seconds")),
    "input_tokens": ("Input tokens", ("prompt tokens",)),
    "output_tokens": ("Output tokens", ("completion tokens",)),
    "context": ("Context", ()),
    "expected": ("Expected answer", ("expected answer",)),
    "error": ("Error", ()),
}
"""Each role's title, and the names that its column may have besides its own."""

_CHATS = ("messages", "conversations")
_WRAPPERS = ("request", "response", "body", "usage", "metadata", "feedback")
_REPLY = {"choices", "body"}
_NO_ERROR = ("", "0", "false", "no", "none", "null", "-")

Row = dict[str, Any]
"""A record's values by role, with its `messages` if it is a chat."""


class Rows:
    """`columns` has the column of each role that the log has."""

    def __init__(self, log: Log, chosen: Mapping[str, str | None]) -> None:
        self._log = log
        self.offered = log.table.columns if log.table else self._names()
        repeated = log.table.repeated_names if log.table else {}
        self._table = table = Table(
            log.name, self.offered, lambda: iter(()), repeated_names=repeated, chosen=chosen
        )
        self._chat = None if chosen.get("input") else table.find(*_CHATS)
        self.columns: dict[str, str] = {}
        for role, (_, names) in ROLES.items():
            found = table.role(role, *names)
            if found and (role in chosen or found not in self.columns.values()):
                self.columns[role] = found
        if self._chat:
            self.columns.pop("input", None)
        self.needs = () if self._chat else ("input", "answer")
        self._guess_thumbs(chosen)
        self._day_first: bool | None = None

    @property
    def title(self) -> str:
        return "chats" if self._chat else "a table"

    @property
    def notes(self) -> list[str]:
        used = {*self.columns.values(), self._chat, *_WRAPPERS[:-1], "choices"}
        left = [each for each in self.offered if each not in used]
        return [f"These columns are left out: {listed(left)}."] if left else []

    def check(self) -> None:
        for role in self.needs:
            if role not in self.columns:
                self._table.require_role(role)
        if "round" in self.columns and "run" not in self.columns:
            raise ChoiceNeeded(
                f"{self._log.name} has rounds in {quoted(self.columns['round'])}, but no column "
                "that says which run each belongs to. Choose one with --run-column NAME.",
                "column",
                self.offered,
            )
        if "time" in self.columns:
            self._day_first = values.day_comes_first(self._cells(self.columns["time"]))

    def items(self, record: Record) -> Iterator[tuple[str | None, Row]]:
        cells = _flattened(record)
        row = {role: cells.get(column) for role, column in self.columns.items()}
        row = {role: value for role, value in row.items() if value not in (None, "")}
        if self._chat:
            reply = read_messages({"choices": cells["choices"]}) if "choices" in cells else []
            row["messages"] = read_messages(cells.get(self._chat)) + reply
        has_rounds = "round" in self.columns
        if has_rounds and not as_name(row.get("run")):
            raise TableError(
                f"Its {quoted(self.columns['run'])} is blank, so it belongs to no run."
            )
        yield as_name(row["run"]) if has_rounds else None, row

    def marks(self, row: Row) -> dict[str, float]:
        named = {self.columns.get("score", ""): row.get("score")}
        named |= {role: row.get(role) for role in ("csat", "escalated", "resolved")}
        found = {n: values.as_number(value) for n, value in named.items() if value is not None}
        return {name: value for name, value in found.items() if value is not None}

    def logged(self, rows: Sequence[Row]) -> Logged:
        rows = _in_order(rows) if "round" in self.columns else rows
        given = {role: value for row in rows[::-1] for role, value in row.items()}.get
        case, error = _case(rows[0], given), as_text(rows[-1].get("error")).strip()
        rounds = [each for row in rows for each in self._rounds(row)]
        if rounds and not all(each.answer.strip() for each in rounds):
            if len(rounds) > 1 and rounds[-1].answer.strip():
                raise TableError("One of its earlier answers is blank.")
            rounds = []
        times = [values.as_time(row.get("time"), self._day_first) for row in rows]
        seconds = [values.as_amount(row.get("seconds")) for row in rows]
        run = Logged(
            key="",
            case=case,
            rounds=rounds,
            variant=as_name(given("variant")),
            at=min(filter(None, times), default=None),
            seconds=None if None in seconds else sum(each or 0 for each in seconds),
            user=as_name(given("user")),
            conversation=as_name(given("conversation")),
            model=as_name(given("model")),
            error="" if error.casefold() in _NO_ERROR else error,
            thumb=next(filter(None, (values.as_thumb(r.get("thumb")) for r in rows[::-1])), None),
            comments=list(dict.fromkeys(filter(None, (as_text(r.get("comment")) for r in rows)))),
        )
        run.calls = list(self._calls(rows, run))
        # Other logs number their runs from 1 too, so an id alone is no key.
        draft = rounds[0].answer if rounds else ""
        known = as_name(given("run")), str(run.at), run.user, run.variant, case.id, draft
        run.key, run.is_unique = fingerprint(known), bool(known[0])
        return run

    def _rounds(self, row: Row) -> list[LoggedRound]:
        """Where a row has a first draft too, its critique is of that."""
        answer = answer_of(row.get("messages", ()))
        answer = answer or answer_of(read_messages(row.get("answer"))) or as_text(row.get("answer"))
        last = LoggedRound(answer, marks=self.marks(row))
        last.reasons = {self.columns.get("score", ""): as_text(row.get("reason"))}
        draft = as_text(row.get("draft"))
        rounds = [LoggedRound(draft), last] if draft.strip() and draft != answer else [last]
        if critique := as_text(row.get("critique")).strip():
            rounds[0].critique = Critique(summary=critique, verdict=None)
        return rounds

    def _calls(self, rows: Sequence[Row], run: Logged) -> Iterator[Call]:
        """Where only some rounds have a cost, the run's is unknown."""
        is_billed = any(row.keys() & {"cost", "input_tokens", "output_tokens"} for row in rows)
        for at, row in enumerate(rows):
            yield from tool_calls_of(row.get("messages", ()))
            if is_billed:
                yield Call(
                    round=at,
                    role="author",
                    model=run.model or "unknown",
                    cost=values.as_amount(row.get("cost")),
                    input_tokens=values.as_count(row.get("input_tokens")),
                    output_tokens=values.as_count(row.get("output_tokens")),
                )

    def _guess_thumbs(self, chosen: Mapping[str, str | None]) -> None:
        """A column called "feedback" or "rating" may hold anything, so its values decide."""
        for column in self._table.matching("feedback", "user feedback", "rating", "user rating"):
            if "thumb" in (*self.columns, *chosen) or column in self.columns.values():
                return
            cells = (each for each in self._cells(column) if each not in (None, ""))
            if values.thumb_of(next(cells, None)) and all(map(values.thumb_of, cells)):
                self.columns["thumb"] = column

    def _cells(self, column: str) -> Iterator[Any]:
        return (each.get(column) for each in self._flat_records())

    def _flat_records(self) -> Iterable[Record]:
        return (_flattened(r) for _, r in self._log.records() if not isinstance(r, TableError))

    def _names(self) -> list[str]:
        names: dict[str, None] = {}
        for record in self._flat_records():
            names |= dict.fromkeys(record)
            if len(names) > MAX_COLUMNS:
                raise too_wide(self._log.name)
        return list(names)


def _flattened(record: Record) -> Record:
    """The fields of a request, a reply and their usage stand beside the record's own."""
    flat = dict(record)
    for name in _WRAPPERS:
        inner = flat.get(name)
        is_answer = name == "response" and isinstance(inner, dict) and not inner.keys() & _REPLY
        if isinstance(inner, dict) and not is_answer:
            flat = flat.pop(name) | flat
    return flat


def _case(row: Row, given: Any) -> Case:
    asked = given("input")
    chat = row.get("messages") or read_messages(asked)
    case = case_of(chat) if chat or "messages" in row else Case(input=as_text(asked))
    if "messages" in row and not chat:
        raise TableError("It has no messages, or one has no known role, such as user or assistant.")
    if not (case and case.input.strip()):
        raise TableError("It has no question.")
    more = {name: text for name in ("context", "expected") if (text := as_text(given(name)))}
    return Case.model_validate(case.model_dump(exclude={"id"}) | more) if more else case


def _in_order(rows: Sequence[Row]) -> list[Row]:
    by_round: dict[float, Row] = {}
    for row in rows:
        if (number := values.as_number(row.get("round"))) is None:
            if len(rows) > 1:
                raise TableError("One of its rounds has no number.")
            number = 0
        if by_round.setdefault(number, row) != row:
            raise TableError(f"It has two different rows for round {number:g}.")
    return [by_round[number] for number in sorted(by_round)]
