from urllib.parse import parse_qs

import pytest


@pytest.fixture(autouse=True)
def keys(home, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "serper-0123456789")
    monkeypatch.setenv("BRAVE_API_KEY", "brave-0123456789")


def urls(call):
    return [link.url for link in call.sources]


def test_google_puts_its_direct_answer_first(site, use):
    organic = [
        {"title": f"T{n}", "link": f"https://a.example/{n}", "snippet": "s"} for n in range(9)
    ]
    panel = {"title": "Oslo", "descriptionLink": "https://b.example", "attributes": {"Area": "480"}}
    box = {"title": "Capital", "answer": "Oslo"}
    site.reply({"answerBox": box, "knowledgeGraph": panel, "organic": organic})
    call = use("google", query="capital of Norway")
    (sent,) = site.requests
    assert (sent.method, sent.path, sent.json) == ("POST", "/search", {"q": "capital of Norway"})
    assert sent.headers["X-API-KEY"] == "serper-0123456789"
    assert call.reply.startswith("1. Capital\nOslo\n\n2. Oslo\nhttps://b.example\nArea: 480.")
    assert urls(call) == ["https://b.example", *(f"https://a.example/{n}" for n in range(5))]


def test_brave_keeps_to_its_query_limits_and_drops_highlighting(site, use):
    hit = {"title": "A &amp; B", "url": "https://a.example", "description": "<strong>x</strong> y"}
    site.reply({"type": "search", "web": {"results": [hit | {"age": "May 2, 2026"}]}})
    call = use("brave", query="w " * 80)
    use("brave", query="w" * 500)
    first, second = site.requests
    assert (first.path, first.query["count"]) == ("/res/v1/web/search", "5")
    assert first.headers["X-Subscription-Token"] == "brave-0123456789"
    assert (len(first.query["q"].split()), len(second.query["q"])) == (50, 400)
    assert call.reply == "1. A & B (May 2, 2026)\nhttps://a.example\nx y"


@pytest.mark.parametrize(
    ("tool", "body"),
    [
        ("google", {"searchParameters": {}, "organic": []}),
        ("brave", {"type": "search", "query": {"original": "q"}}),
        ("wikipedia", {"batchcomplete": True}),
        ("wikidata", {"search": [], "success": 1}),
    ],
)
def test_an_empty_reply_is_not_an_error(site, use, tool, body):
    site.reply(body)
    call = use(tool, query="q", name="q")
    assert call.error is None and not call.sources and " no" in call.reply


@pytest.mark.parametrize(
    ("tool", "status", "body", "error"),
    [
        ("google", 403, {"message": "Unauthorized."}, "refused the key in SERPER_API_KEY"),
        ("google", 400, {"message": "Not enough credits"}, "quota is spent"),
        ("google", 500, "<h1>Oops</h1>", "Serper is failing (HTTP 500)"),
        ("google", 200, "<h1>Sign in</h1>", "not a JSON object"),
        ("google", 400, {"message": "Bad serper-0123456789"}, "Bad [redacted]"),
        ("brave", 422, {"error": {"detail": "The subscription token is invalid."}}, "the key in"),
        ("wikipedia", 200, {"error": {"code": "busy", "info": "Search is busy."}}, "is busy."),
        ("wikipedia", 403, "Set a user agent", "refused the request (HTTP 403)"),
    ],
)
def test_errors_name_their_cause(site, use, tool, status, body, error):
    site.reply(body, status)
    assert error in use(tool, query="q").error


def test_a_short_rate_limit_is_waited_out_once(site, use):
    site.reply({}, 429, x_ratelimit_reset="0, 1419704")
    site.reply({"web": {"results": [{"title": "A", "url": "https://a.example"}]}})
    assert urls(use("brave", query="q")) == ["https://a.example"]


def test_a_long_rate_limit_is_reported(site, use):
    site.reply({}, 429, retry_after="3600")
    assert "limiting requests" in use("wikipedia", query="q").error
    assert len(site.requests) == 1


def test_an_oversized_reply_is_refused(site, use):
    site.reply({"organic": "x" * 8_100_000})
    assert "more than 8 MB" in use("google", query="q").error


def test_wikipedia_lists_articles_by_rank(site, use, monkeypatch):
    monkeypatch.setenv("REDRAFT_WIKIPEDIA_URL", site.url + "/{language}")
    pages = [
        {
            "index": rank,
            "title": title,
            "extract": "x" * 9000,
            "fullurl": f"https://w.example/{title}",
        }
        for rank, title in [(2, "B"), (3, "C"), (1, "A")]
    ]
    site.reply({"query": {"pages": pages}})
    call = use("wikipedia", query="q", language="fr")
    assert urls(call) == [f"https://w.example/{title}" for title in "ABC"]
    assert "3. C" in call.reply
    assert site.requests[0].path == "/fr/w/api.php"
    assert site.requests[0].headers["User-Agent"].startswith("Redraft/")
    assert "Bad arguments" in use("wikipedia", query="q", language="a.example/").error


def snak(datatype, kind, value):
    return {"snaktype": "value", "datatype": datatype, "datavalue": {"type": kind, "value": value}}


