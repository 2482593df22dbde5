"""Saved variants and their versions."""

from functools import cache

import yaml

from redraft.history.changes import note_change
from redraft.history.connection import read, transaction
from redraft.history.database import Row
from redraft.records import RedraftError, Variant, now
from redraft.settings import asset_root, key_guard


class UnknownVariant(RedraftError):
    pass


def refuse_keys_in(variant: Variant) -> None:
    """Call this before a variant is stored to be run later."""
    key_guard()(f"The variant '{variant.name}'", variant.model_dump(mode="json"))


def save_variant(variant: Variant) -> Variant:
    """Save as the next version of its name. One that equals the latest makes no new version."""
    refuse_keys_in(variant)
    with transaction() as db:
        versions = variant_versions(variant.name)
        latest = versions[-1] if versions else None
        if latest and latest.model_copy(update={"version": variant.version}) == variant:
            return latest
        saved = variant.model_copy(update={"version": len(versions) + 1})
        row = {
            "name": saved.name,
            "version": saved.version,
            "created_at": now(),
            "content_hash": saved.content_hash,
            "definition": saved.model_dump(mode="json", exclude={"version"}),
        }
        db.insert("variants", [row])
        note_change()
    return saved


def load_variant(name: str, version: int | None = None) -> Variant:
    """A version of a saved variant; by default the latest."""
    versions = variant_versions(name)
    if not versions:
        raise UnknownVariant(f"There is no saved variant called '{name}'.")
    if version is not None and not 1 <= version <= len(versions):
        raise UnknownVariant(f"'{name}' has no version {version}. Its latest is {len(versions)}.")
    return versions[-1 if version is None else version - 1]


def variant_versions(name: str) -> list[Variant]:
    """Every version of a variant, oldest first."""
    with read() as db:
        rows = db.rows("SELECT * FROM store.variants WHERE name = ? ORDER BY version", [name])
    return [_as_variant(row) for row in rows]


def list_variants() -> list[Variant]:
    """The latest version of each variant, by name."""
    with read() as db:
        rows = db.rows(
            "SELECT * FROM store.variants "
            "QUALIFY version = max(version) OVER (PARTITION BY name) ORDER BY lower(name), name"
        )
    return [_as_variant(row) for row in rows]


def all_variants() -> list[Variant]:
    """`list_variants`, after saving any starter that is not there yet."""

    def missing(saved: list[Variant]) -> set[str]:
        return starter_variants().keys() - {variant.name for variant in saved}

    if not missing(saved := list_variants()):
        return saved
    with transaction():
        for name in sorted(missing(list_variants())):
            save_variant(starter_variants()[name])
        return list_variants()


@cache
def starter_variants() -> dict[str, Variant]:
    files = (asset_root() / "data" / "variants").glob("*.yaml")
    variants = [Variant.model_validate(yaml.safe_load(file.read_bytes())) for file in files]
    return {variant.name: variant for variant in variants}


def _as_variant(row: Row) -> Variant:
    return Variant.model_validate(row["definition"] | {"version": row["version"]})
