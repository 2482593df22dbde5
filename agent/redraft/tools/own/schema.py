"""A tool's JSON schema, and holding a model's arguments to it."""

from itertools import islice
from typing import Any

import jsonschema
from referencing import Registry

from redraft.core.errors import RedraftError
from redraft.tools.calling import present
from redraft.tools.tool import BAD_ARGUMENTS, ToolError


def check_schema(schema: dict[str, Any]) -> None:
    if schema.get("type") != "object":
        raise RedraftError("The arguments' schema must have the type object.")
    try:
        _dialect(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise RedraftError(f"The arguments' schema is not valid: {error.message[:300]}.") from None


def check_arguments(schema: dict[str, Any], arguments: dict[str, Any]) -> None:
    """Unless the schema allows others, only those that it names are taken."""
    closed = {"additionalProperties": False} | schema
    # With an empty registry, a $ref to a URL is an error instead of a download.
    validator = _dialect(schema)(closed, registry=Registry())
    if faults := list(islice(validator.iter_errors(present(arguments)), 3)):
        said = (f"{each.json_path}: {each.message[:150]}" for each in faults)
        raise ToolError(f"{BAD_ARGUMENTS} {'; '.join(said)}")


def _dialect(schema: dict[str, Any]) -> Any:
    return jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
