import os
import shutil
import socket
import ssl
import subprocess

import pytest

from redraft.models import ModelError, endpoints
from support.scripted_server import DEFAULT_ANSWER, ScriptedServer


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


def test_a_remote_endpoint_is_reached_through_the_proxy(server, caller, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(endpoints, "is_loopback", lambda host: False)
    monkeypatch.setenv("HTTP_PROXY", server.origin)
    monkeypatch.setenv("REDRAFT_MODEL", "scripted-model")
    with socket.socket() as unreachable:
        unreachable.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unreachable.getsockname()[1]}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{host}/v1")
        assert caller.chat().reply == DEFAULT_ANSWER
    assert server.requests[0].headers["host"] == host
