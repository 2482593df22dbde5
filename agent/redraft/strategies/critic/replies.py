"""The shape of a critic's reply: strict where it is asked for, and lenient where it is read."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from redraft.core.records import Category, Critique, Severity

_MAJOR = ("major", "high", "critical", "severe", "blocker")
# An endpoint that doesn't enforce the schema leaves a model free to name the fields itself.
_FIX_NAMES = re.compile("fix|suggest|recommend|solution|correction|improve|action")


def _text(length: int) -> Any:
    """Asks for a short string but takes a longer one: wordy is not unreadable."""
    return Field(default="", json_schema_extra={"maxLength": length})


def _items(count: int, length: int | None = None, *, at_least: int = 0) -> Any:
    def bound(schema: dict[str, Any]) -> None:
        schema["maxItems"] = count
        if at_least:
            schema["minItems"] = at_least
        if length:
            schema["items"]["maxLength"] = length

    return Field(default_factory=list, json_schema_extra=bound)


def _as_list(value: object) -> object:
    return [value] if value and isinstance(value, str | dict) else value


_Phrases = Annotated[list[str], BeforeValidator(_as_list)]


def _other_texts(reply: dict[str, Any], shape: type[BaseModel]) -> dict[str, str]:
    """What a model wrote under names that were not asked for. Dropping it would leave no advice."""
    return {
        name: text
        for name, text in reply.items()
        if name not in shape.model_fields and isinstance(text, str) and text.strip()
    }


class _Lenient(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {name: each for name, each in value.items() if each not in (None, "")}


class IssueReply(_Lenient):
    quote: str = _text(300)
    category: Category = "other"
    severity: Severity = "minor"
    problem: str = _text(400)
    fix: str = _text(400)
    criterion: SkipJsonSchema[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _keep_other_fields(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        others = _other_texts(value, cls)
        fixes = [others.pop(name) for name in list(others) if _FIX_NAMES.search(name.lower())]
        return value | {
            "problem": value.get("problem") or " ".join(others.values()),
            "fix": value.get("fix") or " ".join(fixes),
            "criterion": str(value.get("criterion") or value.get("category") or "").strip(),
        }

    @field_validator("category", mode="before")
    @classmethod
    def _known_category(cls, value: object) -> str:
        written = re.sub(r"[\s-]", "_", str(value).lower())
        return next((name for name in get_args(Category) if name in written), "other")

    @field_validator("severity", mode="before")
    @classmethod
    def _known_severity(cls, value: object) -> str:
        return "major" if str(value).strip().lower() in _MAJOR else "minor"


class ShortIssueReply(IssueReply):
    quote: str = _text(80)
    problem: str = _text(160)
    fix: str = _text(160)


class CritiqueReply(_Lenient):
    """Findings come first, so that the score follows from them."""

    summary: str = _text(400)
    strengths: _Phrases = _items(3, 200)
    resolved: _Phrases = _items(5, 200)
    issues: list[IssueReply] = _items(5)
    score: int = Field(ge=1, le=5)
    verdict: Literal["accept", "revise"]

    @model_validator(mode="before")
    @classmethod
    def _summary_by_any_name(cls, value: object) -> object:
        if not isinstance(value, dict) or value.get("summary"):
            return value
        return value | {"summary": " ".join(_other_texts(value, cls).values())}

    @field_validator("issues", mode="before")
    @classmethod
    def _issues_from_text(cls, value: object) -> object:
        listed = _as_list(value)
        if not isinstance(listed, list):
            return listed
        return [{"problem": each} if isinstance(each, str) else each for each in listed]

    @field_validator("score", "verdict", mode="before")
    @classmethod
    def _tidy(cls, value: object) -> object:
        # As text, `true` is refused rather than read as a score of 1.
        return str(value).strip().lower() if isinstance(value, str | bool) else value


class Shape(NamedTuple):
    """An `embedded` model writes to a grammar, slowly. A variant's `own` critic may work first."""

    embedded: bool = False
    short: bool = False
    own: bool = False
    criteria: int = 0


@cache
def reply_model(shape: Shape) -> type[CritiqueReply]:
    issue: type[IssueReply] = ShortIssueReply if shape.short else IssueReply
    fields: dict[str, Any] = {"issues": (list[issue], _items(5))}  # type: ignore[valid-type]
    if shape.embedded:
        fields["issues"] = fields["issues"][0], _items(1 if shape.short else 2)
        fields["resolved"] = _Phrases, _items(1, 100)
    if shape.short:
        fields["summary"] = str, _text(160)

    def arrange(schema: dict[str, Any]) -> None:
        asked = schema["properties"]
        if shape.criteria:
            number = {"type": "integer", "minimum": 0, "maximum": shape.criteria}
            listed = issue.model_json_schema()
            listed["properties"] = {"criterion": number} | listed["properties"]
            asked["issues"] = asked["issues"] | {"items": listed}
        if shape.embedded:
            _hold_together(schema, shape)
        elif shape.own:
            schema["properties"] = {"working": {"type": "string"}} | asked

    asking = type(
        "Asking", (CritiqueReply,), {"model_config": ConfigDict(json_schema_extra=arrange)}
    )
    return create_model("CritiqueReply", __base__=asking, **fields)


def as_critique(reply: CritiqueReply, criteria: Sequence[str]) -> Critique:
    issues = [
        each.model_dump() | {"criterion": _criterion(each.criterion, criteria)}
        for each in reply.issues
    ]
    return Critique.model_validate(reply.model_dump() | {"issues": issues})


def _criterion(written: str, criteria: Sequence[str]) -> str:
    """It is asked for by number. Where no schema is enforced, models write its words too."""
    by_number = {str(number): each for number, each in enumerate(criteria, 1)}
    if number := re.match(r"\d+(?=$|[.:)])", written):
        return by_number.get(number[0], "")
    named = written.casefold().rstrip(".")
    fits = [
        each
        for each in criteria
        if named in (each.casefold().rstrip("."), each.casefold().partition(":")[0])
    ]
    return fits[0] if len(fits) == 1 else ""


def _hold_together(schema: dict[str, Any], shape: Shape) -> None:
    """For a grammar. Left free, a small model accepts whatever it is shown, or asks for a revision
    of what it gave 5 out of 5, and fills an empty list of issues with faults that aren't there.
    """
    fields = schema["properties"]
    room = {"type": "string", "maxLength": 450 if shape.own and not shape.short else 300}
    # Called "working", and with no least length, it was left empty.
    first = {"my_own_working": room | {"minLength": 40}} if shape.own else {"my_own_answer": room}
    reasons = first | {"summary": fields["summary"]}

    def reply(sound: bool, verdict: str, scores: list[int], part: str) -> dict[str, Any]:
        decided = {
            "finding": {"enum": ["correct" if sound else "incorrect"]},
            part: fields[part] | {"minItems": int(not sound)},
            "score": {"enum": scores},
            "verdict": {"enum": [verdict]},
        }
        return {"type": "object", "properties": reasons | decided}

    schema.clear()
    schema["anyOf"] = [
        reply(True, "accept", [4, 5], "resolved"),
        reply(False, "revise", [1, 2, 3], "issues"),
    ]
