"""Asking the agent for one answer."""

import asyncio
import inspect
import time
from collections.abc import Sequence
from typing import Any

from redraft.core.errors import RedraftError
from redraft.core.records import Call, Case, Message, new_id
from redraft.core.settings import redact
from redraft.core.user_code import run_apart
from redraft.models import strip_thinking
from redraft.models.budget import Budget
from redraft.strategies.own_agent import shapes
from redraft.strategies.own_agent.shapes import Agent, Runnable


async def ask_agent(
    agent: Agent,
    messages: list[Message],
    follow_up: bool,
    case: Case,
    budgets: Sequence[Budget],
    calls: list[Call],
) -> str:
    """Its answer. `calls` gains those that it made, however it ends.

    A follow-up, such as a request to revise, means nothing alone, so its prompt is the transcript.
    """
    from redraft.strategies.own_agent.recording import Recorder

    prompt = messages[-1]["content"]
    if follow_up:
        prompt = "\n\n".join(f"{each['role']}: {each['content']}" for each in messages)
    recorder = Recorder(budgets)
    whole = Call(role="author", model=f"function:{shapes.agent_name(agent)}", messages=messages)
    started = time.perf_counter()
    try:
        whole.reply = redact(await run_apart(_answer(agent, prompt, messages, case, recorder)))
    except asyncio.CancelledError:
        whole.error = "It was stopped."
        raise
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, RedraftError) else f"{type(error).__name__}: "
        whole.error = redact(f"{kind}{error}")
    finally:
        whole.seconds = time.perf_counter() - started
        inner = recorder.close()
        # With no model call to see, the agent as a whole is one call, of unknown cost.
        opaque = all(call.role == "tool" for call in inner)
        whole.cost = None if opaque else 0.0
        calls += [*inner, whole] if opaque or whole.error else inner
    if recorder.over:
        raise recorder.over.refuse()
    if whole.error:
        raise RedraftError(f"The agent {whole.model} failed. {whole.error}")
    return strip_thinking(whole.reply)


async def _answer(
    agent: Agent, prompt: str, messages: list[Message], case: Case, recorder: Any
) -> str:
    from langchain_core.runnables.config import RunnableConfig, set_config_context

    async def call() -> str:
        if isinstance(agent, Runnable):
            given = shapes.input_for(agent, prompt, messages, case)
            return shapes.answer_in(await _forgetful(agent).ainvoke(given, config), given)
        reply = await asyncio.to_thread(agent, prompt, **shapes.keywords_for(agent, messages, case))
        return shapes.answer_in(await reply if inspect.isawaitable(reply) else reply)

    # In place of our own graph's config, so that a function's LangChain calls are heard too.
    config: RunnableConfig = {"callbacks": [recorder], "configurable": {"thread_id": new_id()}}
    with set_config_context(config) as context:
        task = asyncio.create_task(call(), context=context.copy())
    return await task


def _forgetful(agent: Any) -> Runnable:
    """Test cases don't belong among the conversations that a graph has saved."""
    return agent.copy({"checkpointer": None}) if getattr(agent, "checkpointer", None) else agent
