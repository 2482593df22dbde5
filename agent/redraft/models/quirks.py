"""What to send a model, given what it is known to reject."""

import re
from dataclasses import dataclass, field
from typing import Any

from redraft.core.records import Message
from redraft.core.settings import Api, Endpoint, home
from redraft.models.choice import ModelChoice
from redraft.models.embedded.catalogue import CONTEXT_TOKENS, embedded_model
from redraft.models.endpoints import is_azure, is_openai
from redraft.models.errors import ModelError
from redraft.models.schemas import Json, with_shape

Quirks = frozenset[str]
NO_TOOLS = "no tools"
SHAPE_IN_PROMPT = "shape in prompt"
_NO_FORMAT = "no response_format"

_ABOUT_FORMAT = (
    r"response[_ ]?format|text\.format|json[_ -]?(schema|object|mode)|structured|grammar|\bschema"
)
_UNSUPPORTED = r"support|not allowed|not permitted|unknown|unrecogni[sz]ed|extra|enable"
_ABOUT_NO_TOOLS = (
    r"not support (the )?(tool|function)|support tool use|enable-auto-tool-choice|--jinja"
    r"|(\btools?|tool[ _](use|calling)|function[ _]calling)\W{0,3}"
    r" ?(is |are )?(not |un)(support|enabled)"
    r"|(unknown|unrecognized|unsupported) [\w ]{0,30}\W{1,3}tools\b"
)
_RULE_ROLES = ("system", "developer")
_learnt: dict[tuple[object, ...], set[str]] = {}


@dataclass(frozen=True)
class Prompt:
    """A call as it was asked for."""

    messages: list[Message]
    tools: list[Json] | None = None
    schema: Json | None = None
    stream: bool = False
    spell_out_schema: bool = False


@dataclass
class Request:
    """A call as it will be sent. `options` are in Chat Completions' words."""

    messages: list[Message]
    options: Json = field(default_factory=dict)
    api: Api = "chat"
    not_sent: list[str] = field(default_factory=list)

    def parameters(self) -> Json:
        """What the call's record shows."""
        shown = {k: v for k, v in self.options.items() if not k.startswith(("stream", "include"))}
        if "tools" in shown:
            shown["tools"] = [tool.get("function", tool).get("name") for tool in shown["tools"]]
        if "response_format" in shown:
            shown["response_format"] = shown["response_format"]["type"]
        return shown | ({"not_sent": self.not_sent} if self.not_sent else {})


def known_quirks(choice: ModelChoice) -> set[str]:
    """What this process has learnt about a model. Add to it only what led to a reply."""
    url = choice.endpoint.url if choice.endpoint else None
    return _learnt.setdefault((home(make=False), url, choice.name), set())


def api_of(endpoint: Endpoint, quirks: Quirks) -> Api:
    """Left on auto, OpenAI's own address speaks Responses, and any other Chat Completions."""
    if endpoint.api != "auto":
        return endpoint.api
    return "responses" if is_openai(endpoint) != ("other api" in quirks) else "chat"


