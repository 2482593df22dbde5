"""Finding a variant by name or file, and reading and writing variants as YAML."""

import re
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from redraft.core import git
from redraft.core.errors import RedraftError, check_length, explain
from redraft.core.project import Project
from redraft.core.records import CRITIC_FIELDS, LONGEST_DESCRIPTION, LONGEST_LINE, Variant
from redraft.library.checking import check_variant
from redraft.library.queries.variants import UnknownVariant, all_variants, load_variant
from redraft.tables.yaml_files import dump_yaml, file_content, names_yaml, read_fields

_LONGEST_TEXT, _MOST_LISTED, _MOST_TOKENS = 1_000_000, 100, 10_000_000
_MOST_CRITERIA, _LONGEST_CRITERION = 30, 1000
_VERSIONED = re.compile(r"(.+)@(\d{1,9})")


def make_variant(fields: dict[str, Any], origin: str = "The variant") -> Variant:
    """A checked variant, or an error in plain words."""
    try:
        variant = Variant.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        keys = ", ".join(name for name in Variant.model_fields if name != "version")
        unknown = f" The keys are {keys}." if fields.keys() - Variant.model_fields.keys() else ""
        raise RedraftError(f"{origin} can't be used. {explain(error)}.{unknown}") from None
    if variant.version is None:
        _check_size(variant)
    check_variant(variant)
    return variant


def override(variant: Variant, **changes: Any) -> Variant:
    """The variant with some fields changed; None changes nothing. It is then no saved version."""
    fields = variant.model_dump() | {k: v for k, v in changes.items() if v is not None}
    if fields["strategy"] != variant.strategy and changes.get("options") is None:
        fields["options"] = {}
    changed = make_variant(fields)
    if changed == variant:
        return variant
    _check_size(changed)
    return changed.model_copy(update={"version": None})


def critic_fields(variant: Variant) -> dict[str, Any]:
    return variant.model_dump(include={*CRITIC_FIELDS, "critic_model"}, exclude_defaults=True)


def with_critic_of(variant: Variant, other: Variant) -> Variant:
    """It keeps its critic's model, unless `other` names one."""
    taken = other.model_dump(include={*CRITIC_FIELDS}) | critic_fields(other)
    return make_variant(variant.model_dump() | taken | {"version": None})


def variant_from_yaml(content: str | bytes, origin: str = "The file") -> Variant:
    fields = read_fields(content, origin, example="name: my-variant")
    return make_variant(fields | {"version": None}, origin)


def variant_to_yaml(variant: Variant) -> str:
    fields = variant.model_dump(mode="json", exclude={"version"}, exclude_defaults=True)
    fields = {"name": variant.name, "strategy": variant.strategy} | fields
    return dump_yaml(fields)


def resolve_variant(project: Project, reference: str | Path | Variant) -> Variant:
    """A YAML file, or a saved variant as `NAME` (its latest version) or `NAME@VERSION`."""
    if isinstance(reference, Variant):
        if reference.version is None:
            _check_size(reference)
        return reference
    text = str(reference)
    if names_yaml(reference):
        return _from_file(Path(text))
    names = [variant.name for variant in all_variants(project)]
    if text in names:
        return load_variant(project, text)
    if (versioned := _VERSIONED.fullmatch(text)) and versioned[1] in names:
        return load_variant(project, versioned[1], int(versioned[2]))
    if len(text) < 250 and Path(text).is_file():
        return _from_file(Path(text))
    raise UnknownVariant(
        f"'{text[:250]}' is neither a saved variant nor a YAML file. Saved: {', '.join(names)}."
    )


def variant_at(file: Path, revision: str) -> Variant | None:
    """As the file has it at a git revision, called `NAME@REVISION`. None if it is new since."""
    if (content := git.content_at(file, revision)) is None:
        return None
    earlier = variant_from_yaml(content, f"{file} at {revision}")
    return make_variant(earlier.model_dump() | {"name": f"{_from_file(file).name}@{revision}"})


def _check_size(variant: Variant) -> None:
    own = f"In the variant '{variant.name}',"
    for key in ("strategy", "model", "critic_model", "reasoning_effort", "agent_url"):
        check_length(f"{own} {key}", len(getattr(variant, key) or ""), LONGEST_LINE)
    for key in ("tools", "requirements"):
        check_length(f"{own} the list of {key}", len(getattr(variant, key)), _MOST_LISTED, "items")
    check_length(f"{own} the list of criteria", len(variant.criteria), _MOST_CRITERIA, "items")
    check_length(
        f"{own} a criterion", max(map(len, variant.criteria), default=0), _LONGEST_CRITERION
    )
    check_length(f"{own} the description", len(variant.description), LONGEST_DESCRIPTION)
    check_length(f"{own} max_tokens", variant.max_tokens or 0, _MOST_TOKENS, "tokens")
    texts = [variant.system, variant.prompt, *variant.tools, *variant.requirements]
    texts += [variant.critic_prompt, variant.revise_prompt, variant.fallback]
    size = sum(map(len, texts)) + len(str(variant.options))
    check_length(f"{own} the text", size, _LONGEST_TEXT)


def _from_file(path: Path) -> Variant:
    return variant_from_yaml(file_content(path, "variant"), str(path))
