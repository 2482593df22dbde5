"""A suite as YAML, which reads well in a code review: a name, a description and its cases."""

import re
from pathlib import Path
from typing import NamedTuple

from redraft.core.decoding import decode
from redraft.tables.errors import TableError, quoted
from redraft.tables.formats.yaml_text import read_yaml
from redraft.tables.frames import table_of
from redraft.tables.grid.table import Table
from redraft.tables.yaml_files import file_content, names_yaml

_CASES = re.compile(r"""^["']?cases["']?\s*:""", re.MULTILINE | re.IGNORECASE)


class SuiteFile(NamedTuple):
    name: str
    description: str
    table: Table


def suite_file(file: str | Path | bytes, name: str | None = None) -> SuiteFile | None:
    """None for any other file, other tools' YAML included."""
    path = Path(name or "") if isinstance(file, bytes) else Path(file).expanduser()
    if not names_yaml(path.name):
        return None
    content = file if isinstance(file, bytes) else file_content(path, "suite")
    try:
        if not _CASES.search(decode(content, ["cp1252"])):
            return None
    except UnicodeError:
        return None
    read = read_yaml(content, path.name, as_typed=True)
    fields = {str(k).strip().lower(): v for k, v in read.items()} if isinstance(read, dict) else {}
    if unknown := fields.keys() - {"name", "description", "cases"}:
        raise TableError(
            f"{path.name} has {quoted(min(unknown))}. A suite has name, description and cases."
        )
    if not isinstance(fields.get("cases"), list) or not fields["cases"]:
        raise TableError(f"{path.name} needs a list of cases, each starting with `- input:`.")
    about = (str(fields.get(key) or "").strip() for key in ("name", "description"))
    return SuiteFile(next(about) or path.stem, next(about), table_of(path.name, fields["cases"]))
