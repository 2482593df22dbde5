"""Which embedded model to run on this machine."""

import os

from redraft.core.settings import Settings
from redraft.models.embedded import catalogue, hub


def pick_embedded(name: str, settings: Settings, *, ask_hub: bool = True) -> tuple[str, str]:
    """The model to run, and a notice if it is a fall-back."""
    if name := name or os.environ.get("REDRAFT_EMBEDDED_MODEL") or settings.embedded_model or "":
        return catalogue.embedded_model(name).name, ""

    cores, memory = catalogue.machine()
    *worthwhile, last_resort = catalogue.CATALOGUE
    fitting = [m for m in worthwhile if cores >= m.min_cores and memory >= m.min_memory_gb]
    fitting = fitting or [last_resort]
    # What is downloaded stays in use, so that results don't shift from one day to the next.
    model = next((m for m in fitting if m.path.is_file()), None)
    if model is None and ask_hub:
        model = next(
            (m for m in [*fitting, last_resort] if m.path.is_file() or hub.is_served(m)), None
        )
    model = model or fitting[0]
    if model.calls_tools:
        return model.name, ""
    usual = catalogue.CATALOGUE[1] if model is fitting[0] else fitting[0]
    reason = (
        f"{usual.name} could not be downloaded"
        if usual in fitting
        else f"this machine ({cores} cores, {memory:.0f} GB) is too small for {usual.name}"
    )
    return model.name, f"{model.name} is standing in because {reason}. It can't call tools."
