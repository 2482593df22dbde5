"""The pieces that Compare's sections share."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st
from plotly.graph_objects import Figure

from parts.shared.charts import show_chart
from parts.shared.text import escape
from redraft.comparisons.tables import TextTable
from redraft.stats.paired import Verdict
from redraft.stats.wording import NO_VERDICT

ICONS: dict[Verdict, str] = {
    "better": ":green[:material/trending_up:]",
    "worse": ":red[:material/trending_down:]",
    "inconclusive": ":gray[:material/balance:]",
}


@contextmanager
def verdict_card(
    verdict: Verdict, sentence: str, basis: str, warnings: Iterable[str] = (), lead: str = ""
) -> Iterator[None]:
    """The answer in large type, then what it rests on. The body goes underneath."""
    # The finding ends with its interval, and what follows is advice.
    finding, stop, advice = sentence.rpartition("). ") if "). " in sentence else (sentence, "", "")
    if sentence.startswith(NO_VERDICT):
        finding, stop, advice = sentence.partition(". ")
    with st.container(border=True, gap="xsmall"):
        st.subheader(f"{ICONS[verdict]} {escape(finding + stop.strip())}", anchor=False)
        if lead or advice:
            st.markdown(escape(f"{lead} {advice}"))
        st.caption(escape(basis))
        for warning in warnings:
            st.html(f'<div class="rd-plain rd-warning" role="note">{html.escape(warning)}</div>')
        yield


def chart(
    figure: Figure, title: str, caption: str = "", *, key: str = "", clickable: bool = False
) -> list[dict[str, Any]]:
    """A titled chart, and the points that were clicked. `title` and `caption` are Markdown."""
    with st.container(gap="xxsmall"):
        st.markdown(f"**{title}**")
        key = key or f"compare-chart-{title}"
        points = show_chart(figure, key=key, alt=title, clickable=clickable)
        if caption:
            st.caption(caption)
    return points


def show_table(table: TextTable, colours: Mapping[str, str] | None = None) -> None:
    """With `colours`, a row that starts with a variant's name has that variant's dot."""

    def line(row: Sequence[str]) -> str:
        cells = list(map(html.escape, row))
        if colour := (colours or {}).get(row[0]):
            cells[0] = f'<span class="rd-dot" style="background: {colour}"></span>{cells[0]}'
        return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"

    columns, rows = table
    head = "".join(f"<th>{html.escape(column)}</th>" for column in columns)
    style = "rd-text" + " rd-figures" * (colours is not None)
    st.html(f'<div class="{style}"><table><tr>{head}</tr>{"".join(map(line, rows))}</table></div>')
