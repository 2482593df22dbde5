"""Saved variants and their versions.

A bare name means its current version: the newest that is not a candidate. `save_variant` moves it,
and so is only for what a person asked to save or adopt. All else calls `propose_variant`.
"""

import re
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, TypedDict

from redraft.core.errors import RedraftError
from redraft.core.project import Project
from redraft.core.records import Variant
from redraft.core.settings import asset_root, key_guard
from redraft.library.queries.versions import add_version, require_seen
from redraft.store.changes import note_change
from redraft.store.connection import read, transaction
from redraft.tables.formats.yaml_text import read_yaml

_SAVED = "SELECT name, version, definition FROM store.variants"


class UnknownVariant(RedraftError):
    pass


class _Saved(TypedDict):
    name: str
    version: int
    definition: dict[str, Any]


def refuse_keys_in(variant: Variant) -> None:
    """Call this before a variant is stored to be run later."""
    key_guard()(f"The variant '{variant.name}'", variant.model_dump(mode="json"))


def refuse_taken_name(project: Project, name: str) -> None:
    if meaning := _other_meaning(project, name):
        raise RedraftError(f"'{name}' is already {meaning}. Choose another name.")


def save_variant(project: Project, variant: Variant, *, after: int | None = None) -> Variant:
    """Make it what its name means. A candidate that equals it is adopted, and keeps its number.

    `after` is the current version as the person saw it, or 0 if they saw none.
    """
    refuse_keys_in(variant)
    with transaction(project) as db:
        versions = variant_versions(project, variant.name)
        refuse_taken_name(project, variant.name)
        current = current_variant(project, variant.name)
        require_seen("variant", variant.name, after, current.version if current else 0)
        same = _equal_among(variant, versions[versions.index(current) :] if current else [])
        if same is None:
            return _add_version(project, variant, candidate=False)
        if same != current:
            db.execute(
                "UPDATE store.variants SET candidate = false WHERE name = ? AND version = ?",
                [same.name, same.version],
            )
            note_change(project)
        return same


def propose_variant(project: Project, variant: Variant) -> Variant:
    """Store it as `NAME@VERSION`, and leave every name that is in use meaning what it means."""
    refuse_keys_in(variant)
    with transaction(project):
        all_variants(project)  # A starter keeps its name, even if nothing has listed it yet.
        # Renamed, not refused: what is proposed may have taken hours and money to make.
        while _other_meaning(project, variant.name):
            variant = variant.model_copy(update={"name": f"{variant.name[:190]}-variant"})
        versions = variant_versions(project, variant.name)
        return _equal_among(variant, versions) or _add_version(
            project, variant, candidate=bool(versions)
        )


def current_variant(project: Project, name: str) -> Variant | None:
    with read(project) as db:
        row = db.first(
            _Saved,
            f"{_SAVED} WHERE name = ? AND NOT candidate ORDER BY version DESC LIMIT 1",
            [name],
        )
    return _as_variant(row) if row else None


def load_variant(project: Project, name: str, version: int | None = None) -> Variant:
    """A version of a saved variant; by default the current one."""
    if (current := current_variant(project, name)) is None:
        raise UnknownVariant(f"There is no saved variant called '{name}'.")
    if version is None:
        return current
    versions = variant_versions(project, name)
    if not 1 <= version <= len(versions):
        raise UnknownVariant(f"'{name}' has no version {version}. Its latest is {len(versions)}.")
    return versions[version - 1]


def newest_versions(project: Project) -> dict[str, int]:
    """Each name's highest number. Those above its current version are candidates."""
    with read(project) as db:
        return db.mapping("SELECT name, max(version) FROM store.variants GROUP BY name")


def variant_versions(project: Project, name: str) -> list[Variant]:
    """Every version of a variant, oldest first, candidates included."""
    with read(project) as db:
        rows = db.select(_Saved, f"{_SAVED} WHERE name = ? ORDER BY version", [name])
    return [_as_variant(row) for row in rows]


def all_versions(project: Project) -> dict[str, list[Variant]]:
    """`variant_versions` of every name."""
    with read(project) as db:
        rows = db.select(_Saved, f"{_SAVED} ORDER BY name, version")
    return {name: list(map(_as_variant, own)) for name, own in groupby(rows, itemgetter("name"))}


def list_variants(project: Project) -> list[Variant]:
    """The current version of each variant, by name."""
    with read(project) as db:
        rows = db.select(
            _Saved,
            f"{_SAVED} WHERE NOT candidate "
            "QUALIFY version = max(version) OVER (PARTITION BY name) ORDER BY lower(name), name",
        )
    return [_as_variant(row) for row in rows]


def all_variants(project: Project) -> list[Variant]:
    """`list_variants`, after saving any starter that is not there yet."""

    def missing(saved: list[Variant]) -> set[str]:
        return starter_variants().keys() - {variant.name for variant in saved}

    if not missing(saved := list_variants(project)):
        return saved
    with transaction(project):
        for name in sorted(missing(list_variants(project))):
            _add_version(project, starter_variants()[name], candidate=False)
        return list_variants(project)


def offered_variants(project: Project, *also: str | None) -> dict[str, Variant]:
    """By name, for a person to pick from: those that aren't archived, and any named in `also`."""
    hidden = archived_names(project).difference(also)
    return {each.name: each for each in all_variants(project) if each.name not in hidden}


def offered_critics(project: Project) -> dict[str, Variant]:
    """The built-in critic, and the variants that have one of their own."""
    own = {name: v for name, v in offered_variants(project).items() if v.has_own_critic}
    return {"built-in": Variant(name="built-in", description="Redraft's general critic.")} | own


def archived_names(project: Project) -> set[str]:
    with read(project) as db:
        return set(db.column("SELECT name FROM store.archived_variants"))


def set_archived(project: Project, name: str, archived: bool) -> None:
    """An archived variant is left out of lists. Its name goes on working everywhere."""
    with transaction(project) as db:
        db.execute("DELETE FROM store.archived_variants WHERE name = ?", [name])
        if archived:
            db.insert("archived_variants", [{"name": name}])


@cache
def starter_variants() -> dict[str, Variant]:
    files = (asset_root() / "data" / "variants").glob("*.yaml")
    variants = [Variant.model_validate(read_yaml(file.read_bytes(), file.name)) for file in files]
    return {variant.name: variant for variant in variants}


def _add_version(project: Project, variant: Variant, *, candidate: bool) -> Variant:
    fields = {
        "content_hash": variant.content_hash,
        "definition": variant.model_dump(mode="json", exclude={"version"}),
        "candidate": candidate,
    }
    with transaction(project):
        added = add_version(project, "variants", variant.name, fields)
        note_change(project)
    return variant.model_copy(update={"version": added.number})


def _equal_among(variant: Variant, versions: list[Variant]) -> Variant | None:
    same = (v for v in reversed(versions) if v == variant.model_copy(update={"version": v.version}))
    return next(same, None)


def _other_meaning(project: Project, name: str) -> str | None:
    """What a request for this name gets, if there is no variant of that name."""
    with read(project) as db:
        if current_variant(project, name):
            return None
        if db.value("SELECT count(*) FROM store.experiments WHERE name = ?", [name]):
            return "an experiment"
        if db.value("SELECT count(*) FROM store.experiment_events WHERE live_name = ?", [name]):
            return "a live name"
        if (versioned := re.fullmatch(r"(.+)@\d+", name)) and current_variant(
            project, versioned[1]
        ):
            return f"the way to name a version of '{versioned[1]}'"
    return None


def _as_variant(row: _Saved) -> Variant:
    return Variant.model_validate(row["definition"] | {"version": row["version"]})
