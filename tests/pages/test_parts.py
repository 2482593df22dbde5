from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from streamlit.testing.v1 import AppTest

from parts.shared.navigation import PAGES, SCREENS
from parts.shared.text import escape, format_when
from redraft.strategies import STRATEGY_NAMES, find_strategy

MARKUP = [*"\\`*_[]()<>~$&#|!:-+=. \n1a", "![a](http://x.test)", "&amp;", "1. ", "    ", "---"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKUP), max_size=20).map("".join))
def test_escaped_text_holds_no_markdown(text):
    blocks = MarkdownIt("js-default", {"html": True}).parse(escape(text))
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    pieces = [piece for block in blocks for piece in block.children or []]
    assert {piece.type for piece in pieces} <= {"text", "hardbreak"}
    shown = "".join(piece.content for piece in pieces).replace("\u2060", "")
    assert "".join(shown.split()) == "".join(text.split())


def test_ordinary_text_needs_no_escapes():
    assert escape("max_words: it's 1.5 (or so), well-known!") == (
        "max_words: it's 1.5 (or so), well-known!"
    )


def test_a_bare_timestamp_is_utc():
    assert format_when(datetime(2026, 3, 5, 14, 7)) == "5 Mar 2026, 14:07"


def test_every_screen_is_in_the_navigation():
    assert {file.stem for file in PAGES.glob("*.py")} - {"shell"} <= set(SCREENS)


def test_a_variant_keeps_its_colour_and_never_shares_it_in_a_chart():
    def script():
        import streamlit as st

        from parts.shared.charts import variant_colours

        charts = (["a", "b"], ["c", "b"], list("defghijk"), ["k", "a"])
        st.session_state["charts"] = [variant_colours(names) for names in charts]

    first, second, _, last = AppTest.from_function(script).run(timeout=120).session_state["charts"]
    assert first["b"] == second["b"]
    assert len({first["a"], first["b"], second["c"]}) == 3
    assert last["k"] != last["a"]


@pytest.mark.parametrize("name", STRATEGY_NAMES)
def test_every_strategy_has_a_picture_with_all_its_steps(name):
    strategy = find_strategy(name)
    dot = graph_dot(strategy)
    assert '-> "__end__"' in dot
    assert all(f'"{node.name}" ->' in dot for node in strategy.nodes)
