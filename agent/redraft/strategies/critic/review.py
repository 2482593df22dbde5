"""Asking the critic about one round."""

from collections.abc import Sequence

from redraft.core.records import Critique, Issue, Message, Round
from redraft.models import strip_thinking
from redraft.strategies.critic import prompts
from redraft.strategies.critic.material import (
    describe,
    describe_issue,
    findings,
    tagged,
    transcript,
)
from redraft.strategies.critic.replies import Shape, as_critique, reply_model
from redraft.strategies.step import Step

_SMALL_OWN_ANSWER_TOKENS = 300


async def criticise(
    step: Step, reviewed: Round, *, standard: str = "", afresh: bool = False
) -> Critique:
    """The critic's view of a round. Raises UnreadableReply after a second unreadable one.

    `standard` adds to its instructions. `afresh` hides its earlier critiques.
    """
    await verify(step, reviewed, afresh=afresh)
    variant, critic = step.variant, step.model("critic")
    own = bool(variant.critic_prompt or variant.criteria)
    shape = Shape(critic.small, critic.short_prompts, own, len(variant.criteria))
    messages = review_request(step, reviewed, standard=standard, afresh=afresh)
    reply = await step.ask_for(reply_model(shape), "critic", messages, round=reviewed.round)
    critique = as_critique(reply, variant.criteria)
    if afresh or not _earlier_critiques(step, reviewed):
        critique.resolved = []
    return without_dismissed(critique, step.rounds)


def review_request(
    step: Step, reviewed: Round, *, standard: str = "", afresh: bool = False
) -> list[Message]:
    critic = step.model("critic")
    instructions = prompts.instructions(step.variant, step.case, short=critic.short_prompts)
    messages = critic_request(
        prompts.paragraphs(instructions, standard), step, reviewed, afresh=afresh
    )
    if critic.small:
        messages[-1]["content"] += f"\n\n{prompts.embedded_request(step.variant, step.case)}"
    return messages


async def verify(step: Step, reviewed: Round, *, afresh: bool = False) -> None:
    """Let the critic answer for itself and look things up, if it may. That joins later requests."""
    if step.variant.critic_answers_first and _own_answer(step) is None:
        most = _SMALL_OWN_ANSWER_TOKENS if step.model("critic").small else None
        await step.chat("critic", _blind_request(step), round=reviewed.round, max_tokens=most)
    if step.critics_tools and step.variant.max_tool_steps:
        instructions = prompts.paragraphs(prompts.VERIFY, prompts.brief(step.variant, step.case))
        messages = critic_request(instructions, step, reviewed, afresh=afresh)
        await step.converse("critic", messages, round=reviewed.round)


def critic_request(
    instructions: str, step: Step, reviewed: Round, *, afresh: bool = False
) -> list[Message]:
    earlier = [] if afresh else _earlier_critiques(step, reviewed)
    material = _dossier(step, reviewed, earlier)
    if step.model("critic").short_prompts:
        # A small model does what it read last.
        return [{"role": "user", "content": f"{material}\n\n{instructions}"}]
    return [{"role": "system", "content": instructions}, {"role": "user", "content": material}]


def without_dismissed(critique: Critique, rounds: Sequence[Round]) -> Critique:
    """Telling a model not to repeat itself is not enough, so what it repeats is set aside."""
    dismissed = [each for each in rulings(rounds) if each.ruling == "dismissed"]
    issues = [
        each.model_copy(update={"ruling": "repeated"})
        if any(map(each.repeats, dismissed))
        else each
        for each in critique.issues
    ]
    return critique.model_copy(update={"issues": issues})


def rulings(rounds: Sequence[Round]) -> list[Issue]:
    """What people have dismissed or asked for, in this run and in those that it came from."""
    earlier = [Issue(**each) for one in rounds for each in one.details.get("earlier_rulings", [])]
    own = [each for one in rounds if one.critique for each in one.critique.issues]
    return [each for each in [*earlier, *own] if each.ruling == "dismissed" or each.is_persons]


def _blind_request(step: Step) -> list[Message]:
    material = transcript([*step.opening, *step.tool_turns("author")])
    return [{"role": "user", "content": f"{material}\n\n{prompts.ANSWER_FIRST}"}]


def _own_answer(step: Step) -> str | None:
    """It is asked for once in a run, whatever the rounds."""
    asked = (each for each in step.calls if each.role == "critic" and not each.error)
    blind = (c for c in asked if c.messages[-1]["content"].endswith(prompts.ANSWER_FIRST))
    return next((strip_thinking(each.reply).strip() for each in blind), None)


def _earlier_critiques(step: Step, reviewed: Round) -> list[Critique]:
    return [each.critique for each in step.rounds[: reviewed.round] if each.critique]


def _dossier(step: Step, reviewed: Round, earlier: list[Critique]) -> str:
    """All that the author saw, what the critic has said and found, and the answer to review."""
    sections = [transcript(step.opening)]
    if step.tools:
        sections.append(tagged("tools", ", ".join(tool.name for tool in step.tools)))
    sections.append(transcript(step.tool_turns("author")))
    sections += [tagged("earlier_critique", describe(critique)) for critique in earlier]
    sections.append(tagged("answer", reviewed.answer))
    if step.variant.critic_answers_first:
        own = _own_answer(step)
        own = "(its reply to a first call, which doesn't show the answer)" if own is None else own
        sections.append(f"{prompts.OWN_ANSWER}\n{tagged('own_answer', own)}")
    if facts := findings(reviewed):
        sections.append(tagged("checked_by_code", "\n".join(facts)))
    if evidence := transcript(step.tool_turns("critic")):
        sections.append(f"What you, the critic, looked up:\n{evidence}")
    ruled = rulings(step.rounds)
    for heading, is_persons in ((prompts.ASKED, True), (prompts.DISMISSED, False)):
        if lines := [f"- {describe_issue(i)}" for i in ruled if i.is_persons == is_persons]:
            sections.append(heading + "\n" + tagged("issues", "\n".join(dict.fromkeys(lines))))
    return "\n\n".join(filter(None, sections))
