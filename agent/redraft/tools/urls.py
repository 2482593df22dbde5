"""Finding web addresses in text, and telling which of them have no source."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

_URL = re.compile(r"(?:https?://|(?<![\w@./-])www\.)[^\s<>\"`\\|“”。，、（）]+", re.IGNORECASE)
_OPENING = {")": "(", "]": "[", "}": "{"}


def find_urls(text: str) -> list[str]:
    """Each address in the text, once, without the punctuation or Markdown around it."""
    found = (_trim(match) for match in _URL.findall(text.replace("](", "] (")))
    return list(dict.fromkeys(url for url in found if _comparable(url) not in ("", "www")))


def unsourced_urls(answer: str, known_texts: Iterable[str]) -> list[str]:
    """The addresses in an answer that appear in none of `known_texts`."""
    urls = find_urls(answer)
    if not urls:
        return []
    known = {_comparable(url) for text in known_texts for url in find_urls(text)}
    return [url for url in urls if _comparable(url) not in known]


def _trim(url: str) -> str:
    """Cut at the first bracket that the address did not open: Wikipedia's may end in ')'."""
    depth = dict.fromkeys(_OPENING.values(), 0)
    for position, character in enumerate(url):
        if character in depth:
            depth[character] += 1
        elif character in _OPENING:
            if not depth[_OPENING[character]]:
                url = url[:position]
                break
            depth[_OPENING[character]] -= 1
    return url.rstrip(".,;:!?'’*_~")


def _comparable(url: str) -> str:
    """The same page whatever its scheme, 'www.', fragment, escapes or closing slash."""
    rest = re.sub(r"^(https?:/*)?(www\.)?", "", url.partition("#")[0], flags=re.IGNORECASE)
    host, _, path = rest.partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/")
