"""Starting, pausing, stopping, promoting and rolling back, and the record of who did."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from parts.shared.actions import action, confirm
from parts.shared.form import Form
from parts.shared.identity import signed_in
from parts.shared.navigation import page_link, set_address
from parts.shared.text import escape, format_when, show_error, show_lists
from redraft.core.errors import RedraftError
from redraft.core.project import Project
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
    who, shown = signed_in(), repr(experiment)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"{experiment_badge(experiment)} {arms}", width="stretch")
        if status in ("draft", "paused"):
            action(
                "Start" if status == "draft" else "Resume",
                partial(lifecycle.start, project, name, who),
                on=shown,
                icon=":material/play_arrow:",
                type="secondary" if report.winner else "primary",
            )
        if status == "running":
            pause = partial(lifecycle.pause, project, name, who)
            action("Pause", pause, on=shown, icon=":material/pause:")
        if status in ("running", "paused"):
            confirm(
                "Stop",
                "Stop for good",
                partial(lifecycle.stop, project, name, who),
                question=f"{name} can't be started again. Everyone will get the baseline.",
                on=shown,
                icon=":material/stop:",
            )
        if status == "draft":
            page_link("experiments", "Edit", edit=name)
            confirm(
                "Delete",
                "Delete the draft",
                partial(lifecycle.delete_draft, project, name),
                question=f"Delete the draft {name}?",
                lists=_switches(switches_of_deleting(project, name)),
                on=shown,
                then=lambda _: set_address(),
                icon=":material/delete:",
            )
        else:
            _show_promote(project, experiment, report)
    if _TRAFFIC[status]:
        st.caption(_TRAFFIC[status])
    if status in ("draft", "paused"):
        show_where_text_goes(project, experiment)


def experiment_badge(experiment: Experiment) -> str:
    return f":{_BADGES[experiment.status]}-badge[{experiment.status.capitalize()}]"


def show_where_text_goes(project: Project, experiment: Experiment) -> None:
    try:
        st.caption(escape(lifecycle.sent_to(project, experiment)))
    except RedraftError as error:
        st.caption(escape(str(error)))


def _switches(switches: list[Switch]) -> dict[str, Sequence[str]]:
    sentences = [each.sentence for each in switches]
    return {"What is served": sentences or ["No name will serve anything different."]}


def _show_promote(project: Project, experiment: Experiment, report: Report) -> None:
    urged = report.winner not in (None, report.baseline) and experiment.status != "stopped"
    arms = [arm.name for arm in experiment.arms]
    # The key closes the popover once its work is done.
    key = f"promote-{experiment.name}-{len(list_events(project))}"
    icon = ":material/rocket_launch:"
    with st.popover("Promote", icon=icon, type="primary" if urged else "secondary", key=key):
        form = Form("promote", experiment.name)
        arm = form.choice("Variant", arms, report.winner or arms[1])
        known = list(live_names(project)) or ["production"]
        live_name = form.optional_choice(
            "Live name",
            known,
            known[0] if len(known) == 1 else None,
            accept_new_options=True,
            placeholder="Choose or type a name",
            help="Your application sends this as `model`. Type a new name to make another.",
        )
        force = arm != report.winner
        sure = not force or form.check(f"{escape(arm)} has not won. Promote it anyway")
        if not live_name:
            return
        try:
            lifecycle.check_live_name(project, live_name)
        except RedraftError as error:
            show_error(error)
            return
        st.caption("This stops the experiment. You can roll back.")
        switches = switches_of(project, Event(experiment.name, "promoted", "", live_name, arm))
        show_lists(said := _switches(switches))
        form.action(
            "Promote now",
            partial(
                lifecycle.promote,
                project,
                experiment.name,
                live_name,
                arm,
                signed_in(),
                force=force,
            ),
            on=[live_name, arm, sure, force, said],
            disabled=not sure,
        )


def show_live_names(project: Project, experiment: Experiment | None = None) -> None:
    """The live names that serve, or have served, one of this experiment's arms. Or all of them."""
    own = (
        e.live_name for e in list_events(project) if experiment and e.experiment == experiment.name
    )
    involved = set(own)
    for live_name, releases in live_names(project).items():
        if experiment and live_name not in involved:
            continue
        serving = releases[-1]
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape(live_name)}** serves {escape(_describe(serving))}.", width="stretch"
            )
            if len(releases) > 1:
                confirm(
                    "Roll back",
                    "Roll back now",
                    partial(lifecycle.roll_back, project, live_name, signed_in(), undoing=serving),
                    question=f"Go back to {_describe(releases[-2])}?",
                    lists=_switches(
                        switches_of(project, lifecycle.rolling_back(project, live_name))
                    ),
                    on=[live_name, serving],
                    icon=":material/undo:",
                )


def _describe(release: Release) -> str:
    variant = release.arm.variant
    text = f"{variant.name} version {variant.version}"
    if release.event is None:
        return f"{text}, the baseline of {release.experiment}"
    who, when = release.event.who, format_when(release.event.happened_at)
    return f"{text}, promoted from {release.experiment} by {who} on {when}"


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
