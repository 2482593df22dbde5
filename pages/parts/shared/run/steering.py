"""Overruling the critic on one round: rule on its issues, add your own, and revise or deliver."""

from dataclasses import replace
from itertools import count
from typing import Self

import streamlit as st

from parts.shared.form import Form
from parts.shared.identity import person
from parts.shared.models import show_destinations
from parts.shared.navigation import go_to
from parts.shared.text import escape
from redraft.core.project import Project
from redraft.core.records import Issue, Round, Run
from redraft.render.passages import sentences
from redraft.runs.live import LiveRun
from redraft.runs.steering import Steer, deliver, revising, revising_variant

_RULINGS = ("Keep", "Reword", "Dismiss")


class Steering:
    def __init__(self, project: Project, run: Run, chosen: Round, form: Form) -> None:
        self._project, self._run, self._chosen, self._form = project, run, chosen, form
        self._keep: list[int] = []
        self._dismiss: list[int] = []
        self._reword: dict[int, str] = {}

    @classmethod
    def offered(cls, project: Project, run: Run, chosen: Round, key: str = "") -> Self | None:
        """Draws the switch. None while it is off; what was entered is kept meanwhile."""
        form = Form("steer", run.run_id, chosen.round, key)
        label = "Overrule" if chosen.critique and chosen.critique.issues else "Revise or edit"
        is_on = Form("steering", form.key).field(st.toggle, label, False)
        return cls(project, run, chosen, form) if is_on else None

    def rule_on(self, number: int, issue: Issue) -> None:
        form, start = self._form.part(number), "Dismiss" if issue.overruled else "Keep"
        ruling = form.switch(f"Issue {number}", _RULINGS, start)
        if ruling == "Reword":
            said = " ".join(filter(None, [issue.problem, issue.fix]))
            text = form.area(f"Issue {number} in your words", said, height=90)
            if text.strip() != said:
                self._reword[number] = text
                return
        if (ruling == "Dismiss") != issue.overruled:
            (self._dismiss if ruling == "Dismiss" else self._keep).append(number)

    def show_actions(self) -> None:
        project, run, chosen, form = self._project, self._run, self._chosen, self._form
        steer = Steer(person(), chosen.round, self._keep, self._dismiss, self._reword)
        with st.container(key=f"rd-steer-{form.key}", border=True):
            if form.switch("What next", ["Have it revised", "Edit it myself"]) == "Edit it myself":
                edit = form.area("Your answer", chosen.answer, height=260)
                with st.container(horizontal=True, vertical_alignment="center"):
                    form.action(
                        "Deliver my edit",
                        lambda: deliver(project, run, steer, "ask", edit),
                        then=_open,
                        type="primary",
                    )
                    form.discard_button()
                return
            added = self._added()
            note = form.area(
                "A note for the author", placeholder="What else should change?", height=68
            )
            steer = replace(steer, add=added, note=note)

            def revise() -> Run:
                made = revising(project, run, steer, "ask")
                return made.start().run if isinstance(made, LiveRun) else made

            with st.container(horizontal=True, vertical_alignment="center"):
                form.action("Revise", revise, then=_open, type="primary")
                if chosen.round != run.delivered_round:
                    form.action(
                        "Deliver this round as it is",
                        lambda: deliver(project, run, replace(steer, note=""), "ask"),
                        then=_open,
                    )
                form.discard_button()
            st.caption(escape(f"You are {steer.who}. This makes a new run, and leaves this one."))
            variant = revising_variant(run)
            offline = run.details.get("tools_off")
            show_destinations(variant.model_copy(update={"tools": []}) if offline else variant)

    def _added(self) -> list[Issue]:
        """There is always one empty row after the last that was filled in."""
        passages, issues = sentences(self._chosen.answer), []
        for number in count(1):
            row = self._form.part("own", number)
            where, what = st.columns(2)
            with where:
                quote = row.optional_choice(
                    "Add an issue on a passage", passages, placeholder="Pick or search for one"
                )
            with what:
                problem = row.text("What is wrong with it?")
            if quote or problem.strip():
                issues.append(Issue(quote=quote or "", problem=problem.strip()))
            elif not self._form.part("own", number + 1).edited:
                break
        return issues


def _open(run: Run) -> None:
    go_to("ask", run=run.run_id)
