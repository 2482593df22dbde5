"""How the forms of Settings save."""

from collections.abc import Callable
from typing import Any

from parts.shared.form import Form
from redraft.core.settings import Settings, changing_settings


def save_button(
    form: Form, label: str, change: Callable[[Settings], object], *, seen: object, **look: Any
) -> None:
    """`change` is made to the settings as they then are. `seen` is their part that is shown."""

    def save() -> None:
        with changing_settings() as settings:
            change(settings)

    form.action(label, save, on=seen, done="Saved.", **look)
