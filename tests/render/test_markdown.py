import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.render.markdown import find_passages, link_html, markdown_html

SAFE_TAGS = {"div", "p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "mark"}
SAFE_TAGS |= {"ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"}
SAFE_TAGS |= {f"h{level}" for level in range(1, 7)}
SAFE_ATTRIBUTES = {"href", "title", "target", "rel", "class", "start", "value", "style"}
FRAGMENTS = [
    *"![]()<>*_`\"'|#&\\ \n-:",
    *("```", "a", "1.", "\n\n", "<img src=x onerror=f()>", "<script>", "javascript:f()"),
    *("![a](http://x.test/a.png)", "[a](", "http://x.test", "|a|\n|-|\n", "&lt;"),
]
hostile_text = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def parsed(text, marks=()):
    return lxml.html.fromstring(f"<div>{markdown_html(text, marks)}</div>")


@pytest.mark.parametrize(
    "text",
    [
        "From $5 to $10",
        "$HOME/$USER",
        ":red[x] :smile: a -> b -- c",
        "2*3*4 and 2**3**4 and (a+b)*c*(d)",
        "__init__ and snake_case_name",
        "<b>bold</b> <script>alert(1)</script> <!-- hidden -->",
        "&lt; &amp; &copy;",
        "[1]: https://example.org",
        "[click](javascript:alert(1)) [in](/settings) ![x](data:image/png;base64,AA)",
        '{\n    "a": "*x*",\n\n    "b": "\\\\"\n}',
    ],
)
def test_text_stays_as_written(text):
    assert parsed(text).text_content().strip() == text


def test_tables_code_and_emphasis_work():
    page = parsed("| a | b |\n|---|---|\n| $1 | **2** |\n\n```py\nx = '<i>'\n```\n*so* `$y`")
    assert [cell.text_content() for cell in page.iter("td")] == ["$1", "2"]
    assert [code.text for code in page.iter("code")] == ["x = '<i>'\n", "$y"]
    assert (page.findtext(".//strong"), page.findtext(".//em")) == ("2", "so")


def test_lists_keep_their_own_numbers():
    assert [item.get("value") for item in parsed("1. a\n3. b\n7. c").iter("li")] == ["1", "3", "7"]


def test_an_image_becomes_a_link():
    page = parsed("![a chart](https://example.org/a.png?secret=1)")
    assert page.find(".//img") is None
    assert page.find(".//a").get("href") == "https://example.org/a.png?secret=1"
    assert page.findtext(".//a") == "[Image: a chart]"


def test_an_unsafe_source_is_not_a_link():
    assert link_html("javascript:f()", "<x>") == "&lt;x&gt;"


@settings(max_examples=200)
@given(hostile_text, hostile_text)
def test_no_text_can_make_active_html_and_marks_change_no_words(text, mark):
    page = parsed(text, [mark, text[2:9]])
    for element in page.iter():
        assert element.tag in SAFE_TAGS
        assert set(element.attrib) <= SAFE_ATTRIBUTES
        assert element.get("href", "http://").startswith(("http://", "https://", "mailto:"))
        assert element.get("style", "text-align:").startswith("text-align:")
    assert page.text_content() == parsed(text).text_content()


@pytest.mark.parametrize("quote", ["window is 60", "**window** is 60", "“Window  is 60.”"])
def test_a_quote_is_marked_across_formatting(quote):
    marks = parsed("The **window** is 60 days & more", [quote]).iter("mark")
    assert "".join(mark.text for mark in marks) == "window is 60"


def test_passages_prefer_whole_words_and_merge():
    assert find_passages("15 or 5", ["5"]) == [(6, 7)]
    assert find_passages("one two three", ["two three", "one two", "", "absent"]) == [(0, 13)]


@pytest.mark.parametrize(
    "text",
    [
        "![" * 5000,
        ("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300 + "\n") * 9,
        "*a* " * 60_000,
    ],
    ids=["brackets", "tables", "long"],
)
def test_text_that_would_take_long_to_lay_out_is_shown_as_written(text):
    [shown] = parsed(f"<b>{text}")
    assert (shown.get("class"), shown.text) == ("rd-plain", f"<b>{text}")


def test_a_long_answer_is_still_laid_out():
    assert markdown_html("- A **bold** point, at some length.\n" * 2000).count("<strong>") == 2000
