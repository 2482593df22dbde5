"""Reading YAML, within limits that hold once its aliases are written out."""

import re
from typing import Any

import yaml
from yaml.constructor import ConstructorError

from redraft.core.decoding import decode
from redraft.core.errors import RedraftError
from redraft.tables.errors import MB, quoted

LARGEST_YAML = MB
_DEEPEST, _MOST_VALUES, _LONGEST_NUMBER = 20, 10_000, 100
_TAG = "tag:yaml.org,2002:"
_USUAL_SLIPS = {
    r"\A\s*```": "Remove the ``` lines around it.",
    r"(?m)^\w+:\xa0": "It has a no-break space after a colon. Type an ordinary one.",
    r"(?m)^\w+:\s+\{\{": (
        'Put quotes around a value that starts with a template, as in prompt: "{{input}}".'
    ),
}


def read_yaml(content: str | bytes, origin: str, *, as_typed: bool = False) -> Any:
    """The document as plain data, in which a date is text. `origin` names it in an error.

    `as_typed` makes text of numbers and truth values too, so 007, 1.50 and no stay as they are.
    """
    if len(content) > LARGEST_YAML:
        raise _too_large(origin)
    try:
        text = content if isinstance(content, str) else decode(content, ["cp1252"])
    except UnicodeError:
        raise RedraftError(f"{origin} is damaged or is not text. Save it as UTF-8.") from None
    try:
        _check_shape(text, origin)
        return yaml.load(text, _TextLoader if as_typed else _Loader)
    except (yaml.YAMLError, ValueError, TypeError, OverflowError) as error:
        said = " ".join(str(error).split())[:500]
        for pattern, advice in _USUAL_SLIPS.items():
            if re.search(pattern, text):
                raise RedraftError(f"{origin} is not valid YAML. {advice} ({said})") from None
        raise RedraftError(f"{origin} is not valid YAML: {said}") from None


class _Loader(yaml.SafeLoader):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        kind = node.tag.removeprefix(_TAG)
        try:
            if kind in ("int", "float") and len(node.value) > _LONGEST_NUMBER:
                raise ValueError
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            # PyYAML takes it on trust that a value suits its tag.
            problem = f"{quoted(str(node.value))} can't be read as {kind}"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # YAML would keep the last of two, and silently drop a prompt.
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else []:
            if (name := str(key.value).strip().lower()) in seen:
                problem = f"it gives '{name[:60]}' twice. Keep one,"
                raise ConstructorError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def construct_text(self, node: yaml.ScalarNode) -> str:
        """An emoji may be escaped in two halves, as in JSON. One half alone is an error."""
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16")


_Loader.add_constructor(f"{_TAG}str", _Loader.construct_text)
_Loader.add_constructor(f"{_TAG}timestamp", _Loader.construct_text)


class _TextLoader(_Loader):
    pass


for _kind in ("int", "float", "bool", "value"):
    _TextLoader.add_constructor(_TAG + _kind, _Loader.construct_text)


def _check_shape(text: str, origin: str) -> None:
    """Before anything is built, refuse what would exhaust the stack or the memory."""
    anchored: dict[str | None, int] = {}
    depth = values = size = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        values += isinstance(event, yaml.NodeEvent)
        size += len(getattr(event, "tag", None) or "")
        if isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = len(event.value)
        if isinstance(event, yaml.ScalarEvent | yaml.AliasEvent):
            size += anchored.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            depth += 1
            if depth > _DEEPEST or event.anchor:
                raise RedraftError(
                    f"{origin} nests more than {_DEEPEST} deep, or gives a list or a mapping an "
                    "anchor (&name). Redraft's files need neither."
                )
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if size > LARGEST_YAML:
            raise _too_large(origin, ", once each alias (*name) is written out")
        if values > _MOST_VALUES:
            raise RedraftError(f"{origin} has more than the limit of {_MOST_VALUES:,} values.")


def _too_large(origin: str, when: str = "") -> RedraftError:
    return RedraftError(f"{origin} is too large{when}. The limit is {LARGEST_YAML // MB} MB.")
