"""A query's result: the table, a quick chart and downloads."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
import streamlit as st
from plotly import graph_objects as go

from parts.shared.charts import chart_label, show_chart
from parts.shared.download import download_button
from parts.shared.navigation import empty_state
from parts.shared.text import count
from redraft.core.project import Project
from redraft.insights.sql.query import run_query

SHOWN_ROWS = 5_000
SHOWN_BYTES = 25_000_000


class Preview(NamedTuple):
    query: str
    frame: pd.DataFrame
    truncated: bool


def preview(project: Project, query: str) -> Preview:
    with run_query(project, query, first=(SHOWN_ROWS, SHOWN_BYTES)) as result:
        return Preview(query, result.frame(), result.truncated)


def show_result(project: Project, shown: Preview) -> None:
    query, frame, truncated = shown
    if frame.empty:
        empty_state(
            "No rows",
            "The query ran and found nothing. Each question that you ask adds a run.",
            "ask",
        )
        return

    def write_csv(path: Path) -> None:
        with run_query(project, query) as result:
            result.write_csv(path)

    def write_parquet(path: Path) -> None:
        with run_query(project, query) as result:
            result.write_parquet(path)

    with st.container(horizontal=True, vertical_alignment="center"):
        rows = count(len(frame), "row")
        st.caption(f"The first {rows}. Downloads hold them all." if truncated else rows)
        download_button(project, "CSV", write_csv, "query.csv")
        download_button(project, "Parquet", write_parquet, "query.parquet")
    table, chart = st.tabs(["Table", "Chart"])
    table.dataframe(frame, hide_index=True)
    with chart:
        _quick_chart(frame, truncated)


def _quick_chart(frame: pd.DataFrame, truncated: bool) -> None:
    numbers = list(frame.select_dtypes("number").columns)
    if not numbers:
        st.caption("A chart needs a column of numbers, such as a count.")
        return
    if truncated:
        st.warning("This chart leaves rows out. Group them in the query to chart them all.")
    across, up, style = st.columns(3)
    x = across.selectbox("Across", list(frame.columns))
    y = up.selectbox("Up", sorted(numbers, key=lambda name: name == x))
    kind = style.segmented_control("As", ["Bars", "Line", "Points"], default="Bars", required=True)
    if frame[x].dtype.kind in "iufM":
        frame = frame.sort_values(x)
        labels = frame[x]
    else:
        labels = frame[x].map(chart_label)
    # Plotly stacks bars that share a label, and a stack of means is a wrong number.
    if kind == "Bars" and labels.duplicated().any():
        st.caption("Several rows share a label, so they are drawn as points.")
        kind = "Points"
    mode = "lines+markers" if kind == "Line" else "markers"
    points = {"x": labels, "y": frame[y]}
    figure = go.Figure(go.Bar(**points) if kind == "Bars" else go.Scatter(**points, mode=mode))
    figure.update_layout(xaxis_title=chart_label(x), yaxis_title=chart_label(y))
    show_chart(figure, key="sql_chart", height=360)
