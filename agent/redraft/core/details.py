"""The keys of a round's and a run's `details`, and of a call's `result`."""

from typing import Any, Literal, NotRequired

from pydantic import GetPydanticSchema
from typing_extensions import TypedDict

CutShort = Literal["length", "content_filter"]


class PrincipleCheck(TypedDict):
    principle: str
    result: Literal["passed", "violated", "unchecked"]
    reason: str


class RoundDetails(TypedDict, total=False):
    """What code or a strategy found out about a round. SQL reads these keys too."""

    unmet: list[str]  # The requirements that it fails, each with why.
    unsourced_urls: list[str]
    unsourced_figures: list[str]  # These three are looked for where a case has attachments.
    unsourced_quotes: list[str]
    unread_pages: list[str]
    unqueried: bool  # It has only tables, and has seen only their first rows.
    cut_off: bool  # At the token limit.
    filtered: bool  # By a content filter.
    accept_score: int  # The variant's rule for accepting it, where the verdict doesn't decide.
    major_issues_only: bool
    written_by: str  # A person.
    earlier_rulings: list[dict[str, Any]]  # Issues ruled on in the runs that this one came from.
    same_as: int  # An earlier round with this text, and so with its critique.
    reasoning: str
    agrees_with: int  # The earliest sample with this answer.
    lesson: str
    principles: list[PrincipleCheck]
    value: int  # The critic's value of a thought, its reason, and whether the search kept it.
    reason: str
    kept: bool
    made_for: str  # In a graph's state: hashes of its conversation and of its answer.


DOUBTS = {"unsourced_urls", "unsourced_figures", "unsourced_quotes", "unread_pages", "unqueried"}
"""What code found no source for. These are flags, and fail nothing."""


class VoteGroup(TypedDict):
    answer: str
    rounds: list[int]


class Vote(TypedDict):
    method: Literal["count", "consensus"]
    tally: list[VoteGroup]  # The winner first.
    agreement: float
    tied: bool


class RunDetails(TypedDict, total=False):
    """What is known of a run besides its rounds and calls. SQL reads these keys too."""

    tools_off: list[str]  # Web tools that were withheld, as the case has a document.
    lessons_carried: list[str]
    vote: Vote
    cut_short: CutShort  # What left the answer empty.
    error_kind: str
    fatal: bool  # Other runs would fail alike.
    own_agent: bool  # It was the user's own agent that failed.
    arm: str  # In an experiment.
    made_elsewhere: bool
    draft_from: str  # The run that wrote its first draft.
    steered_by: str


ChartKind = Literal["bar", "line", "scatter"]


class ChartChoices(TypedDict):
    """`x`, `y` and `series` name columns."""

    kind: ChartKind
    title: str
    x: str
    y: list[str]
    series: str


class QueryRows(TypedDict):
    """The first rows of a query's result. `more` says that it has others."""

    sql: str
    columns: list[str]
    rows: list[list[Any]]
    more: bool
    chart: NotRequired[ChartChoices]


ANY_KEYS = GetPydanticSchema(lambda _, handler: handler(dict[str, Any]))
"""Details are typed for mypy alone, so that whatever is stored opens whole."""
