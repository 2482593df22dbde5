"""OpenTelemetry's spans, by the GenAI conventions or by OpenInference's."""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from typing import Any

from redraft.importers.traffic.records import Record
from redraft.importers.traffic.spans import Kind, Span
from redraft.importers.traffic.values import (
    as_amount,
    as_count,
    as_list,
    as_mapping,
    as_name,
    as_text,
    as_time,
    first_of,
)
from redraft.tables import TableError

Attributes = Mapping[str, Any]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "text_completion", "generate_content", "LLM"), "model"),
    **dict.fromkeys(("execute_tool", "retrieval", "TOOL", "RETRIEVER"), "tool"),
}
_DETAILS_EVENT = "gen_ai.client.inference.operation.details"


def fits(record: Record) -> bool:
    return bool(record.keys() & {"resourceSpans", "resource_spans", "scopeSpans", "scope_spans"})


def from_protobuf(body: bytes) -> Record:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        return MessageToDict(ExportTraceServiceRequest.FromString(body))
    except DecodeError:
        raise TableError("The body is not an OTLP request for traces.") from None


def spans(record: Record) -> Iterator[Span | TableError]:
    """Of an export request, or of one resource in it."""
    for resource in map(as_mapping, as_list(_field(record, "resourceSpans")) or [record]):
        service = _attributes(as_mapping(resource.get("resource"))).get("service.name")
        for scope in map(as_mapping, as_list(_field(resource, "scopeSpans"))):
            for span in map(as_mapping, as_list(scope.get("spans"))):
                try:
                    yield _span(span, as_name(service))
                except TableError as error:
                    yield error


def _span(given: Record, service: str | None) -> Span:
    found = _attributes(given)
    events = {
        as_text(e.get("name")): _attributes(e)
        for e in map(as_mapping, as_list(given.get("events")))
    }
    found = {**events.get(_DETAILS_EVENT, {}), **found}
    start, end = (
        as_time(_field(given, f"{each}TimeUnixNano") or None) for each in ("start", "end")
    )
    trace_id, span_id = _id(_field(given, "traceId")), _id(_field(given, "spanId"))
    if not (trace_id and span_id):
        raise TableError("A span has no id, or none for its trace.")
    asked = as_mapping(found.get("llm.invocation_parameters"))
    span = Span(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=_id(_field(given, "parentSpanId")),
        kind=_KINDS.get(
            as_text(first_of(found, "openinference.span.kind", "gen_ai.operation.name")), "other"
        ),
        name=as_text(first_of(found, "gen_ai.tool.name", "tool.name") or given.get("name")),
        start=start,
        seconds=max((end - start).total_seconds(), 0) if start and end else None,
        input=_input(found),
        output=_output(found),
        model=as_name(
            first_of(found, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
        ),
        input_tokens=as_count(
            first_of(
                found,
                "gen_ai.usage.input_tokens",
                "gen_ai.usage.prompt_tokens",
                "llm.token_count.prompt",
            )
        ),
        output_tokens=as_count(
            first_of(
                found,
                "gen_ai.usage.output_tokens",
                "gen_ai.usage.completion_tokens",
                "llm.token_count.completion",
            )
        ),
        cost=as_amount(first_of(found, "llm.cost.total", "gen_ai.usage.cost")),
        agent=as_name(first_of(found, "gen_ai.agent.name", "agent.name")) or service,
        user=as_name(first_of(found, "user.id", "enduser.id") or asked.get("user")),
        conversation=as_name(first_of(found, "gen_ai.conversation.id", "session.id")),
    )
    status = as_mapping(given.get("status"))
    if status.get("code") in (2, "STATUS_CODE_ERROR"):
        span.error = as_text(status.get("message") or found.get("error.type")) or "It failed."
    return span


def _input(found: Attributes) -> Any:
    if messages := as_list(found.get("gen_ai.input.messages")):
        system = found.get("gen_ai.system_instructions")
        return [{"role": "system", "parts": as_list(system) or [system]}] * bool(system) + messages
    return (
        _spelt_out(found, "llm.input_messages")
        or _spelt_out(found, "gen_ai.prompt")
        or first_of(found, "input.value", "gen_ai.tool.call.arguments", "gen_ai.prompt")
    )


def _output(found: Attributes) -> Any:
    """A model's outputs are choices, of which the first counts. An agent's are its turns."""
    listed = as_list(found.get("gen_ai.output.messages"))
    listed = (
        listed or _spelt_out(found, "llm.output_messages") or _spelt_out(found, "gen_ai.completion")
    )
    if found.get("gen_ai.request.choice.count") not in (None, 1, "1"):
        listed = listed[:1]
    return listed or first_of(found, "output.value", "gen_ai.tool.call.result", "gen_ai.completion")


def _spelt_out(found: Attributes, prefix: str) -> list[Any]:
    """Messages that are an attribute for each field, such as `PREFIX.0.message.role`."""
    tree: dict[str, Any] = {}
    for name in (each for each in found if each.startswith(f"{prefix}.")):
        *path, last = (
            "content" if step == "contents" else step
            for step in name.removeprefix(f"{prefix}.").split(".")[:12]
            if step not in ("message", "tool_call", "message_content")
        )
        node = tree
        for step in path:
            if not isinstance(node.get(step), dict):
                node[step] = {}
            node = node[step]
        node.setdefault(last, found[name])
    listed = _numbered_as_lists(tree)
    return listed if isinstance(listed, list) else []


def _numbered_as_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(each.isdecimal() and len(each) < 9 for each in node):
        return [_numbered_as_lists(node[each]) for each in sorted(node, key=int)]
    return {name: _numbered_as_lists(each) for name, each in node.items()}


def _field(given: Record, name: str) -> Any:
    return given.get(name, given.get(re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name)))


def _id(given: Any) -> str | None:
    """OTLP's JSON has hex, and protobuf's own has base 64."""
    text = as_text(given)
    if re.fullmatch(r"[\w+/-]{22}==|[\w+/-]{11}=", text, re.ASCII):
        return b64decode(text, altchars=b"-_").hex()
    return text.lower()[:64] or None


def _attributes(holder: Record, key: str = "attributes") -> dict[str, Any]:
    pairs = map(as_mapping, as_list(holder.get(key)))
    return {as_text(each.get("key")): _value(each.get("value")) for each in pairs}


def _value(given: Any) -> Any:
    kind, value = next(iter(as_mapping(given).items()), ("", None))
    if kind.startswith("array"):
        return [_value(each) for each in as_list(as_mapping(value).get("values"))]
    return _attributes(as_mapping(value), "values") if kind.startswith("kvlist") else value
