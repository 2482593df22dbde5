"""Which embedded model to run on this machine."""

import os

from redraft.core.settings import Settings
from redraft.models.embedded import catalogue, hub
from redraft.models.embedded.catalogue import BETTER, LAST_RESORT, QUICKER, EmbeddedModel


def on_offer() -> dict[str, EmbeddedModel]:
    """The choice on a first run, as far as this machine's memory allows."""
    sizes = {"Quicker": QUICKER, "Better": BETTER}
    memory = catalogue.machine()[1]
    return {title: model for title, model in sizes.items() if memory >= model.min_memory_gb}


def pick_embedded(name: str, settings: Settings, *, ask_hub: bool = True) -> tuple[str, str]:
    """The model to run, and a notice if it stands in for a better one."""
    if name := name or os.environ.get("REDRAFT_EMBEDDED_MODEL") or settings.embedded_model or "":
        return catalogue.embedded_model(name).name, ""

    cores, memory = catalogue.machine()

    def suits(model: EmbeddedModel) -> bool:
        return cores >= model.min_cores and memory >= model.min_memory_gb

    # What is downloaded stays in use, so that results don't shift from one day to the next.
    here = (m for m in catalogue.CATALOGUE if m.path.is_file() and m is not LAST_RESORT)
    if model := next(filter(suits, here), None):
        return model.name, ""
    measured = [model for model in catalogue.CATALOGUE if model.tokens_a_second]
    fitting = [*filter(suits, measured), LAST_RESORT]
    served = (m for m in fitting if ask_hub and (m.path.is_file() or hub.is_served(m)))
    model = next(served, fitting[0])
    if model is BETTER:
        return model.name, ""
    reason = f"{fitting[0].name} could not be downloaded"
    if model is fitting[0]:
        reason = f"this machine ({cores} cores, {memory:.0f} GB) is too small for {BETTER.name}"
    return model.name, f"{model.name} is standing in because {reason}."
