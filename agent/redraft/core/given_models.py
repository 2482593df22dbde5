"""LangChain chat models that were given from Python. Each is an endpoint for this process alone."""

import json
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from typing import Annotated, Any

from pydantic import BeforeValidator

PREFIX = "python-"


@dataclass(frozen=True)
class GivenModel:
    """`knowable` is whether its settings say all that decides its replies, as a provider's do."""

    chat: Any
    name: str
    knowable: bool


given_models: dict[str, GivenModel] = {}
"""By endpoint name."""


def model_ref(given: object) -> object:
    """A chat model as NAME@ENDPOINT. The same settings give the same name, in any process."""
    if not hasattr(given, "bind_tools"):
        return given
    from langchain_core.language_models import BaseChatModel
    from langchain_core.load import dumpd

    if not isinstance(given, BaseChatModel):
        return given
    knowable = given.is_lc_serializable()
    # dumpd leaves keys out. Of what it can't write, such as a client, it would give the address.
    settings = _settings(dumpd(given) if knowable else given.asdict())
    digest = sha256(f"{type(given).__name__} {settings}".encode()).hexdigest()[:6]
    for number in count(1):
        endpoint = f"{PREFIX}{digest}" + (f"-{number}" if number > 1 else "")
        if knowable or endpoint not in given_models or given_models[endpoint].chat is given:
            break
    name = getattr(given, "model_name", None) or getattr(given, "model", None)
    name = name if isinstance(name, str) and name else type(given).__name__
    given_models[endpoint] = GivenModel(given, name, knowable)
    return f"{name}@{endpoint}"


ModelName = Annotated[str | None, BeforeValidator(model_ref)]
"""NAME or NAME@ENDPOINT. From Python, a chat model may be given in its place."""


def _settings(value: Any) -> str:
    def plain(each: Any) -> Any:
        if isinstance(each, dict):
            return {str(name): plain(part) for name, part in each.items() if name != "repr"}
        return [plain(part) for part in each] if isinstance(each, list | tuple) else each

    return json.dumps(plain(value), default=lambda each: type(each).__name__, sort_keys=True)
