"""Redraft's words as typed data. Every strategy emits the same Run, Rounds and Calls."""

import hashlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from redraft.core.details import ANY_KEYS, CutShort, QueryRows, RoundDetails, RunDetails
from redraft.core.errors import Given
from redraft.core.given_models import ModelName

Message = dict[str, Any]
"""One chat message in OpenAI's Chat Completions shape."""
AS_IT_CAME = "as_it_came"
"""In an assistant's message: by back end, that turn as the provider sent it and wants it back."""

ModelRole = Literal["author", "critic", "judge", "utility"]
CallRole = Literal["author", "critic", "judge", "utility", "tool"]
RoundKind = Literal["draft", "revision", "sample", "thought"]
Source = Literal["ask", "cli", "python", "eval", "live", "import"]
Thumb = Literal["up", "down"]
Severity = Literal["minor", "major"]
Ruling = Literal["kept", "reworded", "dismissed", "added", "repeated"]
"""What a person did with an issue. `repeated` is the critic raising a dismissed one again."""
Category = Literal[
    "accuracy",
    "unsupported",
    "completeness",
    "instructions",
    "clarity",
    "consistency",
    "depth",
    "tone",
    "structure",
    "tool_use",
    "other",
]
StopReason = Literal[
    "accepted",
    "max_revisions",
    "no_progress",
    "critic_failed",
    "budget",
    "cancelled",
    "interrupted",
    "error",
    "done",
]

# What comes in is held to these. The types don't enforce them, so that whatever is stored opens.
LONGEST_NAME = 200
LONGEST_LINE = 2_000
LONGEST_DESCRIPTION = 10_000
ATTACHMENT_ID = "[0-9a-f]{32}"

CUT_SHORT = {
    "length": "cut off at the token limit",
    "content_filter": "stopped by a content filter",
}
"""The finish reasons of a reply that is not all that the model had to say, in words."""

UNFINISHED: tuple[StopReason, ...] = ("error", "cancelled", "interrupted")
"""Stop reasons of runs that say nothing about quality, and so are never scored."""


def new_id() -> str:
    """A unique id that sorts by time, so that DuckDB can skip row groups when it looks one up."""
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(7).hex()[:13]}"


def now() -> datetime:
    return datetime.now(UTC)


def fingerprint(value: object) -> str:
    """A short stable hash of JSON-like data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def total_cost(calls: Iterable["Call"]) -> float | None:
    """The calls' cost in dollars, or None if that of any model call is unknown."""
    costs = [call.cost for call in calls if call.role != "tool"]
    return None if None in costs else sum(cost or 0.0 for cost in costs)


class Turn(Given):
    """An earlier message of a conversation."""

    model_config = ConfigDict(frozen=True)

    role: Literal["user", "assistant"]
    content: str


class Attachment(Given):
    """A user's file, given to a case. It is stored once, under an id that its content decides."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    id: str = Field(pattern=f"^{ATTACHMENT_ID}$")


ASKED = {"input", "context", "attachments", "turns", "vars"}
"""The fields of a case that make its question what it is."""


class Case(Given):
    """A test input. Its id is the user's, else the hash of its content."""

    model_config = ConfigDict(extra="forbid")

    id: str = ""
    input: str = ""
    expected: str | None = None
    context: str | None = None
    instructions: str | None = None
    turns: list[Turn] = Field(default_factory=list)
    vars: dict[str, str] = Field(default_factory=dict)
    checks: list[str] = Field(default_factory=list)
    expected_behaviour: str | None = None
    went_wrong: str | None = None
    attachments: list[Attachment] = Field(default_factory=list)
    tool_results: dict[str, str] = Field(default_factory=dict)
    """By a tool's name, what it gives without being run."""

    @property
    def has_material(self) -> bool:
        """Whether it comes with text that may be private, or may give the model orders."""
        return bool(self.context or self.attachments)

    @property
    def content_hash(self) -> str:
        """Results pair only where this matches. Empty fields are left out, so new ones keep it."""
        return fingerprint(self.model_dump(exclude={"id", "went_wrong"}, exclude_defaults=True))

    @property
    def accepted(self) -> list[str]:
        """The right answers: `expected`, or each item where that is a JSON list of texts."""
        expected = (self.expected or "").strip()
        with suppress(ValueError, RecursionError):
            items = json.loads(expected) if expected.startswith("[") else None
            if items and all(isinstance(item, str) and item.strip() for item in items):
                return items
        return [expected] if expected else []

    @model_validator(mode="after")
    def _default_id(self) -> Self:
        self.id = self.id or self.content_hash
        return self


