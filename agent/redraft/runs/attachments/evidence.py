"""What a finished run took from its attachments: charts, results and cited pages."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from redraft.core.details import QueryRows
from redraft.core.project import Project
from redraft.core.records import Case, Run, fingerprint
from redraft.store.files import MissingAttachment, open_attachment, shelf_of
from redraft.tools.attached.checking import letters, quotations
from redraft.tools.attached.citations import cited_sentence, exists, find_citations
from redraft.tools.attached.contents import Attached, Page, named_tables
from redraft.tools.attached.passages import best_passages
from redraft.tools.attached.querying import query_result

_MOST_QUOTATIONS, _LIKELY_PASSAGES = 20, 5


@dataclass
class CitedPage:
    """`words` are how the answer cites it, and `marks` the sentences that it may mean."""

    page: Page
    anchor: str
    words: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)


def attached_to(project: Project, case: Case) -> list[Attached]:
    """Those that are still here. A run can be read without the others."""
    found = []
    for each in case.attachments:
        with suppress(MissingAttachment):
            found.append(open_attachment(project, each))
    return found


def cited_pages(project: Project, run: Run, key: str = "") -> list[CitedPage]:
    """Those that the delivered answer cites, or quotes. `key` sets their anchors apart."""
    documents = [each for each in attached_to(project, run.case) if each.contents.pages]
    answer, cited = run.answer or "", dict[str, CitedPage]()

    def add(page: Page, words: list[str], mark: str) -> None:
        anchor = f"cited-{fingerprint([key, run.run_id, page.label])[:10]}"
        found = cited.setdefault(page.label, CitedPage(page, anchor))
        found.words += words
        found.marks.append(mark)

    for citation in find_citations(answer, documents):
        for at, page in enumerate(filter(exists, citation.pages)):
            add(page, [citation.words] * (at == 0), cited_sentence(answer, citation, page))
    for quotation in islice(quotations(answer), _MOST_QUOTATIONS) if documents else ():
        likely = (each.page for each in best_passages(documents, quotation, _LIKELY_PASSAGES))
        for page in islice((e for e in likely if letters(quotation) in letters(e.text)), 1):
            add(page, [], quotation)
    return list(cited.values())


def anchors(cited: list[CitedPage]) -> dict[str, str]:
    return {words: each.anchor for each in cited for words in each.words}


def charts_of(run: Run) -> list[QueryRows]:
    """Those drawn for the delivered answer or, if it drew none, for the answer that it revises."""
    number = run.delivered_round
    while number is not None:
        drawn = (call.result for call in run.calls if call.round == number and call.result)
        # One that is drawn again under its title has been mended.
        charts = {e["chart"]["title"] or fingerprint(e): e for e in drawn if "chart" in e}
        if charts:
            return list(charts.values())
        number = run.rounds[number].parent
    return []


def write_result(project: Project, case: Case, sql: str, format: str, path: Path) -> None:
    """The query is run again, since only its first rows were kept."""
    tables = named_tables(open_attachment(project, each) for each in case.attachments)
    with query_result(shelf_of(project), tables, sql) as result:
        (result.write_xlsx if format == "xlsx" else result.write_csv)(path)
