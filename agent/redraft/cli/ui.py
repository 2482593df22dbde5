"""`redraft ui`: serve the app, from a checkout or an installed wheel."""

import http.client
import os
import runpy
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import closing
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from redraft.core import settings
from redraft.core.errors import RedraftError
from redraft.core.project import VARIABLE, Project

app = typer.Typer()

USUAL_PORTS = range(8501, 8601)
_BROWSER_START_SECONDS = 120


@app.command()
def ui(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
    project: Annotated[str | None, typer.Option(help="The project to open in.")] = None,
) -> None:
    """Open the app in your browser."""
    from redraft.api.access.rules import load_access

    access = load_access(host)
    if project:
        os.environ[VARIABLE] = project
    Project.chosen(make=True)
    port = choose_port(host, port)
    if browser and _has_desktop():
        threading.Thread(target=_open_when_ready, args=[access.link(port)], daemon=True).start()
    script = settings.asset_root() / "app.py"
    flags = [f"--server.address={host}", f"--server.port={port}"]
    sys.argv = ["streamlit", "run", str(script), *flags, "--browser.gatherUsageStats=false"]
    # In this process, so that a signal sent to `redraft` reaches the server and leaves no orphan.
    runpy.run_module("streamlit", run_name="__main__")


def choose_port(host: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [wanted] if wanted else USUAL_PORTS:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        else:
            return port
    raise RedraftError(f"Can't listen on {host}, port {port}: {cause}. Try another --port.")


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser on top of the server's output."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _open_when_ready(link: str) -> None:
    """Any account can read a browser's command line, so the link's token is never put there."""
    address = urlsplit(link).netloc
    # Under WSL the browser runs in Windows, where its account can't be seen.
    if _first_status(address) != 403 and "WSL_DISTRO_NAME" not in os.environ:
        webbrowser.open(f"http://{address}")
        return
    with tempfile.TemporaryDirectory(prefix="redraft-") as private:
        page = Path(private, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={link}">', encoding="utf-8")
        webbrowser.open(page.as_uri())
        time.sleep(_BROWSER_START_SECONDS)


def _first_status(address: str) -> int:
    """Wait for the app, and see how it answers this account."""
    while True:
        try:
            with closing(http.client.HTTPConnection(address, timeout=10)) as connection:
                connection.request("HEAD", "/")
                return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            time.sleep(0.2)
