"""A rewrite stores all that the replaced files said, or is refused."""

import json
from datetime import UTC, date, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error

from .files import rows, write
from .test_writes import as_update, data_files


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def client(serve, lake):
    return serve(f"lake={lake}", "--writable", "lake")


@pytest.fixture
def table(lake, request):
    """The folder of a table that no other test uses."""
    return lake / "".join(c if c.isalnum() else "_" for c in request.node.name.lower())


def rewrite(client, table):
    as_update(client, f"INSERT OVERWRITE {table.name} FROM {table.name}")


def assert_refused(client, table, words):
    before = {file: file.read_bytes() for file in data_files(table)}
    with pytest.raises(Error, match=words):
        rewrite(client, table)
    assert {file: file.read_bytes() for file in data_files(table)} == before


def folders(table):
    return {str(file.parent.relative_to(table)) for file in data_files(table)}


@pytest.mark.parametrize(
    ("folder", "stored"),
    [("7", "007"), ("1.1", "1.10"), ("1", "+1"), ("2024-01-02", datetime(2024, 1, 2, 10, 30))],
)
def test_a_stored_key_that_its_folder_does_not_give_back(client, table, folder, stored):
    write(table / f"k={folder}" / "a.parquet", k=[stored], v=[1])
    assert_refused(client, table, "name of its folder")


def test_a_stored_key_whose_folder_would_merge_with_another(client, table):
    for key in ["01", "1"]:
        write(table / f"k={key}" / "a.parquet", k=[key], v=[1])
    assert_refused(client, table, "name of its folder")


@pytest.mark.parametrize(
    ("folder", "stored"),
    [
        ("007", 7),
        ("01", "01"),
        ("1.0", 1.0),
        ("a%2Fb", b"a/b"),
        ("2024-01-02", date(2024, 1, 2)),
        ("2024-01-02", datetime(2024, 1, 2)),
        ("2024-01-02 10%3A00%3A00+00", datetime(2024, 1, 2, 10, tzinfo=UTC)),
    ],
)
def test_a_stored_key_that_its_folder_gives_back(client, table, folder, stored):
    write(table / f"k={folder}" / "a.parquet", k=[stored], v=[1])
    rewrite(client, table)
    assert folders(table) == {f"k={folder}"}
    assert rows(client, f"SELECT v FROM {table.name}") == [(1,)]


@pytest.mark.parametrize("plain", ["2024/01 2024/02", "k=1/eu k=1/us", "2024/k=1 2025/k=1"])
def test_rows_never_leave_plain_folders(client, table, plain):
    for folder in plain.split():
        write(table / folder / "a.parquet", v=[1])
    assert_refused(client, table, "folder's name says")
    as_update(client, f"INSERT OVERWRITE {table.name} (v) VALUES (2)")
    assert rows(client, f"SELECT v FROM {table.name}") == [(2,)]


def test_a_plain_folder_above_the_partitions_is_kept(client, table):
    write(table / "2024" / "k=1" / "a.parquet", v=[1])
    rewrite(client, table)
    assert folders(table) == {"2024/k=1"}


@pytest.mark.parametrize("sql", ["INSERT OVERWRITE {0} FROM {0}", "INSERT INTO {0} FROM {0}"])
def test_a_column_of_nulls_stays_untyped(client, table, sql):
    def columns(value):
        pairs = pa.array([[("k", value)]], pa.map_(pa.string(), pa.array([value]).type))
        return {"note": [value], "nested": [{"items": [value]}], "pairs": pairs}

    write(table / "a.parquet", id=[1], **columns(None))
    before = pq.read_table(table / "a.parquet")
    as_update(client, sql.format(table.name))
    for file in data_files(table):
        assert pq.read_table(file).equals(before)
    write(table / "b.parquet", id=[2], **columns("x"))
    found = rows(client, f"SELECT note, nested.items, pairs['k'] FROM {table.name} WHERE id = 2")
    assert found == [("x", ["x"], "x")]


@pytest.mark.parametrize("value", [2.75, "007", True, [0.4]])
def test_no_value_is_changed_to_fit_an_untyped_column(client, table, value):
    write(table / "a.parquet", note=[[None] if isinstance(value, list) else None])
    with client.cursor() as cursor, pytest.raises(Error, match='column "note"'):
        cursor.adbc_ingest(table.name, pa.table({"note": [value]}), mode="append")
    with pytest.raises(Error, match='column "note"'):
        as_update(client, f"INSERT INTO {table.name} VALUES (NULL), ({value!r})")
    assert data_files(table) == [table / "a.parquet"]


def test_an_untyped_column_takes_a_type_with_its_first_value(client, table):
    write(table / "a.parquet", note=[None])
    as_update(client, f"INSERT OVERWRITE {table.name} VALUES (NULL), (7)")
    assert pq.read_table(table)["note"].to_pylist() == [None, 7]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("{a: 1}::VARIANT", "VARIANT"),
        ("'POINT (1 2)'::GEOMETRY", "GEOMETRY|GeoParquet"),
        ("TIMETZ '10:30:00+02'", "times with a zone"),
    ],
)
def test_types_of_duckdb_that_are_read_as_others(client, table, value, words):
    table.mkdir()
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.sql(f"SELECT {value} AS c").write_parquet(str(table / "a.parquet"))
    assert_refused(client, table, words)


def spark_schema(kind, **metadata):
    column = {"name": "c", "type": kind, "nullable": True, "metadata": metadata}
    return "org.apache.spark.sql.parquet.row.metadata", {"type": "struct", "fields": [column]}


@pytest.mark.parametrize(
    ("value", "note", "words"),
    [
        (b"\1", ("geo", {"primary_column": "c", "columns": {"c": {}}}), "GeoParquet"),
        (1, spark_schema("interval day to second"), "Spark"),
        ([1], spark_schema({"type": "array", "elementType": "interval year"}), "Spark"),
        (1, spark_schema({"type": "udt", "sqlType": "long"}), "Spark"),
        ("a", spark_schema("string", __COLLATIONS={"c": "spark.UTF8_LCASE"}), "Spark"),
        (1, spark_schema("long"), None),
    ],
)
def test_types_that_only_a_footers_metadata_gives(client, table, value, note, words):
    table.mkdir()
    metadata = {note[0]: json.dumps(note[1], separators=(",", ":"))}
    pq.write_table(pa.table({"c": [value]}, metadata=metadata), table / "a.parquet")
    if words:
        assert_refused(client, table, f'"c" has .*{words}')
    else:
        rewrite(client, table)
        assert pq.read_table(table)["c"].to_pylist() == [value]


@pytest.mark.parametrize("columns", [{"id": [1], "ID": [2]}, {"s": [{"a": 1, "A": 2}]}])
def test_names_that_differ_only_in_case(client, table, columns):
    write(table / "a.parquet", **columns)
    assert_refused(client, table, "the name of another")