def build_request(
    choice: ModelChoice, endpoint: Endpoint, prompt: Prompt, quirks: Quirks
) -> Request:
    request = Request(prompt.messages, api=api_of(endpoint, quirks))
    if request.api == "python":
        # Each of LangChain's models has its own way to take a schema, or none.
        quirks |= {_NO_FORMAT}

    def offer(name: str, value: Any, quirk: str) -> None:
        if value is not None and quirk in quirks:
            request.not_sent.append(name)
        elif value is not None:
            request.options[name] = value

    for name in ("temperature", "reasoning_effort"):
        offer(name, getattr(choice, name), f"no {name}={getattr(choice, name)}")
    if prompt.tools:
        request.options["tools"] = prompt.tools
        if request.api == "responses" and "no include" not in quirks:
            # With `store` off, this is how its reasoning lasts from one tool turn to the next.
            request.options["include"] = ["reasoning.encrypted_content"]
    if choice.small:
        request.options |= _embedded_limits(choice, prompt)
    elif choice.max_tokens:
        # Ollama and others ignore the newer name without a word, which would lift the limit.
        newer = (is_openai(endpoint) or is_azure(endpoint)) != ("other token limit" in quirks)
        request.options["max_completion_tokens" if newer else "max_tokens"] = choice.max_tokens
    if prompt.stream and "no stream" not in quirks:
        request.options["stream"] = True
        if request.api == "chat" and "no stream_options" not in quirks:
            request.options["stream_options"] = {"include_usage": True}
    if prompt.schema is not None:
        if _NO_FORMAT in quirks:
            quirks |= {"no json_schema", "no json_object"}
        if "no json_schema" not in quirks:
            described = {"name": "reply", "strict": True, "schema": prompt.schema}
            request.options["response_format"] = {"type": "json_schema", "json_schema": described}
        elif "no json_object" not in quirks:
            request.options["response_format"] = {"type": "json_object"}
        if prompt.spell_out_schema or quirks & {"no json_schema", SHAPE_IN_PROMPT}:
            request.messages = with_shape(request.messages, prompt.schema)
    if "no system role" in quirks:
        request.messages = _without_system_role(request.messages)
    return request


def quirk_behind(error: ModelError, request: Request, endpoint: Endpoint) -> str | None:
    """The quirk that would explain a rejection, if any might."""
    if error.code == "json_validate_failed" and "response_format" in request.options:
        return _NO_FORMAT  # Groq's: the model could not keep to it.
    named = _named_quirk(error, request, endpoint)
    if named or "response_format" not in request.options:
        return named
    # Some endpoints don't say what they can't take, and some crash on a schema.
    crashed = error.kind == "server" and re.search(_ABOUT_FORMAT, error.detail.lower())
    return _NO_FORMAT if error.kind == "bad_request" or error.status == 501 or crashed else None


def _named_quirk(error: ModelError, request: Request, endpoint: Endpoint) -> str | None:
    if error.kind not in ("bad_request", "bad_address", "server", "unknown_model"):
        return None
    said, sent = error.detail.lower(), request.options
    refused = re.search(_UNSUPPORTED, said)
    if error.kind != "bad_request" and not refused:
        return None
    other_api = "chat/completions" if request.api == "responses" else "v1/responses|responses api"
    if endpoint.api == "auto" and refused and re.search(other_api, said):
        return "other api"
    if "include" in sent and re.search(r"encrypted|\binclude\b", said):
        return "no include"
    if "temperature" in sent and "temperature" in said:
        return f"no temperature={sent['temperature']}"
    if "reasoning_effort" in sent and re.search(r"reasoning[_. ]?effort|'reasoning'|think", said):
        return f"no reasoning_effort={sent['reasoning_effort']}"
    if refused and any(name in said for name in sent if name.startswith("max_")):
        return "other token limit"
    if "stream_options" in sent and re.search(r"stream_options|include_usage", said):
        return "no stream_options"
    if "stream" in sent and re.search(r"\bstream(ing)?\b", said):
        return "no stream"
    if "response_format" in sent and re.search(_ABOUT_FORMAT, said):
        return f"no {sent['response_format']['type']}"
    if "tools" in sent and re.search(_ABOUT_NO_TOOLS, said):
        return NO_TOOLS
    if refused and re.search(r"\b(system|developer)\b", said):
        has_system = any(message["role"] in _RULE_ROLES for message in request.messages)
        return "no system role" if has_system else None
    return None


def _embedded_limits(choice: ModelChoice, prompt: Prompt) -> Json:
    if prompt.schema is not None:
        # The grammar bounds the reply, and a tighter token limit could only break its JSON.
        return {"max_tokens": CONTEXT_TOKENS}
    return {"max_tokens": choice.max_tokens or embedded_model(choice.name).answer_tokens}


def _without_system_role(messages: list[Message]) -> list[Message]:
    rules = [str(message["content"]) for message in messages if message["role"] == "system"]
    rest = [message for message in messages if message["role"] != "system"]
    if rest and rest[0]["role"] == "user" and isinstance(rest[0]["content"], str):
        rules.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(rules)}, *rest] if rules else rest
