"""An experiment's answer, the figures behind it, and how to send it traffic."""

from functools import partial
from urllib.parse import quote, urlsplit

import streamlit as st

from parts.shared.address import pick
from parts.shared.charts import NEUTRAL, chart_label, show_chart, translucent
from parts.shared.download import download_button
from parts.shared.findings import worked_out
from parts.shared.form import Form
from parts.shared.identity import signed_in
from parts.shared.navigation import page_link
from parts.shared.text import escape, show_warnings, viewer_zone
from redraft.core.address import project_query
from redraft.core.project import Project
from redraft.experiments import lifecycle, summary
from redraft.experiments.analysis import MetricResult, Report
from redraft.experiments.definition import Experiment
from redraft.experiments.judging import judging_status
from redraft.experiments.live_report import export_csv, lifts_over_time
from redraft.experiments.metrics import COUNTINGS, MEASURED, SENT
from redraft.runs.colours import variant_colours
from redraft.stats.sequential import MIN_USERS
from redraft.strategies.template import template_names

_FILLED_BY_MESSAGES = {"input", "question", "instructions"}


def show_results(project: Project, experiment: Experiment, report: Report) -> None:
    users = sum(each.users for each in report.split)
    needed = summary.users_needed_now(report) or experiment.users_needed
    goal = summary.amount(experiment.smallest_lift, experiment.primary.unit)
    if not users:
        plan = f"It needs about {needed:,} to find" if needed else "It will look for"
        st.info(escape(f"No users yet. {plan} a lift of {goal} in {experiment.primary.title}."))
        return
    box = st.error if not report.sample_ratio_ok else st.success if report.winner else st.info
    leaders = [arm for arm, verdict in report.primary.verdicts.items() if verdict == "better"]
    if not report.winner and any(map(report.broken_guardrails, leaders)):
        box = st.error
    box(escape(summary.headline(report)))
    show_warnings(summary.cautions(report))
    # More users would not mend a gap that comes from who answers, or from failed runs.
    stuck = report.primary.doubts and report.primary.blind_spots
    if needed and experiment.status != "stopped" and not (report.winner or report.futile or stuck):
        text = f"{users:,} of about {needed:,} users needed to find a lift of {goal}"
        st.progress(min(users / needed, 1.0), escape(text))

    st.subheader(escape(experiment.primary.title), anchor=False)
    st.dataframe(summary.table(report, report.primary), hide_index=True, height="content")
    st.caption(
        f"{COUNTINGS[report.primary.metric.counting or 'average']} In brackets is a 95% interval "
        "that holds however often you look."
    )
    if experiment.metric == "judge" and experiment.judge:
        judge = experiment.judge.name
        page_link("judges", "Check that this judge agrees with people", tab="trust", judge=judge)
    _show_chart(project, experiment, report, report.primary)
    _show_others(project, experiment, report)
    with st.container(horizontal=True, vertical_alignment="center"):
        download_button(
            project,
            "Download users",
            lambda path: path.write_bytes(export_csv(project, experiment)),
            f"{experiment.name}.csv",
        )
        page_link("log", "Read its runs", experiment=experiment.name)
        page_link("log", "See what went wrong", show="inbox", experiment=experiment.name)


def _show_others(project: Project, experiment: Experiment, report: Report) -> None:
    _show_metrics(
        report,
        report.guardrails,
        "Guardrails",
        "A variant that is clearly worse on one of these can't win. The interval shows how much "
        "worse it may still be.",
    )
    _show_metrics(
        report,
        report.exploratory,
        "Other metrics",
        "Exploratory: these never name a winner. Their intervals are wider, to allow for how many "
        "there are.",
    )
    filled = {each.metric.name: each for each in report.others if each.has_values}
    if filled:
        titles = {"": "None"} | {name: each.metric.title for name, each in filled.items()}
        if drawn := pick("Draw another metric over time", "metric", titles, width=360):
            _show_chart(project, experiment, report, filled[drawn])


def _show_metrics(report: Report, results: list[MetricResult], title: str, about: str) -> None:
    if not results:
        return
    st.subheader(title, anchor=False)
    if filled := [each for each in results if each.has_values]:
        st.caption(about)
        rows = [
            {"Metric": "" if position else each.metric.title}
            | {column: cell for column, cell in row.items() if column != "Users"}
            for each in filled
            for position, row in enumerate(summary.table(report, each))
        ]
        st.dataframe(rows, hide_index=True, height="content", row_height=30)
    if empty := [each.metric.title for each in results if not each.has_values]:
        st.caption(escape(f"No values yet: {', '.join(empty)}."))


