"""The choices that both of Improve's paths ask for, and the button that starts either."""

from collections.abc import Callable

import streamlit as st

from parts.shared.form import Form
from parts.shared.navigation import set_address
from parts.shared.scorers import choose_scorers, suggested_judges
from parts.shared.text import count, escape, show_error, show_warnings
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.library.queries.suites import SuiteInfo
from redraft.library.suites import available_suites
from redraft.tuning.fine_tuning.plan import FineTune
from redraft.tuning.jobs import Scoring
from redraft.tuning.search.plan import PromptSearch


def choose_suite(
    project: Project, form: Form, label: str, default: str | None = None
) -> SuiteInfo | None:
    suites = {suite.name: suite for suite in available_suites(project)}
    name = form.optional_choice(
        label,
        suites,
        default,
        format_func=lambda name: f"{name} ({count(suites[name].size, 'case')})",
        placeholder="None",
    )
    return suites.get(name or "")


def choose_scoring(project: Project, form: Form, suite: SuiteInfo) -> Scoring | None:
    if suite.with_checks or suite.with_behaviour:
        st.caption("The checks and expected behaviours that come with the cases always apply.")
    judges = suggested_judges(suite)
    chosen = choose_scorers(project, form, judges, needs_model=suite.with_behaviour > 0)
    if chosen is None:
        return None
    judges = [scorer.name for scorer in chosen.scorers if scorer.kind == "judge"]
    checks = [scorer.name for scorer in chosen.scorers if scorer.kind == "check"]
    measures: dict[str, str | None] = {"How many answers pass every scorer": None}
    measures |= {f"The mean score from {name}": name for name in judges}
    measure = form.choice("The verdict is on", measures, width=380) if judges else None
    return Scoring(
        checks=checks,
        judges=judges,
        judge_model=chosen.judge_model,
        scorer=measures.get(measure or ""),
    )


def offer_to_start(
    form: Form, plan: Callable[[], PromptSearch | FineTune], label: str, on: object
) -> None:
    try:
        planned = plan()
    except RedraftError as error:
        show_error(error)
        return
    show_warnings(planned.job.warnings)
    st.markdown(escape(planned.sentence))
    form.action(
        label,
        planned.start,
        on=on,
        then=lambda job: set_address(job=job.job_id),
        type="primary",
        icon=":material/play_arrow:",
    )
