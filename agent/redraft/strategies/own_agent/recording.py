"""The model and tool calls that an agent makes through LangChain, as Calls."""

import json
import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult

from redraft.core.errors import RedraftError
from redraft.core.records import Call, Link, Message, ToolRequest
from redraft.core.settings import load_settings
from redraft.models.budget import Budget, OverBudget
from redraft.models.prices import cost_by_name
from redraft.models.replies import usage_from
from redraft.tools.calling import storable
from redraft.tools.urls import new_urls

CALL_EVENT = "redraft_call"
"""The custom event by which `redraft.graph` tells of each of its own calls."""

_ENDINGS = {"max_tokens": "length", "end_turn": "stop", "tool_use": "tool_calls"}


class Recorder(BaseCallbackHandler):
    """It also stops the agent at its next call, once a cap is spent or no one is waiting."""

    raise_error = True
    run_inline = True

    def __init__(self, budgets: Sequence[Budget]) -> None:
        self.over: Budget | None = None
        self._budgets = budgets
        self._settings = load_settings()
        self._calls: list[Call] = []
        self._open: dict[UUID, tuple[Call, float]] = {}
        self._closed = False

    def close(self) -> list[Call]:
        self._closed = True
        for run_id in list(self._open):
            self._end(run_id).error = "It was stopped."
        return list(self._calls)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **rest: Any
    ) -> None:
        self._begin_model(run_id, convert_to_openai_messages(messages[0]), rest)

    def on_llm_start(
        self, serialized: Any, prompts: list[str], *, run_id: UUID, **rest: Any
    ) -> None:
        self._begin_model(run_id, [{"role": "user", "content": prompts[0]}], rest)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        call, generation = self._end(run_id), response.generations[0][0]
        message = getattr(generation, "message", None)
        about = getattr(message, "response_metadata", None) or generation.generation_info or {}
        usage = getattr(message, "usage_metadata", None) or {}
        ending = str(about.get("finish_reason") or about.get("stop_reason") or "").lower()
        call.reply = storable(generation.text)
        call.finish_reason = _ENDINGS.get(ending, ending) or None
        call.tool_requests = [
            ToolRequest(id=each["id"] or "", name=each["name"], arguments=_json(each["args"]))
            for each in getattr(message, "tool_calls", [])
        ]
        cache = usage.get("input_token_details", {})
        tokens = usage_from(
            *map(usage.get, ("input_tokens", "output_tokens", "total_tokens")),
            *map(cache.get, ("cache_read", "cache_creation")),
        )
        call.input_tokens, call.output_tokens = tokens.input, tokens.output
        call.cost = cost_by_name([call.model, about.get("model_name")], self._settings, tokens)
        self._charge(call)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **rest: Any) -> None:
        self._begin_tool(run_id, serialized["name"], rest.get("inputs") or {"input": input_str})

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        text = storable(str(output.text if isinstance(output, BaseMessage) else output))
        call = self._end(run_id)
        if getattr(output, "status", None) == "error":
            call.error = text
        else:
            call.reply = text
            call.sources = [Link(url=url) for url in new_urls(text, call.messages)]

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **rest: Any) -> None:
        self._begin_tool(run_id, rest.get("name") or "retriever", {"query": query})

    def on_retriever_end(self, documents: Sequence[Document], *, run_id: UUID, **_: Any) -> None:
        self.on_tool_end("\n\n".join(each.page_content for each in documents), run_id=run_id)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._end(run_id).error = storable(f"{type(error).__name__}: {error}")

    on_tool_error = on_retriever_error = on_llm_error

    def on_custom_event(self, name: str, data: Any, **_: Any) -> None:
        if name == CALL_EVENT:
            self._calls.append(data.model_copy())
            self._charge(data)

    def _begin_model(self, run_id: UUID, messages: list[Message], about: dict[str, Any]) -> None:
        for budget in self._budgets:
            if budget.spent >= budget.cap or budget.refused:
                self.over = budget
                raise OverBudget(budget)
        model = (about.get("metadata") or {}).get("ls_model_name") or about.get("name") or "model"
        self._begin(run_id, Call(role="author", model=model, messages=json.loads(_json(messages))))

    def _begin_tool(self, run_id: UUID, name: str, arguments: object) -> None:
        asked = [{"role": "user", "content": _json(arguments)}]
        self._begin(run_id, Call(role="tool", model=name, messages=asked))

    def _begin(self, run_id: UUID, call: Call) -> None:
        if self._closed:
            raise RedraftError("The run that called this agent has ended.")
        self._calls.append(call)
        self._open[run_id] = call, time.perf_counter()

    def _end(self, run_id: UUID) -> Call:
        """The call to fill in. One that was given up on gets a spare, as its record is final."""
        call, started = self._open.pop(run_id, (Call(role="tool", model=""), 0.0))
        call.seconds = time.perf_counter() - started
        return call

    def _charge(self, call: Call) -> None:
        for budget in self._budgets:
            budget.charge(call.model, call.cost or 0.0)


def _json(value: object) -> str:
    return storable(json.dumps(value, ensure_ascii=False, default=str))
