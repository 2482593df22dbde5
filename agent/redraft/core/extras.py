"""Optional packages: whether they are here, and the command that installs them."""

import re
from importlib import metadata


def requirements(extra: str) -> list[str]:
    """As pyproject.toml lists them. Redraft isn't published, so its own name can't be advised."""
    marked = (each.partition(";") for each in metadata.requires("redraft") or [])
    return [name.strip() for name, _, marker in marked if re.search(f"extra == .{extra}.", marker)]


def has_extra(extra: str) -> bool:
    names = (re.split(r"[^\w.-]", each)[0] for each in requirements(extra))
    return all(any(metadata.distributions(name=name)) for name in names)


def install_command(extra: str) -> str:
    return "pip install " + " ".join(f'"{each}"' for each in requirements(extra))
