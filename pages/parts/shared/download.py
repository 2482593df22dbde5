"""The button for a download that can be large. `st.download_button` holds its file in memory."""

import json
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Literal

import streamlit as st

from parts.shared.text import show_error
from redraft.api import downloads
from redraft.core.errors import RedraftError
from redraft.core.project import Project

_MOMENT_SECONDS = 0.5
_turns = threading.BoundedSemaphore(4)
# A menu that is opened again runs its scripts again, so each link is followed only once.
_FOLLOW = """<script class="rd-download">{
const href = %s, followed = (window.redraftDownloads ??= new Set());
if (!followed.has(href)) {
  followed.add(href);
  Object.assign(document.createElement("a"), {href, download: ""}).click();
}
}</script><style>div:has(> .stHtml > .rd-download) {display: none}</style>"""


class _Making(threading.Thread):
    """Not the script's own thread, which any click would stop, nor one that Ctrl-C waits for."""

    def __init__(self, project: Project, file_name: str, write: Callable[[Path], object]) -> None:
        self.project = project
        super().__init__(name="download", daemon=True)
        self.file_name, self.write, self.since = file_name, write, time.monotonic()
        self.link: Future[str] = Future()

    def run(self) -> None:
        try:
            with _turns:
                self.link.set_result(downloads.prepare(self.project, self.file_name, self.write))
        except Exception as error:
            self.link.set_exception(error)


def download_button(
    project: Project,
    label: str,
    write: Callable[[Path], object],
    file_name: str,
    *,
    key: str | None = None,
    type: Literal["primary", "secondary", "tertiary"] = "secondary",
    help: str | None = None,
    disabled: bool = False,
) -> None:
    """Once pressed, `write` makes the file at a new path. It runs in a thread, so without `st`."""
    key = key or f"download-{label}-{file_name}"
    state = f"{key}-making-in-{project.name}"

    @st.fragment
    def draw() -> None:
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            icon = ":material/download:"
            pressed = st.button(label, key, help, type=type, icon=icon, disabled=disabled)
            making = st.session_state.get(state)
            if pressed and not making:
                making = st.session_state[state] = _Making(project, file_name, write)
                making.start()
                # Never for long: this page may hold history's lock, which `write` needs.
                making.join(_MOMENT_SECONDS)
            if making and making.link.done():
                del st.session_state[state]
                _deliver(making.link)
            elif making:
                _watch(making)

    with st.container(width="content"):
        draw()


@st.fragment(run_every=_MOMENT_SECONDS)
def _watch(making: _Making) -> None:
    if making.link.done():
        st.rerun()
    seconds = time.monotonic() - making.since
    st.caption(f"Making the file ({seconds:.0f} s). Stay on this screen.", width="content")


def _deliver(link: Future[str]) -> None:
    try:
        if downloads.is_waiting(link.result()):
            st.html(_FOLLOW % json.dumps(link.result()), unsafe_allow_javascript=True)
    except RedraftError as error:
        show_error(f"Nothing was downloaded. {error}")


def table_downloads(
    project: Project, write: Callable[[str, Path], object], name: str, *, key: str, label: str = ""
) -> None:
    """`write` is given the format and the path."""
    with st.container(horizontal=True):
        for format, title in (("csv", "CSV"), ("xlsx", "Excel")):
            download_button(
                project,
                f"{label} {title}".strip(),
                partial(write, format),
                f"{name}.{format}",
                key=f"download-{format}-{key}",
                type="tertiary",
            )


def yaml_download(label: str, name: str, text: str) -> None:
    file_name = re.sub(r"[^\w.-]+", "-", name) + ".yaml"
    st.download_button(
        label, text, file_name, "application/yaml", icon=":material/download:", on_click="ignore"
    )
