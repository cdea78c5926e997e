"""Writes small tables, and reads a gateway's answers."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error


def write(path: Path, options: dict[str, Any] | None = None, **columns: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **(options or {}))


def save(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def fetch(connection: Any, sql: str) -> pa.Table:
    """Runs a query with and without pushdown, which must agree."""
    answers = []
    with connection.cursor() as cursor:
        for pushdown in ("off", "on"):
            cursor.execute(f"SET pushdown = '{pushdown}'")
            cursor.execute(sql)
            answers.append(cursor.fetch_arrow_table())
    assert answers[0].schema == answers[1].schema
    assert repr(answers[0].to_pylist()) == repr(answers[1].to_pylist())  # NaN differs from itself
    return answers[1]


def rows(connection: Any, sql: str) -> list[tuple[Any, ...]]:
    return [tuple(row.values()) for row in fetch(connection, sql).to_pylist()]


def pushed(connection: Any, sql: str) -> list[tuple[Any, ...]]:
    """Runs a query only with pushdown, so that it reads no column that it does not name."""
    with connection.cursor() as cursor:
        cursor.execute("SET pushdown = 'on'")
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()]


def types(connection: Any, table: str) -> str:
    schema = fetch(connection, f"FROM {table} LIMIT 0").schema
    return ", ".join(f"{field.name} {field.type}" for field in schema)


def fails(connection: Any, sql: str, *words: str) -> None:
    with (
        connection.cursor() as cursor,
        pytest.raises((Error, pa.ArrowException, OSError)) as raised,
    ):
        cursor.execute(sql)
        cursor.fetch_arrow_table()
    for word in words:
        assert word in str(raised.value)


def files_read(connection: Any, sql: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN ANALYZE {sql}")
        return sum(value for _, metric, value in cursor.fetchall() if metric == "files_read")
