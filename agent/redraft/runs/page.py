"""A run's answer as one HTML page, to hand on to someone who doesn't have Redraft."""

import re
from datetime import UTC
from pathlib import Path

from redraft.core.files import replacing
from redraft.core.project import Project
from redraft.core.records import Run
from redraft.core.settings import redactor
from redraft.core.wording import (
    answer_warnings,
    critique_label,
    issue_label,
    outcome_sentence,
    round_label,
    shorten,
)
from redraft.render.query_chart import chart_title, query_chart
from redraft.render.report import Report
from redraft.runs.attachments.evidence import anchors, attached_to, charts_of, cited_pages
from redraft.tables.write import write_csv, write_xlsx
from redraft.tools.urls import marked_answer

_SHOWN_ROWS = 20


def export_page(project: Project, run: Run, path: Path, *, critiques: bool = False) -> None:
    """Of the files it holds only what queries gave and the pages that are cited."""
    run = Run.model_validate_json(redactor()(run.model_dump_json()))
    asked = run.started_at.astimezone(UTC)
    byline = " · ".join(filter(None, [f"{asked.day} {asked:%B %Y}", run.model]))
    report, cited = Report(shorten(run.question, 200), byline), cited_pages(project, run)
    report.answer(marked_answer(run) or "", anchors(cited))
    for chart in charts_of(run):
        report.chart(query_chart(chart), chart_title(chart))
    warnings = answer_warnings(run)
    warnings += [outcome_sentence(run)] * (run.stop_reason not in ("accepted", "done"))
    if warnings:
        report.callout("Check before you rely on this", "warning", warnings)

    links = {link.url: link.title for call in run.calls for link in call.sources}
    if run.case.attachments or links:
        report.heading("Sources")
    for each in attached_to(project, run.case):
        report.paragraph(" ".join([f"{each.name} ({each.summary}).", *each.notes]), muted=True)
    for url, title in links.items():
        report.link(url, title or url)
    for one in cited:
        report.source(one.page.label, one.page.text, one.marks, one.anchor)
    for sql, result in {c.result["sql"]: c.result for c in run.calls if c.result}.items():
        report.source("Query", sql)
        report.table(result["columns"], result["rows"][:_SHOWN_ROWS])
        if result["more"] or len(result["rows"]) > _SHOWN_ROWS:
            report.paragraph("Only the first rows are shown.", muted=True)
    if critiques:
        _add_critiques(report, run)
    with replacing(path) as file:
        file.write(report.html().encode(errors="replace"))


def _add_critiques(report: Report, run: Run) -> None:
    report.heading("How it got there")
    report.paragraph(outcome_sentence(run), muted=True)
    for each in run.answers:
        label = round_label(run, each)
        if each.parent is not None and each.kind == "revision":
            report.diff(label, run.rounds[each.parent].answer, each.answer)
        else:
            quoted = [issue.quote for issue in each.critique.issues] if each.critique else []
            report.source(label, each.answer, quoted)
        if each.critique:
            issues = [f"{issue_label(i)}: {i.problem} {i.fix}" for i in each.critique.issues]
            heading = f"Critique: {critique_label(each)}. {each.critique.summary}"
            report.callout(heading, "good" if each.approved else "neutral", issues)


def export_table(rows: list[list[str]], format: str, path: Path) -> None:
    """A table that an answer holds. A cell that is plainly a number becomes one."""
    header, *body = rows
    if format == "csv":
        write_csv(path, header, body)
        return
    plain = re.compile(r"-?(0|[1-9]\d{0,13})(\.(\d{1,2}|\d{4,14}))?")
    cells = ([float(cell) if plain.fullmatch(cell) else cell for cell in row] for row in body)
    write_xlsx(path, {"Table": (header, cells)})
