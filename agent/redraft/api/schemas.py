"""What the API takes and gives. The OpenAPI description is made from these classes."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from redraft.api.bodies import LONGEST_LIST, LONGEST_NAME
from redraft.api.errors import ApiError
from redraft.core.records import Case, Category, Severity, StopReason, Turn, now
from redraft.experiments.metrics import MEASURED, NAME_PATTERN, SENT


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


User = Annotated[
    str,
    Field(
        min_length=1,
        max_length=LONGEST_NAME,
        description="Your id for the person. It picks the arm.",
    ),
    BeforeValidator(_whole_number_as_text),
]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
ModelName = Annotated[Name, Field(description="An experiment, a live name or a variant.")]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e15, le=1e15)]
Amount = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=0, le=1e9)]
Count = Annotated[int, Field(strict=True, ge=0, le=10**12)]


class _Exact(BaseModel):
    """A misspelt field is refused, since ignoring it would lose data in silence."""

    model_config = ConfigDict(extra="forbid")


def _joined_parts(content: object) -> object:
    if not isinstance(content, list):
        return "" if content is None else content
    texts = [part.get("text") if isinstance(part, dict) else None for part in content]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("only text is supported, not images, audio or files")
    return "\n".join(map(str, texts))


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[
        str, BeforeValidator(_joined_parts, json_schema_input_type=str | list[TextPart] | None)
    ] = ""


class _Conversation(BaseModel):
    user: User | None = None
    conversation: Name | None = Field(
        None, description="Your id for the thread that it is part of."
    )
    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=LONGEST_LIST,
        fail_fast=True,
        description="System messages, earlier turns and, last, the user's question.",
    )
    metadata: dict[str, str] | None = Field(
        None, max_length=LONGEST_LIST, description="Fills the variant's {{variables}}."
    )

    @field_validator("user", mode="before")
    @classmethod
    def _blank_is_no_user(cls, user: object) -> object:
        return None if user == "" else user

    @property
    def size(self) -> int:
        """Roughly its bytes, by which the work on it grows."""
        texts = [each.content for each in self.messages] + list((self.metadata or {}).values())
        return sum(len(text) + 30 for text in texts)

    def as_case(self) -> Case:
        system = [each.content for each in self.messages if each.role in ("system", "developer")]
        turns = [
            Turn(role=each.role, content=each.content)
            for each in self.messages
            # An assistant's turn that only called a tool has no content.
            if each.role == "user" or (each.role == "assistant" and each.content)
        ]
        if not turns or turns[-1].role != "user" or not turns[-1].content.strip():
            problem = "The last message must be the user's, and not empty."
            raise ApiError(400, "invalid_request", problem, "messages")
        variables = dict(self.metadata or {})
        return Case(
            input=turns[-1].content,
            turns=turns[:-1],
            instructions="\n\n".join(system) or None,
            context=variables.pop("context", None),
            vars=variables,
        )


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(_Conversation):
    """Other fields of OpenAI's, such as `temperature`, are ignored: the variant sets them."""

    model_config = ConfigDict(extra="allow")

    model: ModelName
    safety_identifier: User | None = Field(None, description="Used when `user` is absent.")
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    def refuse_unsupported(self) -> None:
        """Ignoring one of these would give the client a reply of a shape that it can't use."""
        extra = self.model_extra or {}
        plain: dict[str, list[object]] = {
            "tools": [[]],
            "functions": [[]],
            "n": [1],
            "response_format": [{"type": "text"}],
            "logprobs": [False],
            "modalities": [["text"]],
        }
        for name, allowed in plain.items():
            if extra.get(name) not in (None, *allowed):
                message = f"Redraft sends one answer in plain text, so it can't honour `{name}`."
                raise ApiError(400, "unsupported_parameter", message, name)


class Served(BaseModel):
    """The variant that a request was given. `experiment` is null when it counts in none."""

    experiment: str | None
    arm: str
    variant: str
    version: int | None


class RunReceipt(Served):
    run_id: str


class AnswerReceipt(RunReceipt):
    """What a caller needs to decide whether to hand over to a person."""

    stop_reason: StopReason
    violations: list[str] = Field(description="The requirements and principles that no round met.")
    withheld: bool = Field(description="The message is the fallback, and no answer of the model's.")
    agreement: float | None = Field(description="In a vote, the share of samples that agreed.")
    unverified_links: list[str] = Field(description="In the message, and in no source.")


class ChatChoice(BaseModel):
    index: int = 0
    message: dict[str, str]
    finish_reason: Literal["stop", "length", "content_filter"]


