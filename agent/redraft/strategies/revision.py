"""Asking the author to revise, and keeping its note of changes out of the answer."""

import re

from redraft.core.records import Message, Round
from redraft.models import strip_thinking
from redraft.strategies.step import Step
from redraft.strategies.template import case_values, fill

REQUEST = """\
A reviewer read your answer and wrote:

{feedback}

Write the whole answer again, for the person who asked. {guidance} Don't mention the review in \
the answer.

After the answer, say in a sentence or two what you changed and why, between <revision_note> and \
</revision_note>."""
GUIDANCE = """\
Mend the real faults and keep all else, above all the details from the conversation and from \
tools. The reviewer can be wrong: leave a passage as it is if the criticism is mistaken."""

# A small model can't keep a note apart from its answer, so it is asked for each in turn.
SHORT_REQUEST = "Feedback:\n{feedback}\n\nGive a better answer to my question:\n{question}"
SHORT_NOTE_REQUEST = "In one sentence, what did you change in your answer, and why?"
WORDING = (REQUEST, GUIDANCE, SHORT_REQUEST, SHORT_NOTE_REQUEST)
_SHORT_NOTE_TOKENS = 48
_SHORT_QUESTION_CHARACTERS = 600

_NOTE_OPENS = "<revision_note>"
_NOTE = re.compile(r"<revision[_ -]notes?>(.*?)(?:</revision[_ -]notes?>|\Z)", re.S | re.I)
_STRAY_TAG = re.compile(r"</revision[_ -]notes?>", re.I)


async def rewrite(step: Step, previous: Round, feedback: str) -> tuple[str, str]:
    """The author's new answer and its note of what changed."""
    small = bool(step.plan.author and step.plan.author.short_prompts)
    messages: list[Message] = [
        *step.opening,
        *step.tool_turns("author"),
        {"role": "assistant", "content": previous.answer},
        {"role": "user", "content": revision_request(step, feedback)},
    ]
    reply = await step.write(messages, shown=lambda text: _streamed(text, previous.answer))
    answer, note = split_note(reply, previous.answer)
    answer = answer or previous.answer
    if small and not note and not same_text(answer, previous.answer):
        messages.append({"role": "assistant", "content": answer})
        messages.append({"role": "user", "content": SHORT_NOTE_REQUEST})
        call = await step.chat(
            "author", messages, round=step.next_round, max_tokens=_SHORT_NOTE_TOKENS
        )
        note = strip_thinking(call.reply).strip() + ("…" if call.finish_reason == "length" else "")
    return answer, note


def revision_request(step: Step, feedback: str) -> str:
    own = own_guidance(step)
    if step.plan.author and step.plan.author.short_prompts:
        question = step.opening[-1]["content"][-_SHORT_QUESTION_CHARACTERS:]
        return SHORT_REQUEST.format(feedback=f"{feedback}\n\n{own}".strip(), question=question)
    return REQUEST.format(feedback=feedback, guidance=own or GUIDANCE)


def own_guidance(step: Step) -> str:
    return fill(step.variant.revise_prompt, case_values(step.case)).strip()


def split_note(reply: str, previous: str = "") -> tuple[str, str]:
    """A reply as answer and note. Only the tags that were asked for mark a note.

    A heading such as "What changed" may be the very thing that the person wants, so it stays.
    """
    notes = _NOTE.findall(reply)
    answer = _STRAY_TAG.sub("", _NOTE.sub("", reply)).strip()
    if notes and answer.endswith("\n---") and not previous.endswith("---"):
        answer = answer.removesuffix("---").rstrip()
    return answer, " ".join(note.strip() for note in notes)


def same_text(first: str, second: str) -> bool:
    """Equal but for spaces inside or after a line. Indents and line breaks can be the fix."""

    def lines(text: str) -> list[str]:
        return [re.sub(r"(?<=\S)\s+", " ", line).rstrip() for line in text.strip().splitlines()]

    return lines(first) == lines(second)


def _streamed(text: str, previous: str) -> str:
    opening = text.rfind("<")
    if opening >= 0 and _NOTE_OPENS.startswith(text[opening:]):
        text = text[:opening]
    return split_note(text, previous)[0]