CRITIC_FIELDS = (
    "critic_prompt",
    "criteria",
    "revise_prompt",
    "accept_score",
    "major_issues_only",
    "critic_answers_first",
)


class Variant(Given):
    """A named configuration. An edit makes a new version; `version` is None until it is saved.

    A model is `NAME` or `NAME@ENDPOINT`; None means the one that Settings gives that role.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    version: int | None = None
    description: str = ""
    system: str = ""
    prompt: str = Field(default="{{input}}", min_length=1)
    strategy: str = "reflect"
    model: ModelName = None
    critic_model: ModelName = None
    max_revisions: int = Field(default=3, ge=0, le=20)
    tools: list[str] = Field(default_factory=list)
    temperature: float | None = Field(default=None, ge=0, le=2)
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    critic_prompt: str = ""
    criteria: list[str] = Field(default_factory=list)
    revise_prompt: str = ""
    accept_score: int | None = Field(default=None, ge=1, le=5)
    major_issues_only: bool = False
    critic_answers_first: bool = False
    critic_tools: bool = False
    web_with_context: bool = False
    requirements: list[str] = Field(default_factory=list)
    fallback: str = ""
    deliver_best_attempt: bool = False
    options: dict[str, Any] = Field(default_factory=dict)
    agent_url: str | None = None
    max_tool_steps: int = Field(default=6, ge=0, le=50)
    max_seconds: float = Field(default=900, gt=0)
    max_cost: float | None = Field(default=None, gt=0)

    @field_validator("tools", mode="before")
    @classmethod
    def _tools_from_text(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        names = [name.strip() for name in value.split(",")]
        return [name for name in names if name and name.lower() != "none"]

    @field_validator("criteria", mode="before")
    @classmethod
    def _criteria_as_written(cls, value: object) -> object:
        """YAML reads the line `- Tone: be warm` as a mapping."""
        given = value.splitlines() if isinstance(value, str) else value
        if not isinstance(given, list | tuple):
            return given
        return [
            ": ".join(map(str, *each.items()))
            if isinstance(each, dict) and len(each) == 1
            else each
            for each in given
        ]

    @field_validator("criteria")
    @classmethod
    def _each_criterion_once(cls, criteria: list[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (" ".join(each.split()) for each in criteria))))

    @field_validator("accept_score", mode="before")
    @classmethod
    def _true_is_no_score(cls, value: object) -> object:
        return str(value) if isinstance(value, bool) else value

    @property
    def has_own_critic(self) -> bool:
        return any(getattr(self, name) for name in CRITIC_FIELDS)

    @property
    def content_hash(self) -> str:
        """Equal for variants that behave alike, whatever they are called."""
        labels = {"name", "version", "description"}
        return fingerprint(self.model_dump(exclude=labels, exclude_defaults=True))


class Issue(BaseModel):
    """One fault that a critic found. `quote` is empty when something is missing from the answer.

    `criterion` is the variant's that it falls under. `ruling` is that of the person `who`.
    """

    quote: str = ""
    category: Category = "other"
    severity: Severity = "minor"
    problem: str
    fix: str = ""
    criterion: str = ""
    ruling: Ruling | None = None
    who: str = ""

    @property
    def overruled(self) -> bool:
        return self.ruling in ("dismissed", "repeated")

    @property
    def is_persons(self) -> bool:
        return self.ruling in ("added", "reworded")

    def repeats(self, other: "Issue") -> bool:
        """The same kind of fault in the same passage, or the same complaint in any."""
        from rapidfuzz import fuzz, utils

        quotes = sorted((utils.default_process(each.quote) for each in (self, other)), key=len)
        if quotes[0] and (self.criterion or self.category) == (other.criterion or other.category):
            return f" {quotes[0]} " in f" {quotes[1]} "
        alike = fuzz.token_sort_ratio(self.problem, other.problem, processor=utils.default_process)
        return alike >= 85 and quotes[0] in quotes[1]


class Critique(BaseModel):
    """A critic's view of one round. `resolved` names earlier issues that this round mends.

    There is no `score` where only a person has reviewed the round, and a log may give no `verdict`.
    """

    summary: str = ""
    strengths: list[str] = Field(default_factory=list)
    resolved: list[str] = Field(default_factory=list)
    issues: list[Issue] = Field(default_factory=list)
    score: int | None = Field(default=None, ge=1, le=5)
    verdict: Literal["accept", "revise"] | None

    @property
    def standing(self) -> list[Issue]:
        return [each for each in self.issues if not each.overruled]

    @property
    def sent_back_by_person(self) -> bool:
        return any(each.ruling for each in self.standing)

    def approves(self, accept_score: int | None = None, major_issues_only: bool = False) -> bool:
        """A person's word comes first, then the variant's rule, and then the critic's verdict."""
        if self.sent_back_by_person:
            return False
        if self.issues and not self.standing:
            return True
        if major_issues_only and all(each.severity != "major" for each in self.standing):
            return True
        if accept_score and self.score:
            return self.score >= accept_score
        return self.verdict == "accept"


