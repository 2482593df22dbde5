"""A user's table as a DuckDB table, with real numbers and dates."""
