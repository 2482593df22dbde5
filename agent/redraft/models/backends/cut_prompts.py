"""Telling from the count of prompt tokens that a server has cut the prompt, as Ollama does."""

from redraft.core.settings import Endpoint
from redraft.models.errors import ModelError
from redraft.models.quirks import Request
from redraft.models.replies import Reply
from redraft.models.text import estimate_tokens

_SMALLEST_CONTEXT = 2048
_NEAR = 8


def refuse_if_cut(
    endpoint: Endpoint, model: str, request: Request, reply: Reply, fingerprint: str
) -> None:
    """Ollama drops whole messages, and then cuts to its context or half of it: a power of two.

    Elsewhere it takes both signs, since other servers count in their own ways.
    """
    read = reply.usage.input
    if not read:
        return
    at_a_limit = any(abs(read - 2**power) <= _NEAR for power in range(10, 18))
    is_ollama = "ollama" in f"{fingerprint} {endpoint.name.lower()}" or ":11434" in endpoint.url
    if not (is_ollama or at_a_limit):
        return
    text = "\n".join(str(message.get("content") or "") for message in request.messages)
    likely = estimate_tokens(text)
    # No tokeniser makes fewer tokens than words.
    too_few = read < len(text.split())
    if is_ollama:
        cut = likely > _SMALLEST_CONTEXT and (too_few or (at_a_limit and likely > 1.1 * read))
    else:
        cut = too_few
    if cut:
        raise ModelError(
            f"{model} read only {read:,} tokens of a prompt of about {likely:,}, so the server cut "
            "it and the reply was not used. Give the model a larger context: for Ollama, set "
            f"OLLAMA_CONTEXT_LENGTH={2 ** (2 * likely).bit_length()} and start it again.",
            "too_long",
        )
