"""The API's operations, and what every request to them goes through."""

from functools import cache, partial
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from redraft.api import bodies, chat, erasure, schemas, traces, tracking
from redraft.api.access.guard import API_PREFIX
from redraft.api.errors import ApiError, as_api_error, read_body
from redraft.api.limits import overloaded
from redraft.api.openapi import Operation, describe
from redraft.api.receipts import Key, key_of
from redraft.api.server import Server
from redraft.api.service import Service
from redraft.core.project import UnknownProject
from redraft.experiments.routing import UnknownModel, UserNeeded

PROJECT_PREFIX = API_PREFIX + "/projects/{project}"
_ANY_METHOD = ("GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


async def list_models(service: Service) -> schemas.ModelList:
    kinds = (await service.directory()).kinds()
    return schemas.ModelList(data=[schemas.Model(id=name, kind=kinds[name]) for name in kinds])


async def retrieve_model(service: Service, model: str) -> schemas.Model:
    if len(model) > bodies.LONGEST_NAME:
        message = f"A name can have {bodies.LONGEST_NAME} characters at most."
        raise ApiError(400, "over_limit", message, "model")
    directory = await service.directory()
    directory.route(model, user="anyone")
    return schemas.Model(id=model, kind=directory.kinds().get(model, "variant"))


OPERATIONS = (
    Operation(
        "POST",
        "/chat/completions",
        "Answer with a variant, a live name or the user's arm of an experiment",
        chat.create_chat_completion,
        schemas.ChatRequest,
        schemas.ChatCompletion,
    ),
    Operation("GET", "/models", "List what `model` can name", list_models, None, schemas.ModelList),
    Operation("GET", "/models/{model:path}", "Look up a name", retrieve_model, None, schemas.Model),
    Operation(
        "POST",
        "/assign",
        "Assign a user and get their variant, to call the model yourself",
        tracking.assign,
        schemas.AssignRequest,
        schemas.Assignment,
    ),
    Operation(
        "POST",
        "/runs",
        "Log a run made elsewhere",
        tracking.log_run,
        schemas.LoggedRun,
        schemas.RunReceipt,
    ),
    Operation(
        "POST",
        "/outcomes",
        "Record feedback or an outcome, on a run or a user",
        tracking.record_outcome,
        schemas.OutcomeRequest,
        schemas.OutcomeReceipt,
    ),
    Operation(
        "POST",
        "/traces",
        "Take OpenTelemetry spans, as protobuf or JSON. Each trace becomes a run",
        traces.take_traces,
        None,
        schemas.TracesReceipt,
    ),
    Operation(
        "DELETE",
        "/users/{user:path}",
        "Delete a user's runs, outcomes and assignments for good, with their copies",
        erasure.delete_user,
        None,
        schemas.Erasure,
    ),
)


def api_routes(server: Server) -> list[BaseRoute]:
    """Everything under /v1, so that a wrong path or method gets JSON and never the app's page."""
    return [
        *(
            Route(prefix + each.path, partial(_serve, server, each), methods=_ANY_METHOD)
            for prefix in (API_PREFIX, PROJECT_PREFIX)
            for each in OPERATIONS
        ),
        Route(f"{API_PREFIX}/openapi.json", lambda _: JSONResponse(_description())),
        Route(API_PREFIX, _no_such_path, methods=_ANY_METHOD),
        Route(API_PREFIX + "/{rest:path}", _no_such_path, methods=_ANY_METHOD),
    ]


@cache
def _description() -> dict[str, Any]:
    return describe(OPERATIONS)


async def _no_such_path(request: Request) -> Response:
    asked = f"{request.method} {request.scope['path'][:100]}"
    message = f"There is no {asked}. {API_PREFIX}/openapi.json lists what there is."
    return ApiError(404, "not_found", message).response()


async def _serve(server: Server, operation: Operation, request: Request) -> Response:
    load = server.load
    if load.requests >= load.limits.requests:
        return overloaded(f"{load.limits.requests} requests").response()
    load.requests += 1
    try:
        service = server.service(request.path_params.pop("project", None))
        result = await _handle(service, operation, request)
    except UnknownProject as error:
        return ApiError(404, "project_not_found", str(error)).response()
    except UnknownModel as error:
        return ApiError(404, "model_not_found", str(error), "model").response()
    except UserNeeded as error:
        return ApiError(400, "user_required", str(error), "user").response()
    except Exception as error:
        return as_api_error(error).response()
    finally:
        load.requests -= 1
    return JSONResponse(result.model_dump()) if isinstance(result, BaseModel) else result


async def _handle(service: Service, operation: Operation, request: Request) -> Response | BaseModel:
    if request.method != operation.method:
        error = ApiError(405, "method_not_allowed", f"Use {operation.method} here.")
        error.headers["Allow"] = operation.method
        raise error
    if operation.takes is None and operation.method == "POST":
        return await operation.handler(service, request)
    if operation.takes is None:
        return await operation.handler(service, **request.path_params)
    raw = await read_body(request, service.load.limits.body_bytes)
    body, key = await bodies.aside(len(raw), partial(_parse, operation, request, raw))
    return await operation.handler(service, body, key)


def _parse(operation: Operation, request: Request, raw: bytes) -> tuple[BaseModel, Key | None]:
    value = bodies.read_json(raw)
    assert operation.takes
    key = key_of(API_PREFIX + operation.path, request, value)
    return bodies.validate(operation.takes, value), key
