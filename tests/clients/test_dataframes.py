"""ADBC on every type, and pandas and Polars through it."""

import pandas as pd
import polars as pl
import pytest
from adbc_driver_flightsql import dbapi
from polars.testing import assert_frame_equal

from .cancelling import cancelled
from .depot import COMPUTED, COMPUTED_SQL, ENDLESS, EVERY_TYPE, TABLES
from .lake import EVENTS
from .manual import run_recipe


@pytest.fixture
def adbc(replica):
    with replica.connect() as opened:
        yield opened


def test_adbc_reads_every_type(adbc):
    with adbc.cursor() as cursor:
        for sql, expected in ("FROM every_type", EVERY_TYPE), (COMPUTED_SQL, COMPUTED):
            cursor.execute(sql)
            assert cursor.fetch_arrow_table().equals(expected)
    assert adbc.adbc_get_table_schema("every_type") == EVERY_TYPE.schema


@pytest.mark.parametrize("column", EVERY_TYPE.column_names)
def test_adbc_binds_every_type(adbc, column):
    with adbc.cursor() as cursor:
        value = EVERY_TYPE.select([column]).slice(1, 1)
        cursor.execute(f'SELECT id FROM every_type WHERE "{column}" = ?', value)
        assert cursor.fetchall() == [(2,)]


def test_adbc_cancels(adbc, replica):
    with adbc.cursor() as cursor:
        error = cancelled(replica, lambda: cursor.execute(ENDLESS).fetchall(), cursor.adbc_cancel)
        assert "cancel" in error.lower()
    assert len(pd.read_sql("FROM people", adbc)) == 3


def test_pandas(adbc):
    frame = pd.read_sql("FROM every_type", adbc, dtype_backend="pyarrow")
    pd.testing.assert_frame_equal(frame, EVERY_TYPE.to_pandas(types_mapper=pd.ArrowDtype))
    assert list(pd.read_sql_table("people", adbc)["id"]) == [1, 2, 3]
    with pytest.raises(pd.errors.DatabaseError, match='"nobody" does not exist'):
        pd.read_sql_query("FROM nobody", adbc)


def test_polars(adbc):
    assert_frame_equal(pl.read_database("FROM every_type", adbc), pl.from_arrow(EVERY_TYPE))
    assert sorted(pl.read_database("SHOW TABLES", adbc)["name"]) == TABLES
    options = {"parameters": ["O'Neil"]}
    found = pl.read_database("FROM people WHERE name = ?", adbc, execute_options=options)
    assert list(found["id"]) == [2]
    with pytest.raises(dbapi.Error, match='"nobody" does not exist'):
        pl.read_database("FROM nobody", adbc)


def test_adbc_recipe(replica):
    found = run_recipe("ADBC, pandas and Polars", replica.url)
    assert found["table"]["id"].to_pylist() == list(range(0, 80_000, 4))
    assert sorted(found["pandas_frame"]["id"]) == sorted(found["polars_frame"]["id"])
    assert sorted(found["polars_frame"]["id"]) == EVENTS["id"].to_pylist()


def test_partitions_recipe(replica):
    found = run_recipe("ADBC partitions", replica.url)
    assert len(found["partitions"]) == 4
    assert found["table"].sort_by("id").equals(EVENTS)
