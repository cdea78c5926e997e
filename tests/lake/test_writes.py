"""Writes to Parquet tables, through the gateway and as other readers see them."""

import os
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import Error

from tests.harness import eventually

from .files import fetch, rows, write


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sealed")
    write(folder / "t" / "a.parquet", id=[1, 2])
    return folder


@pytest.fixture(scope="module")
def client(serve, lake, sealed):
    return serve(f"lake={lake}", f"sealed={sealed}", "--writable", "lake")


@pytest.fixture
def name(request):
    """A table's name that no other test uses."""
    return "".join(c if c.isalnum() else "_" for c in request.node.name.lower())


def as_query(client, sql):
    with client.cursor() as cursor:
        cursor.adbc_statement.set_sql_query(sql)
        stream, _ = cursor.adbc_statement.execute_query()
        (count,) = pa.RecordBatchReader.from_stream(stream).read_all()["Count"].to_pylist()
    return count


def as_prepared(client, sql):
    with client.cursor() as cursor:
        cursor.execute(sql)
        return cursor.rowcount


def as_update(client, sql):
    with client.cursor() as cursor:
        cursor.adbc_statement.set_sql_query(sql)
        return cursor.adbc_statement.execute_update()


def ingest(client, name, data, mode):
    with client.cursor() as cursor:
        return cursor.adbc_ingest(name, data, mode=mode)


def content(client, name):
    return rows(client, f"FROM {name} ORDER BY ALL")


def data_files(folder):
    return sorted(folder.rglob("*.parquet"))


def all_files(folder):
    """Unlike a glob, a walk bears folders that vanish meanwhile."""
    return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


@pytest.mark.parametrize("run", [as_query, as_update, as_prepared])
def test_each_statement_runs_once_and_counts_its_rows(client, lake, name, run):
    assert run(client, f"CREATE TABLE {name} (id INT, k TEXT) PARTITIONED BY (k)") == 0
    assert content(client, name) == []
    assert run(client, f"INSERT INTO {name} VALUES (1, 'a'), (2, 'b')") == 2
    assert run(client, f"INSERT INTO {name} (k) VALUES ('c')") == 1
    assert run(client, f"INSERT INTO {name} BY NAME SELECT 'a' AS k, 3 AS id") == 1
    assert run(client, f"INSERT INTO {name} PARTITION (k = 'd') SELECT 4") == 1
    assert run(client, f"CREATE TABLE IF NOT EXISTS {name} AS SELECT 9 AS other") == 0
    assert content(client, name) == [(1, "a"), (2, "b"), (3, "a"), (4, "d"), (None, "c")]
    with pytest.raises(Error, match="already exists"):
        run(client, f"CREATE TABLE {name} AS SELECT 9 AS other")
    assert run(client, f"INSERT OVERWRITE {name} SELECT 5, 'e'") == 1
    assert content(client, name) == [(5, "e")]
    assert run(client, f"CREATE OR REPLACE TABLE {name} AS FROM sealed.t") == 2
    assert content(client, name) == [(1,), (2,)]
    assert run(client, f"DROP TABLE {name}") == 0
    assert data_files(lake / name) == []
    assert run(client, f"DROP TABLE IF EXISTS {name}") == 0
    with pytest.raises(Error, match=name):
        run(client, f"DROP TABLE {name}")


def test_drop_needs_purge_for_the_files_of_others(client, lake, name):
    write(lake / name / "a.parquet", id=[1])
    with pytest.raises(Error, match="PURGE"):
        as_update(client, f"DROP TABLE {name}")
    assert content(client, name) == [(1,)]
    as_update(client, f"DROP TABLE {name} PURGE")
    assert data_files(lake / name) == []