def _show_chart(
    project: Project, experiment: Experiment, report: Report, result: MetricResult
) -> None:
    import plotly.graph_objects as go

    over_time = {
        arm: seen
        for arm, seen in worked_out(
            project, lifts_over_time, project, experiment, report, result
        ).items()
        if seen
    }
    if not over_time:
        return
    unit = result.metric.unit
    scale = 100 if unit == "rate" else 1
    colours = variant_colours(project, (arm.name for arm in experiment.arms))
    figure, reach = go.Figure(), [0.0]
    for arm, looks in over_time.items():
        times = [look.at.astimezone(viewer_zone()).replace(tzinfo=None) for look in looks]
        lows = [(look.lift.ci_low or 0) * scale for look in looks]
        highs = [(look.lift.ci_high or 0) * scale for look in looks]
        shared = {"legendgroup": chart_label(arm), "name": chart_label(arm)}
        figure.add_scatter(
            x=times + times[::-1],
            y=highs + lows[::-1],
            mode="none",
            fill="toself",
            fillcolor=translucent(colours[arm]),
            hoverinfo="skip",
            showlegend=False,
            **shared,
        )
        figure.add_scatter(
            x=times,
            y=[(look.lift.diff or 0) * scale for look in looks],
            mode="lines" if len(looks) > 1 else "markers",
            line_color=colours[arm],
            text=[
                chart_label(
                    f"{summary.describe_lift(look.lift, unit)}, {look.users:,} users a variant"
                )
                for look in looks
            ],
            hovertemplate="%{x|%-d %b %H:%M}<br>%{text}",
            showlegend=True,
            **shared,
        )
        # The first intervals are so wide that they would flatten all the rest.
        settled = [at for at, look in enumerate(looks) if look.users >= looks[-1].users / 12]
        reach += [end for at in settled for end in (lows[at], highs[at])]
    figure.add_hline(y=0, line_color=NEUTRAL, line_width=1)
    if result is report.primary:
        worth = experiment.smallest_lift * (-scale if experiment.lower_is_better else scale)
        reach.append(worth)
        figure.add_hline(
            y=worth,
            line_color=NEUTRAL,
            line_dash="dot",
            line_width=1,
            name="smallest lift worth having",
            showlegend=True,
        )
    room = (max(reach) - min(reach)) * 0.08
    suffix = {"rate": " (points)", "score": ""}.get(unit, f" ({unit})")
    figure.update_yaxes(
        title_text=chart_label(f"Lift over {report.baseline}{suffix}"),
        range=[min(reach) - room, max(reach) + room],
    )
    alt = f"The lift in {result.metric.title} over time, with its interval"
    show_chart(figure, key=f"over-time-{result.metric.name}", alt=alt)
    st.caption(
        f"The band is the interval as it stood at each time. A lift is confirmed once the band "
        f"leaves zero, each variant has {MIN_USERS} users, and nothing missing could explain it."
    )


def show_judging(project: Project, experiment: Experiment) -> None:
    status, notice = judging_status(project, experiment)
    if not status:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(escape(status), width="stretch")
        with st.popover("Change the cap", type="tertiary"):
            form = Form("judge's cap", experiment.name, saved=True)
            cap = form.number("Spend cap (dollars)", float(experiment.judge_cap), least=0)
            save = partial(lifecycle.set_judge_cap, project, experiment.name, cap, signed_in())
            form.action("Save the cap", save, done="Saved.")
    if notice:
        st.warning(escape(notice))


def show_sending(project: Project, experiment: Experiment, report: Report) -> None:
    address = urlsplit(st.context.url or "http://127.0.0.1:8501")
    base_url = f"{address.scheme}://{address.netloc}/v1"
    if project_query(project):
        base_url += f"/projects/{quote(project.name)}"
    used = {name for arm in experiment.arms for name in template_names(arm.variant)}
    variables = dict.fromkeys(sorted(used - _FILLED_BY_MESSAGES), "...")
    metadata = f"    metadata={variables!r},\n" if variables else ""
    token = "YOUR_TOKEN" if signed_in() else "unused"
    outcome = _example_outcome(experiment.metric)
    with st.expander("Send it traffic", expanded=not any(each.users for each in report.split)):
        st.markdown("Give this to whoever builds your application. Results appear as users arrive.")
        st.code(
            "from openai import OpenAI\n\n"
            f'client = OpenAI(base_url="{base_url}", api_key="{token}")\n'
            "reply = client.chat.completions.create(\n"
            f'    model="{experiment.name}",\n'
            '    user="customer-17",\n'
            '    messages=[{"role": "user", "content": "Where is my order?"}],\n'
            f"{metadata})\n\n"
            "# Later, when you know how it went:\n"
            f'client.post("/outcomes", cast_to=object, body={{"run_id": reply.id, {outcome}}})',
            "python",
        )
        st.caption(
            "To call the model yourself, use /v1/assign and /v1/runs. "
            "/v1/openapi.json describes them."
        )


def _example_outcome(metric: str) -> str:
    if metric == "thumbs" or metric in MEASURED:
        return '"thumbs": "up"'
    if metric in SENT:
        return f'"{metric}": {4 if metric == "csat" else True}'
    return f'"numbers": {{"{metric}": 12.5}}'
