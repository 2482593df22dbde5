"""One line of a training file, in OpenAI's chat or preference format."""

import json
from typing import Any, Literal

from redraft.core.records import Message
from redraft.models import estimate_tokens

Example = dict[str, Any]
Format = Literal["chat", "preference"]

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
OUTPUTS = ("preferred_output", "non_preferred_output")
_TOKENS_A_MESSAGE = 4
_MESSAGE_KEYS = {"role", "content", "name", "weight", "refusal"}
_MESSAGE_KEYS |= {"tool_calls", "tool_call_id", "function_call"}


class BadExample(ValueError):
    pass


def chat_example(prompt: list[Message], answer: str) -> Example:
    return {"messages": [*prompt, {"role": "assistant", "content": answer}]}


def preference_example(prompt: list[Message], better: str, worse: str) -> Example:
    return {
        "input": {"messages": prompt},
        "preferred_output": [{"role": "assistant", "content": better}],
        "non_preferred_output": [{"role": "assistant", "content": worse}],
    }


def format_of(example: Example) -> Format:
    paired = "messages" not in example and any(name in example for name in OUTPUTS)
    return "preference" if paired else "chat"


def all_messages(example: Example) -> list[Message]:
    if format_of(example) == "chat":
        return example["messages"]
    return [*example["input"]["messages"], *(m for name in OUTPUTS for m in example[name])]


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def count_tokens(example: Example) -> int:
    """An estimate that needs no tokeniser, and so no download. Images are not counted."""
    messages = all_messages(example)
    asked = example["input"] if format_of(example) == "preference" else example
    extras = [asked.get("tools"), asked.get("functions")]
    extras += [m.get(key) for m in messages for key in ("tool_calls", "function_call")]
    texts = [*map(text_of, messages), *(json.dumps(e, ensure_ascii=False) for e in extras if e)]
    return sum(map(estimate_tokens, texts)) + _TOKENS_A_MESSAGE * len(messages)


def unknown_keys(example: Example) -> list[str]:
    return sorted({key for message in all_messages(example) for key in message} - _MESSAGE_KEYS)


def faults(example: object) -> list[str]:
    """What is wrong with an example. The functions above need one with no fault."""
    if not isinstance(example, dict):
        return ['The line must be one JSON object, such as {"messages": [...]}.']
    if format_of(example) == "chat":
        hint = " Put the prompt and its answer in a list of messages." * ("prompt" in example)
        return _conversation_faults(example.get("messages"), "messages", hint=hint)
    given = example.get("input")
    prompt = given.get("messages") if isinstance(given, dict) else None
    found = _conversation_faults(prompt, "input.messages", answered=False)
    for name in OUTPUTS:
        found += _conversation_faults(example.get(name), name)
    if not found and example[OUTPUTS[0]] == example[OUTPUTS[1]]:
        found.append("The preferred and the non-preferred output are the same.")
    return found


def _conversation_faults(
    messages: object, name: str, *, answered: bool = True, hint: str = ""
) -> list[str]:
    if not isinstance(messages, list) or not messages:
        return [f'It has no messages: "{name}" must be a list of at least one.{hint}']
    where = "" if name == "messages" else f' of "{name}"'
    found = []
    for number, message in enumerate(messages, 1):
        try:
            _check_message(message)
        except BadExample as fault:
            found.append(f"Message {number}{where} {fault}.")
    last = messages[-1].get("role") if isinstance(messages[-1], dict) else None
    if answered and last in ROLES and last != "assistant":
        found.append(f"The last turn{where} must be the assistant's, but its role is {last}.")
    return found


def _check_message(message: object) -> None:
    if not isinstance(message, dict):
        raise BadExample('must be an object with a "role" and a "content"')
    role, content = message.get("role"), message.get("content")
    if role not in ROLES:
        given = f"the unknown role {json.dumps(role[:40])}" if isinstance(role, str) else "no role"
        raise BadExample(f"has {given}. The roles are {', '.join(ROLES)}")
    if message.get("weight") not in (None, 0, 1):
        raise BadExample("has a weight that is neither 0 nor 1")
    if not _has_content(content) and not (role == "assistant" and _calls_tools(message)):
        raise BadExample("has empty content")
    if role == "assistant":
        _calls_tools(message)


def _has_content(content: object) -> bool:
    if content is None or isinstance(content, str):
        return bool(content and content.strip())
    if not isinstance(content, list) or not all(map(_is_part, content)):
        raise BadExample("has content that is neither text nor a list of parts")
    return any(part["type"] != "text" or part["text"].strip() for part in content)


def _is_part(part: object) -> bool:
    if not isinstance(part, dict) or not isinstance(part.get("type"), str):
        return False
    return part["type"] != "text" or isinstance(part.get("text"), str)


def _calls_tools(message: Message) -> bool:
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise BadExample('has "tool_calls" that is not a list')
    functions = [call.get("function") if isinstance(call, dict) else None for call in calls]
    functions += filter(None, [message.get("function_call")])
    if not all(isinstance(each, dict) and each.get("name") for each in functions):
        raise BadExample("has a tool call that names no function")
    return bool(functions)
