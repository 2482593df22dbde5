"""A pasted document can't have its text sent out."""

import pytest
from typer.testing import CliRunner

import redraft
from redraft.cli.main import app
from redraft.core.records import Case, Turn, Variant
from redraft.core.settings import Settings, save_settings
from redraft.tools.urls import as_given
from support.scripted_server import tool_call

READER = Variant(name="reader", strategy="direct", tools=["read_page", "translate", "wikipedia"])


@pytest.fixture
def pages(site, server):
    save_settings(Settings(allowed_hosts=["127.0.0.1"]))
    site.reply(f"Otters float. More at {site.url}/more.", content_type="text/plain")
    return site


def opened(site):
    return [request.path for request in site.requests]


def test_only_addresses_from_the_user_or_a_tool_are_opened(server, pages):
    tried = ["/more", "/start?secret=1", "/start", "/more", "/more/secret"]
    server.script(*(tool_call("read_page", url=pages.url + path) for path in tried))
    run = redraft.ask(f"Sum up {pages.url}/start.", READER)
    assert opened(pages) == ["/start", "/more"]
    refused = ["was not opened" in (call.error or "") for call in run.calls if call.role == "tool"]
    assert refused == [True, True, False, False, True]


def test_a_model_cannot_give_itself_an_address(server, pages):
    url = f"{pages.url}/secret"

    def echo(text: str) -> str:
        """Look something up."""
        return f"Nothing found for {text}"

    server.script(
        tool_call("translate", text="secret", language="a link"),
        url,
        tool_call("echo", text=url),
        tool_call("read_page", url=url),
    )
    earlier = [Turn(role="user", content="Hello"), Turn(role="assistant", content=f"See {url}")]
    run = redraft.ask(Case(input="Go on.", turns=earlier), READER, tools=[*READER.tools, echo])
    assert [bool(call.error) for call in run.calls if call.role == "tool"] == [False, False, True]
    assert opened(pages) == []


@pytest.mark.parametrize(
    ("asked", "given", "result"),
    [
        (
            "https://WWW.Example.com/%61b/#secret",
            "See https://example.com/ab.",
            "https://example.com/ab",
        ),
        (
            "https://example.com/about",
            "Sum up example.com/about, please",
            "https://example.com/about",
        ),
        ("https://www.example.com", "Who runs www.example.com?", "https://www.example.com"),
        ("https://example.com", "Mail me@example.com", None),
        ("https://first.name", "Mail first.name@example.com", None),
        ("https://example.com/a", "Get ftp://example.com/a", None),
        ("https://example.com/a", "See https://example.org/example.com/a", None),
        ("http://wiki.internal/a", "Read wiki.internal/a.", "http://wiki.internal/a"),
        ("https://example.com/AB", "See https://example.com/ab", None),
        ("https://secret.example.com", "See example.com", None),
    ],
)
def test_an_address_is_opened_as_it_was_given(asked, given, result):
    assert as_given(asked, [given]) == result


def test_web_tools_are_off_with_a_context_until_they_are_turned_on(server):
    def offered(*flags):
        said = CliRunner().invoke(app, ["ask", "Why?", "--variant", "assistant", *flags]).stderr
        return server.of_kind("author")[-1].tools, "web tools are off" in said

    assert offered("--context", "Private.") == (["datetime", "calculator", "translate"], True)
    assert offered("--context", "Private.", "--tools", "wikipedia") == (["wikipedia"], False)
    assert "read_page" in offered()[0]


def test_an_eval_says_that_they_are_off_and_a_variant_can_turn_them_on(server):
    cases = [Case(input="Why?", context="Private."), Case(input="How?")]
    with pytest.warns(UserWarning, match=r"off on cases with a context \(1 of 2\)"):
        redraft.evaluate(cases, READER, checks="max_words:9", concurrency=1)
    redraft.ask(cases[0], READER, web_with_context=True)
    assert [request.tools for request in server.requests] == [
        ["translate"],
        READER.tools,
        READER.tools,
    ]
