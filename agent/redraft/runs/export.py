"""Runs as Markdown, for people, and as JSON, for programs."""

import re
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

from pydantic_core import to_jsonable_python

from redraft import store
from redraft.core import settings
from redraft.core.files import replacing
from redraft.core.project import Project
from redraft.core.records import Critique, Round, Run
from redraft.core.wording import (
    critique_label,
    delivery_label,
    format_cost,
    format_seconds,
    issue_label,
    outcome_sentence,
    round_label,
    round_warnings,
    score_label,
    shorten,
    stop_label,
    violation_sentence,
)
from redraft.render.markdown import MISQUOTED, misquotes
from redraft.runs.queries.feedback import Feedback, Remark, load_feedback_of, speaker
from redraft.runs.queries.log import all_matches
from redraft.runs.queries.records import load_runs
from redraft.runs.selection import Selection
from redraft.tables.write import json_list
from redraft.tools.urls import marked_answer

# HTML, images, links, maths and backslashes: what a viewer would run, fetch or rewrite.
_UNSAFE_TO_QUOTE = re.compile(r"<\S|!\[|\][(:]|\$[^$\n]*\S\$|\$\$|\\|\w\*\w")
# A viewer only follows these when they are clicked.
_WEB_LINK = re.compile(r"\]\(https?://(?:[^\s()<>\\]|\(\w*\))+\)|<https?://[^\s<>\\]+>")


def export_markdown(project: Project, path: Path, wanted: Selection) -> None:
    """A document with each run's answer, critiques and revisions."""
    redact = settings.redactor()
    with replacing(path) as file:
        for number, (run, feedback) in enumerate(_load(project, wanted)):
            # Before the text is shortened or escaped, which would disguise a key.
            run = Run.model_validate_json(redact(run.model_dump_json()))
            document = "\n\n".join(_blocks(run, feedback))
            file.write(redact("\n---\n\n" * bool(number) + f"{document}\n").encode())


def export_json(project: Project, path: Path, wanted: Selection) -> None:
    """A list of whole runs, with every call. `Run.model_validate` reads each one back."""
    redact = settings.redactor()
    records = (
        run.model_dump(mode="json")
        | {
            "question": run.question,
            "answer": run.answer,
            "cost": run.cost,
            "cut_short": run.cut_short,
        }
        | {"feedback": to_jsonable_python(feedback)}
        for run, feedback in _load(project, wanted)
    )
    with replacing(path) as file:
        file.writelines(redact(text).encode() for text in json_list(records))


def _load(project: Project, wanted: Selection) -> Iterator[tuple[Run, Feedback | None]]:
    """Newest first. One page of runs is in memory at a time."""
    for run_ids in all_matches(project, wanted):
        with store.read(project):
            feedback, runs = load_feedback_of(project, run_ids), load_runs(project, run_ids)
        yield from ((run, feedback.get(run.run_id)) for run in runs)


def _blocks(run: Run, feedback: Feedback | None) -> Iterator[str]:
    version = f", version {run.variant.version}" if run.variant.version else ""
    facts = {
        "Run": run.run_id,
        "Asked": f"{run.started_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        "Variant": f"{run.variant.name}{version} ({run.variant.strategy})",
        "Steered from": run.steered_from and f"round {run.steered_round} of run {run.steered_from}",
        "Files": ", ".join(each.name for each in run.case.attachments),
        "Model": run.model,
        "Outcome": f"{stop_label(run.stop_reason)}. {outcome_sentence(run)}",
        "Rules": violation_sentence(run),
        "Cost": format_cost(run.cost),
        "Time": format_seconds(run.seconds),
    }
    yield f"# {_inline(shorten(run.question))}"
    if answer := marked_answer(run):
        yield _quoted(answer)
    yield "\n".join(f"- **{name}:** {_inline(value)}" for name, value in facts.items() if value)
    if feedback:
        yield from ("## Feedback", "\n".join(map(_remark_line, feedback["thread"])))
    given = [
        ("System prompt", run.variant.system),
        ("Instructions", run.case.instructions),
        ("Context", run.case.context),
        *((f"Earlier turn ({turn.role})", turn.content) for turn in run.case.turns),
        *((f"Value of {_inline(name)}", text) for name, text in run.case.vars.items()),
        ("Question", run.question),
        ("Expected answer", run.case.expected),
        ("Expected behaviour", run.case.expected_behaviour),
        ("Lessons that it started with", "\n".join(run.details.get("lessons_carried", []))),
    ]
    for each in run.rounds:
        yield from _round_blocks(run, each)
    # Last, as it may be thousands of pasted lines.
    for title, text in given:
        if text:
            yield from (f"## {title}", _quoted(text))


