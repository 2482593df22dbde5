"""LangSmith's runs, which are a trace's steps, from its SDK, its API or its bulk export."""

from collections.abc import Iterator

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
from redraft.tables import TableError

_KINDS: dict[str, Kind] = {"llm": "model", "tool": "tool", "retriever": "tool"}


def fits(record: Record) -> bool:
    return {"id", "run_type", "inputs"} <= record.keys()


def spans(record: Record, parent: Span | None = None) -> Iterator[Span]:
    if not (own_id := as_name(record.get("id"))):
        raise TableError("It has no id.")
    extra = as_mapping(record.get("extra"))
    metadata, asked = as_mapping(extra.get("metadata")), as_mapping(extra.get("invocation_params"))
    start, end = as_time(record.get("start_time")), as_time(record.get("end_time"))
    parent_id = as_name(record.get("parent_run_id")) or (parent.span_id if parent else None)
    span = Span(
        trace_id=as_name(record.get("trace_id"))
        or (parent.trace_id if parent else parent_id or own_id),
        span_id=own_id,
        parent_id=parent_id,
        kind=_KINDS.get(as_text(record.get("run_type")), "other"),
        name=as_text(record.get("name")),
        start=start,
        seconds=(end - start).total_seconds() if start and end else None,
        input=as_mapping(record.get("inputs")),
        output=as_mapping(record.get("outputs")),
        error=as_text(record.get("error")),
        model=as_name(first_of({**asked, **metadata}, "ls_model_name", "model", "model_name")),
        input_tokens=as_count(record.get("prompt_tokens")) or None,
        output_tokens=as_count(record.get("completion_tokens")) or None,
        cost=as_amount(record.get("total_cost")),
        agent=None if parent_id else as_name(record.get("name")),
        user=as_name(first_of(metadata, "user_id", "user")),
        # The run's own `session_id` is its project.
        conversation=as_name(first_of(metadata, "thread_id", "session_id", "conversation_id")),
    )
    for name, stats in as_mapping(record.get("feedback_stats")).items():
        found = as_mapping(stats)
        if (mean := as_number(found.get("avg"))) is not None:
            span.marks[name] = mean
            span.reasons[name] = "\n".join(
                filter(None, map(as_text, as_list(found.get("comments"))))
            )
    yield span
    for child in as_list(record.get("child_runs")):
        yield from spans(as_mapping(child), span)
