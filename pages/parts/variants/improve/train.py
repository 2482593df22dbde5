"""Setting up a fine-tune, and the test that follows it."""

from functools import partial
from typing import Any

import streamlit as st

from parts.shared.form import Form
from parts.shared.models import model_picker
from parts.variants.improve.choices import choose_scoring, choose_suite, offer_to_start
from redraft.core.records import Variant
from redraft.tuning.fine_tuning import local
from redraft.tuning.fine_tuning.plan import DEFAULT_EPOCHS, MOST_EPOCHS, plan_fine_tune
from redraft.tuning.fine_tuning.training_sets import TrainingSet

LOCAL, HOSTED = "On this machine", "At a provider"


def show_training_form(training_set: TrainingSet, variant: Variant) -> None:
    project, form = training_set.project, Form("fine-tune", variant.name)
    with st.container(border=True):
        st.subheader("Test", anchor=False)
        st.caption(
            "After training, the base and the tuned model both answer these cases, with this "
            "variant's prompt and no critic. A switch needs a gain that is significant, and over "
            "5% of the base model's score."
        )
        suite = choose_suite(project, form, "Held-out suite", training_set.test_suite)
        scoring = choose_scoring(project, form, suite) if suite else None
    with st.container(border=True):
        st.subheader("Train", anchor=False)
        options = _choose_training(form)
        if options and suite and scoring:
            plan = partial(plan_fine_tune, training_set, variant, suite, scoring, **options)
            shown = [training_set.set_id, variant.version, suite.suite_id]
            offer_to_start(form, plan, "Start training", shown)
        elif options:
            st.caption("Choose the suite and the scorers that will test the model.")


def _choose_training(form: Form) -> dict[str, Any] | None:
    where = form.switch("Where", [LOCAL, HOSTED])
    if where == LOCAL and not local.is_installed():
        st.markdown("Training here needs PyTorch, TRL and PEFT. Install them, and restart Redraft:")
        st.code(local.INSTALL, language=None)
        return None
    st.caption(
        "It trains a LoRA adapter, on a GPU if there is one. You can then pick the model anywhere."
        if where == LOCAL
        else "On any endpoint in Settings that speaks OpenAI's fine-tuning API. OpenAI itself has "
        "closed self-serve fine-tuning."
    )
    left, middle, right = st.columns([2, 1, 1])
    with left:
        if where == LOCAL:
            base: str | None = form.choice("Base model", local.base_models(), key="local base")
        else:
            base = model_picker(form, "Base model", placeholder="Pick or type one")
    with middle:
        why = "Passes over the set."
        epochs = form.number("Epochs", DEFAULT_EPOCHS, least=1, most=MOST_EPOCHS, help=why)
    with right:
        suffix = form.text("Suffix", "tuned", max_chars=64, help="Goes in the model's name.")
    options = {"base_model": base, "epochs": epochs, "suffix": suffix.strip()}
    return options | {"where": "local" if where == LOCAL else "hosted"} if base else None
