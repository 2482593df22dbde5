"""Chats with tool calls, as OpenAI, Anthropic, LangChain and OpenTelemetry spell them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from redraft.core.records import Call, Case, Message, Turn
from redraft.importers.traffic.values import as_list, as_mapping, as_text, first_of, unpacked

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_ASKS = ("tool_call", "tool_use", "function_call")
_TELLS = ("tool_call_response", "tool_result", "function_call_output")
_THINKS = ("reasoning", "thinking", "redacted_thinking")
_TEXTS = ("text", "input_text", "output_text")


def read_messages(value: Any) -> list[Message]:
    """In the shape of Chat Completions. Empty if it is no chat, nor a model's reply to one."""
    value = unpacked(value)
    if isinstance(value, dict):
        if _role(value):
            value = [value]
        elif listed := as_list(first_of(value, "messages", "conversations")):
            return read_messages(listed)
        elif listed := as_list(first_of(value, "choices", "generations")):
            return _first_choice(listed)
        elif value.get("object") == "response":
            value = value.get("output")
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        value = value[0]  # LangChain sends a batch of one.
    if not isinstance(value, list):
        return []
    read = [_messages_of(each) for each in value]
    return [] if None in read else [message for some in read for message in some or ()]


def case_of(messages: Sequence[Message]) -> Case | None:
    """The user's last message is the question. None if there is none."""
    asked = [
        at for at, each in enumerate(messages) if each["role"] == "user" and each["content"].strip()
    ]
    if not asked:
        return None
    earlier = [each for each in messages[: asked[-1]] if each["content"]]
    system = [each["content"] for each in messages if each["role"] == "system"]
    return Case(
        input=messages[asked[-1]]["content"],
        instructions="\n\n".join(system) or None,
        turns=[
            Turn(role=each["role"], content=each["content"])
            for each in earlier
            if each["role"] in ("user", "assistant")
        ],
    )


def answer_of(messages: Sequence[Message]) -> str | None:
    """The assistant's last word, unless it was still calling tools."""
    last = messages[-1] if messages else {}
    said = last.get("role") == "assistant" and not last.get("tool_calls")
    return (last["content"] or None) if said else None


def tool_calls_of(messages: Sequence[Message]) -> Iterator[Call]:
    """Those made since the question."""
    asked = max((at for at, each in enumerate(messages) if each["role"] == "user"), default=0)
    results = [each for each in messages[asked:] if each["role"] == "tool"]
    for request in (call for each in messages[asked:] for call in each.get("tool_calls", ())):
        found = next((each for each in results if each["tool_call_id"] == request["id"]), None)
        if found:
            results.remove(found)
        name, arguments = request["function"]["name"], request["function"]["arguments"]
        yield tool_call(name, arguments, found["content"] if found else "")


def tool_call(name: str, arguments: str, result: str, **more: Any) -> Call:
    sent = [{"role": "tool", "content": arguments}]
    return Call(round=0, role="tool", model=name or "tool", messages=sent, reply=result, **more)


def _first_choice(choices: list[Any]) -> list[Message]:
    first = choices[0][0] if isinstance(choices[0], list) and choices[0] else choices[0]
    choice = as_mapping(first)
    if found := read_messages(choice.get("message")):
        return found
    text = choice.get("text")
    return [{"role": "assistant", "content": text}] if isinstance(text, str) else []


def _role(given: Mapping[str, Any]) -> str | None:
    speaker = first_of(given, "role", "from")
    if given.get("lc") and isinstance(path := given.get("id"), list) and path:
        speaker = str(path[-1]).removesuffix("Chunk").removesuffix("Message")
    return _ROLES.get(str(speaker or given.get("type")).strip().lower())


def _messages_of(given: Any) -> list[Message] | None:
    if isinstance(given, list) and len(given) == 2 and isinstance(given[0], str):
        given = {"role": given[0], "content": given[1]}
    if not isinstance(given, dict):
        return None
    if given.get("type") in (*_ASKS, *_TELLS, *_THINKS):
        return _from_parts("assistant", [given])
    if not (role := _role(given)):
        return None
    body = as_mapping(first_of(given, "kwargs", "data")) or given
    content = first_of(body, "content", "parts", "value")
    parts = content if isinstance(content, list) else [content]
    calls = as_list(body.get("tool_calls")) or list(filter(None, [body.get("function_call")]))
    if calls:  # LangChain also has them among the parts, in the provider's own spelling.
        parts = [
            each for each in parts if not isinstance(each, dict) or each.get("type") not in _ASKS
        ]
        parts += [{**as_mapping(each), "type": "tool_call"} for each in calls]
    messages = _from_parts(role, parts)
    for each in messages:
        if each["role"] == "tool":
            each.setdefault("tool_call_id", as_text(body.get("tool_call_id")))
    return messages


def _from_parts(role: str, parts: Sequence[Any]) -> list[Message]:
    texts, calls, results = [], [], []
    for part in parts:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in _ASKS:
            called = as_mapping(part.get("function")) or part
            arguments = as_text(first_of(called, "arguments", "args", "input"))
            function = {"name": as_text(called.get("name")), "arguments": arguments}
            key = as_text(first_of(part, "call_id", "id"))
            calls.append({"id": key, "type": "function", "function": function})
        elif kind in _TELLS:
            key = as_text(first_of(part, "tool_use_id", "call_id", "id"))
            told = as_text(first_of(part, "response", "result", "content", "output"))
            results.append({"role": "tool", "tool_call_id": key, "content": told})
        elif kind in _TEXTS or (isinstance(part, dict) and not kind and "text" in part):
            texts.append(as_text(first_of(part, "text", "content")))
        elif kind not in _THINKS and part is not None:
            texts.append(f"[{kind}]" if kind and role != "tool" else as_text(part))
    own: Message = {"role": role, "content": "\n".join(texts)}
    if calls:
        own["tool_calls"] = calls
    return results + [own] * bool(texts or calls)
