"""Langfuse's exports of traces and of observations: from a table, the API or blob storage."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from redraft.importers.traffic.records import Record
from redraft.importers.traffic.spans import Kind, Span
from redraft.importers.traffic.values import (
    as_amount,
    as_count,
    as_list,
    as_mapping,
    as_name,
    as_number,
    as_text,
    as_time,
    first_of,
)
from redraft.tables import TableError, column_key

_KINDS: dict[str, Kind] = {"GENERATION": "model", "TOOL": "tool"}
_OWN_LISTS = {"tags", "tracetags", "comments", "observations", "scores", "input", "output"}
_ONLY_THERE = {
    "bookmarked",
    "htmlpath",
    "projectid",
    "release",
    "observations",
    "totalcost",
    "environment",
}


def fits(record: Record) -> bool:
    keys = set(map(column_key, as_mapping(record.get("trace")) or record))
    observation = {"id", "traceid", "type", "starttime"} <= keys
    return observation or (
        {"id", "timestamp", "input", "output"} <= keys and bool(keys & _ONLY_THERE)
    )


def spans(record: Record) -> Iterator[Span]:
    trace = as_mapping(record.get("trace")) or record
    scores = as_list(record.get("scores")) or as_list(trace.get("scores"))
    yield (outer := _span(trace, scores))
    for each in as_list(record.get("observations")) or as_list(trace.get("observations")):
        if isinstance(each, dict):
            yield _span({"traceId": outer.trace_id} | each, [])


def _span(record: Record, scores: list[Any]) -> Span:
    """Names are in camel case or in snake case, by where the export came from."""
    fields = {column_key(name): value for name, value in record.items()}
    own_id, trace_id = as_name(fields.get("id")), as_name(fields.get("traceid"))
    if not own_id:
        raise TableError("It has no id.")
    is_trace = "starttime" not in fields
    start, end = as_time(first_of(fields, "starttime", "timestamp")), as_time(fields.get("endtime"))
    usage = as_mapping(first_of(fields, "usagedetails", "usage"))
    total = as_mapping(fields.get("costdetails")).get("total")
    parent = as_name(fields.get("parentobservationid"))
    span = Span(
        trace_id=own_id if is_trace else trace_id or own_id,
        span_id="trace" if is_trace else own_id,
        parent_id=parent,
        kind=_KINDS.get(as_text(fields.get("type")).upper(), "other"),
        name=as_text(fields.get("name")),
        start=start,
        seconds=(end - start).total_seconds() if start and end else None,
        input=fields.get("input"),
        output=fields.get("output"),
        model=as_name(first_of(fields, "providedmodelname", "model")),
        input_tokens=as_count(
            first_of({**fields, **usage}, "promptTokens", "inputusage", "inputtokens")
            or usage.get("input")
        ),
        output_tokens=as_count(
            first_of({**fields, **usage}, "completionTokens", "outputusage", "outputtokens")
            or usage.get("output")
        ),
        # Langfuse writes 0 where it has no price.
        cost=as_amount(first_of(fields, "totalcost", "calculatedtotalcost") or total) or None,
        agent=as_name(fields.get("name" if is_trace else "tracename")),
        user=as_name(fields.get("userid")),
        conversation=as_name(fields.get("sessionid")),
    )
    if is_trace:
        span.seconds = as_amount(fields.get("latency"))
    if fields.get("level") == "ERROR":
        span.error = as_text(fields.get("statusmessage")) or "It failed."
    _add_scores(span, record, scores)
    return span


def _add_scores(span: Span, record: Record, scores: list[Any]) -> None:
    """A table's export has a list of values under each score's name."""
    named = [
        {"name": name, "value": values[-1]}
        for name, cell in record.items()
        if column_key(name) not in _OWN_LISTS and (values := as_list(cell))
    ]
    for score in (each for each in [*named, *scores] if isinstance(each, dict)):
        if score.get("dataType") in ("CATEGORICAL", "TEXT"):
            continue
        with suppress(TableError):  # A category's name.
            if (value := as_number(score.get("value"))) is not None and (
                name := as_name(score.get("name"))
            ):
                span.marks[name], span.reasons[name] = value, as_text(score.get("comment"))
