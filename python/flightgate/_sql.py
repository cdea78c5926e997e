"""Putting names and queries into SQL."""

import csv


def quote_name(*parts: str) -> str:
    """Return a name as SQL: `quote_name("lake", "my table")` is `"lake"."my table"`."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _table_name(table: str) -> str:
    try:
        parts = next(csv.reader([table], delimiter=".", strict=True))
    except csv.Error:
        parts = []
    if not parts or not all(parts):
        raise ValueError(
            f"{table!r} is not a table name: write catalog.schema.table or its end,"
            " with double quotes around a part that holds a dot"
        )
    return quote_name(*parts)


def statement(table: str | None, query: str | None) -> str:
    """Return the query that reads a table, or the given one in a form that can be nested."""
    if table is not None and query is None:
        return f"SELECT * FROM {_table_name(table)}"
    if query is not None and table is None:
        return query.rstrip("; \t\r\n") + "\n"  # it may end in a comment
    raise ValueError("give exactly one of table and query")
