"""What every scorer is, whether code or a model, and giving a run's answers to some."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from redraft.core.records import UNFINISHED, Call, Case, Round, Run, Score, new_id
from redraft.models import Gateway, ModelChoice
from redraft.models.choice import Team

Kind = Literal["check", "judge"]
Scope = Literal["all", "checks", "behaviour"]
"""The cases that a scorer is for: all, or those with checks or an expected behaviour."""

Need = Literal["expected", "expectation", "sources"]
"""What an answer is held to: the expected answer, that or the expected behaviour, or sources."""

NO_TEXT = "The imported sheet has scores here, but no answer to read."
NO_EXPECTED = "The case has no expected answer."
JUDGE_FAILED = "The judge's call failed: "
"""How the reason starts when a score is missing for a cause that may pass."""

NOT_FOR_SCORING = ("The case has no expected", "The expected ", "There is no source")
"""How it starts when the case is the cause, so that the answer has nothing to do with it."""


@dataclass(frozen=True)
class Asking:
    """How a scorer calls a model. `salt` tells its cache entries apart."""

    gateway: Gateway
    on_call: Callable[[Call], None]
    salt: str


class Scorer(Protocol):
    """The defaults are those of a check, which gains them by subclassing this."""

    if TYPE_CHECKING:  # At run time these would stand in the way of a dataclass's fields.

        @property
        def name(self) -> str: ...

        @property
        def version(self) -> str:
            """Differs whenever scores could."""

    async def score(self, answer: str, run: Run, asking: Asking) -> Score:
        """Its value, pass and reason. Only a fault that every answer would meet is raised."""

    @property
    def definition(self) -> dict[str, Any]:
        """JSON from which `restore_scorer` makes it again, as far as JSON can."""
        return {}

    @property
    def kind(self) -> Kind:
        return "check"

    @property
    def scope(self) -> Scope:
        return "all"

    @property
    def scale(self) -> tuple[float, float]:
        return 0, 1

    @property
    def choice(self) -> ModelChoice | None:
        """The model that it calls, once for each distinct text of a run."""
        return None

    @property
    def by_default(self) -> bool:
        """Whether nobody named that model."""
        return False

    @property
    def needs(self) -> Collection[Need]:
        return ()

    @property
    def reads_text(self) -> bool:
        return True

    def applies_to(self, case: Case) -> bool:
        return self.scope in scopes(case)

    def pin(self, model: str | None = None, team: Team | None = None) -> Self:
        """With any model fixed, for the answers that `team` writes."""
        return self


def scopes(case: Case) -> list[Scope]:
    found: list[Scope] = ["all"]
    if case.checks:
        found.append("checks")
    if (case.expected_behaviour or "").strip():
        found.append("behaviour")
    return found


async def score_answers(
    run: Run,
    scorers: Iterable[Scorer],
    gateway: Gateway,
    *,
    on_score: Callable[[Score], None],
    on_call: Callable[[Call], None],
    rounds: Collection[int] | None = None,
    known: Iterable[Score] = (),
    fresh: bool = False,
) -> None:
    """Score every whole answer, or those in `rounds`. A judge sees each distinct text once.

    Scores in `known` are not made again. `fresh` goes past the reply cache. Only a fatal
    ModelError is raised; any other failure is an unscored result.
    """
    if run.stop_reason in UNFINISHED:
        return
    answers = [each for each in run.answers if rounds is None or each.round in rounds]
    have = {(score.scorer, score.scorer_version, score.round): score for score in known}
    salt = new_id() if fresh else str(run.repeat)
    for scorer in (each for each in scorers if each.applies_to(run.case)):
        key = scorer.name, scorer.version
        judged = {r.answer: have[*key, r.round] for r in run.answers if (*key, r.round) in have}
        for each in answers:
            if (*key, each.round) in have:
                continue
            if scorer.reads_text and run.source == "import" and not each.answer:
                # That is not the same as an empty answer.
                score = Score(reason=NO_TEXT)
            elif scorer.kind == "judge" and each.answer in judged:
                score = judged[each.answer]
            else:
                asking = Asking(gateway, _noting(on_call, scorer, each), salt)
                score = await scorer.score(each.answer, _as_seen(scorer, run, each), asking)
                judged[each.answer] = score
            whose = {"round": each.round, "scorer": scorer.name, "scorer_version": scorer.version}
            on_score(score.model_copy(update=whose))


def _noting(
    on_call: Callable[[Call], None], scorer: Scorer, answer: Round
) -> Callable[[Call], None]:
    def note(call: Call) -> None:
        call.round, call.scorer = answer.round, scorer.name
        on_call(call)

    return note


def _as_seen(scorer: Scorer, run: Run, answer: Round) -> Run:
    """A check holds an earlier answer to the tools, cost and time that had gone into it."""
    if scorer.kind == "judge" or answer.round == run.delivered_round:
        return run
    calls = [
        call
        for call in run.calls
        if (call.round or 0) < answer.round
        or ((call.round or 0) == answer.round and call.role != "critic")
    ]
    return run.model_copy(update={"calls": calls, "seconds": None})
