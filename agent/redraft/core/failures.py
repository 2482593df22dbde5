"""What went wrong, in words for a person."""

import logging

from redraft.core.errors import RedraftError
from redraft.core.settings import redact


class NotRecorded(RedraftError):
    """Work could not be stored. It says nothing of a model, and nothing should go on after it."""


def describe_failure(error: BaseException) -> str:
    """A failure in words for a screen. One that we didn't foresee is logged with its traceback."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, RedraftError):
        return redact(str(error))
    import traceback

    logging.getLogger("redraft").error(redact("".join(traceback.format_exception(error))))
    return redact(f"Something unexpected went wrong: {type(error).__name__}: {error}")