def _remark_line(remark: Remark) -> str:
    said = remark["comment"] or f"Thumbs {remark['thumb']}."
    return f"- **{_inline(speaker(remark))}:** {_inline(said)}"


def _round_blocks(run: Run, each: Round) -> Iterator[str]:
    delivered = f" ({fate})" if (fate := delivery_label(run, each)) else ""
    yield f"## {round_label(run, each)}{delivered}"
    if each.note:
        yield f"**What changed:** {_inline(each.note)}"
    if reasoning := each.details.get("reasoning"):
        yield from ("**Reasoning:**", _quoted(reasoning), "**Answer:**")
    yield _quoted(each.answer)
    notes = [f"Warning: {warning}" for warning in round_warnings(each)]
    notes += _strategy_notes(run, each)
    for call in run.calls:
        if call.role == "tool" and call.round == each.round:
            notes.append(
                f"Used {call.model}" + (f", which failed: {call.error}" * bool(call.error))
            )
            notes += [f"Its query: {call.result['sql']}"] if call.result else []
            notes += [f"Source: {source.title} {source.url}" for source in call.sources]
    notes += [
        f"{score.scorer}: {score_label(score)}. {score.reason}"
        for score in run.scores
        if score.round == each.round
    ]
    if notes:
        yield "\n".join(f"- {_inline(note)}" for note in notes)
    if each.critique:
        yield from _critique_blocks(each, each.critique)


def _strategy_notes(run: Run, each: Round) -> Iterator[str]:
    details = each.details
    if each.kind == "thought" and each.parent is not None:
        yield f"Follows {round_label(run, run.rounds[each.parent]).lower()}"
    if "value" in details:
        yield f"The critic's value: {details['value']} of 5. {details.get('reason', '')}"
    if "kept" in details:
        yield "Kept" if details["kept"] else "Pruned"
    if lesson := details.get("lesson"):
        yield f"Lesson: {lesson}"
    for check in details.get("principles", []):
        yield f"Principle {check['result']}: {check['principle']} {check['reason']}"
    for group in vote["tally"] if (vote := run.details.get("vote")) else []:
        if each.round in group["rounds"]:
            yield f"Votes: {len(group['rounds'])} of {len(run.rounds)} for {group['answer']}"


def _critique_blocks(reviewed: Round, critique: Critique) -> Iterator[str]:
    yield f"### Critique: {critique_label(reviewed)}"
    if critique.summary:
        yield f"**Summary:** {_inline(critique.summary)}"
    lines = [
        f"- **{_inline(issue_label(issue))}:** {_inline(issue.problem)}"
        + (f"\n  - Passage: “{_inline(issue.quote)}”" if issue.quote else "")
        + (f" ({MISQUOTED})" if misquotes(issue, reviewed.answer) else "")
        + (f"\n  - Fix: {_inline(issue.fix)}" if issue.fix else "")
        for issue in critique.issues
    ]
    lines += [f"- **Resolved:** {_inline(text)}" for text in critique.resolved]
    lines += [f"- **Keep:** {_inline(text)}" for text in critique.strengths]
    if lines:
        yield "\n".join(lines)


def _inline(text: str) -> str:
    return re.sub(r"[\\`*\[\]<$~]|(?<!\w)_|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))


def _quoted(text: str) -> str:
    """Harmless Markdown stays readable in a quotation. Anything else is fenced, as written."""
    if not _UNSAFE_TO_QUOTE.search(_WEB_LINK.sub("] ", text)):
        return "\n".join(f"> {line}".rstrip(" ") for line in text.splitlines())
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}text\n{text}\n{fence}"
