"""A variant or a judge as a YAML file of keys and values."""

import re
from pathlib import Path
from typing import Any

import yaml

from redraft.core.errors import RedraftError
from redraft.tables.formats.yaml_text import LARGEST_YAML, read_yaml


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML folds its other line breaks into "\n" unless they are escaped.
        unusual_break = re.search("[\x85\u2028\u2029]", data)
        style = '"' if unusual_break else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dump_yaml(fields: dict[str, Any]) -> str:
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def read_fields(
    content: str | bytes, origin: str, example: str, empty: dict[str, Any] | None = None
) -> dict[str, Any]:
    """`empty` is what a file with no keys gives, where that is allowed."""
    fields = read_yaml(content, origin)
    fields = empty if fields is None else fields
    if not isinstance(fields, dict):
        raise RedraftError(f"{origin} should hold keys and values, such as `{example}`.")
    return {str(key).strip().lower(): value for key, value in fields.items()}


def names_yaml(reference: str | Path) -> bool:
    return isinstance(reference, Path) or reference.lower().endswith((".yaml", ".yml"))


def file_content(path: Path, what: str) -> bytes:
    """No more of it than `read_fields` needs to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(LARGEST_YAML + 1)
    except OSError as error:
        raise RedraftError(f"Can't read the {what} file {path}: {error.strerror}.") from None
