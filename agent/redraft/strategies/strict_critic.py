"""Uses of the critic that `reflexion` and `constitution` add to those of `reflect`."""

from redraft.records import Critique, Message, Round
from redraft.strategies import critic
from redraft.strategies.context import RunContext

STRICT = "Be strict: accept only an answer that is correct, complete and does all that was asked."


def fresh_request(instructions: str, context: RunContext, reviewed: Round) -> list[Message]:
    """The round as if it were the first, so that no earlier finding sways this one."""
    material = critic.dossier(context, reviewed.model_copy(update={"round": 0}))
    return [{"role": "system", "content": instructions}, {"role": "user", "content": material}]


async def verify(context: RunContext, reviewed: Round) -> None:
    """Let the critic look things up, if it may. What it finds joins later requests."""
    if context.variant.critic_tools and context.tools:
        messages = fresh_request(critic.VERIFY, context, reviewed)
        await context.converse("critic", messages, round=reviewed.round)


async def criticise_strictly(context: RunContext, reviewed: Round) -> Critique:
    """Raises UnreadableReply after a second unreadable reply."""
    await verify(context, reviewed)
    small = context.model("critic").small
    instructions = critic.SHORT_INSTRUCTIONS if small else critic.INSTRUCTIONS
    reply = await context.ask_for(
        critic.ShortCritiqueReply if small else critic.CritiqueReply,
        "critic",
        fresh_request(f"{instructions}\n\n{STRICT}", context, reviewed),
        round=reviewed.round,
    )
    return Critique.model_validate(reply.model_dump() | {"resolved": []})
