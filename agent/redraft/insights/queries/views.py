"""The views that a user's SQL may read."""

from redraft.core.project import Project
from redraft.store.connection import read


def view_columns(project: Project) -> dict[str, list[tuple[str, str]]]:
    """Each documented view's columns and their types."""
    with read(project) as db:
        return db.mapping(
            "SELECT table_name, list((column_name, data_type) ORDER BY column_index) "
            "FROM duckdb_columns() "
            "WHERE database_name = 'history' AND schema_name = 'main' AND NOT internal "
            "GROUP BY table_name ORDER BY table_name"
        )
