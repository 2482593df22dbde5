"""Turns a model's Markdown into HTML that runs nothing and fetches nothing."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from redraft.core.records import Issue
from redraft.tools.urls import UNSOURCED

Span = tuple[int, int]
MISQUOTED = "the answer doesn't have these words"

# Markdown would read these as emphasis, turning 2*3*4 into 234 and __init__ into init.
_NOT_EMPHASIS = re.compile(r"(?<=[0-9A-Za-z)])\*(?=[0-9A-Za-z($])|(?<=\d)\*\*(?=\d)|_{2,}")
_TAG = re.compile(r"(<[^>]*>)")
_LINK_ATTRIBUTES = {"target": "_blank", "rel": "noopener noreferrer nofollow"}
_UNSOURCED_HTML = f" <span class=rd-unsourced>{UNSOURCED}</span>"
_LONGEST_MARKDOWN = 200_000
_MOST_STEPS = 50_000


class _TooIntricate(Exception):
    pass


def markdown_html(
    text: str, marks: Iterable[str] = (), cited: Mapping[str, str] | None = None
) -> str:
    """Safe HTML for `text`, with each passage in `marks` that it holds wrapped in <mark>.

    HTML in the text is shown as written, and an image becomes a link to it. Text that would take
    long to lay out is left plain. The words in `cited` become links to those anchors.
    """
    rendered = _rendered(text).replace(f" {UNSOURCED}", _UNSOURCED_HTML)
    rendered = _link_citations(rendered, cited) if cited else rendered
    passages = list(marks)
    return _mark_html(rendered, passages) if passages else rendered


def tables_in(text: str) -> list[list[list[str]]]:
    """The rows of each Markdown table, its header first."""
    if "|" not in text or "<table>" not in (rendered := _rendered(text)):
        return []
    import lxml.html

    tables = lxml.html.fragment_fromstring(rendered, create_parent=True).iter("table")
    return [[[cell.text_content() for cell in row] for row in each.iter("tr")] for each in tables]


def visible_text(text: str) -> str:
    """What a reader sees of `text` once it is rendered, for previews."""
    return html.unescape(_TAG.sub("", markdown_html(text)))


def link_html(url: str, label: str) -> str:
    """A link that opens in a new tab, or only its label where the address is not safe."""
    if not is_safe_url(url):
        return html.escape(label)
    attributes = {"href": url, "title": url, **_LINK_ATTRIBUTES}
    listed = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<a {listed}>{html.escape(label)}</a>"


def is_safe_url(url: str) -> bool:
    """Whether a link may point there. Relative links could lead into the app itself."""
    return url.lower().startswith(("http://", "https://", "mailto:"))


def find_passages(text: str, passages: Iterable[str]) -> list[Span]:
    """Where the passages are in `text`, in order, with overlaps merged.

    Critics misquote case, spacing and punctuation, so a passage that isn't there as written is
    looked for by its words alone.
    """
    merged: list[Span] = []
    for start, end in sorted(filter(None, (_find(text, each.strip()) for each in passages))):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def misquotes(issue: Issue, answer: str) -> bool:
    """Whether the critic quoted words that the answer doesn't have."""
    return bool(issue.quote.strip()) and not find_passages(answer, [issue.quote])


def marked_html(text: str, spans: Sequence[Span], offset: int = 0) -> str:
    """Escape `text`, which starts at `offset` of a longer one, and mark its share of `spans`."""
    return "".join(
        f"<mark>{html.escape(part)}</mark>" if marked and part.strip() else html.escape(part)
        for part, marked in _split(text, spans, offset)
    )


def _rendered(text: str) -> str:
    if len(text) <= _LONGEST_MARKDOWN:
        if _is_json(text):
            return f"<pre><code>{html.escape(text)}</code></pre>"
        with suppress(_TooIntricate):
            return _PARSER.render(text, {"steps": 0})
    return f'<p class="rd-plain">{html.escape(text)}</p>'


def _split(text: str, spans: Sequence[Span], offset: int) -> Iterator[tuple[str, bool]]:
    done = 0
    for start, end in spans:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if start < end:
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False


def _find(text: str, passage: str) -> Span | None:
    if not passage:
        return None
    exact = re.escape(passage)
    patterns = [rf"(?<!\w){exact}(?!\w)", exact]
    if words := re.findall(r"\w+", passage):
        patterns.append(r"(?i)(?<!\w)" + r"\W+".join(words) + r"(?!\w)")
    found = next(filter(None, (re.search(pattern, text) for pattern in patterns)), None)
    return found.span() if found else None


def _mark_html(rendered: str, passages: list[str]) -> str:
    """Marks go on the visible text, so a passage may run across bold text or list items."""
    parts = _TAG.split(rendered)
    texts = [html.unescape(part) for part in parts[::2]]
    spans = find_passages("".join(texts), passages)
    offset = 0
    for index, text in enumerate(texts):
        parts[2 * index] = marked_html(text, spans, offset)
        offset += len(text)
    return "".join(parts)


def _link_citations(rendered: str, cited: Mapping[str, str]) -> str:
    anchors = {html.escape(words, quote=False): anchor for words, anchor in cited.items()}
    any_one = "|".join(map(re.escape, sorted(anchors, key=len, reverse=True)))
    parts = _TAG.split(rendered)
    parts[::2] = [
        re.sub(
            rf"(?<!\w)(?:{any_one})(?!\d)",
            lambda found: f'<a class="rd-cite" href="#{anchors[found[0]]}">{found[0]}</a>',
            part,
        )
        for part in parts[::2]
    ]
    return "".join(parts)


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _count_step(state: StateBlock | StateInline, *_: Any) -> bool:
    """Open brackets are read again at each level, and a table's short rows gain cells."""
    state.env["steps"] += 1 + state.level
    if state.env["steps"] + len(state.tokens) > _MOST_STEPS:
        raise _TooIntricate
    return False


def _keep_literal(state: StateInline, silent: bool) -> bool:
    found = _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.pending += found.group()
        state.pos = found.end()
    return found is not None


def _image_as_link(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    url = str(tokens[index].attrs["src"])
    return link_html(url, f"[Image: {tokens[index].content or url}]")


def _link_in_new_tab(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    link = tokens[index]
    link.attrs.update(_LINK_ATTRIBUTES, title=link.attrs["href"])
    return renderer.renderToken(tokens, index, *rest)


def _item_as_numbered(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    """A browser would renumber "1. 3. 7." as "1. 2. 3."."""
    if tokens[index].info:
        tokens[index].attrs["value"] = tokens[index].info
    return renderer.renderToken(tokens, index, *rest)


class _Parser(MarkdownIt):
    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        # These two hide what was written: "&lt;" and lines such as "[1]: https://...".
        self.disable(["entity", "reference"])
        self.inline.ruler.before("emphasis", "keep_literal", _keep_literal)
        self.block.ruler.before("table", "count_step", _count_step, {"alt": ["blockquote"]})
        self.inline.ruler.before("text", "count_step", _count_step)
        self.add_render_rule("image", _image_as_link)
        self.add_render_rule("link_open", _link_in_new_tab)
        self.add_render_rule("list_item_open", _item_as_numbered)
        # Rules are compiled on first use, which is not safe when several threads get there at once.
        self.render("*ready*", {"steps": 0})

    def validateLink(self, url: str) -> bool:
        return is_safe_url(url)


_PARSER = _Parser()