def test_overwrite_of_partitions(client, name):
    values = "VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'a'), (4, NULL, 'a')"
    as_update(client, f"CREATE TABLE {name} (id INT, y INT, k TEXT) PARTITIONED BY (y, k)")
    as_update(client, f"INSERT INTO {name} {values}")
    for change, ids in [
        ("PARTITION (y = 1, k = 'a') VALUES (5)", [2, 3, 4, 5]),
        ("PARTITION (y, k) VALUES (6, 2, 'a'), (7, 3, 'a')", [2, 4, 5, 6, 7]),
        ("PARTITION (y = 1, k) VALUES (8, 'b')", [4, 5, 6, 7, 8]),
        ("PARTITION (y = NULL, k = 'a') VALUES (9)", [5, 6, 7, 8, 9]),
        ("PARTITION (y, k) SELECT 0, 1, 'a' WHERE false", [5, 6, 7, 8, 9]),
        ("PARTITION (y = 1) SELECT 0, 'a' WHERE false", [6, 7, 9]),
    ]:
        as_update(client, f"INSERT OVERWRITE {name} {change}")
        assert [row[0] for row in content(client, name)] == ids, change


def test_overwrite_from_a_query_on_the_same_table(client, name):
    source = "SELECT range AS id, range % 3 AS k FROM range(300000)"
    as_update(client, f"CREATE TABLE {name} PARTITIONED BY (k) AS {source}")
    assert as_update(client, f"INSERT INTO {name} FROM {name}") == 300_000
    assert as_update(client, f"INSERT OVERWRITE {name} SELECT 1, k FROM {name} WHERE k > 0") == 4e5
    totals = f"SELECT k, sum(id) FROM {name} GROUP BY k ORDER BY k"
    assert rows(client, totals) == [(1, 200_000), (2, 200_000)]


def test_ingest_modes(client, name):
    data = pa.table({"id": [1, 2], "text": ["a", None]})
    with pytest.raises(Error, match=name):
        ingest(client, name, data, "append")
    assert ingest(client, name, data, "create") == 2
    with pytest.raises(Error, match="already exists"):
        ingest(client, name, data, "create")
    assert ingest(client, name, data.select(["text", "id"]), "append") == 2
    assert ingest(client, name, data.select(["id"]).slice(1), "create_append") == 1
    assert content(client, name) == [(1, "a")] * 2 + [(2, None)] * 3
    assert ingest(client, name, pa.table({"other": [0.5]}), "replace") == 1
    assert content(client, name) == [(0.5,)]
    with pytest.raises(Error, match="one empty batch"):  # the driver sends nothing at all
        ingest(client, name, data.slice(0, 0), "append")
    assert ingest(client, f"{name}_new", data.to_batches()[0].slice(0, 0), "create_append") == 0
    assert fetch(client, f"FROM {name}_new") == data.slice(0, 0)


@pytest.mark.parametrize("columns", [{"id": ["x"]}, {"id": [2**40]}, {"id": [1], "id_2": [1]}])
def test_append_is_checked_against_the_schema(client, name, columns):
    as_update(client, f"CREATE TABLE {name} AS SELECT 1 AS id")
    with pytest.raises(Error, match=f'"{list(columns)[-1]}"'):
        ingest(client, name, pa.table(columns), "append")
    assert content(client, name) == [(1,)]


@pytest.mark.parametrize("values", ["(?, ?)", "(? + 0, lower(?))"])
def test_executemany_is_one_write(client, lake, name, values):
    as_update(client, f"CREATE TABLE {name} (id TINYINT, text TEXT)")
    before, given = len(data_files(lake / name)), [(n, f"row {n}") for n in range(50)]
    with client.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {name} VALUES {values}", given)
        assert cursor.rowcount == 50
        with pytest.raises(Error, match='"id"'):
            cursor.executemany(f"INSERT INTO {name} VALUES {values}", [(1, "a"), (999, "b")])
    assert content(client, name) == given
    assert len(data_files(lake / name)) <= before + 1


