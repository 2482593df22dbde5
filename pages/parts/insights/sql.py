"""A read-only console: the query, its table, a quick chart and downloads."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
import streamlit as st
from plotly import graph_objects as go

from parts.shared.charts import chart_label, show_chart
from parts.shared.download import download_button
from parts.shared.form import Form
from parts.shared.navigation import empty_state, manual_link
from parts.shared.session import kept
from parts.shared.text import count
from redraft.core.project import Project
from redraft.core.records import fingerprint
from redraft.insights.queries.views import view_columns
from redraft.insights.sql.examples import EXAMPLE_QUERIES
from redraft.insights.sql.query import run_query
from redraft.jobs.progress import Progress
from redraft.tables.sandbox.process import DEFAULT_SECONDS
from redraft.tables.sandbox.result import QueryError, readable

SHOWN_ROWS = 5_000
SHOWN_BYTES = 25_000_000
_QUERY = "Query"


class Preview(NamedTuple):
    query: str
    frame: pd.DataFrame
    truncated: bool


def preview(project: Project, query: str) -> Preview:
    with run_query(project, query, first=(SHOWN_ROWS, SHOWN_BYTES)) as result:
        return Preview(query, result.frame(), result.truncated)


def show_console(project: Project) -> None:
    form, memory = Form("sql"), kept()
    st.caption(
        f"A query reads a copy of history, so it can't change anything. {manual_link('sql')}"
    )
    examples = st.container()
    with st.container(key="rd-send"):
        query = form.area(_QUERY, next(iter(EXAMPLE_QUERIES.values())), height=200)

        def run() -> None:
            memory.pop("sql result", None)
            try:
                memory["sql result"] = preview(project, query)
            except QueryError as error:
                memory["sql result"] = error

        with st.container(horizontal=True, vertical_alignment="center"):
            form.action("Run query", run, keep=True, progress=Progress("Running"), type="primary")
            st.caption(
                f"One SELECT in DuckDB's SQL, for up to {DEFAULT_SECONDS:g} s. Times are UTC."
            )
    with examples:
        _offer_examples(form, query)
    if isinstance(result := memory.get("sql result"), QueryError):
        st.error("The query didn't run.")
        st.code(str(result), language=None, wrap_lines=True)
    elif result:
        _show_result(project, result)
    with st.expander("Views and their columns"):
        views = view_columns(project)
        columns = [", ".join(name for name, _ in each) for each in views.values()]
        st.code("\n\n".join(map("{}: {}".format, views, columns)), language=None, wrap_lines=True)


def _offer_examples(form: Form, query: str) -> None:
    """The person's own query is set aside, and offered beside the examples."""
    queries = dict(EXAMPLE_QUERIES)
    if own := form.notes.get("own"):
        queries["My query"] = own
    key = f"sql-example-{fingerprint([list(queries), query])}"

    def use() -> None:
        if (typed := form.entered(_QUERY)) and typed not in EXAMPLE_QUERIES.values():
            form.notes["own"] = typed
        if chosen := st.session_state[key]:
            form.put(_QUERY, queries[chosen])
            kept().pop("sql result", None)

    st.pills("Start from an example", list(queries), key=key, on_change=use)


def _show_result(project: Project, shown: Preview) -> None:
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
    # Streamlit would show a duration as "a few seconds".
    durations = frame.select_dtypes("timedelta")
    as_text = {name: each.map(readable, "ignore") for name, each in durations.items()}
    table.dataframe(frame.assign(**as_text), hide_index=True)
    with chart:
        seconds = {name: each.dt.total_seconds() for name, each in durations.items()}
        units = {name: f"{name} (seconds)" for name in seconds}
        _quick_chart(frame.assign(**seconds).rename(columns=units), truncated)


def _quick_chart(frame: pd.DataFrame, truncated: bool) -> None:
    numbers = list(frame.select_dtypes("number").columns)
    if not numbers:
        st.caption("A chart needs a column of numbers, such as a count.")
        return
    if truncated:
        st.warning("This chart leaves rows out. Group them in the query to chart them all.")
    across, up, style = st.columns(3)
    form = Form("sql chart", list(frame.columns))
    with across:
        x = form.choice("Across", frame.columns)
    with up:
        y = form.choice("Up", numbers, min(numbers, key=lambda name: name == x))
    with style:
        kind = form.switch("As", ["Bars", "Line", "Points"], label_visibility="visible")
    if frame[x].dtype.kind in "iufM" or pd.api.types.infer_dtype(frame[x]) in ("date", "time"):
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
