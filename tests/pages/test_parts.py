import re
from datetime import datetime
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from starlette.applications import Starlette
from starlette.testclient import TestClient

from parts.shared.navigation import PAGES, SCREENS
from parts.shared.text import escape, format_when
from redraft.api.manual import manual_route
from redraft.core.records import Variant
from redraft.render.diagram import graph_svg
from redraft.strategies import STRATEGY_NAMES, find_strategy
from support.pages import open_page, page_text, unescaped

MARKUP = [*"\\`*_[]()<>~$&#|!:-+=. \n1a", "![a](http://x.test)", "&amp;", "1. ", "    ", "---"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=20).map("".join))
def test_escaped_text_holds_no_markdown(text):
    blocks = MarkdownIt("js-default", {"html": True}).parse(
        re.sub(r":color\[(\\?.)\]", r"\1", escape(text))
    )
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    pieces = [piece for block in blocks for piece in block.children or []]
    assert {piece.type for piece in pieces} <= {"text", "hardbreak"}
    shown = "".join(piece.content for piece in pieces)
    assert "".join(shown.split()) == "".join(text.split())


def test_ordinary_text_needs_no_escapes():
    assert escape("max_words: it's 1.5 (or so), well-known!") == (
        "max_words: it's 1.5 (or so), well-known!"
    )


def test_a_bare_timestamp_is_utc():
    assert format_when(datetime(2026, 3, 5, 14, 7)) == "5 Mar 2026, 14:07"


def test_every_screen_is_in_the_navigation():
    assert {file.stem for file in PAGES.glob("*.py")} - {"shell"} == set(SCREENS)


@pytest.mark.parametrize("text", ["ft:gpt-4o:my_org:x:id", "a -> b", "a <-> b >= c", "-- :+1:"])
def test_what_streamlit_would_swap_is_split_with_nothing_to_copy(text):
    assert ":color[" in escape(text) and escape(text).isascii()
    assert unescaped(escape(text)) == text


@pytest.mark.parametrize(
    ("screen", "query"),
    [
        *((name, {}) for name in SCREENS),
        *(("settings", {"tab": tab}) for tab in ("tools", "alerts", "projects", "data")),
        *(("judges", {"tab": tab}) for tab in ("review", "trust")),
        *(("log", {"show": show}) for show in ("inbox", "import")),
        ("ask", {"view": "side"}),
        ("compare", {"import": "1"}),
    ],
)
def test_each_screen_links_to_a_heading_of_the_manual(screen, query):
    link = re.search(r"\[Manual\]\((.*?)\)", page_text(open_page(screen, **query)))[1]
    path, _, anchor = link.partition("#")
    client = TestClient(Starlette(routes=[manual_route()]))
    assert f'id="{anchor}' in client.get(path).raise_for_status().text
    assert client.get("/manual/pyproject.toml").status_code == 404


@pytest.mark.parametrize("name", STRATEGY_NAMES)
@pytest.mark.parametrize("tools", [[], ["calculator"]])
def test_every_strategy_has_a_picture_with_all_its_steps(name, tools):
    strategy = find_strategy(name)
    picture = ElementTree.fromstring(graph_svg(strategy, Variant(name="v", tools=tools)))
    steps = [node.name.capitalize() for node in strategy.nodes]
    labels = [each.text for each in picture.findall("{*}text")]
    assert labels == ["Question", *steps, "Answer", *["Tools"] * len(tools)]
