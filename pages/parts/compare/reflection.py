"""Did reflection help? First drafts against delivered answers, for a variant that revises."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from parts.compare.choices import View, studied
from parts.shared.address import pager, pick, pick_group
from parts.shared.form import Form
from parts.shared.judge_trust import show_judge_trust
from parts.shared.limits import choose_limits
from parts.shared.navigation import empty_state, open_runs, run_link, set_address, whole_query
from parts.shared.progress import show_judging
from parts.shared.run.view import show_rounds
from parts.shared.text import count, escape, shorten
from parts.shared.verdicts import chart, show_table, verdict_card
from redraft.comparisons.queries import EvalScorer
from redraft.comparisons.reflection import charts
from redraft.comparisons.reflection.analysis import (
    Reflection,
    cost_sentence,
    critic_sentences,
    flow_labels,
    rival_sentences,
)
from redraft.comparisons.reflection.noise import job_key, next_sample, noise_floor, noise_job
from redraft.comparisons.tables import rounds_table
from redraft.comparisons.trust import reflection_trust
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.jobs.background import state_of
from redraft.library.queries.judges import load_judge_version
from redraft.models.destinations import sent_to
from redraft.runs.queries.records import load_runs

_PAGE_SIZE = 2


def show_reflection(project: Project, view: View) -> None:
    revising = [label for label, side in view.study.sides.items() if side.revises]
    if not revising:
        _offer_critic(view)
        return
    if not view.measure.scorers:
        st.info("Reflection is measured by a scorer. Choose one under “Compare on”.")
        return
    variant = revising[0]
    if len(revising) > 1:
        variant = pick("Variant", "of", revising, clears=["flow"], width=320)
    reflection = studied(project, "reflection", view.study.reflection, view.measure, variant)
    _show_verdict(view, reflection)
    if reflection.runs:
        _show_flows(project, view, reflection)
        _show_rounds_worth(view, reflection)
        _show_critic(reflection)
        _show_rivals(project, view, reflection)


def _offer_critic(view: View) -> None:
    """Link to the same eval again, with a critic added to the variant that did best."""
    findings, record = view.findings, view.study.evals[0]
    leader = next((e.variant for e in findings.ranked if e.comparison.verdict == "better"), None)
    label = leader or findings.baseline
    reference = view.study.reference(label)
    title = "No variant here revises its answers"
    text = "Add a critic, to see which answers it fixes and which it breaks."
    if not (reference and record.suite_version):
        empty_state(title, text, "compare", "Run an eval", new=1, critic=1)
        return
    empty_state(
        title,
        text,
        "compare",
        f"Try {escape(label)} with a critic",
        new=1,
        again=record.eval_id,
        variant=reference,
        critic=1,
    )


def _show_verdict(view: View, reflection: Reflection) -> None:
    graders = ", ".join(view.measure.scorer_names)
    with verdict_card(
        reflection.comparison.verdict,
        reflection.sentence,
        f"{reflection.basis} Graded by {graders}, never by the critic.",
        reflection.warnings,
        lead=reflection.tally,
    ):
        for note in reflection_trust(view.study, view.measure, reflection.variant):
            said = note.corrected in reflection.sentence
            show_judge_trust(replace(note, corrected="") if said else note)


def _show_flows(project: Project, view: View, reflection: Reflection) -> None:
    labels = flow_labels(reflection.has_pass_mark)
    key = view.key("flow", reflection.variant, view.measure.metric.name)
    clicked = chart(
        charts.flow_chart(reflection),
        "What happened to each first draft",
        key=f"{key}-chart",
        clickable=True,
    )
    flow = next((point["customdata"][0] for point in clicked if point.get("customdata")), None)
    # The chart keeps its selection, so only a new click may overrule the buttons.
    if flow != st.session_state.get(f"{key}-clicked"):
        st.session_state[f"{key}-clicked"] = flow
        if flow:
            set_address(**whole_query() | {"flow": flow, "page": None})
    titles: dict[str, str] = {
        each: f"{label} ({len(reflection.flows[each]):,})" for each, label in labels.items()
    }
    picked = pick_group("Click a group to read its runs", "flow", titles)
    if chosen := next((each for each in labels if each == picked), None):
        _show_runs(
            project,
            reflection.flows[chosen],
            f"{labels[chosen]}: {reflection.variant}",
            key + chosen,
        )
    for judge in view.measure.judges if reflection.revised else ():
        _show_noise(project, view, reflection, judge)


def _show_runs(project: Project, run_ids: list[str], title: str, key: str) -> None:
    if not run_ids:
        st.caption("There are no such runs.")
        return
    holder = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        offset = pager(len(run_ids), _PAGE_SIZE)
        if st.button("List them in the log", key=f"{key}-log", icon=":material/list:"):
            open_runs(run_ids, title)
    for run in load_runs(project, run_ids[offset : offset + _PAGE_SIZE]):
        with holder.container(border=True, gap="xsmall"):
            st.markdown(f"**{escape(shorten(run.question, 400))}**")
            if run.case.expected:
                st.caption(escape(f"Expected: {shorten(run.case.expected, 400)}"))
            show_rounds(run, key)
            run_link(run.run_id)


def _show_noise(project: Project, view: View, reflection: Reflection, judge: EvalScorer) -> None:
    side = view.study.sides[reflection.variant]
    key = job_key(side, judge)
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**How much of this is noise from the judge {escape(judge.name)}?**")
        if state := state_of(project, key):
            job = partial(noise_job, project, side, judge)
            show_judging(project, key, state, lambda limits: job(state.order["sample"], limits))
            if state.status == "running":
                return
        if floor := noise_floor(project, side, view.measure, judge, reflection):
            st.markdown(escape(floor.sentence))
            st.caption(
                "Noise swells both groups alike, and the net change's interval allows for it. This "
                "is a floor: a judge can waver more when an answer is reworded."
            )
        elif not state:
            st.caption(
                "A judge that wavers makes answers look fixed and broken when nothing has changed. "
                "Have it grade a sample again to see how often. Your scores stay as they are."
            )
        if not (sample := next_sample(project, side, judge, reflection)):
            return
        if not state:
            with st.expander("Speed and spend cap", type="compact"):
                limits = choose_limits(form := Form(key))
            label = f"Judge {count(len(sample), 'more answer' if floor else 'answer')} again"
            form.action(
                label,
                lambda: noise_job(project, side, judge, sample, limits).start(),
                on=sample,
                icon=":material/replay:",
            )
        with suppress(RedraftError):  # The button says what is wrong.
            choice = load_judge_version(project, judge.name, judge.version).choice
            st.caption(escape(sent_to([("judge", choice)])))


def _show_rounds_worth(view: View, reflection: Reflection) -> None:
    curve, colour = reflection.curve, view.colours[reflection.variant]
    st.subheader("How many revisions are worth paying for?", anchor=False)
    st.markdown(f"**{escape(curve.advice)}** {escape(cost_sentence(reflection))}")
    if len(curve.steps) < 2:
        return
    left, right = st.columns(2, gap="large")
    with left:
        caption = "A run that stopped keeps its answer in later rounds."
        if curve.left_out:
            caption += f" Left out: {count(curve.left_out, 'run')} with an unscored round."
        chart(charts.quality_by_round_chart(reflection, colour), "Quality by round", caption)
    if figure := charts.cost_by_round_chart(reflection, colour):
        with right:
            chart(figure, "Cumulative cost", "The first draft is counted without its critique.")
    with st.expander("Figures by round"):
        show_table(rounds_table(reflection))


def _show_critic(reflection: Reflection) -> None:
    sentences = critic_sentences(reflection)
    if not sentences:
        return
    st.subheader("How good is the critic?", anchor=False)
    mistakes = {
        "Accepted a failing answer": reflection.accepted_failing,
        "Sent back a passing answer": reflection.sent_back_passing,
    }
    columns = st.columns(2, border=True)
    for column, (title, mistake), sentence in zip(
        columns, mistakes.items(), sentences, strict=True
    ):
        with column.container(gap="xsmall"):
            st.metric(title, "–" if mistake.rate is None else f"{mistake.rate:.0%}")
            st.caption(escape(sentence))
            if mistake.run_ids and st.button("List these runs", key=title, icon=":material/list:"):
                open_runs(mistake.run_ids, f"{title}: {reflection.variant}")


def _show_rivals(project: Project, view: View, reflection: Reflection) -> None:
    st.subheader("Is it better than spending the money another way?", anchor=False)
    others = [label for label in view.study.sides if label != reflection.variant]
    if not others:
        st.caption(
            "Run a rival on the same cases, such as self-consistency, which simply samples more. "
            "Then add that eval above."
        )
        return
    findings = studied(
        project, "rivals", view.study.compare, view.measure, reflection.variant, others
    )
    st.caption(f"Each of the others is held against “{escape(reflection.variant)}”.")
    st.markdown("\n".join(f"- {escape(sentence)}" for sentence in rival_sentences(findings)))
    rivals = [findings.summaries[name] for name in others]
    if figure := charts.rivals_chart(reflection, rivals, view.colours):
        chart(
            figure,
            "Quality at measured cost",
            "The line starts at the first draft and marks each limit on revisions.",
        )
