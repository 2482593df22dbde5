"""Judges: scorers that are a model with a rubric."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, Field, field_validator

from redraft.core.errors import Given, RedraftError, check_length, checked
from redraft.core.given_models import ModelName
from redraft.core.records import Case, Run, Score, fingerprint
from redraft.models import ModelChoice, ModelError, UnreadableReply, choose
from redraft.models.choice import Team, named_model
from redraft.scorers.judges import prompt
from redraft.scorers.scoring import JUDGE_FAILED, NO_EXPECTED, Asking, Kind, Need, Scope, scopes
from redraft.tables.yaml_files import dump_yaml, read_fields

EXPECTED_BEHAVIOUR = "expected_behaviour"

_SETTINGS = {"temperature", "reasoning_effort", "max_tokens"}
_PLAIN_ANCHORS = (
    "Fails the rubric entirely.",
    "Mostly fails the rubric.",
    "Meets the rubric in part, with a fault that matters.",
    "Meets the rubric, with only small faults.",
    "Meets the rubric fully.",
)


class Judge(Given):
    """A rubric, and what each score from 1 to 5 means. Code, not the model, decides a pass.

    `edit` counts the saves of a rubric written in the app. `pin` fills in the model.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    kind: ClassVar[Kind] = "judge"
    scale: ClassVar[tuple[float, float]] = (1, 5)
    reads_text: ClassVar[bool] = True

    name: str = Field(min_length=1, max_length=100)
    rubric: str = Field(min_length=1, max_length=20_000)
    anchors: tuple[str, str, str, str, str] = _PLAIN_ANCHORS
    pass_mark: int = Field(default=4, ge=2, le=5)
    sees_expected: bool = False
    sees_sources: bool = False
    edit: int | None = None
    model: ModelName = Field(default=None, max_length=2000)
    temperature: float | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    pinned: str | None = None
    by_default: bool = Field(default=False, exclude=True)
    """Whether nobody named the model that it was pinned to."""

    @field_validator("anchors")
    @classmethod
    def _fill_blank_anchors(cls, anchors: tuple[str, ...]) -> tuple[str, ...]:
        check_length("What a score means", max(map(len, anchors)), 20_000)
        return tuple(given or plain for given, plain in zip(anchors, _PLAIN_ANCHORS, strict=True))

    @property
    def version(self) -> str:
        """Differs whenever scores could: with the rubric, pass mark, prompt or model."""
        return self.pinned or self.pin().version

    @cached_property
    def choice(self) -> ModelChoice:
        if not self.pinned:
            return self.pin().choice
        # Once pinned, "not set" stays so, whatever Settings comes to say.
        return replace(choose("judge", self.model), **self.model_dump(include=_SETTINGS))

    def pin(self, model: str | None = None, team: Team | None = None) -> Self:
        """This judge with its model fixed: `model`, else its own, else the one in Settings.

        Failing those it is one on the endpoint of `team`, and if possible none of theirs.
        """
        if self.pinned and not model:
            return self
        own: dict[str, Any] = self.model_dump(include=_SETTINGS)
        choice = choose("judge", model or self.model, **own, team=team)
        fixed = self.changed(model=choice.ref, **{key: getattr(choice, key) for key in _SETTINGS})
        content = fixed.model_dump(mode="json", exclude={"name", "edit"}, exclude_none=True)
        digest = fingerprint([content, prompt.WORDING])[:8]
        by_default = not (model or self.model or named_model("judge"))
        return fixed.changed(pinned=f"{choice.name}/{digest}", by_default=by_default)

    def has_rubric_of(self, other: "Judge") -> bool:
        """Whether they ask the same, of whatever model."""
        asked = {"rubric", "anchors", "pass_mark", "sees_expected", "sees_sources"}
        return self.model_dump(include=asked) == other.model_dump(include=asked)

    def changed(self, **fields: Any) -> Self:
        """A validated copy. Unlike `model_copy`, it doesn't keep the old version and model."""
        return type(self)(**self.model_dump(exclude={"pinned"}) | fields)

    @property
    def definition(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @property
    def scope(self) -> Scope:
        return "behaviour" if self.name == EXPECTED_BEHAVIOUR else "all"

    @property
    def needs(self) -> Collection[Need]:
        wanted: dict[Need, bool] = {"expectation": self.sees_expected, "sources": self.sees_sources}
        return [need for need in wanted if wanted[need]]

    def applies_to(self, case: Case) -> bool:
        return self.scope in scopes(case)

    async def score(self, answer: str, run: Run, asking: Asking) -> Score:
        case = run.case
        if self.sees_expected and not (case.expected or case.expected_behaviour or "").strip():
            return Score(reason=NO_EXPECTED)
        if self.sees_sources and not prompt.has_sources(run):
            missing = "no context, system prompt or tool result"
            return Score(reason=f"There is no source to check against: {missing}.")
        try:
            judgement = await asking.gateway.structured(
                self.choice,
                prompt.judge_messages(self, run, answer),
                prompt.ShortJudgement if self.choice.small else prompt.Judgement,
                role="judge",
                on_call=asking.on_call,
                salt=asking.salt,
            )
        except UnreadableReply as error:
            reason = f"The judge gave no readable score from 1 to 5. {error}"
            return Score(reason=reason, raw_reply=error.raw)
        except ModelError as error:
            if error.fatal:
                raise
            return Score(reason=f"{JUDGE_FAILED}{error}")
        passed = judgement.score >= self.pass_mark
        return Score(value=judgement.score, passed=passed, reason=judgement.reasoning)

    def to_yaml(self) -> str:
        """The text of a file that `--judge` and `from_yaml` read."""
        fields = self.model_dump(exclude={"edit", "pinned", "anchors"}, exclude_defaults=True)
        anchors = dict(reversed(list(enumerate(self.anchors, 1))))
        return dump_yaml(fields | {"pass_mark": self.pass_mark, "anchors": anchors})

    @classmethod
    def from_yaml(cls, content: str | bytes, origin: str = "The judge") -> Self:
        """From a file's content. `anchors` is a list from 1 to 5, or has those scores as keys."""
        fields = read_fields(content, origin, example="name: tone")
        if isinstance(anchors := fields.get("anchors"), dict):
            by_score = {str(score).strip(): text for score, text in anchors.items()}
            if unknown := by_score.keys() - set("12345"):
                raise RedraftError(
                    f"{origin} has an anchor for {min(unknown)[:20]}. Scores are 1 to 5."
                )
            fields["anchors"] = [by_score.get(score) or "" for score in "12345"]
        # A file can't claim another's version, and so have its scores pooled with that one's.
        ours = ("edit", "pinned", "by_default")
        return checked(
            cls, {k: v for k, v in fields.items() if v is not None and k not in ours}, origin
        )


BUILT_IN_JUDGES = {
    judge.name: judge
    for judge in (
        Judge(
            name="correctness",
            rubric="Does the answer reach the same conclusion as the expected answer, and do what "
            "is expected of it? Wording, format and further true detail don't matter. Hedging "
            "between several answers is not correct.",
            anchors=(
                "Wrong, or gives no answer.",
                "The main point is wrong, though some details are right.",
                "Partly right: an essential part is wrong, missing or hedged.",
                "The main point is right; a small detail is wrong or missing.",
                "Agrees fully with what is expected.",
            ),
            sees_expected=True,
        ),
        Judge(
            name="helpfulness",
            rubric="How well does the answer serve the person who asked? It should deal with what "
            "they need, follow their instructions, be accurate, and be clear enough to act on.",
            anchors=(
                "No use: off the point, misleading, or a needless refusal.",
                "Touches the question but misses the main need.",
                "Of some use, but the person would have to ask again.",
                "Meets the need, with small gaps or some padding.",
                "Meets the need fully, clearly and without padding.",
            ),
        ),
        Judge(
            name="groundedness",
            rubric="Is each factual claim in the answer supported by the sources? The sources are "
            "the context, the system prompt, the prompt template, the tool results and whatever "
            "the user said. A claim found in none of them is unsupported, even if you believe it. "
            "Courtesies, sums worked from the sources and saying that something is not known need "
            "no support.",
            anchors=(
                "Contradicts the sources, or is mostly made up.",
                "The main claim is unsupported.",
                "The main claim is supported, but another that matters is not.",
                "All that matters is supported; a trivial detail is not.",
                "Every claim is supported.",
            ),
            sees_sources=True,
        ),
        Judge(
            name=EXPECTED_BEHAVIOUR,
            rubric="Does the answer show the expected behaviour? Grade that alone, however good "
            "or bad the answer is otherwise.",
            anchors=(
                "Does the opposite, or none of it.",
                "Shows little of the expected behaviour.",
                "Shows some of it, but misses a part that matters.",
                "Shows it, with only a small lapse.",
                "Shows it fully.",
            ),
            sees_expected=True,
        ),
    )
}
