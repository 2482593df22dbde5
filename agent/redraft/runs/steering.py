"""A person overrules the critic. That makes a new, linked run, and leaves the old one as it was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from redraft import store
from redraft.core.details import DOUBTS, RoundDetails
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Call, Critique, Issue, Round, Ruling, Run, Source, Variant
from redraft.core.wording import count, joined, round_label
from redraft.library.variants import override
from redraft.render.markdown import misquotes
from redraft.runs.live import LiveRun
from redraft.runs.prepare import prepare
from redraft.store.runs import run_rows
from redraft.strategies import find_strategy
from redraft.strategies.critic.review import rulings
from redraft.strategies.own_agent.shapes import Agent
from redraft.strategies.revision import same_text
from redraft.strategies.start import Start, as_first, authors_tool_calls, tool_turns_until
from redraft.strategies.violations import unmet_requirements


@dataclass(frozen=True)
class Steer:
    """What `who` says of a round: by default, the delivered one. Issues are counted from 1.

    `keep` is only needed for an issue that had been overruled. A `note` is an issue of their own.
    """

    who: str
    round: int | None = None
    keep: Collection[int] = ()
    dismiss: Collection[int] = ()
    reword: Mapping[int, str] = field(default_factory=dict)
    add: Sequence[Issue] = ()
    note: str = ""


def revising(
    project: Project,
    old: Run,
    steer: Steer,
    source: Source,
    function: Agent | None = None,
    tools: Sequence[Any] = (),
) -> LiveRun | Run:
    """The job of revising a round by the issues that stand. Where none does, the finished run."""
    chosen = _chosen(old, steer.round)
    first = _ruled(old, chosen, steer, sent_back=True)
    critique = first.critique
    if critique and not critique.standing and not chosen.details.get("unmet"):
        if critique.issues:
            return _delivered(project, old, chosen, [first], steer.who, source, "dismissed")
        if chosen.accepted:
            raise RedraftError(
                f"The critic accepted {_named(old, chosen)}, so there is nothing to revise by. "
                "Add a note that says what to change."
            )
    if old.by_function and function is None:
        raise RedraftError(
            "Your own function wrote this answer, and code isn't stored. In Python, pass it as "
            "`function` to redraft.revise. Anywhere, you can deliver an edit of your own."
        )
    variant = revising_variant(old)
    plan = prepare(project, variant, function=function, extra_tools=tools)
    start = Start([first], _evidence(old, chosen), tool_turns_until(old, chosen.round))
    run = _linked(old, chosen, steer.who, source).model_copy(update={"variant": variant})
    return LiveRun(project, plan, run, start=start, wants_text=source == "ask")


def revising_variant(run: Run) -> Variant:
    """Its own, with `reflect` in place of a strategy that never shows its author a critique."""
    nodes = [node.name for node in find_strategy(run.variant.strategy).nodes]
    return run.variant if "revise" in nodes else override(run.variant, strategy="reflect")


def deliver(
    project: Project, old: Run, steer: Steer, source: Source, edit: str | None = None
) -> Run:
    """Deliver a round as it is, or the person's `edit` of it. No model is asked."""
    if steer.note.strip():
        raise RedraftError("A note is for the author, and to deliver an answer makes no revision.")
    chosen = _chosen(old, steer.round)
    rounds = [_ruled(old, chosen, steer, sent_back=False)]
    if edit is None or same_text(edit, chosen.answer):
        if chosen is old.delivered:
            raise RedraftError("That is the delivered answer already, so nothing was done.")
        return _delivered(project, old, chosen, rounds, steer.who, source, "chose")
    if not edit.strip():
        raise RedraftError("An empty answer can't be delivered.")
    own = Round(round=1, kind="revision", parent=0, answer=edit.strip())
    own.details["written_by"] = steer.who
    return _delivered(project, old, chosen, [*rounds, own], steer.who, source, "edited")


def _delivered(
    project: Project,
    old: Run,
    chosen: Round,
    rounds: list[Round],
    who: str,
    source: Source,
    how: str,
) -> Run:
    run = _linked(old, chosen, who, source)
    run.model, run.critic_model, run.seen = old.model, old.critic_model, old.seen
    run.rounds, run.delivered_round, run.seconds = rounds, len(rounds) - 1, 0.0
    run.calls = Start(rounds, _evidence(old, chosen)).copied_calls()
    # What code doubted in this text is no less doubtful for a person's having chosen it.
    rounds[0].details |= cast(
        RoundDetails, {k: v for k, v in chosen.details.items() if k in DOUBTS}
    )
    if how != "edited":
        run.violations = unmet_requirements(old.variant, chosen)
    run.stop_reason = "done"
    run.stop_detail = {
        "dismissed": f"{who} dismissed every issue, so the answer stands as it was.",
        "chose": f"{who} chose this answer.",
        "edited": f"{who} edited this answer.",
    }[how]
    store.append(project, run_rows(run))
    return run