class Usage(BaseModel):
    """Summed over every call of the run, the critic's included."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatCompletion(BaseModel):
    id: str = Field(description="The run's id.")
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[ChatChoice]
    usage: Usage
    redraft: AnswerReceipt


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "redraft"
    kind: Literal["experiment", "live", "variant"]


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


class AssignRequest(_Exact):
    model: ModelName
    user: User


class Assignment(Served):
    definition: dict[str, Any] = Field(description="The variant: system, prompt, model and so on.")


class LoggedIssue(_Exact):
    problem: str
    quote: str = ""
    fix: str = ""
    category: Category = "other"
    severity: Severity = "minor"
    criterion: str = ""


class LoggedCritique(_Exact):
    summary: str = ""
    verdict: Literal["accept", "revise"] | None = None
    score: Annotated[int, Field(strict=True, ge=1, le=5)] | None = None
    issues: list[LoggedIssue] = Field(default_factory=list, max_length=100)


def _text_as_summary(value: object) -> object:
    return {"summary": value} if isinstance(value, str) else value


class LoggedRound(_Exact):
    answer: str
    critique: Annotated[
        LoggedCritique | None,
        BeforeValidator(_text_as_summary, json_schema_input_type=str | LoggedCritique | None),
    ] = None


class LoggedRun(_Conversation, _Exact):
    """A run that you made yourself. It has an `answer` or `rounds`, or else an `error`."""

    model: ModelName | None = None
    agent: Annotated[str, Field(min_length=1, max_length=200)] | None = Field(
        None, description="In place of `model`: the name of an agent that Redraft doesn't serve."
    )
    time: AwareDatetime | None = Field(None, description="When it began. By default, now.")
    rounds: list[LoggedRound] = Field(
        default_factory=list, max_length=100, description="From the first draft on."
    )
    arm: Name | None = Field(None, description="The arm that you served, to be checked.")
    answer: str | None = None
    error: Annotated[str, Field(min_length=1)] | None = None
    answered_by: Name | None = Field(None, description="The model that you called.")
    seconds: Amount | None = None
    cost: Amount | None = Field(None, description="In dollars.")
    input_tokens: Count | None = None
    output_tokens: Count | None = None

    @model_validator(mode="after")
    def _answer_or_error(self) -> Self:
        if (self.answer is None) == (self.error is None) and (self.error or not self.rounds):
            raise ValueError("Give `answer` or `error`, and not both")
        if (self.model is None) == (self.agent is None):
            raise ValueError("Give `model`, or `agent` for one that Redraft doesn't serve")
        if self.agent and self.arm:
            raise ValueError("An `arm` needs `model`")
        if self.time and not datetime(2000, 1, 1, tzinfo=UTC) < self.time < now() + timedelta(1):
            raise ValueError("`time` is in the future, or long ago")
        return self


class OutcomeRequest(_Exact):
    """About a run, or about a user in an experiment. Give one or more values."""

    run_id: Name | None = None
    experiment: Name | None = None
    user: User | None = None
    thumbs: Literal["up", "down"] | None = None
    comment: str | None = Field(None, max_length=10_000, description="Goes with a run's thumbs.")
    csat: Annotated[Number, Field(ge=1, le=5)] | None = None
    escalated: StrictBool | None = None
    resolved: StrictBool | None = None
    numbers: dict[Annotated[str, Field(pattern=NAME_PATTERN)], Number] = Field(
        default_factory=dict, max_length=20, description="Any numbers of your own, by name."
    )

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if bool(self.experiment) != bool(self.user) or bool(self.run_id) == bool(self.user):
            raise ValueError("Give either `run_id`, or `experiment` and `user`")
        if taken := [name for name in self.numbers if name in SENT or name in MEASURED]:
            raise ValueError(f"`{taken[0]}` is a built-in metric, so it can't be in `numbers`")
        if self.comment and not (self.run_id and self.thumbs):
            raise ValueError("A `comment` needs `run_id` and `thumbs`")
        if not self.values():
            raise ValueError("Give at least one of thumbs, csat, escalated, resolved and numbers")
        return self

    def values(self) -> dict[str, float]:
        thumbs = None if self.thumbs is None else self.thumbs == "up"
        given = self.model_dump(include=set(SENT)) | {"thumbs": thumbs} | self.numbers
        return {name: float(value) for name, value in given.items() if value is not None}


class OutcomeReceipt(BaseModel):
    recorded: dict[str, float]
    experiment: str | None = Field(description="The experiment that it counts in, if any.")
    note: str | None = Field(None, description="Why it doesn't count, or was taken for a retry.")


class Erasure(BaseModel):
    deleted: int = Field(description="How many of the user's runs went.")
    copies: list[str] = Field(description="What went with them.")
    stays: list[str] = Field(description="What may hold the same text, and is out of reach.")


class TracesReceipt(BaseModel):
    """OTLP's ExportTraceServiceResponse."""

    partialSuccess: dict[str, str] | None = None


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: ErrorDetail
