"""What an agent takes, and where its answer is in what it returns."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeGuard, runtime_checkable

from pydantic import BaseModel, PydanticUserError

from redraft.core.errors import RedraftError
from redraft.core.records import Case, Message
from redraft.tables.cases.fields import field_for

_WRAP_IT = "Give a function that calls it and returns the answer."
_ANSWER_KEYS = ("final_answer", "answer", "output", "response", "generation", "result")


@runtime_checkable
class Runnable(Protocol):
    """LangChain's, which takes a second to import."""

    async def ainvoke(self, input: Any, config: Any = None) -> Any: ...

    def get_name(self) -> str: ...

    def get_input_jsonschema(self) -> dict[str, Any]: ...


Agent = Runnable | Callable[..., Any]


def is_agent(given: object) -> TypeGuard[Agent]:
    return isinstance(given, Runnable) or callable(given)


def check_agent(given: object) -> Agent:
    if isinstance(given, Runnable):
        _schema(given)
    if is_agent(given):
        return given
    advice = " Call its compile() first." if hasattr(given, "add_node") else ""
    kind = type(given).__name__
    raise RedraftError(
        f"An agent is a function, a compiled graph or a Runnable, not {kind}.{advice}"
    )


def agent_name(agent: object) -> str:
    if isinstance(agent, Runnable):
        return agent.get_name()
    return getattr(agent, "__name__", type(agent).__name__)


def variables_for(agent: Agent, case: Case) -> dict[str, str]:
    """Those of a case's variables that the agent is given."""
    if not isinstance(agent, Runnable):
        return case.vars if _takes(agent, "vars") else {}
    keys = _schema(agent).get("properties", {})
    return {name: value for name, value in case.vars.items() if name in keys}


def keywords_for(agent: Callable[..., Any], messages: list[Message], case: Case) -> dict[str, Any]:
    offered = {"messages": [dict(each) for each in messages], "vars": dict(case.vars)}
    return {name: value for name, value in offered.items() if _takes(agent, name)}


def input_for(agent: Runnable, prompt: str, messages: list[Message], case: Case) -> Any:
    """The conversation if it takes one, and otherwise the prompt, under its key if it has keys."""
    schema = _schema(agent)
    keys = list(schema.get("properties", {}))
    conversation = [dict(each) for each in messages]
    if not keys:
        takes_a_list = any(each.get("type") == "array" for each in schema.get("anyOf", [schema]))
        return conversation if takes_a_list else prompt
    given: dict[str, Any] = dict(variables_for(agent, case))
    if "messages" in keys:
        return given | {"messages": conversation}
    given |= {key: case.context for key in keys if case.context and field_for(key) == "context"}
    left = [key for key in keys if key not in given]
    for_prompt = [key for key in left if field_for(key) == "input"]
    if not for_prompt and given:
        return given
    if len(for_prompt or left) != 1:
        raise RedraftError(
            f"It takes {', '.join(keys)}, and it isn't plain which is for the question. {_WRAP_IT}"
        )
    return given | {(for_prompt or left)[0]: prompt}


def answer_in(result: object, given: object = None) -> str:
    """Text, a message, or a state with an answer. What the agent was `given` is no answer."""
    if isinstance(result, str):
        return result
    if getattr(result, "type", None) in ("ai", "AIMessageChunk"):
        return str(result.text)  # type: ignore[attr-defined]
    state = dict(result) if isinstance(result, BaseModel) else result
    if not isinstance(state, Mapping):
        raise RedraftError(f"It returned {type(result).__name__}, not text.")
    if state.get("__interrupt__"):
        raise RedraftError("It was interrupted to wait for a person, and so gave no answer.")
    sent = given if isinstance(given, Mapping) else {}
    if reply := _last_reply(state.get("messages")):
        return reply
    texts = [key for key, value in state.items() if isinstance(value, str) and key not in sent]
    found = [key for key in texts if key in _ANSWER_KEYS] or texts
    if len(found) != 1:
        keys = ", ".join(map(str, state)) or "no keys"
        raise RedraftError(
            f"It returned {keys}, and it isn't plain which is the answer. {_WRAP_IT}"
        )
    return state[found[0]]


def _last_reply(messages: object) -> str:
    if not isinstance(messages, list) or not messages:
        return ""
    from langchain_core.messages import convert_to_messages

    [last] = convert_to_messages(messages[-1:])
    return str(last.text) if last.type == "ai" else ""


def _schema(agent: Any) -> dict[str, Any]:
    """The JSON schema of its input, or as much of one as names its keys."""
    if inner := getattr(agent, "first", None) or getattr(agent, "bound", None):
        return _schema(inner)
    if builder := getattr(agent, "builder", None):
        # Many a graph's state has no JSON schema: pydantic can't read a typing.TypedDict on 3.11.
        return {"properties": builder.schemas[builder.input_schema]}
    try:
        schema = agent.get_input_jsonschema()
    except PydanticUserError:
        raise RedraftError(f"It can't be told what {agent.get_name()} takes. {_WRAP_IT}") from None
    return schema["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _takes(function: Callable[..., Any], name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:  # A built-in, such as `str`, may have no signature.
        return False
