"""Calling models: endpoints, retries, structured replies, prices and the embedded model."""

from redraft.models.choice import ModelChoice, choose
from redraft.models.errors import ModelError, UnreadableReply
from redraft.models.gateway import Gateway
from redraft.models.prices import estimate_cost
from redraft.models.text import estimate_tokens, strip_thinking

__all__ = [
    "Gateway",
    "ModelChoice",
    "ModelError",
    "UnreadableReply",
    "choose",
    "estimate_cost",
    "estimate_tokens",
    "strip_thinking",
]
