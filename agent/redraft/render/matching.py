"""Lining up two lists of words, in time and memory that grow with their length."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import pairwise

from rapidfuzz.distance import LCSseq

Match = tuple[int, int, int]
"""Where a stretch starts in the old list and in the new, and its length."""

# The best line-up takes a bit for each pair of words. Longer lists are cut into pieces first.
_PIECE = 10_000
_PHRASE = 4
_MOST_MATCHES = 10_000


def matches(old_words: Sequence[str], new_words: Sequence[str]) -> list[Match]:
    """The stretches that the lists share, in order. Of a great many, the longest."""
    numbers: dict[str, int] = {}
    old, new = (
        [numbers.setdefault(word, len(numbers)) for word in words]
        for words in (old_words, new_words)
    )
    anchors = _anchors(old, new) if len(old) * len(new) > _PIECE**2 else []
    found: list[Match] = []
    for (i, j), (i_end, j_end) in pairwise([(0, 0), *anchors, (len(old), len(new))]):
        found += [(i + a, j + b, size) for a, b, size in _shared(old[i:i_end], new[j:j_end])]
    return sorted(nlargest(_MOST_MATCHES, _gathered(found, old, new), key=lambda each: each[2]))


def _shared(old: list[int], new: list[int]) -> Iterator[Match]:
    """A piece at a time. Only the first half of each is kept, as its end was cut blindly."""
    i = j = 0
    while i < len(old) and j < len(new):
        blocks = LCSseq.opcodes(old[i : i + _PIECE], new[j : j + _PIECE]).as_matching_blocks()
        if max(len(old) - i, len(new) - j) <= _PIECE:
            yield from ((i + each.a, j + each.b, each.size) for each in blocks if each.size)
            return
        kept = [each for each in blocks if each.size and max(each.a, each.b) < _PIECE // 2]
        yield from ((i + each.a, j + each.b, each.size) for each in kept)
        a, b = (kept[-1].a + kept[-1].size, kept[-1].b + kept[-1].size) if kept else (0, 0)
        if max(a, b) < _PIECE // 4:
            # Little is shared here. Words are passed over where more are left.
            left, right = len(old) - i, len(new) - j
            a = max(a, _PIECE // 4 * left // max(left, right))
            b = max(b, _PIECE // 4 * right // max(left, right))
        i, j = i + a, j + b


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """Where phrases start that each list has just once: the most that are in the same order."""
    in_new = _lone_phrases(new)
    pairs = [(i, in_new[phrase]) for phrase, i in _lone_phrases(old).items() if phrase in in_new]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(ends, j))
        ends[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    # A cut is needed only where the lists move apart.
    chain.reverse()
    steps = pairwise(chain)
    return [*chain[:1], *(b for a, b in steps if (b[0] - a[0], b[1] - a[1]) != (1, 1))]


def _lone_phrases(words: list[int]) -> dict[int, int]:
    places: dict[int, int] = {}
    phrases = zip(*(words[skip:] for skip in range(_PHRASE)), strict=False)
    for place, phrase in enumerate(map(hash, phrases)):
        places[phrase] = -1 if phrase in places else place
    return {phrase: place for phrase, place in places.items() if place >= 0}


def _gathered(found: list[Match], old: list[int], new: list[int]) -> list[Match]:
    """Words that matched into an added or removed passage rejoin the stretch that follows them."""
    gathered: list[Match] = []
    for i, j, size in found:
        while gathered:
            a, b, length = gathered[-1]
            touches = (a + length, b + length) == (i, j)
            if not touches and (
                length > _PIECE // 100 or old[i - length : i] != new[j - length : j]
            ):
                break
            gathered.pop()
            i, j, size = i - length, j - length, size + length
        gathered.append((i, j, size))
    return gathered
