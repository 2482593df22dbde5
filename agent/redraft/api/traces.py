"""OTLP over HTTP. Spans are staged, and the background worker makes each trace a run."""

import asyncio
from functools import partial

from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from redraft import store
from redraft.api.bodies import aside
from redraft.api.errors import ApiError, read_body
from redraft.api.service import Service
from redraft.importers.traffic import otlp
from redraft.importers.traffic.queries import span_rows
from redraft.importers.traffic.spans import Span
from redraft.tables import TableError

PROTOBUF, JSON = "application/x-protobuf", "application/json"
NO_CONTENT = (
    "A model's span has no messages, so it can't become a run. Have the instrumentation record "
    "their content on spans."
)


async def take_traces(service: Service, request: Request) -> Response:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in (PROTOBUF, JSON):
        raise ApiError(415, "invalid_request", f"Send Content-Type: {PROTOBUF} or {JSON}.")
    raw = await read_body(request, service.load.limits.body_bytes, may_be_gzip=True)
    rows, refused, warning = await aside(len(raw), partial(_read, raw, kind))
    await asyncio.wrap_future(await aside(len(raw), partial(store.submit, service.project, rows)))
    service.has_new_spans = True
    if kind == JSON:
        said = {"rejectedSpans": str(refused), "errorMessage": warning}
        return JSONResponse({"partialSuccess": said} if warning else {})
    from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

    reply = trace_service_pb2.ExportTraceServiceResponse()
    if warning:
        reply.partial_success.rejected_spans, reply.partial_success.error_message = refused, warning
    return Response(reply.SerializeToString(), media_type=PROTOBUF)


def _read(raw: bytes, kind: str) -> tuple[store.Rows, int, str]:
    try:
        record = (
            otlp.from_protobuf(raw) if kind == PROTOBUF else from_json(raw, allow_inf_nan=False)
        )
    except (TableError, ValueError) as error:
        raise ApiError(400, "invalid_request", f"The body can't be read. {error}") from None
    if not isinstance(record, dict) or (record and not otlp.fits(record)):
        raise ApiError(400, "invalid_request", "The body has no `resourceSpans`.")
    found = list(otlp.spans(record))
    spans = [each for each in found if isinstance(each, Span)]
    faults = [str(each) for each in found if isinstance(each, TableError)]
    blank = any(each.kind == "model" and not each.input for each in spans)
    warning = faults[0] if faults else NO_CONTENT * blank
    return span_rows(filter(_says_something, spans)), len(faults), warning


def _says_something(span: Span) -> bool:
    """Most of a service's spans are about its database and its HTTP."""
    about_the_run = span.input or span.output or span.user or span.conversation
    return bool(about_the_run or span.kind != "other" or not span.parent_id)
