"""Setting up a fine-tune, and the test that follows it."""

from typing import Any

import streamlit as st

from parts.shared.models import model_picker
from parts.variants.improve.choices import (
    choose_scoring,
    choose_suite,
    choose_variant,
    offer_to_start,
)
from redraft.tuning.fine_tuning import local
from redraft.tuning.fine_tuning.plan import DEFAULT_EPOCHS, MOST_EPOCHS, plan_fine_tune
from redraft.tuning.fine_tuning.training_sets import TrainingSet

LOCAL, HOSTED = "On this machine", "At a provider"


def show_training_form(training_set: TrainingSet) -> None:
    key = f"improve-train:{training_set.set_id}"
    with st.container(border=True):
        st.subheader("Test", anchor=False)
        st.caption(
            "After training, the base and the tuned model both answer these cases, with no critic. "
            "A switch needs a gain that is significant, and over 5% of the base model's score."
        )
        left, right = st.columns(2, gap="medium")
        with left:
            suite = choose_suite(
                training_set.project, "Held-out suite", f"{key}:suite", training_set.test_suite
            )
        with right:
            usual = next(iter(training_set.variants), "direct")
            variant = choose_variant(
                training_set.project, "With the prompt of", f"{key}:variant", usual
            )
        scoring = choose_scoring(training_set.project, suite, key) if suite else None
    with st.container(border=True):
        st.subheader("Train", anchor=False)
        options = _choose_training()
        if options and variant and suite and scoring:
            offer_to_start(
                lambda: plan_fine_tune(training_set, variant, suite, scoring, **options),
                "Start training",
            )


def _choose_training() -> dict[str, Any] | None:
    where = st.segmented_control(
        "Where", [LOCAL, HOSTED], default=LOCAL, required=True, label_visibility="collapsed"
    )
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
            base: str | None = st.selectbox("Base model", list(local.base_models()))
        else:
            base = model_picker("Base model", key="improve-base", placeholder="Pick or type one")
    epochs = middle.number_input(
        "Epochs", 1, MOST_EPOCHS, DEFAULT_EPOCHS, help="Passes over the set."
    )
    suffix = right.text_input("Suffix", "tuned", max_chars=64, help="Goes in the model's name.")
    options = {"base_model": base, "epochs": epochs, "suffix": suffix.strip()}
    return options | {"where": "local" if where == LOCAL else "hosted"} if base else None
