"""What DROP TABLE deletes, and what its folder is afterwards."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from adbc_driver_manager import Error

from .files import fails, rows, save, write
from .test_writes import all_files, as_update, data_files


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def client(serve, lake):
    write(lake / "held" / "a.parquet", v=[1])
    database = lake / "held" / "app.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("CREATE TABLE t (v INT); INSERT INTO t VALUES (7)")
    return serve(f"lake={lake}", f"app=sqlite:{database}", "--writable", "lake")


LEFT = ["a.parquet.bak", "a.parquet.1", "notes.txt", "k=1/a.parquet.bak", "copy.bak/a.parquet"]


@pytest.mark.parametrize("left", LEFT)
def test_what_a_drop_leaves_is_no_table_and_frees_the_name(client, lake, left):
    name = f"left{LEFT.index(left)}"
    create = f"CREATE TABLE lake.{name} PARTITIONED BY (k) AS SELECT 1 AS k, 2 AS v"
    as_update(client, create)
    content = data_files(lake / name)[0].read_bytes() if "parquet" in left else b"A note.\n"
    save(lake / name / left, content)
    for _ in range(2):
        as_update(client, f"DROP TABLE lake.{name}")
        fails(client, f"FROM lake.{name}", "does not exist")
        as_update(client, create)
        assert rows(client, f"SELECT v FROM lake.{name}") == [(2,)]
    assert (lake / name / left).read_bytes() == content
    as_update(client, f"DROP TABLE lake.{name} PURGE")
    assert not (lake / name).exists()


def test_another_tool_may_use_a_dropped_tables_folder(client, lake):
    as_update(client, "CREATE TABLE lake.reused AS SELECT 1 AS v")
    save(lake / "reused" / "README.md", "A note.")
    as_update(client, "DROP TABLE lake.reused")
    write(lake / "reused" / "a.parquet", w=["x"])
    as_update(client, "INSERT INTO lake.reused VALUES ('y')")
    assert rows(client, "FROM lake.reused ORDER BY w") == [("x",), ("y",)]


def test_a_new_table_never_takes_a_folder_of_other_files(client, lake):
    save(lake / "photos" / "a.png", b"\x89PNG")
    with pytest.raises(Error, match="already holds"):
        as_update(client, "CREATE TABLE lake.photos AS SELECT 1 AS v")


def test_a_file_that_was_rewritten_at_the_same_size_is_anothers(client, lake):
    # The pages' checksums take as many bytes for these two values.
    as_update(client, "CREATE TABLE lake.model AS SELECT 3 AS v")
    as_update(client, "CREATE TABLE lake.edited AS SELECT 1 AS v")
    (model,), (file,) = data_files(lake / "model"), data_files(lake / "edited")
    assert model.stat().st_size == file.stat().st_size
    assert rows(client, "FROM lake.edited") == [(1,)]
    file.write_bytes(model.read_bytes())
    with pytest.raises(Error, match="did not write its file"):
        as_update(client, "DROP TABLE lake.edited")
    assert rows(client, "FROM lake.edited") == [(3,)]


def test_a_copy_of_a_table_is_still_the_gateways(client, lake):
    as_update(client, "CREATE TABLE lake.original AS SELECT 1 AS v")
    shutil.copytree(lake / "original", lake / "copied")
    as_update(client, "DROP TABLE lake.copied")
    assert not (lake / "copied").exists()


def test_purge_spares_a_folder_with_a_sources_database(client, lake):
    before = all_files(lake / "held")
    with pytest.raises(Error, match=r"app\.db.*SQLite source"):
        as_update(client, "DROP TABLE lake.held PURGE")
    assert all_files(lake / "held") == before
    assert rows(client, "FROM app.t") == [(7,)]
