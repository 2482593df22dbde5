"""Finding web addresses in text, and telling which of them have no source."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from redraft.core.records import Call

_URL = re.compile(r"(?:https?://|(?<![\w@./-])www\.)[^\s<>\"`\\|“”。，、（）]+", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(?<![\w@./:-])(?=(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}\b)", re.IGNORECASE)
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


def as_given(url: str, texts: Iterable[str]) -> str | None:
    """The address as one of the texts has it, if any does. A person may leave out `https://`.

    Not as the model spelt it, since its choice of escapes and capitals could carry a message.
    """
    wanted = _comparable(url)
    scheme = "http://" if url.lower().startswith("http:") else "https://"
    for text in texts:
        for found in [*find_urls(text), *find_urls(_BARE_ADDRESS.sub(scheme, text))]:
            if _comparable(found) == wanted:
                return found if "://" in found[:8] else scheme + found
    return None


def found_by_tools(calls: Iterable[Call]) -> Iterator[str]:
    for call in calls:
        # A translation is the model's own text again, in whatever form it asked for.
        if call.role == "tool" and not call.error and call.model != "translate":
            yield from (source.url for source in call.sources)
            yield from new_urls(call.reply, json.loads(call.messages[0]["content"].strip() or "{}"))


def new_urls(reply: str, arguments: object) -> list[str]:
    """The addresses in a tool's reply, less those that it only repeats from the model."""
    asked = unquote(str(arguments)).casefold()
    return [url for url in find_urls(reply) if _comparable(url).casefold() not in asked]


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
