"""What code found out about a round: warnings, tool calls, sources and scores."""

import html
from collections.abc import Iterable

import streamlit as st

from parts.shared.run.evidence import result_size, show_result
from parts.shared.text import escape, shorten, show_plain
from redraft.core.records import Call, Case, Round, Run
from redraft.core.wording import round_warnings, score_label
from redraft.render.markdown import link_html


def show_findings(run: Run, each: Round, key: str, *, tools: bool = True) -> None:
    for warning in round_warnings(each):
        st.html(f'<div class="rd-plain rd-warning" role="note">{html.escape(warning)}</div>')
    if tools:
        show_tool_calls(run.case, (call for call in run.calls if call.round == each.round), key)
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


def show_tool_calls(case: Case, calls: Iterable[Call], key: str) -> None:
    used = [call for call in calls if call.role == "tool"]
    for call in used:
        by_critic = call.parameters.get("asked_by") == "critic"
        if result := call.result:
            what = "The critic's query" if by_critic else "Chart" if "chart" in result else "Query"
            label = f"{what}, {result_size(result)}: {escape(shorten(result['sql'], 70))}"
            with st.expander(label, icon=":material/table:", type="compact"):
                show_result(case, result, key + call.call_id)
            continue
        arguments = " ".join(str(message.get("content") or "") for message in call.messages)
        outcome = " :red-badge[Failed]" if call.error else ""
        who = "The critic used" if by_critic else "Used"
        label = f"{who} {escape(call.model)} {escape(shorten(arguments.strip('{}'), 70))}{outcome}"
        with st.expander(label, icon=":material/build:", type="compact"):
            if call.error:
                st.code(arguments, language=None, wrap_lines=True)
            st.code(call.error or call.reply, language=None, wrap_lines=True)
    if sources := {source.url: source.title for call in used for source in call.sources}:
        links = " · ".join(link_html(url, shorten(title or url)) for url, title in sources.items())
        st.html(f'<div class="rd-text rd-small"><b>Sources:</b> {links}</div>')
