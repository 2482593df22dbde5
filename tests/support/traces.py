"""Where a text can be found in the data folder."""

from redraft import store
from redraft.core.settings import home
from redraft.store.sweep import stored_tables


def all_rows(project):
    """Every stored row that is someone's work, by table."""
    with store.read(project) as db:
        tables = stored_tables(db).keys() - {"folded", "commits", "deleted_runs"}
        return {name: db.dicts(f"FROM store.{name}") for name in tables}


def traces(project, text):
    """The tables and files that hold a text. Tables are read too, as their text is compressed."""
    found = {name for name, rows in all_rows(project).items() if text in repr(rows)}
    store.close()
    files = (file for file in home().rglob("*") if file.is_file())
    return found | {file.name for file in files if text.encode() in file.read_bytes()}
