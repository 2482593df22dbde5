"""Whether a sheet's column of scores is better when lower, as far as its name says."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LOWER = re.compile(
    r"costs?|price|spend|usd|dollars|latency|latencies|seconds|secs?|ms|milliseconds|duration"
    r"|time|runtime|elapsed|ttft|delay|errors?|failures?|failed|mistakes|violations|retries"
    r"|timeouts?|tokens|loss|perplexity|wer|cer|mae|mse|rmse"
)
# Words that leave a direction as it is: `total_cost`, `p95 latency (s)`, `word error rate`.
_NEUTRAL = re.compile(
    r"total|avg|average|mean|median|max|min|p|s|n|num|number|of|in|is|has|count|rate|pct|percent"
    r"|cents|eur|gbp|response|wall|run|api|llm|model|input|output|prompt|completion|word|abs"
    r"|absolute|squared|relative|to|first|token|eval|val|test|metrics?"
)
# Tools disagree on these: some score the fault, and some its absence.
_DISPUTED = re.compile(r"toxic(ity)?|hallucinat\w+|bias(ed)?|harmful(ness)?|distance|rank")


def lower_is_better_for(name: str) -> bool | None:
    """None where the name could mean either, as `cost_savings` and `tokens_per_second` could."""
    words = [word.lower() for word in _WORD.findall(name)]
    if any(map(_DISPUTED.fullmatch, words)):
        return None
    if not any(map(_LOWER.fullmatch, words)):
        return False
    return all(_LOWER.fullmatch(word) or _NEUTRAL.fullmatch(word) for word in words) or None
