"""Tabs, filters and pages, which live in the address so that a link, Back and a reload keep them.

Streamlit's own `bind` drops a value that is not among the options, and no link can set it.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from parts.shared.navigation import set_address, whole_query
from parts.shared.text import distinct
from redraft.core.records import fingerprint

_PAGE = "page"


def linked(
    name: str,
    value: Any,
    *,
    about: object = None,
    clears: Sequence[str] = (),
    write: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """A widget's arguments that show `value`, and put any change in the parameter `name`.

    A change also drops the parameters in `clears`, and goes back to each list's first page.
    """
    key = f"address-{name}-{fingerprint(repr(about))}"
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def changed() -> None:
        query = whole_query()
        stale = [*clears, *(each for each in query if each.endswith(_PAGE))]
        new = write(st.session_state[key]) or None
        set_address(**query | dict.fromkeys(stale) | {name: new})

    return {"key": key, "on_change": changed}


def pick(
    label: str,
    name: str,
    options: Mapping[str, str] | Iterable[str],
    start: str | None = None,
    *,
    clears: Sequence[str] = (),
    widget: Callable[..., Any] = st.selectbox,
    refocus: bool = True,
    **look: Any,
) -> str:
    """One of `options`, which may map to titles: the address's, else `start`, or the first.

    Without `refocus` it is a new widget after each change, and so gives up the keyboard.
    """
    titles = distinct(options) if isinstance(options, Mapping) else {o: o for o in options}
    value = _given(name, start, titles)
    link = linked(name, value, about=[list(titles), refocus or value], clears=clears)
    widget(label, list(titles), format_func=titles.__getitem__, **link, **look)
    return value


def pick_view(label: str, name: str, options: Mapping[str, str], **look: Any) -> str:
    """A `pick` among a few, shown side by side. Their titles are Markdown."""
    look.setdefault("label_visibility", "collapsed")
    return pick(label, name, options, widget=st.segmented_control, required=True, **look)


def pick_any(
    label: str,
    name: str,
    options: Iterable[str],
    describe: Callable[[str], str] = str,
    **look: Any,
) -> str | None:
    """A filter. A link's value stays though nothing has it, or the list would show everything."""
    value = st.query_params.get(name) or None
    listed = list(dict.fromkeys([*options, *filter(None, [value])]))
    look = {"placeholder": "Any"} | look
    return st.selectbox(label, listed, None, describe, **linked(name, value), **look)


def pick_group(label: str, name: str, titles: Mapping[str, str], **look: Any) -> str | None:
    """One of a few groups to open, or none. Their titles are Markdown."""
    value = given if (given := st.query_params.get(name)) in titles else None
    link = linked(name, value, about=list(titles))
    st.pills(label, list(titles), format_func=titles.__getitem__, **link, **look)
    return value


def pick_several(
    label: str, name: str, options: Sequence[str], *, clears: Sequence[str] = (), **look: Any
) -> list[str]:
    given = [each for each in dict.fromkeys(st.query_params.get_all(name)) if each in options]
    return st.multiselect(
        label, options, **linked(name, given, about=options, clears=clears), **look
    )


def pick_day(label: str, name: str) -> date | None:
    day = None
    try:
        day = date.fromisoformat(st.query_params[name]) if name in st.query_params else None
    except ValueError:
        drop_bad_filter(name, "a date such as 2026-01-31")
    return st.date_input(label, None, date.min, date.max, **linked(name, day))


def drop_bad_filter(name: str, expected: str) -> None:
    st.toast(f"The link's “{name}” filter was left out: it must be {expected}.", duration="long")
    del st.query_params[name]


def tabs(
    titles: Mapping[str, str], start: str | None = None, *, clears: Sequence[str] = ()
) -> tuple[str, DeltaGenerator]:
    """The name of the open tab, and its container. The others are not drawn."""
    name = _given("tab", start, titles)
    names = {title: each for each, title in titles.items()}
    link = linked("tab", titles[name], about=list(names), clears=clears, write=names.get)
    return name, st.tabs(list(names), **link)[list(titles).index(name)]


def pager(total: int, page_size: int, name: str = _PAGE) -> int:
    """Draw page buttons where needed, and return the offset of the page to show.

    A second list on a screen needs a `name` of its own, which ends in "page".
    """
    pages = max(math.ceil(total / page_size), 1)
    offset = min(page_offset(page_size, name), (pages - 1) * page_size)
    if offset != page_offset(page_size, name):  # The list has shrunk.
        st.query_params[name] = str(pages)
    if pages == 1:
        return 0
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"address-{name}-{offset}"

        def turn() -> None:
            page = st.session_state[key]
            set_address(**whole_query() | {name: page if page > 1 else None})

        # At its own width it hides page numbers that it has room for.
        st.pagination(
            pages, default=offset // page_size + 1, width="stretch", key=key, on_change=turn
        )
        shown = f"{offset + 1:,} to {min(offset + page_size, total):,} of {total:,}"
        st.caption(shown, width="content")
    return offset


def page_offset(page_size: int, name: str = _PAGE) -> int:
    """The offset that the address asks for, for a query that finds the page with the total."""
    given = st.query_params.get(name, "")
    return (max(int(given[:9]), 1) - 1) * page_size if given.isdecimal() else 0


def _given(name: str, start: str | None, known: Mapping[str, str]) -> str:
    wanted = (st.query_params.get(name), start, *known)
    return next(each for each in wanted if each is not None and each in known)
