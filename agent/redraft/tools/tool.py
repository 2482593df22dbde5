"""What a tool is: a description for the model, and a coroutine that does the work."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from redraft.core.details import QueryRows
from redraft.core.errors import RedraftError
from redraft.core.records import Link, Message

BAD_ARGUMENTS = "Bad arguments."


class ToolError(RedraftError):
    """A tool could not do what was asked. The model is told, and the run goes on."""


class Arguments(BaseModel):
    """The base of a tool's arguments. Models often write a number where text is asked for."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


ArgumentsT = TypeVar("ArgumentsT", bound=Arguments)


@dataclass(frozen=True)
class ToolResult:
    text: str
    sources: list[Link] = field(default_factory=list)
    rows: QueryRows | None = None


@dataclass(frozen=True)
class ToolEnvironment:
    """What a run lends its tools. `ask_utility` records its own call.

    `given` is all the text so far that came from the user or a tool, and not from a model.
    """

    ask_utility: Callable[[list[Message]], Awaitable[str]]
    given: Callable[[], Iterable[str]] = list


@dataclass(frozen=True)
class Tool:
    """`check` raises ToolError for bad arguments. One that `changes` things runs only for real."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[dict[str, Any]], Awaitable[ToolResult]]
    timeout: float = 20.0
    max_characters: int = 6000
    changes: bool = False
    check: Callable[[dict[str, Any]], None] = lambda arguments: None

    @property
    def spec(self) -> dict[str, Any]:
        """The tool in OpenAI's Chat Completions shape."""
        function = {"name": self.name, "description": self.description}
        return {"type": "function", "function": function | {"parameters": self.parameters}}

    @classmethod
    def typed(
        cls,
        name: str,
        description: str,
        arguments: type[ArgumentsT],
        function: Callable[[ArgumentsT], Awaitable[ToolResult]],
        **limits: Any,
    ) -> Self:
        """A tool whose arguments are described and checked by a pydantic model."""

        async def run(given: dict[str, Any]) -> ToolResult:
            # Models write null for an optional argument that they mean to leave out.
            present = {key: value for key, value in given.items() if value is not None}
            try:
                checked = arguments.model_validate(present)
            except ValidationError as error:
                faults = [f"{each['loc'][0]}: {each['msg']}" for each in error.errors()]
                raise ToolError(f"{BAD_ARGUMENTS} {'; '.join(faults)}") from None
            return await function(checked)

        schema = arguments.model_json_schema()
        del schema["title"]
        for each in schema["properties"].values():
            del each["title"]
        return cls(name, description, schema, run, **limits)
