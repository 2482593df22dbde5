"""What the critic in the editor is sent, and what it makes of a stored answer."""

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import show_destinations
from parts.shared.navigation import page_link
from parts.shared.run.critique import show_critique, verdict_badges
from parts.shared.text import distinct, shorten, show_error, show_text
from parts.variants.preview import show_messages
from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Case, Round, Run, Variant
from redraft.jobs.background import run_sync
from redraft.jobs.progress import Progress
from redraft.runs.critic_trial import critic_messages, try_critic
from redraft.runs.queries.log import find_runs, summarise_runs
from redraft.runs.queries.records import load_run
from redraft.runs.selection import Selection
from redraft.strategies import find_strategy
from redraft.strategies.template import critic_names, template_names

_RECENT_RUNS = 50


def show_critic_trial(project: Project, variant: Variant, key: str) -> None:
    if not find_strategy(variant.strategy).critic_request:
        return
    title = "See what the critic is sent, and try it"
    box = st.expander(title, key=f"{key}:critic", on_change="rerun")
    if not box.open:
        return
    with box:
        form = Form("try a critic", key)
        stored = _pick_run(project, form, variant)
        try:
            messages = critic_messages(project, variant, stored or _blank_run(variant))
        except RedraftError as error:
            show_error(error)
            return
        sent, said = st.columns(2, gap="medium")
        with sent.container(height=420, border=False):
            show_messages(messages)
        with said:
            if stored:
                _show_trial(project, form, variant, stored)
            else:
                page_link("ask", "Ask a question, to have an answer to try it on")


def _pick_run(project: Project, form: Form, variant: Variant) -> Run | None:
    """The variant's own latest runs come first."""
    found = [
        run_id
        for wanted in (Selection(variant=variant.name), Selection())
        for run_id in find_runs(project, wanted, limit=_RECENT_RUNS).run_ids
    ]
    titles = distinct({
        row["run_id"]: f"{shorten(row['question'], 90)} · {shorten(row['variant'], 30)}"
        for row in summarise_runs(project, list(dict.fromkeys(found)))
        if row["answer"]
    })  # fmt: skip
    if not titles:
        return None
    # The choice stays put as newer runs come in.
    start = form.notes.setdefault("run", next(iter(titles)))
    return load_run(
        project, form.choice("On the first draft of", titles, start, format_func=titles.get)
    )


def _show_trial(project: Project, form: Form, variant: Variant, run: Run) -> None:
    tried = variant.content_hash, run.run_id
    form.action(
        "Try the critic",
        lambda: run_sync(try_critic(project, variant, run)),
        keep=True,
        on=tried,
        then=lambda reviewed: form.notes.update({tried: reviewed}),
        progress=Progress("Asking the critic"),
    )
    show_destinations(variant)
    if reviewed := form.notes.get(tried):
        st.markdown(verdict_badges(reviewed))
        show_critique(reviewed)
    else:
        show_text(shorten(run.answers[0].answer, 600))


def _blank_run(variant: Variant) -> Run:
    names = [*template_names(variant), *critic_names(variant)]
    case = Case(
        input="(the question)", vars={name: f"({name})" for name in names if name != "input"}
    )
    return Run(case=case, variant=variant, rounds=[Round(round=0, answer="(the answer)")])
