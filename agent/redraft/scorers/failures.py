"""Telling a scorer that failed from a case that gave it nothing to score."""

from collections.abc import Iterable

from redraft.core.records import Score
from redraft.scorers.scoring import JUDGE_FAILED


def call_failed(score: Score) -> bool:
    return score.unscored and score.reason.startswith(JUDGE_FAILED)


def first_failure(scores: Iterable[Score]) -> str | None:
    """The reason for a missing score that asking again might give."""
    failed = (s for s in scores if call_failed(s) or (s.unscored and s.raw_reply is not None))
    return next((score.reason for score in failed), None)
