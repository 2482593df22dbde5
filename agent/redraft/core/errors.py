"""RedraftError, and turning bad fields into one."""

from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


class RedraftError(Exception):
    """A fault that a user can act on. Its message is shown as it is, with no traceback."""


def check_length(what: str, length: int, limit: int, unit: str = "characters") -> None:
    if length > limit:
        raise RedraftError(f"{what} is over the limit of {limit:,} {unit}.")


def explain(error: ValidationError) -> str:
    """Pydantic's complaints, each as `key: what is wrong`."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc'])) or 'it'}: "
        + ("no such key" if each["type"] == "extra_forbidden" else each["msg"])
        for each in error.errors()[:5]
    )


def checked(kind: type[Model], fields: object, origin: str) -> Model:
    """A record from a user's fields, or an error in plain words."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise _unusable(origin, error) from None


def _unusable(origin: str, error: ValidationError) -> RedraftError:
    return RedraftError(f"{origin} can't be used. {explain(error)}.")


if TYPE_CHECKING:
    Given = BaseModel
else:

    class _PlainErrors(type(BaseModel)):
        def __call__(cls, *values: Any, **fields: Any) -> Any:
            if values or (unknown := fields.keys() - cls.model_fields.keys()):
                fault = "takes its fields by name" if values else f"has no {min(unknown)}. It has"
                raise RedraftError(f"{cls.__name__} {fault}: {', '.join(cls.model_fields)}.")
            try:
                return super().__call__(**fields)
            except ValidationError as error:
                raise _unusable(f"The {cls.__name__.lower()}", error) from None

    class Given(BaseModel, metaclass=_PlainErrors):
        """A record that users make, so that bad fields raise RedraftError."""
