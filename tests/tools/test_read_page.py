"""Names are resolved by a stub, and a connection to anything but the test's server fails."""

import gzip
import shutil
import ssl
import subprocess

import httpcore2
import pytest

from redraft.core.settings import Settings, save_settings
from redraft.tools import public_web

PUBLIC = "93.184.216.34"
ARTICLE = (
    "<html><head><title>Otters</title><script>track()</script></head><body>"
    "<nav><a href='/'>Home</a> <a href='/shop'>Shop</a></nav><article><h1>Otters</h1>"
    + "".join(
        f"<p>Sea otter {n} floats on its back and eats in the café of kelp.</p>" for n in range(9)
    )
    + "</article><footer>Cookie notice</footer></body></html>"
)


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    names = {"news.example": [PUBLIC], "inside.example": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"]}

    async def resolve(host, port):
        if host not in names:
            raise OSError("unknown")
        return names[host]() if callable(names[host]) else names[host]

    monkeypatch.setattr(public_web, "resolve", resolve)
    return names


@pytest.fixture(autouse=True)
def dialled(site, monkeypatch):
    """The addresses asked for. Whatever they are, the socket goes to the test's server."""
    hosts = []
    connect = httpcore2.AnyIOBackend.connect_tcp

    async def connect_to_site(self, host, port, **options):
        hosts.append(host)
        return await connect(self, "127.0.0.1", site.port, **options)

    monkeypatch.setattr(httpcore2.AnyIOBackend, "connect_tcp", connect_to_site)
    return hosts


def test_it_gives_the_main_text_and_its_source(site, use, dialled):
    site.reply(gzip.compress(ARTICLE.encode()), content_encoding="gzip")
    call = use("read_page", url="http://news.example/otters?a=1")
    assert "Sea otter 8 floats on its back and eats in the café" in call.reply
    assert not any(noise in call.reply for noise in ("track()", "Shop", "Cookie"))
    assert [(s.title, s.url) for s in call.sources] == [
        ("Otters", "http://news.example/otters?a=1")
    ]
    assert dialled == [PUBLIC] and site.requests[0].headers["Host"] == "news.example"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked_against_the_name(site, use, dns, tmp_path, monkeypatch):
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 "
        "-subj /CN=news.example -addext subjectAltName=DNS:news.example -keyout key -out cert"
    )
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    accept = site.get_request
    site.get_request = lambda: (tls.wrap_socket(accept()[0], server_side=True), ("", 0))
    trusting = ssl.create_default_context(cafile=tmp_path / "cert")
    monkeypatch.setattr(public_web, "certificates_for", lambda url: trusting)
    dns["other.example"] = [PUBLIC]
    site.reply(ARTICLE)
    assert "Sea otter" in use("read_page", url="https://news.example/").reply
    assert "Hostname mismatch" in use("read_page", url="https://other.example/").error


def test_it_heeds_a_declared_charset(site, use):
    site.reply(ARTICLE.encode("cp1252"), content_type="text/html; charset=windows-1252")
    site.reply(ARTICLE.replace("<head>", '<head><meta charset="windows-1252">').encode("cp1252"))
    for _ in range(2):
        assert "café" in use("read_page", url="http://news.example/").reply


def test_a_page_cut_in_the_middle_of_a_letter_is_still_utf8(site, use):
    site.reply(("a" + "é" * public_web.MAX_PAGE_BYTES).encode(), content_type="text/plain")
    assert use("read_page", url="http://news.example/").reply.endswith("a" + "é" * 7999)


def test_a_long_page_is_capped_while_unzipping_and_read_in_parts(site, use):
    site.reply(gzip.compress(b"a" * 20_000_000), content_encoding="gzip", content_type="text/plain")
    call = use("read_page", url="http://news.example/", part=2)
    assert call.reply == "http://news.example/\nPart 2 of 250\n\n" + "a" * 8000
    assert use("read_page", url="http://news.example/", part=251).error.endswith("part 250.")


@pytest.mark.parametrize(
    ("body", "status", "headers", "error"),
    [
        ("Gone", 404, {}, "HTTP 404"),
        (b"%PDF", 200, {"content_type": "application/pdf"}, "holds application/pdf"),
        ("<html><body><script>app()</script></body></html>", 200, {}, "no readable text"),
        ("", 302, {"location": "/again"}, "redirects more than 5"),
        ("", 302, {"location": "ftp://news.example/"}, "Only full http"),
    ],
)
def test_pages_that_cannot_be_read(site, use, body, status, headers, error):
    site.reply(body, status, **headers)
    assert error in use("read_page", url="http://news.example/").error


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("file:///notes.txt", "Only full http"),
        ("news.example", "Only full http"),
        ("http://news.example:99999/", "Only full http"),
        ("http://me:pw@news.example/", "password"),
        ("http://nowhere.example/", "not found"),
        ("http://inside.example/", "not a public address"),
        ("http://both.example/", "not a public address"),
    ],
)
def test_refused_addresses_are_never_dialled(use, dns, dialled, url, error):
    dns["both.example"] = [PUBLIC, "127.0.0.1"]
    assert error in use("read_page", url=url).error
    assert dialled == []


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 "
        "255.255.255.255 192.0.0.9 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 "
        "::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1"
    )
    assert [each for each in private.split() if public_web.is_public(each)] == []
    assert all(map(public_web.is_public, [PUBLIC, "2606:2800:220:1::1", f"64:ff9b::{PUBLIC}"]))


def test_a_redirect_to_a_private_address_is_refused(site, use, dialled):
    site.reply("", 302, location="http://inside.example/")
    assert "not a public address" in use("read_page", url="http://news.example/").error
    assert dialled == [PUBLIC]


def test_a_name_that_changes_its_answer_is_checked_each_time(site, use, dns, dialled):
    answers = iter([[PUBLIC], ["127.0.0.1"]])
    dns["news.example"] = lambda: next(answers)
    site.reply("", 302, location="/next")
    assert "not a public address" in use("read_page", url="http://news.example/").error
    assert dialled == [PUBLIC]


def test_a_proxy_in_the_environment_does_not_replace_the_checked_address(
    site, use, dialled, monkeypatch
):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    site.reply(ARTICLE)
    assert use("read_page", url="http://news.example/").error is None
    assert dialled == [PUBLIC]


def test_a_setting_allows_one_host_and_port(site, use, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-0123456789")
    site.reply(ARTICLE)
    assert "not a public address" in use("read_page", url=site.url).error
    save_settings(Settings(allowed_hosts=[f"127.0.0.1:{site.port}", "inside.example:8080"]))
    assert "Sea otter" in use("read_page", url=site.url).reply
    assert "not a public address" in use("read_page", url="http://inside.example/").error
    assert [sent.path for sent in site.requests] == ["/"]


def test_tavily_reads_the_page_when_it_has_a_key(site, use, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-0123456789")
    url = "https://news.example/a"
    site.reply({"results": [{"url": url, "raw_content": "Otters."}], "failed_results": []})
    site.reply({"results": [], "failed_results": [{"url": url, "error": "Blocked"}]})
    site.reply({"detail": {"error": "Over the plan's limit."}}, 432)
    assert use("read_page", url=url).reply == f"{url}\n\nOtters."
    sent = site.requests[0]
    assert (sent.path, sent.json["urls"]) == ("/extract", [url])
    assert sent.headers["Authorization"] == "Bearer tvly-0123456789"
    assert use("read_page", url=url).error == "Tavily could not read the page: Blocked"
    assert "quota is spent (HTTP 432). Over the plan's limit." in use("read_page", url=url).error
