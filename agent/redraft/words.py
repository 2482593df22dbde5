"""Wording that every layer needs. It imports nothing, so it costs no start-up time."""


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 run" or "1,200 runs"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(words: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
