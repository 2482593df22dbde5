"""Finding web addresses in text, and telling which of them have no source."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from redraft.core.records import Call, Run

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

# linkify-it expects spaces around an address. It would read on through JSON, Markdown and Chinese.
_EDGE = re.compile(r"[<>\"`\\|“”。，、（）「」]|(?<=\])(?=\()")
_GLUED_BEFORE = re.compile(r"\A[^/]*?(?=https?://)", re.IGNORECASE)
_CLOSING = "*_~:.,'’"
UNSOURCED = "[unverified link]"
_FENCED = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
# The rest of the Markdown around an address. One that is a link's label isn't marked twice.
_AROUND = r"""(?:(?P<label>\]\()|(?: "[^"\n]*")?[)>`*_]*)"""
_PRIVATE_DOMAINS = ["internal", "intranet", "local", "lan", "corp", "home", "test", "example"]


def find_urls(text: str) -> list[str]:
    """Each address in the text, once, without the punctuation or Markdown around it."""
    found = (url for url in _links(text) if url.lower().startswith(("http:", "https:", "www.")))
    return list(dict.fromkeys(found))


def unsourced_urls(answer: str, known_texts: Iterable[str]) -> list[str]:
    """The addresses in an answer that appear in none of `known_texts`."""
    urls = find_urls(answer)
    if not urls:
        return []
    known = {_comparable(url) for text in known_texts for url in find_urls(text)}
    return [url for url in urls if _comparable(url) not in known]


def marked_answer(run: Run) -> str | None:
    """The answer for a person to read, with a mark after each link that no source gave.

    Code and JSON stay as they are, since they are there to be copied.
    """
    answer = run.answer
    unsourced = run.delivered.details.get("unsourced_urls") if run.delivered else None
    if not answer or not unsourced or answer.startswith(("{", '["', "[{")):
        return answer
    longest_first = sorted({*find_urls(answer), *unsourced}, key=len, reverse=True)
    link = re.compile(f"(?P<url>{'|'.join(map(re.escape, longest_first))}){_AROUND}")

    def mark(found: re.Match[str]) -> str:
        return found[0] + f" {UNSOURCED}" * (found["url"] in unsourced and not found["label"])

    parts = _FENCED.split(answer)
    parts[::2] = [link.sub(mark, prose) for prose in parts[::2]]
    return "".join(parts)


def as_given(url: str, texts: Iterable[str]) -> str | None:
    """The address as one of the texts has it, if any does. A person may leave out `https://`.

    Not as the model spelt it, since its choice of escapes and capitals could carry a message.
    """
    wanted = _comparable(url)
    scheme = "http://" if url.lower().startswith("http:") else "https://"
    for text in texts:
        for found in _links(text):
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


def _links(text: str) -> Iterator[str]:
    """The web addresses, with a scheme or without."""
    for word in dict.fromkeys(_EDGE.sub(" ", text).split()):
        if "." in word.strip(".") or "://" in word:
            for link in _finder().match(_GLUED_BEFORE.sub("", word).rstrip(_CLOSING)) or []:
                if link.schema in ("", "http:", "https:"):
                    yield link.raw.rstrip(_CLOSING)


@functools.cache
def _finder() -> "LinkifyIt":
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt().tlds([*TLDS, *_PRIVATE_DOMAINS])


def _comparable(url: str) -> str:
    """The same page whatever its scheme, 'www.', fragment, escapes or closing slash."""
    rest = re.sub(r"^(https?:/*)?(www\.)?", "", url.partition("#")[0], flags=re.IGNORECASE)
    host, _, path = rest.partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/")
