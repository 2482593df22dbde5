"""Finding a variant by name or file, and reading and writing variants as YAML."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from redraft.history.variants import UnknownVariant, all_variants, load_variant
from redraft.records import RedraftError, Variant
from redraft.runs.prepare import check_variant, explain

LARGEST_YAML = 1_000_000
_DEEPEST_YAML = 20
_VERSIONED = re.compile(r"(.+)@v?(\d{1,9})")
_USUAL_SLIPS = {
    r"\A\s*```": "Remove the ``` lines around it.",
    r"(?m)^\w+:\xa0": "It has a no-break space after a colon. Type an ordinary one.",
    r"(?m)^\w+:\s+\{\{": (
        'Put quotes around a value that starts with a template, as in prompt: "{{input}}".'
    ),
}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML folds its other line breaks into "\n" unless they are escaped.
        unusual_break = re.search("[\x85\u2028\u2029]", data)
        style = '"' if unusual_break else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def make_variant(fields: dict[str, Any], origin: str = "The variant") -> Variant:
    """A checked variant, or an error in plain words."""
    try:
        variant = Variant.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        keys = ", ".join(name for name in Variant.model_fields if name != "version")
        unknown = f" The keys are {keys}." if fields.keys() - Variant.model_fields.keys() else ""
        raise RedraftError(f"{origin} can't be used. {explain(error)}.{unknown}") from None
    check_variant(variant)
    return variant


def override(variant: Variant, **changes: Any) -> Variant:
    """The variant with some fields changed; None changes nothing. It is then no saved version."""
    fields = variant.model_dump() | {k: v for k, v in changes.items() if v is not None}
    if fields["strategy"] != variant.strategy and changes.get("options") is None:
        fields["options"] = {}
    changed = make_variant(fields)
    return variant if changed == variant else changed.model_copy(update={"version": None})


def variant_from_yaml(content: str | bytes, origin: str = "The file") -> Variant:
    return make_variant(_read_yaml(content, origin) | {"version": None}, origin)


def variant_to_yaml(variant: Variant) -> str:
    fields = variant.model_dump(mode="json", exclude={"version"}, exclude_defaults=True)
    fields = {"name": variant.name, "strategy": variant.strategy} | fields
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def resolve_variant(reference: str | Path | Variant) -> Variant:
    """A YAML file, or a saved variant as `NAME` (its latest version) or `NAME@VERSION`."""
    if isinstance(reference, Variant):
        return reference
    text = str(reference)
    if isinstance(reference, Path) or text.lower().endswith((".yaml", ".yml")):
        return _from_file(Path(text))
    names = [variant.name for variant in all_variants()]
    if text in names:
        return load_variant(text)
    if (versioned := _VERSIONED.fullmatch(text)) and versioned[1] in names:
        return load_variant(versioned[1], int(versioned[2]))
    if len(text) < 250 and Path(text).is_file():
        return _from_file(Path(text))
    raise UnknownVariant(
        f"'{text}' is neither a saved variant nor a YAML file. Saved: {', '.join(names)}."
    )


def _from_file(path: Path) -> Variant:
    try:
        with path.open("rb") as file:
            return variant_from_yaml(file.read(LARGEST_YAML + 1), str(path))
    except OSError as error:
        raise RedraftError(f"Can't read the variant file {path}: {error.strerror}.") from None


def _read_yaml(content: str | bytes, origin: str) -> dict[str, Any]:
    if len(content) > LARGEST_YAML:
        raise RedraftError(f"{origin} is too large for a variant. The limit is 1 MB.")
    if isinstance(content, bytes):
        content = _decode(content)
    try:
        _check_shape(content, origin)
        fields = yaml.safe_load(content)
    except (yaml.YAMLError, ValueError) as error:
        raise RedraftError(_not_yaml(origin, content, error)) from None
    if not isinstance(fields, dict):
        raise RedraftError(f"{origin} should hold keys and values, such as `name: my-variant`.")
    # YAML would keep the last of two, and silently drop a prompt.
    tree = yaml.compose(content, yaml.SafeLoader)
    keys = [str(key.value).lower() for key, _ in tree.value] if tree else []
    if twice := [key for key, times in Counter(keys).items() if times > 1]:
        raise RedraftError(f"{origin} gives '{twice[0]}' twice. Keep one.")
    return {str(key).strip().lower(): value for key, value in fields.items()}


def _decode(content: bytes) -> str:
    try:
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _check_shape(content: str, origin: str) -> None:
    """Refuse what would exhaust the stack or, through aliases of aliases, the memory."""
    depth = 0
    for event in yaml.parse(content, Loader=yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            if depth > _DEEPEST_YAML or event.anchor:
                raise RedraftError(
                    f"{origin} nests more than {_DEEPEST_YAML} deep, or gives a list or a mapping "
                    "an anchor (&name). A variant needs neither."
                )
        depth -= isinstance(event, yaml.CollectionEndEvent)


def _not_yaml(origin: str, content: str, error: Exception) -> str:
    said = " ".join(str(error).split())
    for pattern, advice in _USUAL_SLIPS.items():
        if re.search(pattern, content):
            return f"{origin} is not valid YAML. {advice} ({said})"
    return f"{origin} is not valid YAML: {said}"