def year(stamp):
    return snak("time", "time", {"time": f"{stamp}-01-01T00:00:00Z", "precision": 9})


def amount(value, unit="1"):
    return snak("quantity", "quantity", {"amount": value, "unit": unit})


def item(key):
    return snak("wikibase-item", "wikibase-entityid", {"id": key})


CLAIMS = {
    "P1082": [
        {"rank": "normal", "mainsnak": amount("+100")},
        {"rank": "preferred", "mainsnak": amount("+200"), "qualifiers": {"P585": [year("+2020")]}},
    ],
    "P571": [{"rank": "normal", "mainsnak": year("-0753")}],
    "P2046": [{"rank": "normal", "mainsnak": amount("+12.5", "http://w.example/entity/Q712226")}],
    "P17": [{"rank": "deprecated", "mainsnak": item("Q1")}],
    "P6": [{"rank": "normal", "mainsnak": {"snaktype": "novalue", "datatype": "wikibase-item"}}],
    "P214": [{"rank": "normal", "mainsnak": snak("external-id", "string", "123")}],
} | {f"P{n}": [{"rank": "normal", "mainsnak": item(f"Q{n}")}] for n in range(9000, 9040)}
LABELS = {"P1082": "population", "P571": "inception", "P2046": "area", "Q712226": "km²"}


def wikidata(sent):
    if sent.query.get("type") == "property":
        return {"search": [{"id": "P1082"}]}
    if sent.query["action"] == "wbsearchentities":
        return {"search": [{"id": "Q220", "label": "Rome"}, {"id": "Q6", "label": "Rome"}]}
    if sent.query["props"] == "claims":
        return {"entities": {"Q220": {"claims": CLAIMS}}}
    ids = sent.query["ids"].split("|")
    if len(ids) > 50:
        return {"error": {"code": "toomanyvalues", "info": "The limit is 50."}}
    return {"entities": {k: {"labels": {"en": {"value": LABELS.get(k, "x")}}} for k in ids}}


def test_wikidata_gives_the_best_statements_in_words(site, use):
    site.reply(wikidata)
    call = use("wikidata", name="Rome")
    facts = ["population: 200 (as of 2020)", "inception: 753 BCE", "area: 12.5 km²", "x: x"]
    assert call.reply.splitlines()[2:6] == facts
    assert "There is more" in call.reply and "Rome (Q6)" in call.reply
    assert urls(call) == ["https://www.wikidata.org/wiki/Q220"]
    assert use("wikidata", name="Rome", fact="population").reply.splitlines()[2:-1] == facts[:1]


@pytest.fixture
def duckduckgo(site, monkeypatch):
    engine = pytest.importorskip("ddgs.engines.duckduckgo").Duckduckgo
    monkeypatch.setattr(engine, "search_url", f"{site.url}/html/")
    # With no other engine known, ddgs has nowhere else to go.
    monkeypatch.setitem(pytest.importorskip("ddgs.engines").ENGINES, "text", {engine.name: engine})


def test_duckduckgo_reads_its_results_page(site, use, duckduckgo):
    site.reply(
        '<div class="result__body"><h2><a>Otters</a></h2>'
        '<a class="result__snippet" href="https://a.example/o">They <b>swim</b>.</a></div>'
    )
    call = use("duckduckgo", query="otters")
    assert call.reply == "1. Otters\nhttps://a.example/o\nThey swim."
    assert parse_qs(site.requests[0].body.decode()) == {"q": ["otters"], "l": ["wt-wt"]}


def test_duckduckgo_does_not_pass_off_a_refusal_as_no_results(site, use, duckduckgo):
    site.reply("Slow down", 202)
    assert "limiting requests" in use("duckduckgo", query="otters").reply


@pytest.fixture
def yahoo(site, monkeypatch):
    yfinance = pytest.importorskip("yfinance")
    monkeypatch.setattr(yfinance.base, "_NEWS_GRAPHQL_URL_", site.url)
    monkeypatch.setattr(yfinance.data.YfData, "_get_cookie_and_crumb", lambda *_: ("c", "basic"))


def test_yahoo_finance_gives_dated_stories_then_none_then_an_error(site, use, yahoo):
    attributes = {
        "summary": "Sales rose.",
        "publishTime": "2026-05-02T10:00:00Z",
        "canonicalUrl": "https://a.example/n",
    }
    story = {"__typename": "Story", "id": "1", "title": "Up", "contentAttributes": attributes}
    site.reply({"data": {"lightyearList": {"main": {"edges": [{"node": {"asset": story}}]}}}})
    site.reply({"data": {"lightyearList": {"main": {"edges": []}}}})
    site.reply("Too Many Requests", 429)
    call = use("yahoo_finance", ticker="aapl")
    assert call.reply == "1. Up (2026-05-02)\nhttps://a.example/n\nSales rose."
    assert site.requests[0].json["variables"]["listInput"]["queryVariables"] == {
        "tickerSymbol": ["AAPL"]
    }
    assert "no news" in use("yahoo_finance", ticker="NOPE").reply
    assert "Rate limited" in use("yahoo_finance", ticker="AAPL").error
