"""What can be done with any selection of runs, in one step."""

from collections.abc import Callable, Sequence

import streamlit as st

from parts.shared.address import pick_group
from parts.shared.form import Form
from parts.shared.navigation import go_to, page_link
from parts.shared.retrial import show_retrial
from parts.shared.run.scoring import show_scoring
from parts.shared.text import count, escape
from redraft.core.project import Project
from redraft.insights.regressions import DEFAULT_SUITE, MOST_AT_ONCE, save_runs_as_cases
from redraft.library.queries.suites import SuiteInfo, list_suites
from redraft.library.queries.variants import offered_variants
from redraft.runs.queries.log import find_runs, summarise_runs
from redraft.runs.selection import Selection

_ACTIONS = {
    "score": ":material/gavel: Score these runs",
    "save": ":material/playlist_add: Save as cases",
    "critic": ":material/rate_review: Try another critic",
    "improve": ":material/auto_fix_high: Send to Improve",
}


def show_bulk_actions(project: Project, wanted: Selection) -> None:
    chosen = pick_group("With these runs", "do", _ACTIONS, label_visibility="collapsed")
    if chosen == "critic":
        show_retrial(project, wanted)
    elif chosen:
        with st.container(border=True):
            {"score": show_scoring, "save": show_saving, "improve": _show_improving}[chosen](
                project, wanted
            )


def show_saving(project: Project, wanted: Selection) -> None:
    total, run_ids = find_runs(project, wanted, limit=MOST_AT_ONCE)
    offer_to_save(project, Form("save runs", wanted), run_ids, total)


def offer_to_save(
    project: Project,
    form: Form,
    run_ids: Sequence[str],
    total: int,
    then: Callable[[SuiteInfo], object] | None = None,
    suite: str = DEFAULT_SUITE,
) -> None:
    """`run_ids` are the latest of `total`."""
    names = dict.fromkeys([suite, *(each.name for each in list_suites(project))])
    which = f"the latest {len(run_ids):,} runs" if total > len(run_ids) else count(total, "run")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = form.choice("Suite", names, accept_new_options=True, width=320) or suite
        form.action(
            f"Save {which} " + ("and open Improve" if then else "as cases"),
            lambda: save_runs_as_cases(project, run_ids, name),
            on=list(run_ids),
            then=then or (lambda saved: go_to("suites", suite=saved.name)),
            done=lambda saved: f"{saved.name} now has {count(saved.size, 'case')}.",
            type="primary",
        )
    st.caption("Runs of one question make one case. Where a fault is known, the case tests for it.")


def _show_improving(project: Project, wanted: Selection) -> None:
    total, run_ids = find_runs(project, wanted, limit=MOST_AT_ONCE)
    made_by = [row["variant"] for row in summarise_runs(project, run_ids[:50])]
    form, variants = Form("improve on", wanted), offered_variants(project)
    usual = max(made_by, key=made_by.count, default="")
    name = form.optional_choice("The variant whose prompt to improve", variants, usual, width=320)
    if name is None:
        st.caption(escape(f"{usual} is no saved variant. Pick one, or save its prompt as one."))
        page_link("variants", "New variant", new=1)
        return

    def improve(saved: SuiteInfo) -> None:
        go_to("variants", variant=name, tab="improve", suite=saved.name)

    offer_to_save(project, form, run_ids, total, improve, f"{name}-improve")
