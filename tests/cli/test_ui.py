import socket

from typer.testing import CliRunner

from redraft.cli import ui
from redraft.cli.main import app
from support.browser import free_port


def test_a_busy_port_is_named_or_passed_over(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        busy, free = listener.getsockname()[1], free_port()
        result = CliRunner().invoke(app, ["ui", "--port", str(busy)])
        assert result.exit_code == 2
        assert f"port {busy}" in result.output
        monkeypatch.setattr(ui, "USUAL_PORTS", [busy, free])
        assert ui.choose_port("127.0.0.1", None) == free
