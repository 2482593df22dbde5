"""What other settings for stopping would have done, and saving the recommended one."""

from functools import partial

import streamlit as st

from parts.compare.choices import View
from parts.shared.actions import action
from parts.shared.findings import worked_out
from parts.shared.navigation import page_link
from parts.shared.text import count, escape
from parts.shared.verdicts import chart, show_table
from redraft.comparisons.reflection.analysis import Reflection, cost_sentence, rival_sentences
from redraft.comparisons.reflection.charts import what_if_chart
from redraft.comparisons.reflection.replay import Setting
from redraft.comparisons.tables import what_if_table
from redraft.core.project import Project
from redraft.library.queries.variants import (
    current_variant,
    load_variant,
    propose_variant,
    save_variant,
)
from redraft.library.variants import make_variant


def show_what_if(project: Project, view: View, reflection: Reflection) -> None:
    found = reflection.what_if
    st.subheader("What if it stopped sooner?", anchor=False)
    st.markdown(f"**{escape(found.headline)}** {escape(found.reasons)}")
    if found.advice and (setting := found.advice.point.setting):
        _offer_to_save(project, view.study.reference(reflection.variant), setting)
    others = [label for label in view.study.sides if label != reflection.variant]
    findings = view.findings
    if others:
        findings = worked_out(project, view.study.compare, view.measure, reflection.variant, others)
    if figure := what_if_chart(reflection, [findings.summaries[n] for n in others], view.colours):
        caption = "Replayed from the stored rounds, with no model call. Lines are 95% intervals."
        if found.left_out:
            caption += f" Left out: {count(found.left_out, 'run')} with an unscored round."
        chart(figure, "Quality against cost, for each setting", caption)
    st.caption(escape(f"{cost_sentence(reflection)} {found.limits}"))
    if found.points:
        with st.expander("Every setting"):
            show_table(what_if_table(reflection))
    if not view.study.evals:
        return
    st.subheader("Is it better than spending the money another way?", anchor=False)
    if not others:
        st.caption(
            "Run a rival on the same cases, such as self-consistency, which simply samples more. "
            "Then add that eval above."
        )
        return
    st.caption(f"Each of the others is held against “{escape(reflection.variant)}”.")
    st.markdown("\n".join(f"- {escape(sentence)}" for sentence in rival_sentences(findings)))


def _offer_to_save(project: Project, reference: str | None, setting: Setting) -> None:
    """Over the version that ran. If the variant has moved on since, it becomes a candidate."""
    name, _, version = (reference or "").rpartition("@")
    if not (reference and (current := current_variant(project, name))):
        st.caption("This variant was not saved, so make the change where it is defined.")
        return
    ran = load_variant(project, name, int(version))
    changed = make_variant(ran.model_dump() | setting.changes | {"version": None})
    if changed.content_hash == current.content_hash:
        page_link("variants", escape(f"{name} has this setting"), variant=name)
        return
    label, save = "Save it as a new version", partial(save_variant, after=current.version)
    if current.version != ran.version:
        label, save = "Save it as a candidate version", partial(propose_variant)
    action(
        label,
        partial(save, project, changed),
        on=[name, current.version, setting],
        done=lambda saved: f"Saved as version {saved.version} of {name}.",
        type="primary",
    )
