"""The form for a new experiment, or a draft, with the users it will need."""

import math
import re
from typing import Any

import streamlit as st

from parts.experiments.controls import show_where_text_goes
from parts.shared.identity import signed_in
from parts.shared.navigation import go_to, page_link
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.experiments import lifecycle
from redraft.experiments.definition import MOST_ARMS, Experiment
from redraft.experiments.metrics import BUILT_IN, MEASURED, Counting, Metric, metric_named, usual_sd
from redraft.library.queries.judges import list_judges
from redraft.library.queries.variants import variant_versions
from redraft.library.variants import all_variants
from redraft.stats.sequential import MIN_USERS

_OWN = "A number of my own"
_COUNTINGS: dict[Counting, str] = {
    "average": "An average, like a rating",
    "event": "Something that happens or doesn't",
    "total": "A total, like money spent",
    "ratio": "An amount for each run",
}


def show_form(project: Project, draft: Experiment | None) -> None:
    st.subheader("Change the draft" if draft else "New experiment", anchor=False)
    naming = st.container()
    variants, weights = _choose_arms(project, draft)
    suggested = _suggest_name(variants)
    typed = naming.text_input(
        "Name",
        draft.name if draft else "",
        placeholder=suggested,
        help="Your application sends this as `model`. Letters, digits and hyphens; no spaces.",
        disabled=draft is not None,
        width=360,
        key=f"experiment-name-{draft.name if draft else ''}",
    )
    name = typed.strip() or suggested
    with st.container(border=True):
        goal = _choose_goal(draft)
    with st.container(border=True):
        judging = _choose_judging(project, draft, needed=goal["metric"] == "judge")
    if goal["metric"] == "judge":  # One run is all that we can count on from a user.
        goal["answering"] = judging["judge_share"]

    designed = None
    if len(variants) < 2:
        st.info("Choose a baseline and at least one other variant.")
    elif not goal["metric"] or not goal["smallest_lift"]:
        st.info("Give the metric and the smallest lift worth having.")
    else:
        try:
            designed = lifecycle.design_experiment(
                project, name, variants, weights=weights, **goal, **judging
            )
        except RedraftError as error:
            show_error(error)
        else:
            _show_users_needed(designed)

    with st.container(horizontal=True):
        start = st.button(
            "Start", type="primary", icon=":material/play_arrow:", disabled=designed is None
        )
        save = st.button("Save as a draft", disabled=designed is None)
        if st.button("Cancel"):
            go_to("experiments", experiment=draft.name if draft else None)
    if designed:
        show_where_text_goes(project, designed)
    if (start or save) and designed:
        lifecycle.save_draft(project, designed, signed_in(), replace=draft is not None)
        if start:
            with st.spinner("Starting"):
                lifecycle.start(project, name, signed_in())
        go_to("experiments", experiment=name)


def _suggest_name(variants: list[Variant]) -> str:
    joined = "-vs-".join(variant.name for variant in reversed(variants))
    return re.sub(r"[^A-Za-z0-9]+", "-", joined)[:64].strip("-") or "my-experiment"


def _reference(variant: Variant) -> str:
    return f"{variant.name}@{variant.version}"


def _choose_arms(project: Project, draft: Experiment | None) -> tuple[list[Variant], list[int]]:
    latest = {each.name: _reference(each) for each in all_variants(project)}
    versions = {
        _reference(v): v for name in latest for v in reversed(variant_versions(project, name))
    }
    if draft:
        base, *others = (_reference(arm.variant) for arm in draft.arms)
    else:
        linked = [st.query_params.get("baseline", ""), *st.query_params.get_all("variant")]
        base, *others = (latest.get(name, name) for name in linked)
    if unsaved := [name for name in (base, *others) if name and name not in versions]:
        st.warning(f"Only saved variants can go live, and {escape(unsaved[0])} is not saved.")
        page_link("variants", "Save a variant", new=1)

    def label(reference: str) -> str:
        variant = versions[reference]
        waiting = (variant.version or 0) > (versions[latest[variant.name]].version or 0)
        return f"{variant.name}, version {variant.version}{' (candidate)' if waiting else ''}"

    left, right = st.columns([1, 2])
    baseline = left.selectbox(
        "Baseline",
        versions,
        list(versions).index(base) if base in versions else None,
        label,
        placeholder="What users get today",
    )
    challengers = right.multiselect(
        "Variants to try",
        versions,
        [each for each in dict.fromkeys(others) if each in versions][: MOST_ARMS - 1],
        label,
        max_selections=MOST_ARMS - 1,
        placeholder="One or more",
    )
    chosen = list(dict.fromkeys([baseline, *challengers])) if baseline else []
    if len(chosen) < 2:
        return [], []
    earlier = {_reference(arm.variant): arm.weight for arm in draft.arms} if draft else {}
    with st.container(horizontal=True):
        weights = [
            st.number_input(
                f"Weight of {escape(label(each))}", 1, 1_000_000, earlier.get(each, 50), width=240
            )
            for each in chosen
        ]
    st.caption("Share of users: " + ", ".join(f"{w / sum(weights):.0%}" for w in weights) + ".")
    return [versions[each] for each in chosen], weights


