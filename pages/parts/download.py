"""The button for a download that can be large. `st.download_button` holds its file in memory."""

import json
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Literal

import streamlit as st

from parts.text import show_error
from redraft.api import downloads
from redraft.records import RedraftError

_MOMENT_SECONDS = 0.5
# Not the script's own thread, which any other click would stop.
_makers = ThreadPoolExecutor(4, thread_name_prefix="download")
# A menu that is opened again runs its scripts again, so each link is followed only once.
_FOLLOW = """<script class="rd-download">{
const href = %s, followed = (window.redraftDownloads ??= new Set());
if (!followed.has(href)) {
  followed.add(href);
  Object.assign(document.createElement("a"), {href, download: ""}).click();
}
}</script><style>div:has(> .stHtml > .rd-download) {display: none}</style>"""


def download_button(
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
    making = f"{key}-making"

    @st.fragment
    def draw() -> None:
        icon = ":material/download:"
        pressed = st.button(label, key, help, type=type, icon=icon, disabled=disabled)
        if pressed and making not in st.session_state:
            st.session_state[making] = _makers.submit(downloads.prepare, file_name, write)
            # Never for long: this page may hold history's lock, which `write` needs.
            wait([st.session_state[making]], timeout=_MOMENT_SECONDS)
        if making not in st.session_state:
            return
        if st.session_state[making].done():
            _deliver(st.session_state.pop(making))
        else:
            _watch(st.session_state[making])

    with st.container(width="content"):
        draw()


@st.fragment(run_every=_MOMENT_SECONDS)
def _watch(link: Future[str]) -> None:
    if link.done():
        st.rerun()
    st.caption("Making the file. Stay on this screen.", width="content")


def _deliver(link: Future[str]) -> None:
    try:
        if downloads.is_waiting(link.result()):
            st.html(_FOLLOW % json.dumps(link.result()), unsafe_allow_javascript=True)
    except RedraftError as error:
        show_error(f"Nothing was downloaded. {error}")
