"""The choices that both of Improve's paths ask for, and the button that starts either."""

from collections.abc import Callable

import streamlit as st

from parts.shared.navigation import go_to
from parts.shared.scorers import choose_scorers, suggested_judges
from parts.shared.text import count, escape, show_error, show_warnings
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.library.queries.suites import SuiteInfo
from redraft.library.suites import available_suites
from redraft.library.variants import all_variants
from redraft.tuning.fine_tuning.plan import FineTune
from redraft.tuning.jobs import Scoring
from redraft.tuning.search.plan import PromptSearch


def choose_suite(
    project: Project, label: str, key: str, default: str | None = None, *, optional: bool = False
) -> SuiteInfo | None:
    suites = {suite.name: suite for suite in available_suites(project)}
    name = st.selectbox(
        label,
        list(suites),
        _position(list(suites), default, None if optional else 0),
        format_func=lambda name: f"{name} ({count(suites[name].size, 'case')})",
        key=key,
        placeholder="None",
    )
    return suites.get(name or "")


def choose_variant(
    project: Project,
    label: str,
    key: str,
    default: str | None = None,
    *,
    placeholder: str | None = None,
) -> Variant | None:
    """With a `placeholder`, it may be left empty."""
    variants = {variant.name: variant for variant in all_variants(project)}
    at = _position(list(variants), default, None if placeholder else 0)
    name = st.selectbox(label, list(variants), at, key=key, placeholder=placeholder)
    return variants.get(name or "")


def choose_scoring(project: Project, suite: SuiteInfo, key: str) -> Scoring | None:
    if suite.with_checks or suite.with_behaviour:
        st.caption("The checks and expected behaviours that come with the cases always apply.")
    judges = suggested_judges(suite)
    chosen = choose_scorers(
        project, f"{key}:{suite.name}", judges, needs_model=suite.with_behaviour > 0
    )
    if chosen is None:
        return None
    judges = [scorer.name for scorer in chosen.scorers if scorer.kind == "judge"]
    checks = [scorer.name for scorer in chosen.scorers if scorer.kind == "check"]
    measures: dict[str, str | None] = {"How many answers pass every scorer": None}
    measures |= {f"The mean score from {name}": name for name in judges}
    measure = st.selectbox("The verdict is on", list(measures), width=380) if judges else None
    return Scoring(
        checks=checks,
        judges=judges,
        judge_model=chosen.judge_model,
        scorer=measures.get(measure or ""),
    )


def offer_to_start(plan: Callable[[], PromptSearch | FineTune], label: str) -> None:
    try:
        planned = plan()
    except RedraftError as error:
        show_error(error)
        return
    show_warnings(planned.job.warnings)
    st.markdown(escape(planned.sentence))
    if st.button(label, type="primary", icon=":material/play_arrow:"):
        go_to("improve", job=planned.start().job_id)


def _position(names: list[str], wanted: str | None, otherwise: int | None) -> int | None:
    return names.index(wanted) if wanted in names else otherwise
