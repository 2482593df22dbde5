"""The Redraft app. Start it with `redraft` or `streamlit run app.py`."""

import sys
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from redraft.api.access.guard import Guard
from redraft.api.access.rules import address_url, load_access
from redraft.api.downloads import download_route
from redraft.api.manual import manual_route
from redraft.api.routes import api_routes
from redraft.api.server import Server
from redraft.core.address import note_address
from redraft.core.errors import RedraftError
from redraft.core.project import Project

PAGES = Path(__file__).resolve().parent / "pages"

# Streamlit would put this folder first on the path for the length of each script run, so sessions
# would race to remove it, and pages such as data.py would hide installed modules.
sys.path.append(str(PAGES))


def show_plainly(error: Exception) -> bool:
    """Catch what the shell can't: errors in widget callbacks and fragments."""
    from parts.shared.text import show_error

    if isinstance(error, RedraftError):
        show_error(error)
    return isinstance(error, RedraftError)


try:
    access = load_access(st.get_option("server.address"))
    server = Server(Project.chosen(make=True))
except RedraftError as error:
    sys.exit(str(error))

port = st.get_option("server.port")
print(access.welcome(port), flush=True)
note_address(address_url(access.address, port))

app = st.App(
    PAGES / "shell.py",
    routes=[*api_routes(server), download_route(), manual_route()],
    middleware=[Middleware(Guard, access=access)],
    lifespan=server.lifespan,
    on_script_error=show_plainly,
)
