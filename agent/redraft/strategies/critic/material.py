"""Conversations, answers and critiques as text for a model, between tags that they can't close."""

import re

from redraft.core.records import CUT_SHORT, Critique, Issue, Message, Round
from redraft.core.wording import doubts_about_files

_TAGS = (
    "system|user|assistant|tools|tool_call|tool_result|earlier_critique|answer|checked_by_code"
    "|issues|own_answer|texts"
)
_CLOSING_TAG = re.compile(rf"<(?=/(?:{_TAGS})>)")


def transcript(messages: list[Message]) -> str:
    sections = []
    for message in messages:
        if message["content"]:
            role = "tool_result" if message["role"] == "tool" else message["role"]
            sections.append(tagged(role, message["content"]))
        for request in message.get("tool_calls", []):
            sections.append(tagged("tool_call", "{name} {arguments}".format(**request["function"])))
    return "\n".join(sections)


def tagged(tag: str, text: str) -> str:
    """Text between tags that it can't close."""
    return f"<{tag}>\n{_CLOSING_TAG.sub('&lt;', text)}\n</{tag}>"


def describe(critique: Critique) -> str:
    """Without what was overruled, which the summary may say again."""
    overruled = any(each.overruled or each.ruling == "reworded" for each in critique.issues)
    lines = ["" if overruled else critique.summary]
    lines += [f"Keep: {strength}" for strength in critique.strengths]
    for number, issue in enumerate(critique.standing, 1):
        weight = "from a person, who wants it done" if issue.is_persons else issue.severity
        lines.append(f"Issue {number} ({weight}). {describe_issue(issue)}")
    return "\n".join(filter(None, lines))


def describe_issue(issue: Issue) -> str:
    where = f'In "{issue.quote}": ' if issue.quote else ""
    return where + issue.problem + (f" Fix: {issue.fix}" if issue.fix else "")


def findings(reviewed: Round) -> list[str]:
    """What code found out about a round. These are facts, not opinions."""
    details = reviewed.details
    return [
        *(f"It fails a requirement, {unmet}" for unmet in details.get("unmet", [])),
        *(
            f"It gives the link {url}, which no tool returned and the user didn't give."
            for url in details.get("unsourced_urls", [])
        ),
        *doubts_about_files(reviewed),
        *([f"It was {CUT_SHORT[reviewed.cut_short]}."] if reviewed.cut_short else []),
    ]
