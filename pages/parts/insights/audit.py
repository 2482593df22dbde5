"""The Audit tab: each rule on live traffic, with its runs a click away."""

from dataclasses import replace

import streamlit as st

from parts.shared.download import download_button
from parts.shared.navigation import empty_state, icon_link, log_query
from parts.shared.text import count, escape, show_plain
from parts.shared.verdicts import verdict_card
from redraft.core.project import Project
from redraft.insights.audit import BASIS, STATUSES, Audit, load_audit
from redraft.insights.queries.principles import RuleCounts
from redraft.runs.selection import RuleStatus, Selection

_MOST_RULES = 60


def show_audit(project: Project, wanted: Selection) -> None:
    audit = load_audit(project, wanted)
    if not audit.rules:
        text = (
            "This covers answers served by the API, from variants that have requirements or "
            f"principles. {audit.sentence if audit.runs else 'There are none in these dates.'}"
        )
        empty_state("Nothing to audit", text, "variants", "Give a variant rules")
        return
    with verdict_card("worse" if audit.broken else "better", audit.sentence, BASIS):
        download_button(project, "Download the audit", audit.write, "redraft-audit.xlsx")
    for rule in audit.rules[:_MOST_RULES]:
        _show_rule(audit, rule)
    if len(audit.rules) > _MOST_RULES:
        st.caption(f"These are the {_MOST_RULES} most broken. The download has them all.")


def _show_rule(audit: Audit, each: RuleCounts) -> None:
    counts: dict[RuleStatus, tuple[int, str]] = {
        "fixed": (each.fixed, "build"),
        "still violated": (each.violated, "block"),
        "unchecked": (each.unchecked, "help"),
    }
    with st.container(border=True, gap="xxsmall"):
        show_plain(each.rule, style="question")
        delivered = f" {each.delivered:,} delivered though broken." * bool(each.delivered)
        st.caption(
            escape(
                f"A {each.kind}, checked in {count(each.runs - each.unchecked, 'run')}.{delivered}"
            )
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            for status, (runs, icon) in counts.items():
                label = f"{STATUSES[status]}: {runs:,}"
                if runs:
                    wanted = replace(audit.wanted, rule=each.rule, rule_status=status)
                    icon_link("log", label, icon, **log_query(wanted))
                elif status != "unchecked":
                    st.caption(label, width="content")
