"""The verdict on a judge, and the evidence for it."""

from typing import TYPE_CHECKING

import streamlit as st

from parts.shared.address import pager, pick
from parts.shared.charts import ACCENT, show_chart, translucent
from parts.shared.findings import worked_out
from parts.shared.judge_trust import ICONS
from parts.shared.navigation import page_link, run_link
from parts.shared.text import (
    count,
    escape,
    format_percent,
    format_when,
    shorten,
    show_plain,
    show_text,
)
from redraft.core.project import Project
from redraft.review import choices as review_choices
from redraft.review.calibration import Calibration, label_of, length_sentence
from redraft.review.corrected import correct_variants, mean_sentence
from redraft.review.queries.calibration import choices_by_people, evals_judged_by
from redraft.review.queries.labels import SCALE, Answer, answer_texts
from redraft.scorers.judges.rubric import Judge
from redraft.stats.agreement import Rate
from redraft.stats.wording import format_value

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_PAGE_SIZE = 5
_FIGURES = {
    "exact": ("Same score", "How often the judge and a person gave exactly the same score."),
    "kappa": ("Agreement (kappa)", "Exact agreement beyond chance: 0 is chance and 1 is perfect."),
    "weighted_kappa": (
        "Closeness (weighted kappa)",
        "Kappa where a near miss counts for less than a far one.",
    ),
    "spearman": (
        "Ranking (Spearman)",
        "Whether the judge ranks answers as people do, from −1 to 1.",
    ),
    "kendall": (
        "Pair order (Kendall)",
        "Whether the judge orders pairs of answers as people do, from −1 to 1.",
    ),
}


def show_verdict(found: Calibration) -> None:
    trust = found.trust
    with st.container(border=True):
        st.markdown(f"{ICONS[trust.verdict]} **{trust.headline}:** {escape(trust.reason)}")
        for note in found.notes:
            st.caption(escape(note))
        if trust.verdict == "too_few_scores":
            page_link("settings", "Keys and models are in Settings")
            return
        label = "Label more answers" if found.answers else "Label answers"
        with st.container(horizontal=True):
            page_link("judges", label, tab="review", judge=found.judge.name)
            if found.counted:
                page_link(
                    "judges",
                    "Edit the rubric, then test it on these labels",
                    judge=found.judge.name,
                )


def show_figures(found: Calibration) -> None:
    trust = found.trust
    columns = st.expander("Kappa and other figures", type="compact").columns(5)
    for column, (name, (label, meaning)) in zip(columns, _FIGURES.items(), strict=True):
        value = getattr(trust.agreement, name)
        column.metric(
            label, format_percent(value, 0) if name == "exact" else _two(value), help=meaning
        )

    chart, findings = st.columns(2, gap="large")
    with chart:
        st.subheader("Judge against people", anchor=False)
        show_chart(_confusion_figure(found), key="trust_confusion", height=340)
    with findings:
        st.subheader("Where it goes wrong", anchor=False)
        for title, rate, did, of in [
            ("False passes", trust.false_passes, "passed", "failed"),
            ("False fails", trust.false_fails, "failed", "passed"),
        ]:
            text = f"People have {of} none of the answers."
            if rate and rate.total:
                text = f"Of the answers that people {of}, it {did} {_rate(rate)}."
            st.markdown(f"**{title}.** {text}")
        st.markdown(f"**Length.** {length_sentence(found.length_bias)}")
        people = found.between_people
        if people.n:
            st.markdown(
                f"**Between people.** On {count(people.n, 'answer')} labelled twice, they gave the "
                f"same score {people.exact:.0%} of the time (kappa {_two(people.kappa)}, weighted "
                f"{_two(people.weighted_kappa)}). If people disagree, the rubric is unclear."
            )
        else:
            st.markdown("**Between people.** No answer has been labelled by two people.")
            page_link(
                "judges",
                "Give a second opinion",
                tab="review",
                judge=found.judge.name,
                queue="second_opinion",
            )


