"""Variants made on the spot: from a prompt that was just typed, or by adding a critic."""

from collections.abc import Iterable
from itertools import count

from redraft.core.records import Variant
from redraft.library.variants import make_variant, override

LONGEST_NAME = 60


def from_prompt(name: str, system: str, known: Iterable[Variant]) -> Variant:
    """A variant that answers once, with this system prompt."""
    return named_apart(make_variant({"name": name, "system": system, "strategy": "direct"}), known)


def with_critic(variant: Variant, known: Iterable[Variant]) -> Variant:
    """The same prompt and models, with a critic that reviews each answer."""
    reflecting = override(
        variant,
        name=f"{variant.name[:LONGEST_NAME]}-reflect",
        description=f"{variant.name}, with a critic.",
        strategy="reflect",
    )
    return named_apart(reflecting, known)


def named_apart(variant: Variant, known: Iterable[Variant]) -> Variant:
    """Numbered where a different variant has its name, so that saving it replaces nothing."""
    taken = {each.name: each for each in known}
    names = (variant.name if number == 1 else f"{variant.name}-{number}" for number in count(1))
    while other := taken.get(name := next(names)):
        if other == variant.model_copy(update={"name": name, "version": other.version}):
            return other
    return variant.model_copy(update={"name": name})
