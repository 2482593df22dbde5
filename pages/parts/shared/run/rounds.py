"""A run round by round, with each critique beside the revision that it caused."""

import html
from collections.abc import Iterable

import streamlit as st

from parts.shared.diff import show_diff
from parts.shared.text import count, escape, shorten, show_plain, show_text
from redraft.core.records import Call, Critique, Issue, Round, Run
from redraft.core.wording import (
    category_label,
    critic_score_label,
    round_label,
    round_warnings,
    score_label,
)
from redraft.render.markdown import MISQUOTED, link_html, misquotes

CRITIQUE_BESIDE_ANSWER = (2, 3)


def show_rounds(run: Run, key: str = "") -> None:
    for each in run.answers:
        parent = None if each.parent is None else run.rounds[each.parent]
        if parent and parent.critique:
            left, right = st.columns(CRITIQUE_BESIDE_ANSWER, border=True)
            with left:
                show_critique(run, parent)
            with right:
                _show_round(run, each, key)
        elif not _ends_with_critique(run, each):
            with st.container(border=True):
                _show_round(run, each, key)
        if _ends_with_critique(run, each):
            _show_last_critique(run, each, key, already_shown=bool(parent and parent.critique))


def show_critique(run: Run, reviewed: Round) -> None:
    critique = reviewed.critique
    assert critique
    verdict = ":green-badge[Accept]" if critique.verdict == "accept" else ":orange-badge[Revise]"
    st.markdown(
        f"**Critique of {round_label(run, reviewed).lower()}** &nbsp; "
        f"{score_badge(critique)} {verdict}"
    )
    if body := _critique_html(critique, reviewed.answer):
        st.html(f'<div class="rd-text rd-critique" dir="auto">{body}</div>')


def score_badge(critique: Critique) -> str:
    return f":gray-badge[{label}]" if (label := critic_score_label(critique)) else ""


def show_findings(run: Run, each: Round, *, tools: bool = True) -> None:
    """A round's warnings, tool calls, sources and scores."""
    for warning in round_warnings(each):
        st.html(f'<div class="rd-plain rd-warning" role="note">{html.escape(warning)}</div>')
    if tools:
        show_tool_calls(call for call in run.calls if call.round == each.round)
    scores = [score for score in run.scores if score.round == each.round]
    newest = {score.scorer: score for score in scores}
    for score in scores:
        colour = {True: "green", False: "red", None: "gray"}[score.passed]
        age = "" if newest[score.scorer] is score else " (an earlier version)"
        name = escape(shorten(score.scorer, 60))
        label = f":{colour}-badge[{score_label(score).capitalize()}] {name}{age}"
        with st.expander(label, type="compact"):
            show_plain(score.reason or "No reason was given.")
            if score.raw_reply:
                st.caption("The judge's reply")
                st.code(score.raw_reply, language=None, wrap_lines=True)


def show_tool_calls(calls: Iterable[Call]) -> None:
    used = [call for call in calls if call.role == "tool"]
    for call in used:
        arguments = " ".join(str(message.get("content") or "") for message in call.messages)
        outcome = " :red-badge[Failed]" if call.error else ""
        who = "The critic used" if call.parameters.get("asked_by") == "critic" else "Used"
        label = f"{who} {escape(call.model)} {escape(shorten(arguments.strip('{}'), 70))}{outcome}"
        with st.expander(label, icon=":material/build:", type="compact"):
            st.code(call.error or call.reply, language=None, wrap_lines=True)
    if sources := {source.url: source.title for call in used for source in call.sources}:
        links = " · ".join(link_html(url, shorten(title or url)) for url, title in sources.items())
        st.html(f'<div class="rd-text rd-small"><b>Sources:</b> {links}</div>')


def _ends_with_critique(run: Run, each: Round) -> bool:
    return each.critique is not None and all(other.parent != each.round for other in run.answers)


def _show_round(run: Run, each: Round, key: str) -> None:
    delivered = " &nbsp; :blue-badge[Delivered]" if each.round == run.delivered_round else ""
    st.markdown(f"**{round_label(run, each)}**{delivered}")
    if each.note:
        show_plain(f"What changed: {each.note}", muted=True)
    parent = None if each.parent is None else run.rounds[each.parent]
    if parent and parent.kind != "thought":
        changes, whole = st.tabs(
            ["Changes", "Full text"], key=f"tabs-{key}{run.run_id}{each.round}"
        )
        with changes:
            show_diff(parent.answer, each.answer, marks=_quotes(parent))
        with whole:
            show_text(each.answer, marks=_quotes(each))
    else:
        show_text(each.answer, marks=_quotes(each))
    show_findings(run, each)


def _show_last_critique(run: Run, each: Round, key: str, *, already_shown: bool) -> None:
    """No revision followed this critique, so it sits beside the text that it is about."""
    if already_shown and not _quotes(each):
        with st.container(border=True):
            show_critique(run, each)
        return
    left, right = st.columns(CRITIQUE_BESIDE_ANSWER, border=True)
    with left:
        show_critique(run, each)
    with right:
        if already_shown:
            passages = count(len(_quotes(each)), "quoted passage")
            st.markdown(f"**{round_label(run, each)}** &nbsp; :gray-badge[{passages}]")
            show_text(each.answer, marks=_quotes(each))
        else:
            _show_round(run, each, key)


def _quotes(each: Round) -> list[str]:
    issues = each.critique.issues if each.critique else []
    return [issue.quote for issue in issues if issue.quote and not misquotes(issue, each.answer)]


def _critique_html(critique: Critique, answer: str) -> str:
    parts = [f"<p>{html.escape(critique.summary)}</p>"] if critique.summary else []
    parts += [_issue_html(issue, answer) for issue in critique.issues]
    for title, lines in (
        ("Now resolved", critique.resolved),
        ("Worth keeping", critique.strengths),
    ):
        if lines:
            items = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
            parts.append(f'<div class="rd-label">{title}</div><ul>{items}</ul>')
    return "".join(parts)


def _issue_html(issue: Issue, answer: str) -> str:
    quote = f"<div><mark>{html.escape(issue.quote)}</mark></div>" if issue.quote else ""
    if misquotes(issue, answer):
        quote = f'<div class="rd-muted">“{html.escape(issue.quote)}” ({MISQUOTED})</div>'
    fix = f'<div class="rd-muted">Fix: {html.escape(issue.fix)}</div>' if issue.fix else ""
    return (
        f'<div class="rd-issue rd-{issue.severity}">'
        f'<div class="rd-label">{category_label(issue.category)} · {issue.severity}</div>'
        f"{quote}<div>{html.escape(issue.problem)}</div>{fix}</div>"
    )
