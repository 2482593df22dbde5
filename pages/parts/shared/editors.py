"""The editors whose unsaved changes another screen mentions."""

from parts.shared.form import Form


def editor_of(variant: str) -> Form:
    return Form("variant", variant, saved=True)
