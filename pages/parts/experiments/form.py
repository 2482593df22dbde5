"""The form for a new experiment, or a draft, with the users it will need."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from parts.experiments.controls import show_where_text_goes
from parts.shared.actions import announce
from parts.shared.form import Form
from parts.shared.identity import signed_in
from parts.shared.navigation import back_link, set_address
from parts.shared.text import escape, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.experiments import lifecycle
from redraft.experiments.definition import MOST_ARMS, Experiment
from redraft.experiments.metrics import (
    BUILT_IN,
    GUARDRAILS,
    MEASURED,
    Counting,
    Metric,
    metric_named,
    usual_sd,
)
from redraft.library.queries.judges import list_judges
from redraft.library.queries.variants import all_versions, archived_names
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
    form = Form("experiment", draft and draft.name, saved=bool(draft))
    naming = st.container()
    variants, weights = _choose_arms(project, form, draft)
    suggested = _suggest_name(variants)
    with naming:
        typed = form.text(
            "Name",
            draft.name if draft else "",
            placeholder=suggested,
            help="Your application sends this as `model`. Letters, digits and hyphens; no spaces.",
            disabled=draft is not None,
            width=360,
        )
    name = typed.strip() or suggested
    with st.container(border=True):
        goal = _choose_goal(form, draft)
    with st.container(border=True):
        judging = _choose_judging(project, form, draft, needed=goal["metric"] == "judge")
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

    with st.container(horizontal=True, vertical_alignment="center"):
        if designed:
            _offer_to_save(project, form, designed, draft)
        back_link("experiments", "Back", experiment=draft.name if draft else None)
        form.discard_button()
    if designed:
        show_where_text_goes(project, designed)


def _offer_to_save(
    project: Project, form: Form, designed: Experiment, draft: Experiment | None
) -> None:
    def offer(label: str, save: Callable[..., Experiment], **look: Any) -> None:
        form.action(
            label,
            partial(save, project, designed, signed_in(), replace=draft is not None),
            on=draft,
            then=lambda saved: set_address(experiment=saved.name),
            **look,
        )

    offer("Start", lifecycle.launch, type="primary", icon=":material/play_arrow:")
    offer("Save as a draft", lifecycle.save_draft)


def _suggest_name(variants: list[Variant]) -> str:
    joined = "-vs-".join(variant.name for variant in reversed(variants))
    return re.sub(r"[^A-Za-z0-9]+", "-", joined)[:64].strip("-") or "my-experiment"


def _reference(variant: Variant) -> str:
    return f"{variant.name}@{variant.version}"


def _choose_arms(
    project: Project, form: Form, draft: Experiment | None
) -> tuple[list[Variant], list[int]]:
    latest = {each.name: _reference(each) for each in all_variants(project)}
    versions = {_reference(v): v for own in all_versions(project).values() for v in reversed(own)}
    base, *others = [_reference(arm.variant) for arm in draft.arms] if draft else [""]
    if not draft and st.query_params.keys() & {"baseline", "variant"}:
        linked = [st.query_params.get("baseline", ""), *st.query_params.get_all("variant")]
        first, *rest = (latest.get(name, name) for name in linked)
        if unsaved := [name for name in (first, *rest) if name and name not in versions]:
            announce(f"Only saved variants can go live, and {unsaved[0]} is not saved.")
        form.put("Baseline", first or None)
        form.put("Variants to try", list(dict.fromkeys(rest))[: MOST_ARMS - 1])
        set_address(new=1)  # So that coming back changes nothing that was entered.
    in_use = {base, *others, form.entered("Baseline"), *form.entered("Variants to try", [])}
    archived = archived_names(project)
    offered = [key for key, each in versions.items() if each.name not in archived or key in in_use]

    def label(reference: str) -> str:
        variant = versions[reference]
        waiting = (variant.version or 0) > (versions[latest[variant.name]].version or 0)
        return f"{variant.name}, version {variant.version}{' (candidate)' if waiting else ''}"

    left, right = st.columns([1, 2])
    with left:
        hint = "What users get today"
        baseline = form.optional_choice(
            "Baseline", offered, base, format_func=label, placeholder=hint
        )
    with right:
        challengers = form.several(
            "Variants to try",
            offered,
            others,
            format_func=label,
            max_selections=MOST_ARMS - 1,
            placeholder="One or more",
        )
    chosen = list(dict.fromkeys([baseline, *challengers])) if baseline else []
    if len(chosen) < 2:
        return [], []
    earlier = {_reference(arm.variant): arm.weight for arm in draft.arms} if draft else {}
    with st.container(horizontal=True):
        weights = [
            form.number(
                f"Weight of {escape(label(each))}",
                earlier.get(each, 50),
                least=1,
                most=1_000_000,
                width=240,
            )
            for each in chosen
        ]
    st.caption("Share of users: " + ", ".join(f"{w / sum(weights):.0%}" for w in weights) + ".")
    return [versions[each] for each in chosen], weights


def _choose_goal(form: Form, draft: Experiment | None) -> dict[str, Any]:
    first = "thumbs" if not draft else draft.metric if draft.metric in BUILT_IN else _OWN
    with st.container(horizontal=True):
        name = form.choice(
            "Primary metric",
            [*BUILT_IN, _OWN],
            first,
            format_func=lambda each: BUILT_IN[each].title if each in BUILT_IN else each,
            help="Only this metric can name a winner.",
        )
        # The sizes are in the metric's unit, so each metric has its own.
        own, count_as = form.part(name), None
        if name == _OWN:
            typed = draft.metric if draft and first == _OWN else ""
            name = form.text("Its name", typed, placeholder="order_value").strip()
            way = form.optional_choice(
                "For each user it is",
                _COUNTINGS,
                draft.count_as if draft else None,
                format_func=_COUNTINGS.__getitem__,
                placeholder="Not sure",
                help="Left blank, it is an average, and a winner must lead on other readings too.",
            )
            count_as = None if name in BUILT_IN else way
        metric = metric_named(name, count_as)
        before = draft if draft and draft.metric == name else None
        lower = before.lower_is_better if before else metric.lower_is_better
        if metric.lower_is_better is None:
            ways = ["Higher", "Lower"]
            lower = own.choice("Better when", ways, ways[bool(lower)]) == "Lower"
    with st.container(horizontal=True):
        sizes = (_rate_sizes if metric.unit == "rate" else _sizes)(own, metric, before)
        answering = 100.0
        if name not in MEASURED and not metric.counts_everyone:
            label = "Users who will give this outcome (%)"
            answering = _percent(own, label, before.answering if before else 1)
    start = list(draft.guardrails if draft else GUARDRAILS)
    directed = [each.name for each in BUILT_IN.values() if each.lower_is_better is not None]
    guardrails = form.several(
        "Guardrails",
        list(dict.fromkeys([*directed, *start, *form.entered("Guardrails", [])])),
        start,
        format_func=lambda each: BUILT_IN[each].title if each in BUILT_IN else each,
        accept_new_options=True,
        placeholder="None",
        help="A variant that is clearly worse on one of these can't win. For a number of your "
        "own, type its name and the better way, as in refunds:lower.",
    )
    goal = {
        "guardrails": guardrails,
        "metric": name,
        "lower_is_better": bool(lower),
        "count_as": count_as,
    }
    return goal | {"answering": answering / 100} | sizes


def _percent(form: Form, label: str, share: float, **look: Any) -> float:
    start = round(share * 100.0, 10)
    return form.number(label, start, **{"step": 5.0, "least": 0.01, "most": 100} | look)


def _rate_sizes(form: Form, metric: Metric, draft: Experiment | None) -> dict[str, float | None]:
    lift = _percent(
        form,
        "Smallest lift worth having (points)",
        draft.smallest_lift if draft else 0.05,
        step=1.0,
        most=99,
        help="From 60% to 65% is 5 points.",
    )
    usual = form.optional_number(
        f"{escape(metric.title)} today (%)",
        key="today",
        step=5.0,
        least=0.01,
        most=99.99,
        placeholder="Optional",
        help="Used only to work out the users needed. Left blank, the hardest case is assumed.",
    )
    if usual is None:
        return {"smallest_lift": lift / 100, "sd": draft.sd if draft else None}
    # Whichever way the rate moves, plan for the end of the move that has more spread.
    rate = min(min(usual, 100 - usual) + lift / 2, 50) / 100
    return {"smallest_lift": lift / 100, "sd": math.sqrt(rate * (1 - rate))}


def _sizes(form: Form, metric: Metric, draft: Experiment | None) -> dict[str, float | None]:
    unit = "" if metric.unit == "score" else f" ({metric.unit})"
    usual = draft.smallest_lift if draft else 0.2 if metric.bounds else None
    lift = form.optional_number(f"Smallest lift worth having{unit}", usual, step=0.1, above=0)
    sd = form.optional_number(
        f"Standard deviation between users{unit}",
        draft.sd if draft else usual_sd(metric),
        step=0.1,
        least=0,
        placeholder="Optional",
        help="A guess, used only to work out the users needed.",
    )
    return {"smallest_lift": lift, "sd": sd or None}


def _choose_judging(
    project: Project, form: Form, draft: Experiment | None, needed: bool
) -> dict[str, Any]:
    names = [judge.name for judge in list_judges(project) if not judge.sees_expected]
    first = draft.judge.name if draft and draft.judge else "helpfulness" if needed else None
    with st.container(horizontal=True):
        judge = form.optional_choice(
            "Judge live runs with",
            names,
            first,
            placeholder="No judge",
            help="Runs are judged in the background, so your users don't wait for it.",
        )
        usual = max(draft.judge_share, 0.0001) if draft else 0.1
        share = _percent(form, "Share of runs to judge (%)", usual, disabled=not judge)
        dollars = float(draft.judge_cap) if draft else 5.0
        cap = form.number("Spend cap ($)", dollars, least=0, disabled=not judge)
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