@pytest.mark.parametrize("run", [as_query, as_update])
def test_a_source_is_read_only_unless_marked(client, sealed, run):
    for sql in [
        "CREATE TABLE sealed.u AS SELECT 1 AS id",
        "INSERT INTO sealed.t VALUES (3)",
        "INSERT OVERWRITE sealed.t VALUES (3)",
        "DROP TABLE sealed.t PURGE",
    ]:
        with pytest.raises(Error, match="--writable sealed"):
            run(client, sql)
    assert all_files(sealed) == [sealed / "t" / "a.parquet"]


def test_a_delta_table_is_never_written_as_plain_files(client, lake, name):
    from deltalake import write_deltalake

    write_deltalake(lake / name, pa.table({"id": [1]}))
    before = all_files(lake / name)
    for head in ["INSERT INTO {}", "INSERT OVERWRITE {}", "CREATE OR REPLACE TABLE {} AS"]:
        with pytest.raises(Error, match="Delta"):
            as_update(client, head.format(name) + " SELECT 2 AS id")
    assert all_files(lake / name) == before


@pytest.mark.parametrize("mode", ["create", "append", "replace"])
@pytest.mark.parametrize("cancelled", [False, True])
def test_an_ingest_cut_short_leaves_nothing(client, lake, name, mode, cancelled):
    if mode != "create":
        as_update(client, f"CREATE TABLE {name} AS SELECT 1::BIGINT AS id")
    before, batch = all_files(lake / name), pa.record_batch({"id": range(200_000)})

    def batches(cursor):
        yield from [batch] * 3
        eventually(lambda: all_files(lake / name) != before, seconds=20)  # some rows are staged
        if not cancelled:
            raise OSError("the source broke")
        canceller = threading.Thread(target=cursor.adbc_cancel)
        canceller.start()
        canceller.join()
        yield from [batch] * 3

    with client.cursor() as cursor, pytest.raises((Error, OSError), match=r"(?i)broke|cancel"):
        cursor.adbc_ingest(
            name, pa.RecordBatchReader.from_batches(batch.schema, batches(cursor)), mode=mode
        )
    eventually(lambda: all_files(lake / name) == before, seconds=20)
    if mode == "create":
        assert (name,) not in rows(client, "SELECT table_name FROM information_schema.tables")
    else:
        assert content(client, name) == [(1,)]


def test_options_and_what_the_files_hold(client, lake, name):
    source = "SELECT range AS id, md5(range::TEXT) AS text, range % 5 AS few FROM range(100000)"
    as_update(client, f"CREATE TABLE {name} AS {source}")
    (file,) = data_files(lake / name)
    group = pq.read_metadata(file).row_group(0)
    chunk = group.column(0)
    assert (chunk.compression, chunk.statistics.min, chunk.statistics.max) == ("ZSTD", 0, 99_999)
    assert (chunk.has_column_index, chunk.has_offset_index) == (True, True)
    assert [group.column(i).has_dictionary_page for i in range(3)] == [False, False, True]
    assert pq.read_table(file, page_checksum_verification=True).num_rows == 100_000

    options = "OPTIONS (compression 'snappy', target_file_size '500000')"
    as_update(client, f"CREATE OR REPLACE TABLE {name} {options} AS {source}")
    as_update(client, f"INSERT INTO {name} {source}")
    files = data_files(lake / name)
    assert max(file.stat().st_size for file in files) < 750_000
    assert {pq.read_metadata(f).row_group(0).column(0).compression for f in files} == {"SNAPPY"}
    with pytest.raises(Error, match="zstd"):
        as_update(client, f"CREATE TABLE {name}_2 OPTIONS (compression 'zip') AS {source}")


def test_ten_thousand_partitions(client, lake, name):
    source = "SELECT range AS id, range * 7919 % 10000 AS k FROM range(200000)"
    assert as_update(client, f"CREATE TABLE {name} PARTITIONED BY (k) AS {source}") == 200_000
    files = data_files(lake / name)
    assert len(files) == len({file.parent for file in files}) == 10_000
    totals = f"SELECT count(DISTINCT k), sum(id) FROM {name} WHERE id * 7919 % 10000 = k"
    assert rows(client, totals) == [(10_000, 199_999 * 100_000)]