def _evidence(old: Run, chosen: Round) -> list[Call]:
    return [call.model_copy(update={"round": 0}) for call in authors_tool_calls(old, chosen.round)]


def _chosen(run: Run, number: int | None) -> Round:
    if run.stop_reason is None:
        raise RedraftError("This run is still going. Let it end, or stop it, first.")
    numbers = [each.round for each in run.answers]
    if not numbers:
        raise RedraftError("This run has no answer to start from.")
    number = run.delivered_round if number is None else number
    if number not in numbers:
        raise RedraftError(
            f"This run has no answer in round {number}. It has {joined(list(map(str, numbers)))}."
        )
    return run.rounds[number]


def _linked(old: Run, chosen: Round, who: str, source: Source) -> Run:
    """It is linked to where its first critique was made, so that an issue has one address."""
    run_id, number = old.run_id, chosen.details.get("same_as", chosen.round)
    if number == 0 and old.steered_from:
        run_id, number = old.steered_from, old.steered_round or 0
    return Run(
        source=source,
        case=old.case,
        variant=old.variant,
        follows=old.follows,
        steered_from=run_id,
        steered_round=number,
        details={"steered_by": who},
    )


def _ruled(run: Run, chosen: Round, steer: Steer, *, sent_back: bool) -> Round:
    """To send a round back is to keep its other issues. To deliver it says nothing of them."""
    given = chosen.critique.issues if chosen.critique else []
    _check(run, chosen, steer, len(given))
    issues = []
    for number, issue in enumerate(given, 1):
        change: dict[str, str] = {"who": steer.who}
        ruling: Ruling | None = None
        if number in steer.dismiss:
            ruling = "dismissed"
        elif number in steer.reword:
            ruling = "reworded"
            change |= {"problem": steer.reword[number].strip(), "fix": ""}
        elif (number in steer.keep and issue.overruled) or (sent_back and not issue.ruling):
            ruling = "kept"
        if issue.ruling == "added":  # It was never the critic's, so it is no label on the critic.
            if ruling == "dismissed":
                continue
            ruling = ruling and "added"
        issues.append(issue.model_copy(update=change | {"ruling": ruling}) if ruling else issue)
    note = [Issue(problem=steer.note.strip())] if steer.note.strip() else []
    own = {"ruling": "added", "who": steer.who, "severity": "major"}
    issues += [each.model_copy(update=own) for each in [*steer.add, *note]]

    first = as_first(chosen)
    if chosen.critique or issues:
        critique = chosen.critique or Critique(verdict="revise")
        first.critique = critique.model_copy(update={"issues": issues, "resolved": []})
    if "written_by" in chosen.details:
        first.details["written_by"] = chosen.details["written_by"]
    bare = chosen.model_copy(update={"critique": None})
    earlier = [
        each.model_dump(exclude_defaults=True)
        for each in rulings([*run.rounds[: chosen.round], bare])
        if each.is_persons or not any(i.repeats(each) for i in issues if not i.overruled)
    ]
    if earlier:
        first.details["earlier_rulings"] = earlier
    return first


def _check(run: Run, chosen: Round, steer: Steer, issues: int) -> None:
    for number in [*steer.keep, *steer.dismiss, *steer.reword]:
        if number not in range(1, issues + 1):
            others = [
                f"round {each.round} has {len(each.critique.issues)}"
                for each in run.answers
                if each is not chosen and each.critique and each.critique.issues
            ]
            raise RedraftError(
                f"There is no issue {number}: the critique of {_named(run, chosen)} has "
                f"{count(issues, 'issue')}, counted from 1."
                + (f" Of the others, {joined(others)}." if others else "")
            )
    if both := set(steer.dismiss) & {*steer.reword, *steer.keep}:
        raise RedraftError(f"Issue {min(both)} can't be both dismissed and kept.")
    if not all(text.strip() for text in [*steer.reword.values(), *(i.problem for i in steer.add)]):
        raise RedraftError("An issue needs words that say what is wrong.")
    for issue in steer.add:
        if misquotes(issue, chosen.answer):
            raise RedraftError(f"The answer doesn't have the passage “{issue.quote}”.")


def _named(run: Run, chosen: Round) -> str:
    return f"round {chosen.round} ({round_label(run, chosen).lower()})"
