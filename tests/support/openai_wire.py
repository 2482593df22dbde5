"""A scripted reply in the shapes of Chat Completions and Responses, whole or streamed."""

import itertools
import json
import re

HALF_WAY = object()
_ids = itertools.count(1)


def completion(request, reply):
    return (_response if request.path.endswith("/responses") else _chat)(request, reply)


def events(request, reply):
    whole = completion(request, reply)
    return response_events(whole) if "output" in whole else _chat_events(request, reply, whole)


def _words(text, as_event):
    words = re.findall(r"\S+\s*|\s+", text)
    middle = (len(words) + 1) // 2
    return [*map(as_event, words[:middle]), HALF_WAY, *map(as_event, words[middle:])]


def _functions(reply):
    return [
        {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for name, given in reply.tool_calls
    ]


def _usage(reply, input_name, output_name):
    if reply.usage is None:
        return None
    read, written = reply.usage
    return {input_name: read, output_name: written, "total_tokens": read + written}


def _chat(request, reply):
    message = {"role": "assistant", "content": reply.text or None, "refusal": reply.refusal}
    if reply.tool_calls:
        message["tool_calls"] = [
            {"id": f"call_{next(_ids)}", "type": "function", "function": function}
            for function in _functions(reply)
        ]
    finish = reply.finish_reason or ("tool_calls" if reply.tool_calls else "stop")
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": _usage(reply, "prompt_tokens", "completion_tokens"),
    }


def _chat_events(request, reply, whole):
    base = whole | {"object": "chat.completion.chunk", "usage": None}

    def chunk(finish=None, **delta):
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    choice = whole["choices"][0]
    yield chunk(role="assistant", content="")
    yield from _words(reply.text, lambda word: chunk(content=word))
    if reply.refusal:
        yield chunk(refusal=reply.refusal)
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        arguments = call["function"]["arguments"]
        opening = call["function"] | {"arguments": arguments[:3]}
        yield chunk(tool_calls=[call | {"index": index, "function": opening}])
        yield chunk(tool_calls=[{"index": index, "function": {"arguments": arguments[3:]}}])
    yield chunk(choice["finish_reason"])
    if whole["usage"] and request.body.get("stream_options", {}).get("include_usage"):
        yield base | {"choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def _response(request, reply):
    parts = [{"type": "output_text", "text": reply.text, "annotations": []}] if reply.text else []
    if reply.refusal:
        parts.append({"type": "refusal", "refusal": reply.refusal})
    message = {"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": parts}
    output = [message | {"status": "completed"}] if parts else []
    output += [
        {"type": "function_call", "id": f"fc_{next(_ids)}", "call_id": f"call_{next(_ids)}", **call}
        for call in _functions(reply)
    ]
    reasons = {"length": "max_output_tokens", "content_filter": "content_filter"}
    reason = reasons.get(reply.finish_reason)
    return {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": output,
        "usage": _usage(reply, "input_tokens", "output_tokens"),
    }


def response_events(whole):
    opening = whole | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    for index, item in enumerate(whole["output"]):
        where = {"output_index": index, "item_id": item["id"]}
        empty = {name: type(item[name])() for name in ("content", "arguments") if name in item}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if "arguments" in item:
            yield {
                "type": "response.function_call_arguments.delta",
                "delta": item["arguments"],
                **where,
            }
        for position, part in enumerate(item.get("content", [])):
            at = where | {"content_index": position}
            if "refusal" in part:
                yield {"type": "response.refusal.done", "refusal": part["refusal"], **at}
            else:
                delta = {"type": "response.output_text.delta", **at}
                yield from _words(part["text"], lambda word, delta=delta: delta | {"delta": word})
                yield {"type": "response.output_text.done", "text": part["text"], **at}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}