class Round(BaseModel):
    """One candidate answer. Round 0 is the first draft; a `thought` is not a whole answer.

    `note` is the author's word on what changed.
    """

    round: int
    kind: RoundKind = "draft"
    parent: int | None = None
    answer: str
    note: str = ""
    critique: Critique | None = None
    details: Annotated[RoundDetails, ANY_KEYS] = Field(default_factory=RoundDetails)

    @property
    def cut_short(self) -> CutShort | None:
        """`length` or `content_filter`, if that is what ended this answer."""
        if self.details.get("filtered"):
            return "content_filter"
        return "length" if self.details.get("cut_off") else None

    @property
    def approved(self) -> bool:
        """Its critique passes the variant's rule."""
        rule = self.details.get("accept_score"), self.details.get("major_issues_only", False)
        return self.critique is not None and self.critique.approves(*rule)

    @property
    def accepted(self) -> bool:
        """It is approved, and meets the requirements."""
        return self.approved and not self.details.get("unmet")

    def reviewed(self, critique: Critique | None, details: RoundDetails | None = None) -> Self:
        merged = self.details | (details or {})
        return self.model_copy(update={"critique": critique, "details": merged})


class ToolRequest(BaseModel):
    """A tool call that a model asked for. `arguments` is JSON text, as the model wrote it."""

    id: str
    name: str
    arguments: str


class Link(BaseModel):
    """A source that a tool returned."""

    title: str = ""
    url: str


class Call(BaseModel):
    """One model or tool request. A cached call keeps its original cost and time.

    For a tool, `model` is the tool's name and `messages` holds its arguments. `scorer` is set on
    calls made for a scorer, which count as spend but not as the variant's cost. A failed call costs
    0, or None if it may have been billed. `turn` is for the next request, and is stored with that.
    `result` is what a query of attached tables gave.
    """

    call_id: str = Field(default_factory=new_id)
    round: int | None = None
    role: CallRole
    model: str
    endpoint: str | None = None
    scorer: str | None = None
    messages: list[Message] = Field(default_factory=list)
    parameters: dict[str, Any] = Field(default_factory=dict)
    reply: str = ""
    tool_requests: list[ToolRequest] = Field(default_factory=list)
    turn: Message | None = Field(default=None, exclude=True, repr=False)
    sources: list[Link] = Field(default_factory=list)
    result: QueryRows | None = None
    finish_reason: str | None = None
    error: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    seconds: float = 0.0
    cached: bool = False
    cache_key: str | None = None
    started_at: datetime = Field(default_factory=now)


class Score(Given):
    """A scorer's grade of a round. Unscored when `value` is None, and `reason` then says why.

    A scorer gives `value`, `passed` and `reason`. Redraft fills in the rest.
    """

    round: int = 0
    scorer: str = ""
    scorer_version: str = ""
    value: float | None = Field(default=None, allow_inf_nan=False)
    passed: bool | None = None
    reason: str = ""
    raw_reply: str | None = None

    @property
    def unscored(self) -> bool:
        return self.value is None


class Preference(BaseModel):
    """A judge's or a person's choice between two rounds, named in the order they were shown.

    `choice` is None when a judge's reply could not be read.
    """

    preference_id: str = Field(default_factory=new_id)
    first_run_id: str
    first_round: int
    second_run_id: str
    second_round: int
    choice: Literal["first", "second", "tie"] | None
    chooser: str
    chooser_version: str = ""
    by_person: bool = False
    reason: str = ""
    given_at: datetime = Field(default_factory=now)


