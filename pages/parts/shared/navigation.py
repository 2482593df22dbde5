"""The list of screens, and the ways of getting from one to another."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlencode

import streamlit as st

from redraft.core.records import fingerprint

PAGES = Path(__file__).parents[2]
_KEPT_RUN_SETS = 20


class Screen(NamedTuple):
    name: str
    title: str
    icon: str

    @property
    def path(self) -> Path:
        return PAGES / f"{self.name}.py"


SECTIONS = {
    "Try": [
        Screen("ask", "Ask", "chat_bubble"),
        Screen("log", "Reflection log", "history_edu"),
    ],
    "Find what works": [
        Screen("evals", "Evals", "play_circle"),
        Screen("compare", "Compare", "compare_arrows"),
        Screen("suites", "Suites", "table_rows"),
        Screen("variants", "Variants", "tune"),
    ],
    "Check the judge": [
        Screen("judges", "Judges", "gavel"),
        Screen("review", "Review", "rate_review"),
        Screen("trust", "Judge trust", "verified"),
    ],
    "Ship and improve": [
        Screen("experiments", "Experiments", "science"),
        Screen("history", "History", "monitoring"),
        Screen("regressions", "Regression inbox", "inbox"),
        Screen("improve", "Improve", "auto_fix_high"),
        Screen("lessons", "Lessons", "school"),
    ],
    "Manage": [
        Screen("sql", "SQL", "terminal"),
        Screen("data", "Data", "database"),
        Screen("settings", "Settings", "settings"),
    ],
}
SCREENS = {screen.name: screen for screens in SECTIONS.values() for screen in screens}


def page_header(title: str, purpose: str) -> None:
    """Every screen starts with its name and one line on what it is for."""
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(purpose)


def page_link(page: str, label: str | None = None, **params: Any) -> None:
    """A link to a screen, such as `page_link("compare", eval=eval_id)`. `label` is Markdown."""
    screen = SCREENS[page]
    icon = f":material/{screen.icon}:"
    st.page_link(screen.path, label=label, icon=icon, query_params=_query(params))


def back_link(page: str, label: str, **params: Any) -> None:
    """The way back from one item to its screen's list."""
    icon = ":material/arrow_back:"
    st.page_link(SCREENS[page].path, label=label, icon=icon, query_params=_query(params))


def go_to(page: str, **params: Any) -> NoReturn:
    st.switch_page(SCREENS[page].path, query_params=_query(params))


def run_link(run_id: str, label: str = "Open this run") -> None:
    page_link("log", label, run=run_id)


def run_url(run_id: str) -> str:
    """A relative address, for `st.column_config.LinkColumn` and Markdown links."""
    return f"log?{urlencode({'run': run_id})}"


def open_runs(run_ids: Iterable[str], title: str) -> NoReturn:
    """Go to the log, showing only these runs: "the runs behind" a chart or a figure."""
    ids = list(run_ids)
    token = fingerprint([title, ids])
    run_sets = st.session_state.setdefault("run_sets", {})
    run_sets[token] = (title, ids)
    if len(run_sets) > _KEPT_RUN_SETS:
        del run_sets[next(name for name in run_sets if name != token)]
    go_to("log", set=token)


def handed_runs(token: str) -> tuple[str, list[str]] | None:
    """The title and ids given to `open_runs`, if that was in this session."""
    return st.session_state.get("run_sets", {}).get(token)


def pager(total: int, *, key: str, page_size: int = 25) -> int:
    """Draw page buttons where needed, and return the offset of the page to show.

    Put the filters in `key` to go back to the first page when they change.
    """
    pages = math.ceil(total / page_size)
    if pages <= 1:
        return 0
    if st.session_state.get(key, 1) > pages:
        st.session_state[key] = pages
    with st.container(horizontal=True, vertical_alignment="center"):
        # At its own width it hides page numbers that it has room for.
        page = st.pagination(pages, key=key, persist_state="page", width="stretch")
        offset = (page - 1) * page_size
        shown = f"{offset + 1:,} to {min(offset + page_size, total):,} of {total:,}"
        st.caption(shown, width="content")
    return offset


def page_offset(key: str, page_size: int = 25) -> int:
    """The offset that `pager` will return, for a query that finds the page with the total."""
    return (st.session_state.get(key, 1) - 1) * page_size


def scroll_to_top(view: object) -> None:
    """Go to the top whenever `view` changes. Streamlit does so only on a change of screen."""
    st.html(
        f'<span class="rd-scroll" id="view-{fingerprint(str(view))}"></span>'
        '<script>document.querySelector("[data-testid=stMain]").scrollTo(0, 0)</script>',
        unsafe_allow_javascript=True,
    )


def empty_state(
    title: str, text: str, page: str | None = None, label: str | None = None, **params: Any
) -> None:
    """Say why there is nothing here, and link to the next step. The texts are Markdown."""
    with st.container(border=True, horizontal_alignment="center", gap="xsmall"):
        st.space("small")
        st.subheader(title, anchor=False, text_alignment="center")
        st.caption(text, text_alignment="center")
        if page:
            page_link(page, label, **params)
        st.space("small")


def _query(params: dict[str, Any]) -> dict[str, Any]:
    return {
        name: [str(item) for item in value] if isinstance(value, list | tuple) else str(value)
        for name, value in params.items()
        if value is not None
    }