def show_corrected(project: Project, judge: Judge) -> None:
    st.subheader("Corrected scores", anchor=False)
    evals = {
        row["eval_id"]: f"{row['name']} · {format_when(row['created_at'])}"
        for row in evals_judged_by(project, judge.name, judge.version)
    }
    if not evals:
        st.caption("No eval uses this version yet. Run one with it, or score one again in Compare.")
        return
    st.caption(
        "What people would have given the whole eval: the judge's scores, corrected by the "
        "randomly drawn labels. The intervals hold even when the judge is biased."
    )
    eval_id = pick("Eval", "eval", evals, next(iter(evals)), width=480)
    variants = worked_out(project, correct_variants, project, judge, eval_id)
    means = {name: each["value"] for name, each in variants.items()}
    if not any(each.figure for each in means.values()):
        reasons = (each.sentence for each in means.values())
        st.markdown(escape(next(reasons, "The judge has scored none of this eval's answers.")))
        page_link(
            "judges", "Label this eval's answers", tab="review", judge=judge.name, eval=eval_id
        )
        return
    rows = []
    for name, mean in means.items():
        rate = variants[name]["passed"]
        rows.append(
            {
                "Variant": name,
                "Judge's mean": format_value(mean.uncorrected),
                "Corrected mean": mean_sentence(mean.figure) if mean.figure else "–",
                "Judge's pass rate": format_value(rate.uncorrected, "rate"),
                "Corrected pass rate": mean_sentence(rate.figure, "rate") if rate.figure else "–",
                "Labelled": f"{mean.figure.labelled:,} of {mean.figure.cases:,}"
                if mean.figure
                else "–",
            }
        )
    st.dataframe(rows, hide_index=True)
    for name, mean in means.items():
        if mean.figure is None:
            st.caption(escape(f"{name}. {mean.sentence}"))
    if len(means) > 1:
        page_link("compare", "See the corrected difference in Compare", eval=eval_id)


def show_disagreements(project: Project, found: Calibration) -> None:
    rows = found.disagreements
    if not rows:
        return
    st.subheader("Worst disagreements", anchor=False)
    st.caption("Read the judge's reasons to see what the rubric leaves unclear.")
    listing = st.container()
    offset = pager(len(rows), _PAGE_SIZE)
    shown = rows[offset : offset + _PAGE_SIZE]
    texts = answer_texts(project, [row["run_id"] for row in shown])
    for row in shown:
        text = texts[Answer(row["run_id"], row["round"])]
        scores = f"**Judge {row['score']:g}, person {label_of(row)}**"
        with listing.expander(f"{scores} · {escape(shorten(text['question'], 90))}"):
            show_plain(text["question"], muted=True)
            answer, views = st.columns(2, gap="medium")
            with answer:
                show_text(text["answer"])
                run_link(row["run_id"])
            with views:
                st.caption(f"The judge gave {row['score']:g}")
                show_text(row["reason"])
                for label in row["labels"]:
                    st.caption(f"{escape(label['labeller'])} gave {label['value']}")
                    if label["comment"]:
                        show_plain(label["comment"])


def show_peoples_choices(project: Project, judge: Judge | None) -> None:
    choices = (
        choices_by_people(project, judge.name, judge.version)
        if judge
        else choices_by_people(project)
    )
    if not choices:
        return
    st.subheader("A or B", anchor=False)
    for each in review_choices.tally_choices(choices):
        st.markdown(f"**{escape(each.where)}.** {escape(each.sentence)}")
    if (rate := review_choices.agreement_with_scores(choices)).total:
        st.markdown(f"Where this judge's scores differ, it sides with people on {_rate(rate)}.")
    for version, rate in review_choices.agreement_with_pairwise(project, choices).items():
        st.markdown(f"The pairwise judge {escape(version)} sides with people on {_rate(rate)}.")


def _confusion_figure(found: Calibration) -> "Figure":
    import plotly.graph_objects as go

    counts, scale = found.confusion, list(SCALE)
    figure = go.Figure(
        go.Heatmap(
            z=counts,
            x=scale,
            y=scale,
            text=[[str(each or "") for each in row] for row in counts],
            texttemplate="%{text}",
            textfont={"size": 14, "color": "#111"},
            zmin=0,
            colorscale=[[0, translucent(ACCENT, 0.06)], [1e-6, "#dbe4f8"], [1, "#7fa0ea"]],
            showscale=False,
            xgap=2,
            ygap=2,
            hovertemplate="People %{y}, judge %{x}: %{z}<extra></extra>",
        )
    )
    line = {"line_dash": "dot", "line_color": "#8a93a6", "line_width": 1.5}
    figure.add_vline(found.judge.pass_mark - 0.5, **line)
    figure.add_hline(found.judge.pass_mark - 0.5, **line)
    axis = {"dtick": 1, "showgrid": False}
    return figure.update_layout(
        xaxis=axis | {"title": "The judge's score (dotted: the pass mark)"},
        yaxis=axis | {"title": "People's label"},
        margin={"t": 4},
    )


def _two(value: float | None) -> str:
    return "–" if value is None else f"{round(value, 2) + 0.0:.2f}".replace("-", "−")


def _rate(rate: Rate) -> str:
    return (
        f"{rate.count:,} of {rate.total:,}: {rate.rate:.0%} "
        f"(95% interval {rate.ci_low:.0%} to {rate.ci_high:.0%})"
    )
