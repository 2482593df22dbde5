"""Which arm a user is in. The rule is a promise: other languages implement it from the docs."""

import hashlib
from collections.abc import Sequence
from itertools import accumulate


def user_number(experiment: str, user: str) -> int:
    """The first 48 bits of a SHA-256, which every language's numbers hold exactly."""
    return int(hashlib.sha256(f"{experiment}:{user}".encode()).hexdigest()[:12], 16)


def assign(experiment: str, user: str, weights: Sequence[int]) -> int:
    """The position of the user's arm among `weights`, which are whole numbers above zero."""
    point = user_number(experiment, user) % sum(weights)
    return next(arm for arm, edge in enumerate(accumulate(weights)) if point < edge)
