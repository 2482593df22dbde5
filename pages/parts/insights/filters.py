"""The filters of Insights."""

from datetime import date, timedelta
from typing import get_args

import streamlit as st

from parts.shared.address import pick, pick_any, pick_day
from parts.shared.text import distinct
from redraft.core.project import Project
from redraft.core.records import Source, now
from redraft.core.wording import source_label
from redraft.importers.traffic.queries import list_imports
from redraft.runs.queries.log import filter_choices, find_runs
from redraft.runs.selection import Selection

_SPANS = {
    "7": "Last 7 days",
    "30": "Last 30 days",
    "90": "Last 90 days",
    "365": "Last year",
    "all": "All time",
    "chosen": "Choose dates",
}


def show_filters(project: Project, *, any_source: bool = True) -> Selection:
    known = filter_choices(project)
    imports = distinct({each.import_id: each.name for each in list_imports(project)})
    with st.container(horizontal=True):
        since, until = _dates(project)
        return Selection(
            since=since,
            until=until,
            variant=pick_any("Variant", "variant", known["variant"]),
            model=pick_any("Model", "model", known["model"]),
            source=pick_any("Source", "source", get_args(Source), source_label)
            if any_source
            else None,
            import_id=pick_any("Import", "import", imports, lambda key: imports.get(key, key))
            if imports and any_source
            else None,
        )


def _dates(project: Project) -> tuple[date | None, date | None]:
    lately = find_runs(project, Selection(since=now().date() - timedelta(89)), limit=1).total
    span = pick("Dates", "days", _SPANS, "90" if lately else "all", clears=["since", "until"])
    if span == "chosen":
        return pick_day("From (UTC)", "since"), pick_day("To (UTC)", "until")
    return None if span == "all" else now().date() - timedelta(int(span) - 1), None
