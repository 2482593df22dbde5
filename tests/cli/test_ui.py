import os
import socket
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from typer.testing import CliRunner

from redraft.api.access import owner
from redraft.api.access.rules import load_access
from redraft.cli import ui
from redraft.cli.main import app
from support.browser import free_port
from support.live import guarded


def test_a_busy_port_is_named_or_passed_over(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        busy, free = listener.getsockname()[1], free_port()
        result = CliRunner().invoke(app, ["ui", "--port", str(busy)])
        assert result.exit_code == 2
        assert f"port {busy}" in result.output
        monkeypatch.setattr(ui, "USUAL_PORTS", [busy, free])
        assert ui.choose_port("127.0.0.1", None) == free


@pytest.mark.parametrize("set_up", ["usual", "wsl", "account unknown"])
def test_the_browser_gets_the_link_only_through_a_private_file(monkeypatch, set_up):
    async def unknown(*_):
        return False

    def browse(url):
        if url.startswith("file:"):
            file = Path(url2pathname(urlsplit(url).path))
            assert os.name != "posix" or file.parent.stat().st_mode & 0o077 == 0
            assert f'url={link}"' in file.read_text()
            files.append(file)
        opened.append(url)

    opened, files = [], []
    monkeypatch.setattr(ui.webbrowser, "open", browse)
    monkeypatch.setattr(ui, "_BROWSER_START_SECONDS", 0)
    monkeypatch.delenv("WSL_DISTRO_NAME", raising=False)
    if set_up == "wsl":
        monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    elif set_up == "account unknown":
        monkeypatch.setattr(owner, "is_own_account", unknown)
    with guarded([]) as port:
        link = load_access("127.0.0.1").link(port)
        ui._open_when_ready(link)
    assert opened == [f"http://127.0.0.1:{port}" if set_up == "usual" else files[0].as_uri()]
    assert not any(file.exists() for file in files)
