"""A critique as a code review: each issue beside its passage, with the change that was made."""

import html
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import streamlit as st

from parts.shared.text import count
from redraft.core.records import Issue, Round
from redraft.core.wording import critic_score_label, issue_label
from redraft.render.markdown import MISQUOTED, misquotes
from redraft.render.passages import Overlay, Passage, overlay

PASSAGE_BESIDE_ISSUES = (3, 2)
_SHOWN_UNCHANGED = 240
_SHOWN_CHANGED = 1500
_FATES = {
    "changed": ("good", "Changed"),
    "changed nearby": ("neutral", "Changed nearby"),
    "ignored": ("bad", "Ignored"),
}


def verdict_badges(reviewed: Round) -> str:
    if reviewed.critique is None:
        return ""
    verdict = ":green-badge[Accept]" if reviewed.approved else ":orange-badge[Revise]"
    if not reviewed.critique.verdict:
        verdict = ""
    if reviewed.critique.sent_back_by_person:
        verdict = ":violet-badge[Sent back by a person]"
    elif reviewed.critique.issues and not reviewed.critique.standing:
        verdict = ":violet-badge[Overruled]"
    return f"{score_badge(reviewed)} {verdict}"


def score_badge(reviewed: Round) -> str:
    return f":gray-badge[{label}]" if (label := critic_score_label(reviewed)) else ""


def show_critique(
    reviewed: Round,
    revision: Round | None = None,
    controls: Callable[[int, Issue], None] | None = None,
) -> None:
    """`controls` draws under each issue, and is given its number from 1."""
    issues = reviewed.critique.issues if reviewed.critique else []
    laid = overlay(reviewed.answer, issues, revision.answer if revision else None)
    again = revision.critique.standing if revision and revision.critique else []

    def show_issue(at: int) -> None:
        issue, marks = issues[at], []
        if not issue.overruled:
            marks += [_FATES[laid.fates[at]]] if at in laid.fates else []
            if revision and "same_as" not in revision.details and any(map(issue.repeats, again)):
                marks.append(("bad", "Raised again"))
        st.html(_issue_html(at + 1, issue, reviewed.answer, marks))
        if controls:
            controls(at + 1, issue)

    if summary := _summary_html(reviewed):
        st.html(f'<div class="rd-text" dir="auto">{summary}</div>')
    for at in laid.loose:
        show_issue(at)
    if not revision and not laid.quoted:
        return
    with st.container(gap="xsmall"):
        if revision:
            note = html.escape(revision.note)
            st.html(
                f'<div class="rd-text rd-small" dir="auto"><b>What changed next.</b> {note}</div>'
            )
        for quoted, group in groupby(laid.passages, lambda each: bool(each.issues)):
            if not quoted:
                st.html("".join(_between_issues(laid, list(group))))
                continue
            for passage in group:
                text, beside = st.columns(PASSAGE_BESIDE_ISSUES)
                text.html(_passage_html(laid, [passage], "rd-quoted"))
                with beside.container(gap="xsmall"):
                    for at in passage.issues:
                        show_issue(at)


def fold(title: str, body: str) -> str:
    """It opens in the browser alone, with no rerun. `body` is HTML."""
    return f'<details class="rd-fold"><summary>{html.escape(title)}</summary>{body}</details>'


def _between_issues(laid: Overlay, passages: Sequence[Passage]) -> Iterator[str]:
    """Changes that no issue points to are how a revision breaks things, so a few stay in sight."""
    changed = [each for each in passages if each.changed]
    unasked = sum(each.size for each in laid.passages if each.changed and not each.issues)
    if changed and unasked > _SHOWN_CHANGED:
        title = f"{count(len(passages), 'passage')} that no issue quotes, {len(changed):,} changed"
        yield fold(title, _passage_html(laid, passages))
        return
    for is_changed, group in groupby(passages, lambda each: each.changed):
        some = list(group)
        body = _passage_html(laid, some, "" if is_changed else "rd-muted")
        if is_changed or sum(each.size for each in some) <= _SHOWN_UNCHANGED:
            yield body
        else:
            yield fold(count(len(some), "unchanged passage" if laid.revised else "passage"), body)


def _passage_html(laid: Overlay, passages: Sequence[Passage], style: str = "") -> str:
    return (
        f'<div class="rd-plain rd-diff rd-passage {style}" dir="auto">{laid.html(passages)}</div>'
    )


def _summary_html(reviewed: Round) -> str:
    critique = reviewed.critique
    if critique is None:
        return ""
    parts = [f"<p>{html.escape(critique.summary)}</p>"] if critique.summary else []
    for title, lines in (
        ("Now resolved", critique.resolved),
        ("Worth keeping", critique.strengths),
    ):
        if lines:
            listed = html.escape(" · ".join(lines))
            parts.append(f'<p class="rd-small rd-muted"><b>{title}:</b> {listed}</p>')
    return "".join(parts)


def _issue_html(number: int, issue: Issue, answer: str, marks: Sequence[tuple[str, str]]) -> str:
    chips = "".join(f' <span class="rd-chip rd-{tone}">{words}</span>' for tone, words in marks)
    lines = [f'<div class="rd-problem">{html.escape(issue.problem)}</div>']
    if misquotes(issue, answer):
        lines.insert(0, f'<div class="rd-muted">“{html.escape(issue.quote)}” ({MISQUOTED})</div>')
    if issue.fix:
        lines.append(f'<div class="rd-muted">Fix: {html.escape(issue.fix)}</div>')
    style = "overruled" if issue.overruled else "persons" if issue.is_persons else issue.severity
    label = f'<span class="rd-label">{number}. {html.escape(issue_label(issue))}</span>{chips}'
    body = f"<div>{label}</div>{''.join(lines)}"
    return f'<div class="rd-text rd-issue rd-{style}" dir="auto">{body}</div>'
