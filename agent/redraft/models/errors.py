"""What can go wrong with a model call, in plain words."""

from typing import Literal

from redraft.core.errors import RedraftError
from redraft.core.settings import redact

ErrorKind = Literal[
    "bad_key",
    "quota",
    "unknown_model",
    "bad_address",
    "embedded",
    "no_tools",
    "too_long",
    "refused",
    "bad_request",
    "rate_limit",
    "server",
    "timeout",
    "connection",
    "bad_reply",
    "endless",
]
_FATAL = ("bad_key", "quota", "unknown_model", "bad_address", "embedded", "no_tools")


class ModelError(RedraftError):
    """A call that failed. When `fatal`, every other call to that model would fail too.

    `detail` is the provider's own words, without any text of ours or the model's that it echoes.
    """

    def __init__(
        self,
        message: str,
        kind: ErrorKind = "server",
        *,
        status: int | None = None,
        code: str = "",
        detail: str = "",
        retry_after: float | None = None,
        sent: bool = True,
    ) -> None:
        super().__init__(redact(message))
        self.kind = kind
        self.status = status
        self.code = code
        self.detail = redact(detail)
        self.retry_after = retry_after
        # A proxy that gave up waiting says nothing of the model behind it.
        self.may_be_billed = sent and status in (None, 504, 524)

    @property
    def fatal(self) -> bool:
        return self.kind in _FATAL


class UnreadableReply(RedraftError):
    """A reply that doesn't hold the data that was asked for. `raw` is the model's own text."""

    def __init__(self, message: str, raw: str = "") -> None:
        super().__init__(message)
        self.raw = raw


def endless(url: str, fault: str) -> ModelError:
    """For a reply past a limit. It is never asked for again: a second would cost as much."""
    return ModelError(
        f"The reply from {url} {fault}, so it was dropped. If the model repeats itself, give it a "
        "token limit; otherwise check the address.",
        "endless",
    )


def cannot_use_tools(model: str, said: str = "") -> ModelError:
    message = f"{model} can't use tools. Take them out of the variant, or choose another model."
    return ModelError(f"{message} It said: {said}" if said else message, "no_tools", sent=False)
