"""Which names would serve something else after a step, so that it can be said beforehand."""

from dataclasses import dataclass, replace

from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.experiments.definition import Arm
from redraft.experiments.releases import Event
from redraft.experiments.routing import Directory
from redraft.library.queries.variants import current_variant, refuse_taken_name


@dataclass(frozen=True)
class Switch:
    """`before` is None for a new name, and `after` for one that ends."""

    name: str
    before: str | None
    after: str | None

    @property
    def sentence(self) -> str:
        if self.before is None:
            return f"'{self.name}' is a new name, and will serve {self.after}."
        if self.after is None:
            return f"Requests for '{self.name}' will fail. It now serves {self.before}."
        return f"Requests for '{self.name}' will switch from {self.before} to {self.after}."


def switches_of(project: Project, event: Event) -> list[Switch]:
    """Of a promotion or a roll-back. An experiment's own name follows its promoted arm."""
    before = Directory.load(project)
    experiment = before.experiments[event.experiment].model_copy(update={"status": "stopped"})
    experiments = before.experiments | {experiment.name: experiment}
    return _between(
        before, replace(before, experiments=experiments, events=[*before.events, event])
    )


def switches_of_deleting(project: Project, draft: str) -> list[Switch]:
    before = Directory.load(project)
    others = {name: each for name, each in before.experiments.items() if name != draft}
    return _between(before, replace(before, experiments=others))


def switch_of_adopting(project: Project, variant: Variant) -> Switch | None:
    """Of `save_variant`, or None if its name means it already. Experiments keep their versions."""
    refuse_taken_name(project, variant.name)
    current = current_variant(project, variant.name)
    if current and current.content_hash == variant.content_hash:
        return None
    after = _describe(variant, variant.model)
    if current:
        keys = (key for key in Variant.model_fields if key not in ("version", "description"))
        changed = [key for key in keys if getattr(current, key) != getattr(variant, key)]
        after += f", which changes: {', '.join(changed)}"
    return Switch(variant.name, _describe(current, current.model) if current else None, after)


def _between(before: Directory, after: Directory) -> list[Switch]:
    found = []
    for name in dict.fromkeys([*after.live, *before.experiments]):
        old, new = _arms(before, name), _arms(after, name)
        if [(arm.variant, arm.pins) for arm in old] != [(arm.variant, arm.pins) for arm in new]:
            was, will_be = _describe_arms(old), _describe_arms(new)
            if was == will_be:
                will_be = "the same variant with other model settings or lessons"
            found.append(Switch(name, was, will_be))
    return found


def _arms(directory: Directory, name: str) -> tuple[Arm, ...]:
    if name not in directory.kinds():
        return ()
    route = directory.route(name, user="anyone")
    return route.experiment.arms if route.experiment else (route.arm,)


def _describe_arms(arms: tuple[Arm, ...]) -> str | None:
    if len(arms) > 1:
        return f"a split between {' and '.join(arm.name for arm in arms)}"
    return _describe(arms[0].variant, arms[0].model("author")) if arms else None


def _describe(variant: Variant, model: str | None) -> str:
    what = f"{variant.name} version {variant.version}" if variant.version else "a new version"
    return f"{what} (on {model})" if model else what
