"""Starting, pausing, stopping, promoting and rolling back, and the record of who did."""

from functools import partial

import streamlit as st

from parts.shared.identity import signed_in
from parts.shared.navigation import go_to
from parts.shared.text import escape, format_when, show_error
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.experiments import lifecycle
from redraft.experiments.analysis import Report
from redraft.experiments.definition import Experiment
from redraft.experiments.releases import Event, Release, list_events, live_names
from redraft.experiments.switches import Switch, switches_of, switches_of_deleting

_BADGES = {"draft": "gray", "running": "green", "paused": "orange", "stopped": "gray"}
_TRAFFIC = {
    "draft": "Until it starts, everyone gets the baseline and nothing is counted.",
    "running": "",
    "paused": "Everyone gets the baseline, and new runs are not counted.",
    "stopped": "Everyone gets the promoted variant if there is one, and otherwise the baseline.",
}


def show_controls(project: Project, experiment: Experiment, report: Report) -> None:
    name, status = experiment.name, experiment.status
    arms = " · ".join(
        f"**{escape(arm.variant.name)}**, version {arm.variant.version}: "
        f"{arm.weight / sum(experiment.weights):.0%} of users"
        for arm in experiment.arms
    )
    action = None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":{_BADGES[status]}-badge[{status.capitalize()}] {arms}", width="stretch")
        if status in ("draft", "paused"):
            label = "Start" if status == "draft" else "Resume"
            icon = ":material/play_arrow:"
            if st.button(label, icon=icon, type="secondary" if report.winner else "primary"):
                action = partial(lifecycle.start, project)
        if status == "running" and st.button("Pause", icon=":material/pause:"):
            action = partial(lifecycle.pause, project)
        if status in ("running", "paused"):
            with st.popover("Stop", icon=":material/stop:"):
                st.write("It can't be started again. Everyone will get the baseline.")
                if st.button("Stop for good"):
                    action = partial(lifecycle.stop, project)
        if status == "draft":
            _show_draft_buttons(project, name)
        else:
            _show_promote(project, experiment, report)
    if _TRAFFIC[status]:
        st.caption(_TRAFFIC[status])
    if status in ("draft", "paused"):
        show_where_text_goes(project, experiment)
    if action:
        with st.spinner("One moment"):
            action(name, signed_in())
        st.rerun()


def show_where_text_goes(project: Project, experiment: Experiment) -> None:
    try:
        st.caption(escape(lifecycle.sent_to(project, experiment)))
    except RedraftError as error:
        st.caption(escape(str(error)))


def _show_draft_buttons(project: Project, name: str) -> None:
    if st.button("Edit", icon=":material/edit:"):
        go_to("experiments", edit=name)
    with st.popover("Delete", icon=":material/delete:"):
        if _confirm("Delete the draft", name, switches_of_deleting(project, name)):
            lifecycle.delete_draft(project, name)
            go_to("experiments")


def _confirm(label: str, about: object, switches: list[Switch], *, disabled: bool = False) -> bool:
    """The key holds what was said, so a press counts for nothing once that is out of date."""
    sentences = [each.sentence for each in switches] or ["No name will serve anything different."]
    st.markdown("\n".join(f"- {escape(each)}" for each in sentences), width=440)
    return st.button(label, key=fingerprint([label, about, sentences]), disabled=disabled)


def _show_promote(project: Project, experiment: Experiment, report: Report) -> None:
    urged = report.winner not in (None, report.baseline) and experiment.status != "stopped"
    arms = [arm.name for arm in experiment.arms]
    # The key closes the popover once its work is done.
    key = f"promote-{experiment.name}-{len(list_events(project))}"
    icon = ":material/rocket_launch:"
    with st.popover("Promote", icon=icon, type="primary" if urged else "secondary", key=key):
        arm = st.selectbox("Variant", arms, arms.index(report.winner) if report.winner else 1)
        known = list(live_names(project))
        live_name = st.selectbox(
            "Live name",
            known or ["production"],
            0 if len(known) < 2 else None,
            accept_new_options=True,
            placeholder="Choose or type a name",
            help="Your application sends this as `model`. Type a new name to make another.",
        )
        sure = arm == report.winner or st.checkbox(f"{escape(arm)} has not won. Promote it anyway")
        if not live_name:
            return
        try:
            lifecycle.check_live_name(project, live_name)
        except RedraftError as error:
            show_error(error)
            return
        st.caption("This stops the experiment. You can roll back.")
        switches = switches_of(project, Event(experiment.name, "promoted", "", live_name, arm))
        if _confirm("Promote now", [live_name, arm], switches, disabled=not sure):
            force = arm != report.winner
            lifecycle.promote(project, experiment.name, live_name, arm, signed_in(), force=force)
            st.rerun()


def show_live_names(project: Project, experiment: Experiment) -> None:
    """The live names that serve, or have served, one of this experiment's arms."""
    involved = {
        each.live_name for each in list_events(project) if each.experiment == experiment.name
    }
    for live_name, releases in live_names(project).items():
        if live_name not in involved:
            continue
        serving = releases[-1]
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{escape(live_name)}** serves {_describe(serving)}.", width="stretch")
            if len(releases) > 1:
                with st.popover("Roll back", icon=":material/undo:"):
                    st.write(f"Go back to {_describe(releases[-2])}?")
                    switches = switches_of(project, lifecycle.rolling_back(project, live_name))
                    if _confirm("Roll back now", [live_name, len(releases)], switches):
                        lifecycle.roll_back(project, live_name, signed_in(), undoing=serving)
                        st.rerun()


def _describe(release: Release) -> str:
    variant = release.arm.variant
    text = f"{escape(variant.name)} version {variant.version}"
    if release.event is None:
        return f"{text}, the baseline of {escape(release.experiment)}"
    who, when = escape(release.event.who), format_when(release.event.happened_at)
    return f"{text}, promoted from {escape(release.experiment)} by {who} on {when}"


def show_record(project: Project, experiment: Experiment) -> None:
    rows = [
        {
            "When": format_when(event.happened_at),
            "Who": event.who,
            "What": event.action.capitalize()
            + (f": {event.live_name} serves {event.arm}" if event.live_name else ""),
            "Note": event.note,
        }
        for event in reversed(list_events(project))
        if event.experiment == experiment.name
    ]
    with st.expander("Who did what"):
        st.dataframe(rows, hide_index=True)