def _choose_goal(draft: Experiment | None) -> dict[str, Any]:
    options = [*BUILT_IN, _OWN]
    first = "thumbs" if not draft else draft.metric if draft.metric in BUILT_IN else _OWN
    with st.container(horizontal=True):
        name = st.selectbox(
            "Primary metric",
            options,
            options.index(first),
            lambda each: BUILT_IN[each].title if each in BUILT_IN else each,
            help="Only this metric can name a winner. The others are reported as exploratory.",
        )
        count_as = None
        if name == _OWN:
            own = draft.metric if draft and first == _OWN else ""
            name = st.text_input("Its name", own, placeholder="order_value").strip()
            ways, said = list(_COUNTINGS), draft.count_as if draft else None
            way = st.selectbox(
                "For each user it is",
                ways,
                ways.index(said) if said else None,
                _COUNTINGS.__getitem__,
                placeholder="Not sure",
                help="Left blank, it is an average, and a winner must lead on other readings too.",
            )
            count_as = None if name in BUILT_IN else way
        metric = metric_named(name, count_as)
        before = draft if draft and draft.metric == name else None
        lower = before.lower_is_better if before else metric.lower_is_better
        if metric.lower_is_better is None:
            lower = st.selectbox("Better when", ["Higher", "Lower"], int(bool(lower))) == "Lower"
    with st.container(horizontal=True):
        sizes = _rate_sizes(metric, before) if metric.unit == "rate" else _sizes(metric, before)
        answering = 100.0
        if name not in MEASURED and not metric.counts_everyone:
            answering = st.number_input(
                "Users who will give this outcome (%)",
                0.01,
                100.0,
                before.answering * 100 if before else 100.0,
                5.0,
                "%g",
            )
    goal = {"metric": name, "lower_is_better": bool(lower), "count_as": count_as}
    return goal | {"answering": answering / 100} | sizes


def _rate_sizes(metric: Metric, draft: Experiment | None) -> dict[str, float | None]:
    lift = st.number_input(
        "Smallest lift worth having (points)",
        0.01,
        99.0,
        min(max(draft.smallest_lift * 100, 0.01), 99.0) if draft else 5.0,
        1.0,
        "%g",
        help="From 60% to 65% is 5 points.",
    )
    usual = st.number_input(
        f"{metric.title} today (%)",
        0.01,
        99.99,
        None,
        5.0,
        "%g",
        placeholder="Optional",
        help="Used only to work out the users needed. Left blank, the hardest case is assumed.",
    )
    if usual is None:
        return {"smallest_lift": lift / 100, "sd": draft.sd if draft else None}
    # Whichever way the rate moves, plan for the end of the move that has more spread.
    rate = min(min(usual, 100 - usual) + lift / 2, 50) / 100
    return {"smallest_lift": lift / 100, "sd": math.sqrt(rate * (1 - rate))}


def _sizes(metric: Metric, draft: Experiment | None) -> dict[str, float | None]:
    unit = "" if metric.unit == "score" else f" ({metric.unit})"
    lift = st.number_input(
        f"Smallest lift worth having{unit}",
        min_value=0.0,
        value=draft.smallest_lift if draft else 0.2 if metric.bounds else None,
        step=0.1,
        format="%g",
        key=f"lift-{metric.name}",
    )
    sd = st.number_input(
        f"Standard deviation between users{unit}",
        min_value=0.0,
        value=draft.sd if draft else usual_sd(metric),
        step=0.1,
        format="%g",
        placeholder="Optional",
        help="A guess, used only to work out the users needed.",
        key=f"sd-{metric.name}",
    )
    return {"smallest_lift": lift, "sd": sd or None}


def _choose_judging(project: Project, draft: Experiment | None, needed: bool) -> dict[str, Any]:
    names = [judge.name for judge in list_judges(project) if not judge.sees_expected]
    first = draft.judge.name if draft and draft.judge else "helpfulness" if needed else None
    with st.container(horizontal=True):
        judge = st.selectbox(
            "Judge live runs with",
            names,
            names.index(first) if first in names else None,
            placeholder="No judge",
            help="Runs are judged in the background, so your users don't wait for it.",
        )
        share = st.number_input(
            "Share of runs to judge (%)",
            0.01,
            100.0,
            max(draft.judge_share * 100, 0.01) if draft else 10.0,
            5.0,
            "%g",
            disabled=not judge,
        )
        cap = st.number_input(
            "Spend cap ($)",
            0.0,
            None,
            draft.judge_cap if draft else 5.0,
            1.0,
            disabled=not judge,
        )
    return {"judge": judge, "judge_share": share / 100, "judge_cap": cap}


def _show_users_needed(designed: Experiment) -> None:
    if needed := designed.users_needed:
        st.info(
            f"**About {needed:,} users needed** in all, for an 80% chance or better of finding a "
            "lift of that size. A larger lift shows sooner.",
            icon=":material/group:",
        )
    else:
        st.info(
            f"Each variant needs at least {MIN_USERS} users. Give a standard deviation to see how "
            "many in all, or wait for the first results."
        )
