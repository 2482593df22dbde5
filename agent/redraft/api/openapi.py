"""The OpenAPI description, made from the same table of operations as the routes."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema
from starlette.responses import Response

from redraft.api import receipts
from redraft.api.access.guard import API_PREFIX
from redraft.api.schemas import ChatCompletion, Error


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    summary: str
    handler: Callable[..., Awaitable[Response | BaseModel]]
    takes: type[BaseModel] | None
    gives: type[BaseModel]


_PROJECTS = "For another project than the app's own, put /v1/projects/NAME in place of /v1."


def describe(operations: Sequence[Operation]) -> dict[str, Any]:
    shapes = [shape for each in operations for shape in (each.takes, each.gives) if shape]
    _, schemas = models_json_schema(
        [(shape, "validation") for shape in shapes] + [(Error, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    paths = {
        API_PREFIX + each.path.replace(":path", ""): {each.method.lower(): _operation(each)}
        for each in operations
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Redraft", "version": "1", "description": _PROJECTS},
        "paths": paths,
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _json(shape: type[BaseModel]) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{shape.__name__}"}}}


def _operation(operation: Operation) -> dict[str, Any]:
    content = _json(operation.gives)
    if operation.gives is ChatCompletion:
        content["text/event-stream"] = {"schema": {"type": "string"}}
    described: dict[str, Any] = {
        "operationId": operation.handler.__name__,
        "summary": operation.summary,
        "responses": {
            "200": {"description": "Done, and stored on disk.", "content": content},
            "default": {"description": "An error. Retry 429 and 503.", "content": _json(Error)},
        },
    }
    if operation.takes:
        described["requestBody"] = {"required": True, "content": _json(operation.takes)}
        key = {"type": "string", "minLength": 1, "maxLength": receipts.LONGEST_KEY}
        described["parameters"] = [{"name": receipts.HEADER, "in": "header", "schema": key}]
    elif operation.method == "POST":
        bodies: dict[str, Any] = {"application/x-protobuf": {}, "application/json": {}}
        described["requestBody"] = {"required": True, "content": bodies}
    elif named := re.search(r"\{(\w+)", operation.path):
        name = {"name": named[1], "in": "path", "required": True, "schema": {"type": "string"}}
        described["parameters"] = [name]
    return described
