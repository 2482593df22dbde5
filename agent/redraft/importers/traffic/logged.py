"""A run as a log tells it, and as rows of history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

from redraft import store
from redraft.core.records import Call, Case, Critique, Round, Run, Score, Thumb, Variant, now
from redraft.importers.direction import lower_is_better_for
from redraft.importers.results import IMPORTED, IMPORTED_EITHER_WAY, IMPORTED_LOWER_IS_BETTER
from redraft.runs.queries.feedback import LONGEST_COMMENT, feedback_rows
from redraft.runs.queries.outcomes import run_outcome_rows
from redraft.store.runs import run_rows
from redraft.tables import column_key

NO_ANSWER = "The log has no answer here."
_THUMB_NAME = re.compile(
    r"(user|customer)?(thumbs?(up)?(down)?|likes?d?)|user(feedback|score|rating|vote)"
)
_key, _is_lower_better = lru_cache(256)(column_key), lru_cache(256)(lower_is_better_for)


@dataclass
class LoggedRound:
    answer: str
    critique: Critique | None = None
    marks: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)


@dataclass
class Logged:
    """`key` is the same whenever its source gives it again. The last round was delivered."""

    key: str
    case: Case
    rounds: list[LoggedRound]
    variant: str | None = None
    at: datetime | None = None
    seconds: float | None = None
    user: str | None = None
    conversation: str | None = None
    model: str | None = None
    error: str = ""
    calls: list[Call] = field(default_factory=list)
    thumb: Thumb | None = None
    comments: list[str] = field(default_factory=list)
    is_unique: bool = True
    """Whether a second run with its key would be this one again."""


class Marks:
    """What a log's named numbers are. Only all of a name's values show whether 1 is a pass."""

    def __init__(self) -> None:
        self._values: defaultdict[str, set[float]] = defaultdict(set)

    def note(self, marks: Mapping[str, float]) -> None:
        for name, value in marks.items():
            self._values[name].add(value if value in (-1, 0, 1) else 2)

    def is_thumb(self, name: str) -> bool:
        return (
            len(self._values[name]) < 3
            and 2 not in self._values[name]
            and bool(_THUMB_NAME.fullmatch(_key(name)))
        )

    def outcome(self, name: str, value: float) -> str | None:
        key = _key(name)
        fits = {"csat": 1 <= value <= 5, "escalated": value in (0, 1), "resolved": value in (0, 1)}
        return key if fits.get(key) else None

    def score(self, round: int, name: str, value: float, reason: str) -> Score:
        lower = _is_lower_better(name)
        version = {True: IMPORTED_LOWER_IS_BETTER, False: IMPORTED, None: IMPORTED_EITHER_WAY}[
            lower
        ]
        decides = lower is not None and self._values[name] <= {0, 1}
        passed = bool(value) != lower if decides else None
        return Score(
            round=round,
            scorer=name,
            scorer_version=version,
            value=value,
            passed=passed,
            reason=reason,
        )


def chain_of(answers: Iterable[tuple[str, Critique | None]]) -> list[Round]:
    """Each answer as a revision of the one before."""
    rounds: list[Round] = []
    for at, (answer, critique) in enumerate(answers):
        each = Round(round=at, answer=answer, critique=critique)
        if at:
            each.kind, each.parent = "revision", at - 1
        if (same := next((r.round for r in rounds if r.answer == answer), None)) is not None:
            each.details["same_as"] = same
        rounds.append(each)
    return rounds


def as_run(logged: Logged, variant: Variant, marks: Marks) -> Run:
    run = Run(
        source="import",
        case=logged.case,
        variant=variant,
        model=logged.model,
        user_id=logged.user,
        conversation=logged.conversation,
        source_key=logged.key,
        started_at=logged.at or now(),
        seconds=logged.seconds,
        details={"made_elsewhere": True},
        rounds=chain_of((each.answer, each.critique) for each in logged.rounds),
        calls=logged.calls,
    )
    for call in run.calls:
        if "started_at" not in call.model_fields_set:
            call.started_at = run.started_at
    if logged.error or not run.rounds:
        run.stop_reason, run.stop_detail = "error", logged.error or NO_ANSWER
        return run
    run.stop_reason, run.delivered_round = "done", len(run.rounds) - 1
    run.scores = [
        marks.score(at, name, value, each.reasons.get(name, ""))
        for at, each in enumerate(logged.rounds)
        for name, value in each.marks.items()
        if not marks.is_thumb(name) and not marks.outcome(name, value)
    ]
    return run


def rows_of(run: Run, logged: Logged, marks: Marks) -> store.Rows:
    """With what the customer said of it."""
    given = {name: value for each in logged.rounds for name, value in each.marks.items()}
    thumb, comments = logged.thumb, list(logged.comments)
    for name in filter(marks.is_thumb, given):
        thumb = "up" if given[name] == 1 else "down"
        comments += filter(None, (each.reasons.get(name) for each in logged.rounds))
    outcomes = {key: value for name, value in given.items() if (key := marks.outcome(name, value))}
    rows = run_rows(run, run.started_at + timedelta(seconds=min(run.seconds or 0, 1e8)))
    if not (thumb or comments or outcomes):
        return rows
    said: Sequence[tuple[Thumb | None, str]] = [(thumb, ""), *((None, each) for each in comments)]
    return store.merge(
        rows,
        run_outcome_rows(run, outcomes),
        *(feedback_rows(run.run_id, a, b[:LONGEST_COMMENT], role="customer") for a, b in said),
    )
