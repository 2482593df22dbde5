import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading

import pytest

import redraft
from redraft.models import ModelError
from redraft.models.web import routes
from support.scripted_server import DEFAULT_ANSWER, ScriptedServer, tool_call


@pytest.fixture
def secure_server(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is needed to make a certificate")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=t"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ScriptedServer()
    server._http.socket = context.wrap_socket(server._http.socket, server_side=True)
    server.certificate = str(certificate)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("http:", "https:"))
    with server:
        yield server


def test_a_trusted_certificate_is_accepted(secure_server, caller, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure_server.certificate)
    pieces = []
    call = caller.chat()
    assert (call.model, call.reply) == ("scripted-model", DEFAULT_ANSWER)
    caller.chat(on_text=pieces.append)
    assert "".join(pieces) == DEFAULT_ANSWER


def test_nothing_is_sent_past_an_unknown_certificate(secure_server, caller):
    with pytest.raises(ModelError, match=r"(?i)certificate"):
        caller.chat()
    assert secure_server.requests == []


@pytest.fixture
def afar(monkeypatch):
    """No proxy is set, and loopback counts as any other host."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(routes, "is_loopback", lambda host: False)


def test_a_remote_endpoint_is_reached_through_the_proxy(
    server, either_api, caller, monkeypatch, afar
):
    monkeypatch.setenv("HTTP_PROXY", server.origin)
    monkeypatch.setenv("REDRAFT_MODEL", "scripted-model")
    with socket.socket() as unreachable:
        unreachable.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unreachable.getsockname()[1]}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}/v1")
        assert caller.chat().reply == DEFAULT_ANSWER
    assert server.requests[0].headers["host"] == host


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that takes every connection to the scripted server."""

    def handle(self):
        for answer in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(answer)
        with socket.create_connection(self.server.target) as onward:
            other = {self.request: onward, onward: self.request}
            while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                self.server.carried += data
                other[source].sendall(data)


def test_lists_calls_and_tools_all_take_a_socks_proxy(server, monkeypatch, afar):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads, proxy.target, proxy.carried = True, server._http.server_address, b""
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("NO_PROXY", "fd00::/8")
        monkeypatch.setenv("REDRAFT_WIKIPEDIA_URL", server.origin)
        server.script(tool_call("wikipedia", query="sky"))
        assert redraft.ask("Why?", strategy="direct", tools="wikipedia").answer == DEFAULT_ANSWER
        proxy.shutdown()
    assert all(path in proxy.carried for path in (b"/models", b"/completions", b"/api.php"))


@pytest.mark.parametrize(
    ("url", "direct"),
    [
        ("https://[fd00::1]/v1", True),
        ("https://10.1.2.3:8443", True),
        ("https://a.corp.example", True),
        ("https://wiki.internal", True),
        ("https://11.1.2.3", False),
        ("https://notcorp.example", False),
    ],
)
def test_no_proxy_takes_names_and_ranges(monkeypatch, afar, url, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "fd00::/8, 10.0.0.0/8,*.corp.example,wiki.internal")
    assert routes.proxy_for(url) == (None if direct else "http://proxy.example:3128")


def test_a_proxy_of_another_kind_is_refused_in_words(server, monkeypatch, afar):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    with pytest.raises(redraft.RedraftError, match="socks4"):
        redraft.ask("Why?")
