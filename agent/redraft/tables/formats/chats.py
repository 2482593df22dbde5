"""Chat messages, in the spellings of OpenAI, LangChain and ShareGPT, as a case's cells."""

from typing import Any

CHAT_COLUMNS = ("messages", "conversations", "conversation", "turns")

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "example_user"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "example_assistant"), "assistant"),
}


def read_chat(value: object) -> list[dict[str, str]] | None:
    """Each message's role and content, or None unless all are plain text from a known role."""
    if not isinstance(value, list) or not value:
        return None
    messages = [_message(each) for each in value]
    return None if None in messages else list(filter(None, messages))


def chat_fields(messages: list[dict[str, str]]) -> dict[str, Any]:
    """The question, with what comes before it and any answer after it."""
    turns = [each for each in messages if each["role"] != "system"]
    system = [each["content"] for each in messages if each["role"] == "system"]
    found: dict[str, Any] = {}
    if not turns:  # Many of OpenAI's evals ask the question in a system message.
        turns = [{"role": "user", "content": system.pop()}]
    if turns[-1]["role"] == "assistant":
        found["answer"] = turns.pop()["content"]
    found["input"] = turns.pop()["content"] if turns and turns[-1]["role"] == "user" else ""
    return found | {"instructions": "\n\n".join(system), "turns": turns or None}


def _message(given: object) -> dict[str, str] | None:
    if not isinstance(given, dict):
        return None
    speaker = str(given.get("role") or given.get("from") or given.get("type"))
    if str(given.get("name")) in ("example_user", "example_assistant"):
        speaker = given["name"]
    body = given["data"] if isinstance(given.get("data"), dict) else given
    content = body.get("content", body.get("value"))
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, dict) else part for part in content]
        texts = [part for part in parts if isinstance(part, str)]
        content = "\n".join(texts) if texts == parts else None
    if speaker in _ROLES and isinstance(content, str):
        return {"role": _ROLES[speaker], "content": content}
    return None
