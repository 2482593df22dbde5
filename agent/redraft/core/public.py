"""What the public functions share: a bad argument raises RedraftError, before any work."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from redraft.core.errors import RedraftError
from redraft.core.given_models import ModelName

P = ParamSpec("P")
T = TypeVar("T")


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Holds arguments of plain types to their annotations. The function checks the others."""
    signature = inspect.signature(function)

    @wraps(function)
    def checking(*values: P.args, **keywords: P.kwargs) -> T:
        try:
            bound = signature.bind(*values, **keywords)
        except TypeError as error:
            names = ", ".join(signature.parameters)
            raise RedraftError(f"{function.__name__}: {error}. It takes {names}.") from None
        for name, value in bound.arguments.items():
            if _is_plain(hint := signature.parameters[name].annotation):
                try:
                    bound.arguments[name] = TypeAdapter(hint).validate_python(value)
                except ValidationError as error:
                    fault = error.errors()[0]["msg"].removeprefix("Input ")
                    raise RedraftError(f"{function.__name__}: `{name}` {fault}.") from None
        return function(*bound.args, **bound.kwargs)

    return checking


def listed(given: Any) -> list[Any]:
    """An argument that takes one thing or several."""
    if given is None:
        return []
    several = hasattr(given, "__iter__") and not hasattr(given, "model_dump")
    return list(given) if several and not isinstance(given, str | bytes) else [given]


def _is_plain(hint: Any) -> bool:
    if hint == ModelName:
        return True
    if get_origin(hint) in (Union, UnionType, Mapping, Sequence):
        return all(map(_is_plain, get_args(hint)))
    return get_origin(hint) is Literal or hint in (str, int, float, bool, NoneType)
