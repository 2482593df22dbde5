"""`redraft ui`: serve the app, from a checkout or an installed wheel."""

import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from typing import Annotated

import typer

from redraft import settings
from redraft.records import RedraftError

app = typer.Typer()

USUAL_PORTS = range(8501, 8601)


@app.command()
def ui(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free one from 8501.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in a browser.")] = True,
) -> None:
    """Open the app in your browser."""
    from redraft.api.access import load_access

    load_access(host)
    port = choose_port(host, port)
    if browser and _has_desktop():
        threading.Thread(target=_open_when_ready, args=(host, port), daemon=True).start()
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


def _open_when_ready(host: str, port: int) -> None:
    while True:
        try:
            socket.create_connection((host, port), timeout=1).close()
        except OSError:
            time.sleep(0.2)
        else:
            webbrowser.open(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
            return
