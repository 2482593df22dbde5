"""SQL: a read-only console over the documented views."""

import streamlit as st

from parts.insights.sql import preview, show_result
from parts.shared.navigation import page_header
from redraft.core.project import Project
from redraft.insights.queries.views import view_columns
from redraft.insights.sql.examples import EXAMPLE_QUERIES
from redraft.tables.sandbox.process import DEFAULT_SECONDS
from redraft.tables.sandbox.result import QueryError

page_header("SQL", "Query all of history. A query reads a copy, so it can't change anything.")


def use_example() -> None:
    if example := st.session_state["sql_example"]:
        st.session_state["sql_query"] = EXAMPLE_QUERIES[example]
        st.session_state.pop("sql_result", None)


st.session_state.setdefault("sql_query", next(iter(EXAMPLE_QUERIES.values())))
st.pills("Start from an example", list(EXAMPLE_QUERIES), key="sql_example", on_change=use_example)
with st.form("sql", border=False):
    query = st.text_area("Query", key="sql_query", height=200, persist_state="session")
    with st.container(horizontal=True, vertical_alignment="center"):
        submitted = st.form_submit_button("Run query", type="primary")
        st.caption(f"One SELECT in DuckDB's SQL, for up to {DEFAULT_SECONDS:g} s. Times are UTC.")

project = Project.default()
if submitted:
    st.session_state.pop("sql_result", None)
    try:
        with st.spinner("Running the query", show_time=True):
            st.session_state["sql_result"] = preview(project, query)
    except QueryError as error:
        st.error("The query didn't run.")
        st.code(str(error), language=None, wrap_lines=True)

if "sql_result" in st.session_state:
    show_result(project, st.session_state["sql_result"])

with st.expander("Views and their columns"):
    views = view_columns(project)
    columns = [", ".join(name for name, _ in each) for each in views.values()]
    st.code("\n\n".join(map("{}: {}".format, views, columns)), language=None, wrap_lines=True)
