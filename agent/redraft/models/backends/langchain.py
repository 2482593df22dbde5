"""Any LangChain chat model, through its public interface. Importing this takes seconds."""

import json
import re
from contextlib import aclosing
from typing import Any, cast

from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    convert_to_messages,
    message_chunk_to_message,
)
from langchain_core.messages.ai import add_ai_message_chunks
from langsmith import tracing_context

from redraft.core.given_models import given_models
from redraft.core.records import AS_IT_CAME, Message, ToolRequest, new_id
from redraft.core.settings import Api, Endpoint
from redraft.models.backends.attempt import Attempt, broke_off, not_a_reply
from redraft.models.backends.chat_models import Wire, chat_model, current_wire
from redraft.models.errors import ModelError
from redraft.models.quirks import Request
from redraft.models.refusals import explain
from redraft.models.replies import Reply, TooMuch, check_tool_count, usage_from
from redraft.models.text import well_formed
from redraft.models.web.transport import Transport

_FIELDS = {
    "temperature": ("temperature",),
    "reasoning_effort": ("reasoning_effort",),
    "max_tokens": ("max_tokens", "max_output_tokens", "num_predict"),
    "max_completion_tokens": ("max_tokens",),
}
_STATUSES = {
    exceptions.ContextOverflowError: 413,
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelRateLimitError: 429,
    exceptions.ModelInvalidRequestError: 400,
    exceptions.ModelError: 500,
}
# A failed Response comes as the text of an exception: "code='x', message=..." or "x: message".
_CODE = re.compile(r"code=['\"](\w+)|^([a-z]+(?:_[a-z]+)+): ")


class LangChain:
    def __init__(self, endpoint: Endpoint, api: Api, model: str, key: str | None) -> None:
        self.model, self.url = model, endpoint.url
        self._api = api
        self._transport = None if api == "python" else Transport(endpoint, model, key)
        self._endpoint = endpoint
        self._chat: BaseChatModel | None = None

    def load(self) -> None:
        """Imports the provider's package, so call it in a thread."""
        if self._transport is None:
            self._chat = given_models[self._endpoint.name].chat
        else:
            self._chat = chat_model(self._endpoint, self._api, self.model, self._transport)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def send(self, attempt: Attempt) -> None:
        request, wire = attempt.request, Wire(attempt)
        messages = [_message(each) for each in request.messages]
        request.messages = [
            {k: v for k, v in m.items() if k != AS_IT_CAME} for m in request.messages
        ]
        token = current_wire.set(wire)
        try:
            # Neither LangSmith nor the callbacks of a graph around this one are to hear of it.
            with tracing_context(enabled=False):
                chat = self._configured(request)
                config: dict[str, Any] = {"callbacks": []}
                if request.options.get("stream"):
                    message = await self._stream(chat.astream(messages, config), attempt)
                else:
                    message = await chat.ainvoke(messages, config)
                    attempt.on_text(attempt.reply.keep(attempt.reply.pieces, _answer(message)))
        except (ModelError, TooMuch):
            raise
        except Exception as error:
            raise wire.fault or self._explain(error, wire) from None
        finally:
            current_wire.reset(token)
        _read(message, attempt.reply)
        if wire.sent and "temperature" in request.options and b'"temperature":' not in wire.sent:
            # LangChain leaves it out for models that it knows to reject it.
            del request.options["temperature"]
            request.not_sent.append("temperature")

    def _configured(self, request: Request) -> Any:
        assert self._chat
        options, fields = request.options, {}
        for name in options.keys() & _FIELDS.keys():
            if field := next(
                (f for f in _FIELDS[name] if f in type(self._chat).model_fields), None
            ):
                fields[field] = options[name]
            else:
                del options[name]
                request.not_sent.append(name)
        chat: Any = self._chat.model_copy(update=fields) if fields else self._chat
        if tools := options.get("tools"):
            chat = chat.bind_tools(tools)
        keywords: dict[str, Any] = {
            name: options[name] for name in ("include", "response_format") if name in options
        }
        if self._api == "chat":
            # The SDK would parse such a reply itself, and lose one that was cut off.
            keywords = {"extra_body": keywords} if keywords else {}
            keywords |= {"stream_usage": True} if "stream_options" in options else {}
        return chat.bind(**keywords) if keywords else chat

    async def _stream(self, stream: Any, attempt: Attempt) -> AIMessage:
        reply, chunks, asides = attempt.reply, [], set()
        async with aclosing(stream):
            async for chunk in stream:
                attempt.heard()
                chunks.append(chunk)
                asides |= {b.get("index") for b in _blocks(chunk) if b.get("phase") == "commentary"}
                said = [block for block in _blocks(chunk) if block.get("index", -1) not in asides]
                attempt.on_text(reply.keep(reply.pieces, _text(said)))
        message = add_ai_message_chunks(*chunks) if len(chunks) > 1 else chunks[0]
        if self._transport and not _ending(message):
            raise broke_off(self.url)
        reply.pieces = [_answer(message)]
        return message

    def _explain(self, error: Exception, wire: Wire) -> ModelError:
        where = {"model": self.model, "url": self.url}
        if isinstance(error, NotImplementedError):
            return explain(400, "It does not support tools.", {}, **where)
        response = getattr(error, "response", None)
        body, status = getattr(error, "body", None), getattr(error, "status_code", None)
        if body or (isinstance(status, int) and status >= 400):
            headers = getattr(response, "headers", {})
            return explain(status if status != 200 else None, body or str(error), headers, **where)
        if code := _CODE.search(str(error)):
            return explain(None, {"code": code[1] or code[2], "message": str(error)}, {}, **where)
        if isinstance(error, exceptions.ModelConnectionError | ConnectionError):
            return ModelError(f"The connection of {self.model} failed ({error}).", "connection")
        if status := next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), None):
            return explain(status, str(error), {}, **where)
        if wire.sent:
            return not_a_reply(self.url)
        said = f"{type(error).__name__}: {error}"
        return ModelError(
            f"{self.model} failed. {said}", "bad_request", detail=said, sent=not self._transport
        )


