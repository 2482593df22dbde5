"""Files to attach, and a way to see what a table holds."""

from pathlib import Path

from redraft.runs.attachments.attaching import attach
from redraft.store.files import shelf_of
from redraft.tables.choices import SheetChoices
from redraft.tools.attached.contents import named_tables
from redraft.tools.attached.querying import query_result
from support.scripted_server import tool_call

FILES = Path(__file__).parents[1] / "inputs" / "attachments"
SALES, POLICY = FILES / "sales.csv", FILES / "policy.pdf"
BY_REGION = "SELECT Region, sum(Amount) AS total FROM sales GROUP BY 1 ORDER BY 1"


def attach_text(project, text, name="t.csv", **choices):
    return attach(project, text.encode(), SheetChoices(**choices), name)


def select(project, sql, *attached):
    with query_result(shelf_of(project), named_tables(attached), sql) as result:
        return list(result.rows())


def query(sql=BY_REGION):
    return tool_call("query_table", sql=sql)


def manual(folder, sections=40):
    """Too long to go in whole. Only section 23 is about zeppelins."""
    filler = "Staff follow the usual steps, and write down what they did. " * 30
    rule = "A zeppelin may be moored for 17 hours. "
    path = folder / "manual.md"
    path.write_text(
        "".join(f"# Rule {n}\n\n{rule * (n == 23)}{filler}\n\n" for n in range(1, sections + 1))
    )
    return path
