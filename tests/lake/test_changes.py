"""Other programs change a local lake, and the next query sees it."""

import os
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from tests.harness import run, serving
from tests.lake.files import fails, rows, save, write

PLAIN = {"compression": "none", "use_dictionary": False}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("changes")


@pytest.fixture(scope="module")
def lake(serve, root):
    return serve(f"lake={root}")


@pytest.mark.parametrize("files", [2, 1100])
def test_footers_answer_for_the_files_as_they_are(lake, root, files):
    name = f"events_{files}"
    for n in range(files):
        write(root / name / f"day={n // 10}" / f"{n}.parquet", PLAIN, id=[n])
    totals = f"SELECT count(*), max(id) FROM {name}"
    assert rows(lake, totals) == [(files, files - 1)]

    first = root / name / "day=0" / "0.parquet"
    before = first.stat()
    write(first, PLAIN, id=[5000])
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (first.stat().st_size, first.stat().st_ino) == (before.st_size, before.st_ino)
    assert rows(lake, f"SELECT day FROM {name} WHERE id = 5000") == [(0,)]
    assert rows(lake, totals) == [(files, 5000)]

    write(root / name / "day=0" / "new.parquet", id=[6000], note=["new"])
    assert rows(lake, f"SELECT id FROM {name} WHERE note = 'new'") == [(6000,)]
    first.rename(first.with_name("0.parquet.bak"))
    assert rows(lake, totals) == [(files, 6000)]
    write(root / name / "day=999" / "a.parquet", id=[1])
    assert rows(lake, f"SELECT count(*) FROM {name} WHERE day = 999") == [(1,)]


def test_text_delta_and_new_tables(lake, root):
    for n in range(1, 4):
        save(root / "text.csv", f"c{n}\n{n}\n")
        assert rows(lake, f"SELECT c{n} FROM text") == [(n,)]
        write_deltalake(root / "log", pa.table({"id": [n]}), mode="append")
        assert rows(lake, "SELECT count(*) FROM log") == [(n,)]
        write(root / "fresh" / f"t{n}" / "a.parquet", id=[n])
        listed = "SELECT count(*) FROM information_schema.tables WHERE table_schema = 'fresh'"
        assert rows(lake, listed) == [(n,)]


@pytest.mark.parametrize("name", ["app.db", "app.csv", "t/app"])
def test_a_sqlite_source_keeps_its_locks_inside_a_file_source(tmp_path, name):
    data = tmp_path / "data"
    write(data / "t" / "a.parquet", id=[1])
    database = data / name

    def application(sql):
        """The last connection to close deletes the log, unless another holds a lock."""
        with closing(sqlite3.connect(database, isolation_level=None)) as connection:
            return connection.execute(sql).fetchall()

    application("PRAGMA journal_mode = WAL")
    application("CREATE TABLE notes (id INTEGER)")
    (data / "t" / "link.parquet").symlink_to(database)
    sources = f"sources:\n  app: {{url: ./data/{name}, writable: true}}\n"
    with (
        serving(tmp_path, f"{sources}  data: ./data\n  again: 'sqlite:./data/{name}'\n") as served,
        served.connect() as gateway,
        gateway.cursor() as cursor,
    ):
        assert "belongs to a SQLite source" in served.banner
        cursor.execute("INSERT INTO app.main.notes VALUES (1)")
        assert rows(gateway, "FROM again.main.notes") == [(1,)]

        outcome = served.reload(f"{sources}  data: ./data\n  more: ./data/t\n")
        catalogs = "SELECT 1 FROM information_schema.schemata WHERE catalog_name = 'more'"
        assert run(gateway, catalogs), outcome

        assert rows(gateway, "FROM data.main.t") == [(1,)]
        for path in (name, f"{name}-wal", f"{name}-shm", "t/link.parquet"):
            fails(gateway, f"FROM read_csv('{data / path}')", "SQLite source")
        fails(gateway, f"FROM '{database}/*'")

        application("INSERT INTO notes VALUES (2)")
        assert database.with_name(f"{database.name}-wal").exists()
        assert rows(gateway, "FROM app.main.notes ORDER BY id") == [(1,), (2,)]
        cursor.execute("INSERT INTO app.main.notes VALUES (3)")
        assert application("SELECT id FROM notes ORDER BY id") == [(1,), (2,), (3,)]