def _message(message: Message) -> BaseMessage:
    """With its reasoning items and signatures, where it came from here."""
    if came := message.get(AS_IT_CAME, {}).get("langchain"):
        return AIMessage(**came)
    content = well_formed(message.get("content") or "")
    if not message.get("tool_calls"):
        return convert_to_messages([message | {"content": content}])[0]
    chunks = [
        {
            "id": call["id"],
            "name": call["function"]["name"],
            "args": call["function"]["arguments"],
            "index": at,
        }
        for at, call in enumerate(message["tool_calls"])
    ]
    return message_chunk_to_message(
        AIMessageChunk(content=content, tool_call_chunks=cast(Any, chunks))
    )


def _read(message: AIMessage, reply: Reply) -> None:
    about = message.response_metadata
    reply.ending = _ending(message)
    reply.served_by = about.get("model_name") or about.get("model")
    refusals = [message.additional_kwargs, *_blocks(message)]
    reply.refusal = [each["refusal"] for each in refusals if each.get("refusal")]
    if usage := message.usage_metadata:
        cache: dict[str, Any] = dict(usage.get("input_token_details", {}))
        reply.usage = usage_from(
            usage["input_tokens"],
            usage["output_tokens"],
            usage["total_tokens"],
            cache.get("cache_read"),
            # Anthropic's are counted by how long they are kept.
            sum(
                count or 0 for name, count in cache.items() if re.search("creation|ephemeral", name)
            ),
        )
    # A chunk's own `tool_calls` guess the end of arguments that were cut off.
    calls: list[Any] = getattr(message, "tool_call_chunks", None) or [
        *message.tool_calls,
        *message.invalid_tool_calls,
    ]
    check_tool_count(len(calls))
    for call in calls:
        arguments = (
            call["args"] if isinstance(call["args"], str) else json.dumps(call["args"] or {})
        )
        call_id = call["id"] or f"call_{new_id()}"
        reply.tool_requests.append(
            ToolRequest(id=call_id, name=call["name"] or "", arguments=arguments or "{}")
        )
    if calls and all(call["id"] for call in calls):
        whole = message_chunk_to_message(message)
        reply.turn = {
            "langchain": whole.model_dump(mode="json", exclude={"usage_metadata", "type"})
        }


def _ending(message: BaseMessage) -> str | None:
    about = message.response_metadata
    if (about.get("prompt_feedback") or {}).get("block_reason"):
        return "content_filter"
    if about.get("status") == "incomplete":
        filtered = (about.get("incomplete_details") or {}).get("reason") == "content_filter"
        return "content_filter" if filtered else "length"
    names = ("finish_reason", "stop_reason", "done_reason")
    return next((str(about[name]) for name in names if about.get(name)), None)


def _blocks(message: BaseMessage) -> list[dict[str, Any]]:
    content = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]


def _answer(message: BaseMessage) -> str:
    """OpenAI's `commentary` is a remark on the way, and often the answer a second time."""
    blocks = _blocks(message)
    return _text([each for each in blocks if each.get("phase") != "commentary"]) or _text(blocks)


def _text(blocks: list[dict[str, Any]]) -> str:
    return "".join(each.get("text") or "" for each in blocks if each.get("type") == "text")
