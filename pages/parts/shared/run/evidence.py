"""What an answer took from its attachments: charts, queries with their rows, and cited pages."""

import html
from functools import partial

import streamlit as st

from parts.shared.charts import show_chart
from parts.shared.download import table_downloads
from parts.shared.session import current_project
from parts.shared.text import count, escape
from redraft.core.details import QueryRows
from redraft.core.records import Case, Run
from redraft.render.markdown import find_passages, marked_html
from redraft.render.query_chart import chart_title, query_chart
from redraft.runs.attachments.evidence import CitedPage, charts_of, write_result


def show_charts(run: Run, key: str) -> None:
    for at, chart in enumerate(charts_of(run)):
        st.markdown(f"**{escape(chart_title(chart))}**")
        show_chart(
            query_chart(chart), key=f"query-chart-{key}-{at}", alt=escape(chart_title(chart))
        )


def show_cited(cited: list[CitedPage]) -> None:
    """A citation in the answer opens its page here, at the sentence that is most like it."""
    pages = []
    for each in cited:
        text = marked_html(each.page.text, find_passages(each.page.text, each.marks))
        pages.append(
            f'<details class="rd-fold rd-cited" id="{each.anchor}">'
            f"<summary>{html.escape(each.page.label)}</summary>"
            f'<div class="rd-text rd-plain rd-small" dir="auto">{text}</div></details>'
        )
    if pages:
        st.html("".join(pages))


def result_size(result: QueryRows) -> str:
    return "over " * result["more"] + count(len(result["rows"]), "row")


def show_result(case: Case, result: QueryRows, key: str) -> None:
    st.code(result["sql"], "sql", wrap_lines=True)
    columns = {
        name: [row[at] for row in result["rows"]] for at, name in enumerate(result["columns"])
    }
    st.dataframe(columns, placeholder="")
    if result["more"]:
        st.caption("These are the first rows. A download has them all.")
    write = partial(write_result, current_project(), case, result["sql"])
    table_downloads(current_project(), write, "result", key=key)