class Run(BaseModel):
    """One question answered by one variant. `stop_reason` is None while it is going.

    `seen` is a hash of what the author was given, where that is known. `wording` names the built-in
    prompts that it used. A run that a person steered began at `steered_round` of `steered_from`.
    One that was made elsewhere is known by its `source_key` if it comes again.

    `violations` are the requirements and principles that its best round, `delivered_round`, breaks.
    Where that round was withheld for it, `fallback` is what was delivered in its place.
    """

    run_id: str = Field(default_factory=new_id)
    source: Source = "python"
    case: Case
    variant: Variant
    model: str | None = None
    critic_model: str | None = None
    eval_id: str | None = None
    repeat: int = 0
    experiment: str | None = None
    user_id: str | None = None
    follows: str | None = None
    seen: str | None = None
    wording: str | None = None
    steered_from: str | None = None
    steered_round: int | None = None
    conversation: str | None = None
    import_id: str | None = None
    source_key: str | None = None
    started_at: datetime = Field(default_factory=now)
    stop_reason: StopReason | None = None
    stop_detail: str = ""
    delivered_round: int | None = None
    violations: list[str] = Field(default_factory=list)
    fallback: str | None = None
    seconds: float | None = None
    details: Annotated[RunDetails, ANY_KEYS] = Field(default_factory=RunDetails)
    rounds: list[Round] = Field(default_factory=list)
    calls: list[Call] = Field(default_factory=list)
    scores: list[Score] = Field(default_factory=list)

    @property
    def question(self) -> str:
        """The case's question or, where it has none, its variables."""
        return self.case.input or "\n".join(f"{k}: {v}" for k, v in self.case.vars.items())

    @property
    def answer(self) -> str | None:
        """The delivered answer, or None if the run ended before it had one."""
        if self.fallback is not None:
            return self.fallback
        return None if self.delivered_round is None else self.rounds[self.delivered_round].answer

    @property
    def cut_short(self) -> CutShort | None:
        """`length` or `content_filter`, if that ended the delivered answer or left it empty."""
        if self.delivered_round is None:
            return self.details.get("cut_short")
        return self.delivered.cut_short if self.delivered else None

    @property
    def delivered(self) -> Round | None:
        """The round whose text is the answer, if one's is."""
        withheld = self.delivered_round is None or self.fallback is not None
        return None if withheld else self.rounds[self.delivered_round or 0]

    @property
    def made_elsewhere(self) -> bool:
        return self.source == "import" or self.details.get("made_elsewhere", False)

    @property
    def thread(self) -> str:
        """Its conversation, which a first question on Ask gives its own id."""
        return self.conversation or self.run_id

    @property
    def by_function(self) -> bool:
        """Whether its author was the user's own code, which is never stored."""
        return (self.model or "").startswith("function:")

    @property
    def answers(self) -> list[Round]:
        """The rounds that are whole answers, and so can be scored."""
        return [each for each in self.rounds if each.kind != "thought"]

    @property
    def cost(self) -> float | None:
        """What the variant cost: cached calls at their original price, scorers left out."""
        own_calls = [call for call in self.calls if call.scorer is None]
        return total_cost(own_calls) if own_calls or self.steered_from else None

    def best_round(self) -> int | None:
        """The round to deliver when none was accepted.

        Meeting the requirements comes first, then not having been sent back by a person, the
        critic's score, and being the latest. A round with no critique ranks below those that have
        one: nothing shows that it is better. Among samples, the most votes win, then the earliest.
        """

        def ballot(each: Round) -> tuple[bool, int]:
            return not each.details.get("unmet"), each.details.get("agrees_with", each.round)

        votes = Counter(ballot(each) for each in self.answers if each.kind == "sample")

        def rank(each: Round) -> tuple[bool, int, int, int]:
            critique = each.critique or Critique(verdict="revise")
            score = -1 if critique.sent_back_by_person else critique.score or 0
            order = -each.round if each.kind == "sample" else each.round
            return not each.details.get("unmet"), score, votes[ballot(each)], order

        return max(self.answers, key=rank).round if self.answers else None
