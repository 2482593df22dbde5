"""The list of screens, and the ways of getting from one to another."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlencode

import streamlit as st

from parts.shared.session import current_project
from redraft.api.manual import manual_url
from redraft.core.address import project_query
from redraft.core.records import fingerprint
from redraft.runs.selection import Selection

PAGES = Path(__file__).parents[2]
_KEPT_RUN_SETS = 50
# For every tab, so that a reload finds its list. A token can't be guessed without the ids.
_run_sets: dict[str, tuple[str, list[str]]] = {}


class Screen(NamedTuple):
    name: str
    title: str
    icon: str

    @property
    def path(self) -> Path:
        return PAGES / f"{self.name}.py"


SCREENS = {
    screen.name: screen
    for screen in (
        Screen("ask", "Ask", "chat_bubble"),
        Screen("log", "Reflection log", "history_edu"),
        Screen("insights", "Insights", "monitoring"),
        Screen("compare", "Compare", "compare_arrows"),
        Screen("suites", "Suites", "table_rows"),
        Screen("variants", "Variants", "tune"),
        Screen("judges", "Judges", "gavel"),
        Screen("experiments", "Experiments", "science"),
        Screen("settings", "Settings", "settings"),
    )
}


def page_header(title: str, purpose: str, manual: str) -> None:
    """Every screen starts with its name, one line on what it is for, and its page of the manual."""
    with st.container(gap=None):
        st.title(title, anchor=False)
        st.caption(f"{purpose} {manual_link(manual)}")


def manual_link(page: str) -> str:
    return f"[Manual]({manual_url(page)})"


def page_link(page: str, label: str | None = None, /, **params: Any) -> None:
    """A link to a screen, such as `page_link("compare", eval=eval_id)`. `label` is Markdown."""
    icon_link(page, label, SCREENS[page].icon, **params)


def icon_link(page: str, label: str | None, icon: str, /, **params: Any) -> None:
    icon = f":material/{icon}:"
    st.page_link(SCREENS[page].path, label=label, icon=icon, query_params=_query(params))


def page_button(page: str, label: str, icon: str, /, **params: Any) -> None:
    """A link that looks like a screen's main button."""
    with st.container(key=f"rd-button-{fingerprint([page, label])}", width="content"):
        icon_link(page, label, icon, **params)


def back_link(page: str, label: str, /, **params: Any) -> None:
    """The way back from one item to its screen's list."""
    icon_link(page, label, "arrow_back", **params)


def go_to(page: str, /, **params: Any) -> NoReturn:
    st.switch_page(SCREENS[page].path, query_params=_query(params))


def set_address(**params: Any) -> None:
    """Stay on this screen, with these parameters in place of all that it has."""
    st.query_params.from_dict(_query(params))


def whole_query() -> dict[str, Any]:
    """The address's parameters. One that is repeated keeps all of its values."""
    return {name: st.query_params.get_all(name) for name in st.query_params}


def run_link(run_id: str, label: str = "Open this run") -> None:
    page_link("log", label, run=run_id)


def run_url(run_id: str) -> str:
    """A relative address, for `st.column_config.LinkColumn` and Markdown links."""
    return f"log?{urlencode(_query({'run': run_id}))}"


def log_query(wanted: Selection) -> dict[str, Any]:
    """The log's parameters that select these runs. It has none for `before` or `run_ids`."""
    given = {
        name: value for name, value in asdict(wanted).items() if value != getattr(Selection, name)
    }
    renamed = {"search": "q", "users": "user", "import_id": "import", "themes": "theme"}
    return {
        renamed.get(name, name): ("yes" if value else "no") if isinstance(value, bool) else value
        for name, value in given.items()
    }


def open_runs(run_ids: Iterable[str], title: str) -> NoReturn:
    """Go to the log, showing only these runs: "the runs behind" a chart or a figure."""
    ids = list(run_ids)
    token = fingerprint([title, ids])
    _run_sets.pop(token, None)
    _run_sets[token] = title, ids
    for oldest in list(_run_sets)[:-_KEPT_RUN_SETS]:
        _run_sets.pop(oldest, None)
    go_to("log", set=token)


def handed_runs(token: str) -> tuple[str, list[str]] | None:
    """The title and ids given to `open_runs`, unless the app has been restarted since."""
    return _run_sets.get(token)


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
    params = project_query(current_project()) | params
    return {
        name: [str(item) for item in value] if isinstance(value, list | tuple) else str(value)
        for name, value in params.items()
        if value is not None
    }
