"""A run round by round: a strip of them all, and a card for each."""

import html

import streamlit as st

from parts.shared.run.critique import fold, show_critique, verdict_badges
from parts.shared.run.findings import show_findings
from parts.shared.run.steering import Steering
from parts.shared.text import count, escape, show_text
from redraft.core.project import Project
from redraft.core.records import Round, Run, fingerprint
from redraft.core.wording import critic_score_label, delivery_label, round_label
from redraft.render.markdown import markdown_html

_SHORT_ANSWER = 600
_FATES = {"delivered": " :blue-badge[Delivered]", "withheld": " :red-badge[Withheld]"}


def show_strip(run: Run, key: str = "") -> None:
    """Each step links to its card."""
    steps = []
    for each in run.answers:
        issues = each.critique.standing if each.critique else []
        facts = [critic_score_label(each), count(len(issues), "issue") if issues else ""]
        facts += ["accepted"] * each.accepted + [delivery_label(run, each)]
        facts = facts if any(facts) or not each.critique else ["critiqued"]
        sent_back = each.critique and each.critique.verdict
        tone = "good" if each.accepted else "warn" if sent_back else "neutral"
        steps.append(
            f'<a class="rd-step rd-{tone}{" rd-delivered" * (each is run.delivered)}" '
            f'href="#{_anchor(run, each, key)}"><b>{html.escape(round_label(run, each))}</b>'
            f"<span>{' · '.join(filter(None, facts)) or 'not reviewed'}</span></a>"
        )
    st.html(f'<nav class="rd-strip" aria-label="Rounds">{"".join(steps)}</nav>')


def show_rounds(run: Run, key: str = "", steer_in: Project | None = None) -> None:
    """With a project to `steer_in`, a person can overrule any round."""
    for each in run.answers:
        with st.container(border=True, key=f"rd-{_anchor(run, each, key)}"):
            _show_round(run, each, key, steer_in)


def _show_round(run: Run, each: Round, key: str, steer_in: Project | None) -> None:
    revision = next((other for other in run.answers if other.parent == each.round), None)
    label = round_label(run, each)
    with st.container(horizontal=True, vertical_alignment="center"):
        delivered = _FATES.get(delivery_label(run, each), "")
        st.markdown(
            f"**{escape(label)}** &nbsp; {verdict_badges(each)}{delivered}", width="stretch"
        )
        steering = Steering.offered(steer_in, run, each, key) if steer_in else None
    if "same_as" in each.details and not steering:
        twin = round_label(run, run.rounds[each.details["same_as"]]).lower()
        st.caption(escape(f"The same text as {twin}, so it has the same critique."))
    elif each.critique or revision:
        show_critique(each, revision, steering.rule_on if steering else None)
    if not (each.critique or revision) and len(each.answer) <= _SHORT_ANSWER:
        show_text(each.answer)
    else:
        st.html(
            fold(
                f"{label} in full",
                f'<div class="rd-text" dir="auto">{markdown_html(each.answer)}</div>',
            )
        )
    show_findings(run, each, key)
    if steering:
        steering.show_actions()


def _anchor(run: Run, each: Round, key: str) -> str:
    return f"round-{each.round}-{fingerprint([key, run.run_id])[:8]}"
