"""A scorer from the definition that an eval stored."""

from dataclasses import replace
from typing import Any

from redraft.scorers.checks import CaseChecks, parse_check
from redraft.scorers.checks.function import FunctionCheck
from redraft.scorers.judges.rubric import Judge
from redraft.scorers.scoring import Scorer


def restore_scorer(name: str, version: str, definition: dict[str, Any]) -> Scorer:
    """As it was pinned, but with today's rules for checks."""
    match definition:
        case {"rubric": _}:
            return Judge(**definition)
        case {"spec": spec}:
            return replace(parse_check(spec), name=name)
        case {"function": _}:
            return FunctionCheck(name, version)
    return CaseChecks()
